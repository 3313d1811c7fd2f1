/* A CleanupPolicy: when it opens webhooks, when it restores them, and when it cleans up. */
#pragma once

#include "common/api/cleanup_policy.h"
#include "controller/cleanup/core/workload.h"

typedef enum {
    POLICY_ACTION_IDLE,
    POLICY_ACTION_PENDING,
    POLICY_ACTION_DONE,
    POLICY_ACTION_PRETENDED, /* done, in a dry run */
    POLICY_ACTION_FAILED,
    POLICY_ACTION_INVALID, /* its target or its rights were missing while the workload was up */
    POLICY_ACTION_STATE_COUNT,
} PolicyActionState;

extern const char *const POLICY_ACTION_STATE_NAMES[POLICY_ACTION_STATE_COUNT];

/* Ends the message of an action that has had its turn, and found its target as absent as ever. */
#define STILL_ABSENT ", as when the workload was up; check its spelling"

typedef enum {
    AIM_NONE,
    AIM_APPLY,
    AIM_UNDO,
    AIM_CHECK, /* that a onceDeleted action could run */
} Aim;

/* One action of a policy. */
typedef struct {
    PolicyActionKind kind;
    const PolicyTarget *target; /* within the policy's spec; each name in it is fit for a path */
    Aim aim;
    PolicyActionState state;
    Millis due_at;
    unsigned failures;
    bool absent; /* its target, at the last attempt */
    bool found,
        never_found; /* its target, by the looks while the workload was up; neither before the first */
    Error message;
} PolicyAction;

typedef struct {
    char name[NAME_SIZE], uid[UID_SIZE];
    int64_t generation;
    PolicySpec spec;
    Error invalid; /* "" if the spec is fine */
    WorkloadRef workload;
    char workload_text[WORKLOAD_TEXT_SIZE]; /* "Deployment NAMESPACE/NAME" */
    char user[2 * NAME_SIZE];               /* to impersonate */
    Millis after;
    PolicyAction *actions; /* whileDown, then onceDeleted */
    size_t action_count;

    bool seen_up;
    bool armed; /* by that, or by spec.armNow */
    bool paused;
    bool only_opens; /* this replica does not lead, and acts because none can */
    Presence presence;
    Millis gone_since;
    char identity[IDENTITY_SIZE]; /* see kinship.h */
    Error remark;                 /* on the presence, or "" */
} Policy;

/* A broken spec gives a policy with `invalid` set and no actions. */
void policy_read(const cJSON *object, Policy *out);
void policy_free(Policy *policy);

/* Takes in the state of the workload, and sets the aim of each action. */
void policy_observe(Policy *policy, Presence presence, bool paused, Millis now);

/* The workload has existed since the last step, and now has that presence. Call it before policy_observe. */
void policy_note_sighting(Policy *policy, Presence presence, Millis now);

/* Whether an action may run, or go on running, as things stand. */
bool policy_action_is_allowed(const Policy *policy, const PolicyAction *action, Millis now);

/* The action to run now, or NULL. They run one at a time, and one that fails goes to the back. */
PolicyAction *policy_next_action(Policy *policy, Millis now);
void policy_action_ended(PolicyAction *action, PolicyActionState state, const char *message, Millis at_least,
                         Millis now);

/* Whether the policy has a failOpen with the same target as another's. */
bool policy_names_webhook(const Policy *policy, const PolicyAction *other);

/* The policy's failOpen for a webhook configuration of that kind, or NULL. */
const PolicyAction *policy_action_for(const Policy *policy, const char *kind, const cJSON *configuration);
bool policy_holds_open(const Policy *policy, const char *kind, const cJSON *configuration);

/* Its name, or else its package and labels in brackets. The caller frees it. */
char *target_choice(const PolicyTarget *target);

/* "failOpen ValidatingWebhookConfiguration NAME". The caller frees it. */
char *policy_action_describe(const PolicyAction *action);

/* A merge patch that takes the finalizer off this version of the object, or NULL if it has none such. */
cJSON *finalizer_patch(const cJSON *object, const char *finalizer);
