/* The controller's picture of the cluster. Observations go in here, and failover.h draws actions from it.
 * Nothing in this folder does I/O or reads a clock. */
#pragma once

#include "common/api/report_spec.h"
#include "common/base/backoff.h"
#include "controller/failover/core/node/verdict.h"
#include "controller/failover/core/pod/eligibility.h"
#include "controller/model/core/preflight_result.h"

typedef struct Node Node;

/* What is to be done with a pod. plan.c chooses. */
typedef enum {
    POD_WAIT,
    POD_RELEASE,
    POD_GIVE_BACK, /* undo the release */
    POD_DELETE,    /* by force, and have its processes stopped at once */
    POD_DELETE_STOP_LATER,
    POD_DELETE_GRACEFULLY,
    POD_FREE_VOLUMES, /* take them off the Node's volumesInUse */
} PodAction;

/* What the agent is to be ordered to do for a stateful pod. */
typedef enum {
    ASK_NOTHING,
    ASK_CHECK,
    ASK_RELEASE,
} TeardownAsk;

typedef struct {
    PodAction action;
    Hold hold;
    const char
        *detail; /* of the hold, or NULL; it points into the pod's preflight, or its teardown's status */
    PreflightDepth preflight; /* that this plan rests on, or waits for */
    TeardownAsk ask;
} Plan;

/* At most one request of each kind is under way for a node or a pod. */
typedef struct {
    uint64_t serial; /* 0 if idle */
    Millis started_at, retry_at;
    unsigned failures;
} PendingAction;

/* Something that is due and not done. stalls.c turns one that lasts into a hold. */
typedef struct {
    const char *task; /* what is due, or NULL */
    Millis since;
    Hold hold, explained;
} Stall;

typedef struct Pod {
    PodFacts facts;
    Millis first_seen_at, placed_at, terminating_since;
    Millis started_at; /* when we first saw its present containers */
    Millis deleted_at; /* by us and by force, or NEVER */
    Millis fit_checked_at, rate_limited_at;
    Millis done_at;
    PodAction done;              /* the last that we applied */
    unsigned sources;            /* a bit for each watch that has it */
    unsigned failures, timeouts; /* of writes, in a row */
    unsigned holds_explained;    /* a bit for each Hold */
    bool fits_elsewhere, refusal_explained, counted_as_replacement;
    bool deleted_gracefully; /* by us */

    Millis give_back_refused_at; /* the last time, or LONG_AGO */

    /* These last for as long as it has a cause. */
    bool release_refused;
    Preflight *preflight; /* or NULL */
    PendingAction pending_preflight;
    Millis siblings_changed_at, held_since;
    int64_t ready_needed; /* in a release that we have sent, or 0 */

    /* Worked out by each step. */
    Eligibility eligibility;
    bool has_dead_connection; /* it is the catalog operator, and is to be restarted */
    DeleteReason cause;
    Plan plan;
    Stall stall;
    struct Pod *next_on_node;
} Pod;

#define EACH_POD(pod, node) for (Pod * (pod) = (node)->pods; (pod); (pod) = (pod)->next_on_node)

/* From the first sign of a loss until its marks are gone. */
typedef struct {
    Millis since; /* NEVER if there is none */
    Loss loss;    /* the first */
    Millis held_since;
    unsigned holds_explained;
    bool taint_explained, doubt_explained, failure_explained, overrun, adopted;
    bool cause_untold; /* the taint's Event said Unknown */
} Episode;

/* A write to a pod that is under way. The watch may drop the pod before the reply comes. */
typedef struct {
    PodAction action;
    OwnerRef owner;
    Protection protection;
    DeleteReason cause;
    bool in_vain; /* the pod had ended by itself, or had landed on a node that was already lost */
    bool was_released;
    bool replaced;    /* its owner should recreate it at once */
    char remark[200]; /* for the Event */
} PodWrite;

/* What this replica has seen of the node's last repair. */
typedef struct {
    int64_t id;
    Millis seen_at;
    bool result_told, limit_told;
} RepairNotes;

struct Node {
    bool exists; /* false while only its Lease or report is known */
    NodeFacts facts;
    Evidence evidence;
    Millis unhealthy_since;
    bool forgotten; /* by the brake, because it has been down for long */
    Episode episode;
    Marks pretended; /* in a dry run */

    bool has_lease, has_report;
    int64_t generation; /* of the report */
    ReportSpec spec;    /* as stored */
    Millis spec_written_at;
    TeardownStatus *teardowns; /* of the newest heartbeat */
    size_t teardown_count;
    Diagnosis *diagnosis; /* the same, or NULL */
    RepairNotes repair;

    PendingAction pending_failover, pending_report, pending_probe;
    int requests; /* of pending_failover */
    PodWrite *deletion;
    Map stop_waits;        /* see orders.c */
    bool traffic_restored; /* the marks that spec.traffic_diverted speaks of are gone */
    Millis last_read_at;
    Millis last_read_took; /* if it was slow */
    char *problem;         /* of its last request that failed, or NULL */
    Stall stall;

    /* Worked out by each step. */
    Verdict verdict;
    Hold hold;
    bool finishing; /* a brake holds it, but a failover that began elsewhere has a replacement stuck here */
    Pod *pods;      /* those that are protected, released or stranded, and a catalog operator to restart */

    char name[];
};

typedef struct {
    uint64_t losses[LOSS_COUNT], deletions[DELETE_REASON_COUNT], replacements_missing, replacements_unready,
        failed_writes, releases, releases_undone;
} Counters;

typedef struct Effects Effects;

typedef struct {
    const Rules *rules;
    const Effects *effects;
    Visibility visibility;
    Millis contact_at;
    Millis write_failed_at, blocked_until;
    bool watching, leading, paused;
    bool writes_blocked; /* those of our Lease or of taints keep failing */
    bool crowded;        /* many nodes wait for their turn in a failover */
    bool shadowing; /* this is a dry run beside a real controller, so it leaves Lifeboat's objects to that */

    Map nodes;      /* of Node, by name */
    Map pods;       /* of Pod, by UID */
    Map catalogs;   /* of Catalog, by UID */
    Map fast_nodes; /* names of further nodes that need the fast heartbeat; the values mean nothing */
    Map moves;      /* see moves.h */
    DeadConnection *stray_connections; /* from reports that have been deleted with their nodes */
    size_t stray_connection_count;
    Map shares;     /* see deletion.c */
    size_t sharing; /* namespaces that want to delete */
    Map owners;     /* see deletion.h */

    Pace deletion_pace, report_pace, first_probe_pace, control_pace;
    char room_taken_by[UID_SIZE]; /* see schedule.h */
    Millis room_taken_at, room_settled_at;
    uint64_t last_serial;
    size_t checked_pods;      /* whose plan rests on a preflight */
    size_t counted, healthy;  /* nodes, for the brake */
    Millis witnessed_until;   /* enough healthy nodes were heard from at or after this */
    Millis forget_none_until; /* see brakes.c */
    Millis braked_at;         /* when too few were last healthy */
    Counters counters;
} Cluster;

void cluster_init(Cluster *cluster, const Rules *rules, const Effects *effects);
void cluster_free(Cluster *cluster);

/* These take over what the facts and the spec own. */
void cluster_note_node(Cluster *cluster, const char *name, NodeFacts *facts, Millis now);
void cluster_note_lease(Cluster *cluster, const char *name, const char *stamp, Millis now);
void cluster_note_report(Cluster *cluster, const char *name, const Heartbeat *heartbeat, int64_t generation,
                         ReportSpec *spec, Millis now);
/* After cluster_note_report, with parts of the same heartbeat. They copy those. */
void cluster_note_teardowns(Cluster *cluster, const char *name, const Heartbeat *heartbeat,
                            const TeardownStatus *list, size_t count);
void cluster_note_diagnosis(Cluster *cluster, const char *name, const Diagnosis *diagnosis);
void cluster_note_pod(Cluster *cluster, unsigned source, PodFacts *facts, Millis now);
void cluster_note_catalog(Cluster *cluster, const char *uid, const Catalog *catalog);
void cluster_note_spec(Node *node, int64_t generation, ReportSpec *spec, Millis now);

void cluster_forget_node(Cluster *cluster, const char *name);
void cluster_forget_lease(Cluster *cluster, const char *name);
void cluster_forget_report(Cluster *cluster, const char *name);
void cluster_forget_pod(Cluster *cluster, unsigned source, const char *uid);
void cluster_forget_catalog(Cluster *cluster, const char *uid);

/* The controller can see while every watch is live and the API's storage keeps answering. */
void cluster_note_watching(Cluster *cluster, bool all_live, Millis now);
void cluster_note_contact(Cluster *cluster, Millis now);
void cluster_note_failed_write(Cluster *cluster, Millis now); /* of our Lease or a taint */
void cluster_note_problem(Cluster *cluster, const char *node_name, const char *problem);
bool cluster_can_see(Cluster *cluster, Millis now);

void cluster_note_admission(Cluster *cluster, bool enforced, Millis now);

/* Whether the plan's write is to be made, now or as soon as the rate limit allows. */
bool plan_is_due(const Pod *pod);

Marks node_marks(const Cluster *cluster, const Node *node);

/* As hold_text, but for a pause it names the command that ends the node's. */
HoldText hold_text_at(const Cluster *cluster, const Node *node, Hold hold, const char *detail);

/* Whether a pod on it can be relied on, as of the last step. `node` may be NULL. */
bool node_is_sound(const Cluster *cluster, const Node *node);

/* Sound, and not cordoned. `node` may be NULL. */
bool node_takes_pods(const Cluster *cluster, const Node *node);

/* Whether it is lost, and to be marked so. */
bool node_is_lost(const Node *node);

/* Whether it is no longer lost, and its kubelet has been heard from since it was. */
bool node_is_back(const Node *node, const Evidence *evidence, const Verdict *verdict);

/* Whether the node's pods should be taken out of their Services now. */
bool cluster_diverts(const Cluster *cluster, const Node *node);

/* Whether the node is lost and nothing holds its failover, as of the last step. */
bool cluster_gave_up_on(const Cluster *cluster, const char *name);
