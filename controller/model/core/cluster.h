/* The controller's picture of the cluster. Observations go in here, and failover/core/step.h draws actions
 * from it. Nothing in this folder does I/O or reads a clock. */
#pragma once

#include "common/api/report_spec.h"
#include "common/base/backoff.h"

#include "controller/model/core/evidence.h"
#include "controller/model/core/fence_notes.h"
#include "controller/model/core/kept_spec.h"
#include "controller/model/core/pod_record.h"

typedef struct Node Node;

#define EACH_POD(pod, node) for (Pod * (pod) = (node)->pods; (pod); (pod) = (pod)->next_on_node)
#define EACH_POD_UNDER_REVIEW(pod, cluster)                                                                  \
    MAP_EACH (const Node, pod##_home, &(cluster)->nodes)                                                     \
        EACH_POD (pod, pod##_home)
#define EACH_POD_OF_OWNER(pod, cluster, uid) EACH_POD_BY (pod, &(cluster)->indexes, BY_OWNER, uid)

/* From the first sign of a loss until its marks are gone. */
typedef struct {
    Millis since; /* NEVER if there is none */
    Loss loss;    /* the first */
    Millis held_since;
    HoldSet holds_told;
    bool taint_explained, doubt_explained, failure_explained, overrun, adopted;
    bool cause_untold; /* the taint's Event said Unknown */
} Episode;

/* A write to a pod that is under way. The watch may drop the pod before the reply comes. */
typedef struct {
    PodAction action;
    OwnerRef owner;
    Protection protection;
    DeleteReason cause;
    bool in_vain;     /* the pod had ended by itself, or had landed on a node that was already lost */
    bool handed_over; /* before this write */
    bool counts;      /* as the pod's deletion; a pod that is deleted twice counts once */
    bool begins_move; /* its owner should recreate it at once */
    bool unproved;    /* from its plan */
    Proof proof;
    PodRef sharer;   /* with POD_REMOVE_SHARER */
    const char *why; /* from its plan */
} PodWrite;

typedef struct {
    char pod_uid[UID_SIZE];
    StopState state;
} StopAnswer;

/* What this replica has seen of the node's last repair. */
typedef struct {
    int64_t id;
    Millis seen_at;
    bool result_told, limit_told;
} RepairNotes;

struct Node {
    bool exists;  /* false while only its Lease or report is known */
    bool deleted; /* it no longer exists, but protected pods may still be bound to it */
    NodeFacts facts;
    Evidence evidence;
    Millis unhealthy_since;
    Millis kubelet_away_at; /* when no kubelet was last at work there, or LONG_AGO */
    Millis catalog_left_at; /* when a catalog's pod last went from it, or LONG_AGO */
    bool forgotten;         /* by the brake, because it has been down for long */
    Episode episode;
    Marks pretended; /* in a dry run */

    bool has_lease, has_report;
    int64_t generation;     /* of the report */
    const ReportSpec *spec; /* as stored, but without the list of protected pods, which is large */
    ReportSpec *own_spec;   /* the same, or NULL if it is shared */
    uint64_t stored_listing, wanted_listing; /* digests of that list */
    bool listing_changed;                    /* since wanted_listing was worked out */
    Millis spec_written_at;
    TeardownStatus *teardowns; /* of the newest heartbeat */
    size_t teardown_count;
    StopAnswer *stops; /* the same */
    size_t stop_count;
    Diagnosis *diagnosis;            /* the same, or NULL */
    char sickness[REASON_NAME_SIZE]; /* the same, or "" */
    RepairNotes repair;
    FenceNotes *fencing; /* or NULL */

    PendingAction pending_failover, pending_report, pending_probe;
    int requests; /* of pending_failover */
    PodWrite *pod_write;
    bool traffic_restored; /* the marks that spec.traffic_diverted speaks of are gone */
    Millis last_read_at, pod_written_at;
    Millis last_read_took; /* if it was slow */
    char *problem;         /* of its last request that failed, or NULL */
    Stall stall;

    /* Worked out by each step. */
    Verdict verdict;
    Hold hold;
    bool finishing; /* a brake holds it, but a failover that began elsewhere has a replacement stuck here */
    Pod *pods;      /* under review, as failover/core/pod/roster.h says */
    size_t protected_count;
    bool pods_changed; /* since those were picked */
    bool was_emptied;  /* it was cordoned, and had no protected pod, before any loss */
    bool fast_granted; /* its protected pods get it the fast heartbeat, and the cap allows that */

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

    Map nodes; /* of Node, by name */
    Map pods;  /* of Pod, by UID */
    PodIndexes indexes;
    Map changed_nodes; /* names of those whose pods may have changed since the last step; the values mean
                          nothing */
    bool all_changed, was_leading;
    Map catalogs;   /* of Catalog, by UID */
    Map namespaces; /* the value of FAILOVER_LABEL, for each that has it */
    Map fast_nodes; /* names of further nodes that need the fast heartbeat; the values mean nothing */
    Map moves;      /* see moves.h */
    SharedSpecs shared_specs;
    FenceDevices devices;
    Millis roll_call_since;            /* each node is to be probed once from then on; or LONG_AGO */
    DeadConnection *stray_connections; /* from nodes that have been deleted */
    size_t stray_connection_count;
    Map shares;     /* see deletion.c */
    size_t sharing; /* namespaces that want to delete */
    Map owners;     /* see deletion.h */

    Pace deletion_pace, report_pace, first_probe_pace, control_pace;
    char room_taken_by[UID_SIZE]; /* see schedule.h */
    Millis room_taken_at, room_settled_at;
    uint64_t last_serial;
    size_t checked_pods; /* whose plan rests on a preflight */
    size_t capped_nodes; /* that would have the fast heartbeat but for the cap */
    Millis granted_at;   /* when the fast heartbeats were last shared out, or LONG_AGO */
    bool grants_outdated;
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
void cluster_note_answers(Cluster *cluster, const char *name, const ReportStatus *status);
void cluster_note_diagnosis(Cluster *cluster, const char *name, const ReportStatus *status);
void cluster_note_pod(Cluster *cluster, uint64_t source, PodFacts *facts, Millis now);
void cluster_note_catalog(Cluster *cluster, const char *uid, const Catalog *catalog);
void cluster_note_namespace(Cluster *cluster, const char *name, const char *label); /* NULL if it has none */
void cluster_note_spec(Cluster *cluster, Node *node, int64_t generation, ReportSpec *spec, Millis now);
void cluster_keep_spec(Cluster *cluster, Node *node, ReportSpec *spec); /* whether or not it is stored */

void cluster_forget_node(Cluster *cluster, const char *name, Millis now);
void cluster_forget_lease(Cluster *cluster, const char *name);
void cluster_forget_report(Cluster *cluster, const char *name);
void cluster_forget_pod(Cluster *cluster, uint64_t source, const char *uid, Millis now);
void cluster_forget_catalog(Cluster *cluster, const char *uid);

void cluster_drop_deleted_node(Cluster *cluster, Node *node); /* once it has no pods; this may free it */

/* The controller can see while every watch is live and the API's storage keeps answering. */
void cluster_note_watching(Cluster *cluster, bool all_live, Millis now);
void cluster_note_contact(Cluster *cluster, Millis now);
void cluster_note_failed_write(Cluster *cluster, Millis now); /* of our Lease or a taint */
void cluster_note_problem(Cluster *cluster, const char *node_name, const char *problem);
bool cluster_can_see(Cluster *cluster, Millis now);

void cluster_note_admission(Cluster *cluster, bool enforced, Millis now);

/* What became of a switch-off in the node's present silence. */
SwitchState plug_switch_state(const Node *node, const Plug *plug);

uint64_t listing_digest(const ReportSpec *spec); /* of its protected pods */

/* Whether it is judged, and its pods are moved. */
bool node_is_known(const Node *node);

/* The agent's newest answer to the order to stop that pod. */
StopState node_stop_state(const Node *node, const char *pod_uid);

/* As the API has them, or as a dry run pretends. Nothing lands on a deleted Node, so that counts as marked.
 */
Marks node_stored_marks(const Cluster *cluster, const Node *node);

/* Safety rule 1: our taint could keep a network plugin off a node whose kubelet waits for one. So it is
 * lifted there, and Kubernetes' own taint for a node that is not Ready counts in its place. */
bool taint_is_in_the_way(const Cluster *cluster, const Node *node);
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
