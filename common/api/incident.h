/* A NodeIncident: the record of one loss of one node. Each time in it is by a controller's wall clock, and
 * only for people. */
#pragma once

#include "common/api/losses.h"
#include "common/api/names.h"
#include "common/api/stop_order.h"

#define INCIDENT_TEXT_SIZE 401

typedef struct {
    int64_t time;
    char reason[WORD_SIZE];
    char pod[LABEL_SIZE + NAME_SIZE]; /* NAMESPACE/NAME, or "" for the node */
    char message[INCIDENT_TEXT_SIZE];
} IncidentEntry;

typedef struct {
    IncidentEntry first; /* with the latest message */
    int64_t until;       /* 0 while it lasts */
} IncidentHold;

typedef enum {
    POD_WAITING,
    POD_HELD,
    POD_RELEASED,
    POD_DELETED,
    POD_REPLACED,
    POD_STAYED,
    POD_OUTCOME_COUNT,
} PodOutcome;

extern const char *const POD_OUTCOME_NAMES[POD_OUTCOME_COUNT];

typedef struct {
    PodRef ref;
    char protection[REASON_NAME_SIZE]; /* "" for a stateful pod that has not opted in */
    char owner_uid[UID_SIZE];
    int64_t newest_sibling; /* when the API server had last created a pod of that owner */
    PodOutcome outcome;
    char replacement[NAME_SIZE], replacement_node[NAME_SIZE];
    Millis unavailable;        /* without the spell that is going on */
    int64_t unavailable_since; /* of that one, or 0 */
} IncidentPod;

typedef struct {
    char node[NAME_SIZE];
    int64_t start, end; /* the first sign of the loss; and the node's return or deletion, or 0 */
    char ended_by[WORD_SIZE];
    bool final; /* nothing more will be added */
    LossText loss;
    Diagnosis cause;
    char outcome[WORD_SIZE];
    IncidentEntry *timeline;
    IncidentHold *holds;
    IncidentPod *pods;
    size_t entry_count, hold_count, pod_count;
    int64_t omitted_entries, omitted_pods;
} Incident;

extern const Field INCIDENT_FIELDS[];

void incident_read(const cJSON *object, Incident *out);
void incident_free(Incident *incident);

/* `serving` is whether the pod, or its replacement, can take requests now. */
void incident_pod_note_service(IncidentPod *pod, bool serving, int64_t wall_time);
Millis incident_pod_unavailable(const IncidentPod *pod, int64_t wall_time);

cJSON *incident_create_body(const char *name, const Incident *incident);
cJSON *incident_patch(const Incident *incident); /* a JSON patch */
