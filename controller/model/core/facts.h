/* The little that the controller keeps of each API object. No timestamp in one is ever read as a time. */
#pragma once

#include "common/api/handover.h"
#include "common/api/pause.h"
#include "common/api/report_status.h"
#include "controller/model/core/owner_kinds.h"

typedef enum {
    READY_UNKNOWN,
    READY_FALSE,
    READY_TRUE
} Readiness;

typedef struct {
    bool taint, condition, fence;
} Marks;

static inline bool any_mark(Marks marks)
{
    return marks.taint || marks.condition || marks.fence;
}

typedef struct {
    char uid[UID_SIZE], version[VERSION_SIZE], boot_id[UID_SIZE];
    Readiness ready;
    bool unschedulable, paused;
    bool detaching; /* a volume that it no longer uses is still attached */
    bool retiring;  /* an autoscaler has tainted it for removal, or it is being deleted */
    Marks marks;
    Loss marked_for;                  /* the condition's reason */
    char kubelet_address[LABEL_SIZE]; /* HOST:PORT, or "" */
    char *labels;                     /* packed */
    char *conditions;                 /* packed as labels are: for each type, "STATUS: MESSAGE" */
    cJSON *taints;                    /* or NULL */
    cJSON *volumes_in_use;            /* NULL unless it has our taint */
    char *fence;                      /* see common/api/fence.h; or NULL */
} NodeFacts;

void node_facts_read(const cJSON *node, NodeFacts *out);
void node_facts_free(NodeFacts *facts);

/* The message of the node's condition of that type, or NULL unless it has that status. */
const char *node_condition(const NodeFacts *node, const char *type, const char *status);

/* Whether an entry of a Node's volumesInUse is one of these. */
bool is_one_of_volumes(const cJSON *entry, const Volume *volumes, size_t count);

/* What counts of a NodeReport's status. */
typedef struct {
    int64_t sequence; /* grows within a boot; 0 if no agent has written yet */
    char boot_id[UID_SIZE];
    KubeletState state;
    RuntimeState runtime;
    bool runtime_lost;
    bool lost, shutting_down, stopping;
    bool stop_failing; /* a pod's processes may run on against an order */
    StopAbility stops_pods;
    bool can_release;
    int64_t repair_id;
    RepairState repair;
} Heartbeat;

Heartbeat heartbeat_of(const ReportStatus *status);

/* Safety rule 11: no pod costs more memory than this allows. */
#define MAX_LABELS_SIZE ((size_t)4 << 10)
#define MAX_PLACEMENT_SIZE ((size_t)8 << 10)
#define MAX_POD_CONTAINERS 64

typedef struct {
    PodRef ref;
    char version[VERSION_SIZE], ip[ADDRESS_SIZE];
    char *node;     /* "" until it is scheduled */
    char *labels;   /* packed */
    OwnerRef owner; /* its controller, or else its CatalogSource; the uid is "" if it has neither */
    bool controlled, of_catalog; /* which of the two that is; it can be both */
    bool persistent;             /* it has a volume that must be released before it runs elsewhere */
    char *host_folder;           /* the first hostPath that it may write to, or NULL */
    HandOver *handover;          /* NULL unless it is handed over */
    char *unschedulable;         /* the scheduler's reason, or NULL */
    bool marked;                 /* to be stopped before it is deleted */
    bool disrupted;              /* its condition DisruptionTarget */
    bool mirror, started, finished, succeeded, ready, terminating, has_finalizers;
    bool runs_to_end;       /* its restartPolicy is not Always */
    bool running;           /* one of its containers, as the kubelet last said */
    bool eviction_declared; /* it has the safe-to-evict annotation, with any value */
    Millis grace, deletion_grace;
    int64_t created;          /* by the API server's clock; only for an incident */
    double cpu, memory;       /* that it requests, in thousandths */
    cJSON *other_requests;    /* the same for any other resource, by its name; or NULL */
    bool too_large;           /* then it lacks what is over a limit, and is never moved */
    char *placement;          /* nodeSelector, affinity and tolerations, as JSON */
    PodContainer *containers; /* for a stop order */
    size_t container_count;
} PodFacts;

void pod_facts_read(const cJSON *pod, PodFacts *out);
void pod_facts_free(PodFacts *facts);
/* The uid of each is "" if there is none. */
const OwnerRef *pod_controller(const PodFacts *pod);
const OwnerRef *pod_catalog(const PodFacts *pod);
const OwnerRef *owner_of(const PodFacts *pod);     /* what will recreate it */
bool pod_belongs_to_its_node(const PodFacts *pod); /* as a DaemonSet's does, and a static one */
bool pod_lingers(const PodFacts *pod);             /* it is deleted with the LINGERING_GRACE */
bool pod_lacks_catalog_label(const PodFacts *pod); /* because a hand-over has taken that off */
Millis pod_grace(const PodFacts *pod);             /* that its processes get */
StopOrder stop_order_of(const PodFacts *facts);    /* it borrows the containers, and names no owner */
cJSON *pod_placement(const PodFacts *facts);       /* the caller frees it */

typedef struct {
    char namespace[LABEL_SIZE], name[NAME_SIZE];
} Catalog;

/* The value of a Namespace's FAILOVER_LABEL, or NULL unless that opts in. */
const char *namespace_opt_in(const cJSON *object);
