/* Where a pod is on its way out, and what is to be done with it next. failover/core/pod/ works both out. */
#pragma once

#include "common/api/incident.h"
#include "controller/model/core/preflight_result.h"

typedef enum {
    PHASE_STAYING,
    PHASE_DUE,
    PHASE_HANDED_OVER,
    PHASE_TERMINATING, /* deleted gracefully, or marked to be stopped first */
    PHASE_STOPPED,     /* and that is proved */
    PHASE_REMOVED,
    PHASE_COUNT,
} Phase;

typedef enum {
    POD_WAIT,
    POD_HAND_OVER,
    POD_UNLABEL, /* a catalog's, so that OLM creates another pod */
    POD_RELABEL,
    POD_DELETE_SPARE, /* that other pod, to undo the hand-over */
    POD_GIVE_BACK,
    POD_DISRUPT, /* set the condition by which its Job knows a disruption from a failure */
    POD_MARK,
    POD_LINGER, /* delete it with the LINGERING_GRACE */
    POD_DELETE_GRACEFULLY,
    POD_FINISH,        /* write its final status */
    POD_REMOVE_SHARER, /* a pod that never started, and names one of its claims */
    POD_FREE_VOLUMES,  /* take them off the Node's volumesInUse */
    POD_REMOVE,        /* by force */
    POD_ACTION_COUNT,
} PodAction;

typedef struct {
    PodAction next;     /* the write that usually ends it */
    Hold hold;          /* what it usually waits under */
    const char *event;  /* for a write that begins it */
    PodOutcome outcome; /* in an incident */
} PhaseRow;

typedef struct {
    const char *task; /* "could not ... yet" */
    bool undoes;      /* it only puts back what we changed, so no pause, brake or limit holds it */
    bool is_final;    /* nothing can undo it */
} PodActionRow;

extern const PhaseRow PHASES[PHASE_COUNT];
extern const PodActionRow POD_ACTIONS[POD_ACTION_COUNT];

/* failover/core/pod/proof.h has the table. */
typedef enum {
    PROOF_NONE,
    PROOF_DECLARED,
    PROOF_POWERED_OFF,
    PROOF_RELEASED,
    PROOF_FINISHED,
    PROOF_STOPPED,
    PROOF_NEVER_RAN,
    PROOF_DETACHED,
    PROOF_COUNT,
} Proof;

/* What the fencer or the agent is to be ordered to do. */
typedef enum {
    ASK_NOTHING,
    ASK_POWER_STATE, /* it waits for a proof, but could not go elsewhere: read "off", and switch nothing */
    ASK_FENCE,       /* it waits for nothing but a proof */
    ASK_STOP,
    ASK_CHECK,   /* that it could release a stateful pod's volumes */
    ASK_RELEASE, /* them, after it has stopped the pod */
} AgentAsk;

/* Where a replacement must be able to go, judged by selectors, affinity and tolerations. */
typedef enum {
    GOES_ANYWHERE,
    GOES_TO_HEALTHY_NODE,
    GOES_ONLY_TO_HEALTHY_NODE, /* and cannot land on the lost node again */
} Destination;

typedef struct {
    PodAction action;
    const char *why; /* for the action's Event, or NULL; a constant */
    Hold hold;
    const char *detail; /* of the hold, or NULL; a constant, or in the pod's preflight or teardown status */
    PreflightDepth preflight; /* that this plan rests on, or waits for */
    Destination destination;
    AgentAsk ask;
    bool takes_turn; /* it interrupts the pod, so the rest of its workload waits */
    bool evicts;     /* its deletion asks the disruption budget */
    bool is_cleared; /* it waits at most for the pods that share its volumes */
    bool unproved;   /* it is removed although nothing shows that it has stopped */
} Plan;

/* Whether its write is to be made, now or as soon as the rate limit allows. */
bool plan_is_due(const Plan *plan);
