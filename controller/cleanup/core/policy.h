/* A CleanupPolicy: when it opens webhooks, when it restores them, and when it cleans up. */
#pragma once

#include "controller/cleanup/core/workload.h"

#define POLICIES_PATH "/apis/" API_VERSION "/cleanuppolicies"
#define POLICY_NAMESPACE "lifeboat-policies"

typedef enum {
    CHORE_FAIL_OPEN,
    CHORE_REMOVE_FINALIZER,
    CHORE_DELETE,
    CHORE_KIND_COUNT,
} ChoreKind;

extern const char *const CHORE_NAMES[CHORE_KIND_COUNT];

typedef enum {
    CHORE_IDLE,
    CHORE_PENDING,
    CHORE_DONE,
    CHORE_PRETENDED, /* done, in a dry run */
    CHORE_FAILED,
    CHORE_STATE_COUNT,
} ChoreState;

extern const char *const CHORE_STATE_NAMES[CHORE_STATE_COUNT];

typedef enum {
    AIM_NONE,
    AIM_APPLY,
    AIM_UNDO,
} Aim;

/* One action of a policy. */
typedef struct {
    ChoreKind kind;
    const cJSON *target; /* within the policy's spec; each name in it is fit for a path */
    Aim aim;
    ChoreState state;
    Millis due_at;
    unsigned failures;
    Error message;
} Chore;

typedef struct {
    char name[NAME_SIZE], uid[UID_SIZE];
    int64_t generation;
    cJSON *spec;
    Error invalid; /* "" if the spec is fine */
    WorkloadRef workload;
    char workload_text[2 * NAME_SIZE]; /* "Deployment NAMESPACE/NAME" */
    char user[2 * NAME_SIZE];          /* to impersonate */
    Millis after;
    Chore *chores; /* whileDown, then onceDeleted */
    size_t chore_count;

    bool armed, paused;
    Presence presence;
    Millis gone_since;
} Policy;

/* A broken spec gives a policy with `invalid` set and no chores. */
void policy_read(const cJSON *object, Policy *out);
void policy_free(Policy *policy);

/* Takes in the state of the workload, and sets the aim of each chore. */
void policy_observe(Policy *policy, Presence presence, bool paused, Millis now);

/* Whether a chore may run, or go on running, as things stand. */
bool chore_is_allowed(const Policy *policy, const Chore *chore, Millis now);

/* The chore to run now, or NULL. They run one at a time, and one that fails goes to the back. */
Chore *policy_next_chore(Policy *policy, Millis now);
void chore_ended(Chore *chore, ChoreState state, const char *message, Millis at_least, Millis now);

/* The policy's own chore for the webhook configuration of another, and whether it needs that to stay open. */
const Chore *policy_names_webhook(const Policy *policy, const Chore *other);
bool policy_holds_open(const Policy *policy, const Chore *other);

/* "failOpen ValidatingWebhookConfiguration NAME". The caller frees it. */
char *chore_describe(const Chore *chore);

/* A merge patch that takes the finalizer off this version of the object, or NULL if it has none such. */
cJSON *finalizer_patch(const cJSON *object, const char *finalizer);
