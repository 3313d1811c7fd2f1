#include "controller/cleanup/core/policy.h"

#include "common/base/backoff.h"

#define FIRST_RETRY 250
#define LONGEST_RETRY SECONDS(10)
/* Someone may close or recreate an open webhook, and a dead leader's patch may land after we have looked. */
#define RECHECK_OPEN_EVERY SECONDS(2)
#define RECHECK_CLOSED_EVERY SECONDS(15)

const char *const CHORE_STATE_NAMES[] = {"Idle", "Pending", "Done", "DryRun", "Failed"};

static Aim aim_of(const Policy *policy, const Chore *chore)
{
    if (policy->presence == PRESENCE_UNKNOWN)
        return chore->aim;
    if (chore->kind != CHORE_FAIL_OPEN)
        return policy->armed && policy->presence == PRESENCE_GONE ? AIM_APPLY : AIM_NONE;
    if (policy->presence == PRESENCE_DOUBTFUL)
        return chore->aim;
    return policy->presence == PRESENCE_UP ? AIM_UNDO : policy->armed ? AIM_APPLY : AIM_NONE;
}

void policy_observe(Policy *policy, Presence presence, bool paused, Millis now)
{
    policy->presence = presence;
    policy->paused = paused;
    policy->armed |= presence == PRESENCE_UP;
    policy->gone_since = presence == PRESENCE_GONE ? MIN(policy->gone_since, now) : NEVER;
    for (size_t i = 0; i < policy->chore_count; i++) {
        Chore *chore = &policy->chores[i];
        Aim aim = aim_of(policy, chore);
        if (aim != chore->aim)
            *chore = (Chore){chore->kind, chore->target, aim, aim ? CHORE_PENDING : CHORE_IDLE, LONG_AGO};
    }
}

bool chore_is_allowed(const Policy *policy, const Chore *chore, Millis now)
{
    if (chore->aim != AIM_APPLY)
        return chore->aim == AIM_UNDO && policy->presence == PRESENCE_UP;
    if (policy->paused)
        return false;
    if (chore->kind == CHORE_FAIL_OPEN)
        return policy->presence == PRESENCE_DOWN || policy->presence == PRESENCE_GONE;
    return now - policy->gone_since >= policy->after;
}

Chore *policy_next_chore(Policy *policy, Millis now)
{
    Chore *next = NULL;
    for (size_t i = 0; i < policy->chore_count; i++) {
        Chore *chore = &policy->chores[i];
        if (chore->due_at <= now && chore_is_allowed(policy, chore, now) &&
            (!next || chore->due_at < next->due_at))
            next = chore;
    }
    return next;
}

void chore_ended(Chore *chore, ChoreState state, const char *message, Millis at_least, Millis now)
{
    chore->state = state;
    COPY(chore->message.text, message);
    chore->failures = state == CHORE_FAILED ? chore->failures + 1 : 0;
    if (state == CHORE_FAILED)
        chore->due_at = now + MAX(at_least, backoff(chore->failures, FIRST_RETRY, LONGEST_RETRY));
    else if (state == CHORE_PENDING)
        chore->due_at = now + SECONDS(1);
    else if (chore->kind != CHORE_FAIL_OPEN || state == CHORE_PRETENDED)
        chore->due_at = NEVER;
    else
        chore->due_at = now + (chore->aim == AIM_APPLY ? RECHECK_OPEN_EVERY : RECHECK_CLOSED_EVERY);
}

const Chore *policy_names_webhook(const Policy *policy, const Chore *other)
{
    for (size_t i = 0; i < policy->chore_count; i++)
        if (policy->chores[i].kind == CHORE_FAIL_OPEN &&
            cJSON_Compare(policy->chores[i].target, other->target, true))
            return &policy->chores[i];
    return NULL;
}

bool policy_holds_open(const Policy *policy, const Chore *other)
{
    const Chore *chore = policy_names_webhook(policy, other);
    return chore && policy->armed && chore->aim != AIM_UNDO;
}

cJSON *finalizer_patch(const cJSON *object, const char *finalizer)
{
    if (!json_find(json_at(object, "metadata.finalizers"), "", finalizer))
        return NULL;
    cJSON *patch = cJSON_CreateObject(), *kept = json_put_array(patch, "metadata.finalizers");
    json_put_text(patch, "metadata.resourceVersion", json_text(object, "metadata.resourceVersion"));
    JSON_EACH (other, object, "metadata.finalizers")
        if (!streq(json_text(other, ""), finalizer))
            cJSON_AddItemToArray(kept, json_copy(other));
    return patch;
}
