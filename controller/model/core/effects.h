/* What the core asks of the world. The daemon does it with the API server, the simulation with a model. */
#pragma once

#include "controller/model/core/cluster.h"

typedef enum {
    ACTION_READ, /* answer with failover_read */
    ACTION_TAINT,
    ACTION_SET_CONDITION,
    ACTION_DELETE_POD,
    ACTION_DELETE_GRACEFULLY,
    ACTION_PATCH_POD,
    ACTION_PATCH_POD_STATUS,
    ACTION_FREE_VOLUMES,
    ACTION_CLEAR_CONDITION,
    ACTION_UNTAINT,       /* answer those nine with failover_written */
    ACTION_CREATE_REPORT, /* answer these two with reports_written */
    ACTION_WRITE_SPEC,
    ACTION_PROBE,     /* answer with probes_note */
    ACTION_PREFLIGHT, /* answer with preflights_note */
} ActionKind;

/* Says which action an answer belongs to. */
typedef struct {
    uint64_t serial;
    ActionKind kind;
    char node[NAME_SIZE];
    PodRef pod; /* the uid is "" if the action is not about a pod */
} ActionId;

/* The pointers hold only during the call. */
typedef struct {
    ActionId id;
    const NodeFacts *node;  /* from the fresh read, for a write to it: its version is the precondition */
    const PodFacts *pod;    /* to delete, likewise; or to check */
    Millis grace;           /* of a graceful deletion; 0 for the pod's own */
    bool evicts;            /* so that it asks the disruption budget */
    const Sharers *sharers; /* if it is their idle pod that is to be deleted */
    const cJSON *patch;     /* of a pod or its status; it names the UID and the version */
    PreflightDepth depth;
    bool stateful;         /* so its volumes are checked too */
    const Volume *volumes; /* to free */
    size_t volume_count;
    const char *attachment; /* to delete instead, where the Node is gone; or NULL */
    Loss loss;
    const char *taint_key;
    const ReportSpec *spec;
    int64_t generation; /* of the spec that this one replaces */
} Action;

/* What ACTION_READ found. */
typedef struct {
    NodeFacts node;             /* the uid is "" if it is gone */
    char lease_stamp[UID_SIZE]; /* "" if there is no Lease */
    Heartbeat heartbeat;
    bool paused;                             /* all of Lifeboat */
    PodFacts pod;                            /* the uid is "" if it is gone, or none was asked for */
    cJSON *pod_object;                       /* or NULL */
    StopState stop;                          /* of that pod */
    ContainerExit exits[MAX_POD_CONTAINERS]; /* the same */
    size_t exit_count;
    TeardownStatus teardown; /* the same; the id is 0 if there is none */
} Fresh;

typedef enum {
    OUTCOME_DONE,
    OUTCOME_OUTDATED /* a precondition failed, or the object is gone */,
    OUTCOME_FAILED,
    OUTCOME_TIMED_OUT,
    OUTCOME_REFUSED, /* by authorization or admission */
} Outcome;

/* To be logged, and recorded as an Event and in the incident. */
typedef struct {
    const char *api_version, *kind, *namespace, *name, *uid;
    const char *pod_uid; /* of the pod that it is about, or "" */
    bool warning;
    const char *reason;
    const PodWrite *write; /* if it tells of the pod's deletion; or NULL */
    char message[780];
} Notice;

/* Neither may call back into the core before it returns. */
struct Effects {
    void (*act)(void *user, const Action *action);
    void (*explain)(void *user, const Notice *notice);
    void *user;
};

/* For the core's own use. */
void pending_action_start(Cluster *cluster, PendingAction *pending, const Node *node, Action *action,
                          Millis now);
void pending_action_end(PendingAction *pending, Outcome outcome, Millis now);
bool pending_action_may_start(const PendingAction *pending, Millis now);
void explain_node(const Cluster *cluster, const Node *node, bool warning, const char *reason,
                  const char *format, ...) PRINTF(5);
void explain_pod(const Cluster *cluster, const PodRef *pod, bool warning, const char *reason,
                 const char *format, ...) PRINTF(5);
void explain_deletion(const Cluster *cluster, const PodRef *pod, const PodWrite *write, bool warning,
                      const char *reason, const char *format, ...) PRINTF(6);
void explain_owner(const Cluster *cluster, const PodRef *pod, const OwnerRef *owner, bool warning,
                   const char *reason, const char *format, ...) PRINTF(6);
