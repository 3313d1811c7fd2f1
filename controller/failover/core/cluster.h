/* The controller's picture of the cluster. Observations go in here, and failover.h draws actions from it.
 * Nothing in this folder does I/O or reads a clock. */
#pragma once

#include "common/api/report_spec.h"
#include "common/base/backoff.h"
#include "controller/failover/core/protection.h"
#include "controller/failover/core/verdict.h"

typedef struct Node Node;

typedef struct Pod {
    PodFacts facts;
    unsigned sources; /* a bit for each watch that has it */
    Millis first_seen_at, placed_at, terminating_since;
    Millis deleted_at; /* by us, or NEVER */
    bool fits_elsewhere;
    Millis fit_checked_at;
    unsigned failures; /* of deletions */
    bool refusal_explained;
    unsigned holds_explained; /* a bit for each Hold */

    /* Worked out by each step. */
    Eligibility eligibility;
    Cause cause;
    Hold hold;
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
} Episode;

/* At most one read or write is under way for a node's failover, and one for its report. */
typedef struct {
    uint64_t serial; /* 0 if idle */
    Millis started_at, retry_at;
    unsigned failures;
} PendingAction;

/* A deletion that is under way. The watch may drop the pod before the reply comes. */
typedef struct {
    OwnerRef owner;
    Protection protection;
    Cause cause;
    bool in_vain;  /* the pod had ended by itself, or had landed on a node that was already lost */
    bool replaced; /* its owner should recreate it at once */
} Deletion;

struct Node {
    bool exists; /* false while only its Lease or report is known */
    NodeFacts facts;
    Evidence evidence;
    Millis unhealthy_since;
    Episode episode;
    Marks pretended; /* in a dry run */

    bool has_lease, has_report;
    int64_t generation; /* of the report */
    ReportSpec spec;    /* as stored */

    PendingAction pending_failover, pending_report;
    Deletion *deletion;

    /* Worked out by each step. */
    Verdict verdict;
    Hold hold;
    Pod *pods; /* the protected ones */

    char name[];
};

typedef struct {
    uint64_t losses[LOSS_COUNT], deletions[CAUSE_COUNT], replacements_missing, replacements_unready,
        failed_writes;
} Counters;

typedef struct Effects Effects;

typedef struct {
    const Rules *rules;
    const Effects *effects;
    Visibility visibility;
    Millis contact_at;
    bool watching, leading, paused;

    Map nodes;      /* of Node, by name */
    Map pods;       /* of Pod, by UID */
    Map catalogs;   /* of Catalog, by UID */
    Map fast_nodes; /* names of further nodes that need the fast heartbeat; the values mean nothing */
    Map moves;      /* see moves.h */
    Map owners;     /* see deletion.h */

    Pace deletion_pace, report_pace;
    uint64_t last_serial;
    size_t counted, healthy; /* nodes, for the brake */
    Millis witnessed_until;  /* enough healthy nodes were heard from at or after this */
    Millis braked_at;        /* when too few were last healthy */
    Counters counters;
} Cluster;

void cluster_init(Cluster *cluster, const Rules *rules, const Effects *effects);
void cluster_free(Cluster *cluster);

/* These take over what the facts and the spec own. */
void cluster_note_node(Cluster *cluster, const char *name, NodeFacts *facts, Millis now);
void cluster_note_lease(Cluster *cluster, const char *name, const char *stamp, Millis now);
void cluster_note_report(Cluster *cluster, const char *name, const Heartbeat *heartbeat, int64_t generation,
                         ReportSpec *spec, Millis now);
void cluster_note_pod(Cluster *cluster, unsigned source, PodFacts *facts, Millis now);
void cluster_note_catalog(Cluster *cluster, const char *uid, const char *namespace, const char *name);
void cluster_note_spec(Node *node, int64_t generation, ReportSpec *spec, Millis now);

void cluster_forget_node(Cluster *cluster, const char *name);
void cluster_forget_lease(Cluster *cluster, const char *name);
void cluster_forget_report(Cluster *cluster, const char *name);
void cluster_forget_pod(Cluster *cluster, unsigned source, const char *uid);
void cluster_forget_catalog(Cluster *cluster, const char *uid);

/* The controller can see while every watch is live and the API's storage keeps answering. */
void cluster_note_watching(Cluster *cluster, bool all_live, Millis now);
void cluster_note_contact(Cluster *cluster, Millis now);
bool cluster_can_see(Cluster *cluster, Millis now);

void cluster_note_admission(Cluster *cluster, bool enforced, Millis now);

Marks node_marks(const Cluster *cluster, const Node *node);

/* Whether the node is lost and nothing holds its failover, as of the last step. */
bool cluster_gave_up_on(const Cluster *cluster, const char *name);
