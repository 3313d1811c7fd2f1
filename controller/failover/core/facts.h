/* The little that the controller keeps of each API object. No timestamp in one is ever read as a time. */
#pragma once

#include "common/api/names.h"
#include "common/api/reasons.h"
#include "common/base/json.h"

typedef enum {
    READY_UNKNOWN,
    READY_FALSE,
    READY_TRUE
} Readiness;

typedef struct {
    bool taint, condition;
} Marks;

typedef struct {
    char uid[UID_SIZE], version[VERSION_SIZE], boot_id[UID_SIZE];
    Readiness ready;
    bool unschedulable, paused;
    Marks marks;
    Loss marked_for; /* the condition's reason */
    char *labels;    /* packed */
    cJSON *taints;   /* or NULL */
} NodeFacts;

void node_facts_read(const cJSON *node, NodeFacts *out);
void node_facts_free(NodeFacts *facts);

/* Of a Node, or of Lifeboat's namespace. */
bool is_paused(const cJSON *object);

/* NodeReport.status */
typedef struct {
    int64_t sequence; /* grows within a boot; 0 if no agent has written yet */
    char boot_id[UID_SIZE];
    KubeletState state;
    bool lost, shutting_down, stopping;
} Heartbeat;

Heartbeat heartbeat_read(const cJSON *report);

typedef struct {
    char namespace[LABEL_SIZE], name[NAME_SIZE], uid[UID_SIZE];
} PodRef;

typedef struct {
    char api_version[LABEL_SIZE], kind[LABEL_SIZE], name[NAME_SIZE], uid[UID_SIZE];
} OwnerRef;

void owner_read(const cJSON *reference, OwnerRef *out);

typedef struct {
    PodRef ref;
    char version[VERSION_SIZE], node[NAME_SIZE];
    char *labels;                       /* packed */
    OwnerRef controller, catalog;       /* the uid is "" if there is none */
    char persistent_volume[LABEL_SIZE]; /* the name of the first, or "" */
    bool mirror, finished, ready, terminating, has_finalizers;
    bool eviction_declared; /* it has the safe-to-evict annotation, with any value */
    Millis grace, deletion_grace;
    cJSON *placement;  /* nodeSelector, affinity and tolerations */
    cJSON *containers; /* for a stop order */
} PodFacts;

void pod_facts_read(const cJSON *pod, PodFacts *out);
void pod_facts_free(PodFacts *facts);
