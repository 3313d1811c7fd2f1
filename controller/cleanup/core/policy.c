#include "controller/cleanup/core/policy.h"

#include "common/base/backoff.h"
#include "controller/cleanup/core/workload_identity.h"

#define FIRST_RETRY 250
#define LONGEST_RETRY SECONDS(10)
/* Someone may close or recreate an open webhook, and a dead leader's patch may land after we have looked. */
#define RECHECK_OPEN_EVERY SECONDS(2)
#define RECHECK_CLOSED_EVERY SECONDS(15)
#define RECHECK_SOUND_EVERY MINUTES(1)
#define RECHECK_INVALID_EVERY SECONDS(5)

const char *const POLICY_ACTION_STATE_NAMES[] = {"Idle", "Pending", "Done", "DryRun", "Failed", "Invalid"};

static Aim aim_of(const Policy *policy, const PolicyAction *action)
{
    if (policy->presence == PRESENCE_UNKNOWN)
        return action->aim;
    if (action->kind != POLICY_ACTION_FAIL_OPEN)
        return !policy->armed ? AIM_NONE : policy->presence == PRESENCE_GONE ? AIM_APPLY : AIM_CHECK;
    if (policy->presence == PRESENCE_DOUBTFUL)
        return action->aim;
    return policy->presence == PRESENCE_UP ? AIM_UNDO : policy->armed ? AIM_APPLY : AIM_NONE;
}

void policy_observe(Policy *policy, Presence presence, bool paused, Millis now)
{
    policy->presence = presence;
    policy->paused = paused;
    policy->seen_up |= presence == PRESENCE_UP;
    policy->armed |= policy->seen_up || (policy->spec.arm_now && presence != PRESENCE_UNKNOWN);
    policy->gone_since = presence == PRESENCE_GONE ? MIN(policy->gone_since, now) : NEVER;
    for (size_t i = 0; i < policy->action_count; i++) {
        PolicyAction *action = &policy->actions[i];
        Aim aim = aim_of(policy, action);
        if (aim != action->aim)
            *action = (PolicyAction){.kind = action->kind,
                                     .target = action->target,
                                     .aim = aim,
                                     .found = action->found,
                                     .never_found = action->never_found,
                                     .state = aim == AIM_APPLY || aim == AIM_UNDO ? POLICY_ACTION_PENDING
                                                                                  : POLICY_ACTION_IDLE,
                                     .due_at = LONG_AGO};
    }
}

void policy_note_sighting(Policy *policy, Presence presence, Millis now)
{
    if (presence == PRESENCE_GONE) /* it came and went between two steps, so the wait starts again */
        policy_observe(policy, PRESENCE_DOWN, policy->paused, now);
}

bool policy_action_is_allowed(const Policy *policy, const PolicyAction *action, Millis now)
{
    if (policy->only_opens && (action->aim != AIM_APPLY || action->kind != POLICY_ACTION_FAIL_OPEN))
        return false;
    if (action->aim != AIM_APPLY)
        return action->aim && policy->presence == PRESENCE_UP;
    if (policy->paused)
        return false;
    if (action->kind == POLICY_ACTION_FAIL_OPEN)
        return policy->presence >= PRESENCE_DOWN;
    return now - policy->gone_since >= policy->after;
}

PolicyAction *policy_next_action(Policy *policy, Millis now)
{
    PolicyAction *next = NULL;
    for (size_t i = 0; i < policy->action_count; i++) {
        PolicyAction *action = &policy->actions[i];
        if (action->due_at <= now && policy_action_is_allowed(policy, action, now) &&
            (!next || action->due_at < next->due_at))
            next = action;
    }
    return next;
}

void policy_action_ended(PolicyAction *action, PolicyActionState state, const char *message, Millis at_least,
                         Millis now)
{
    action->state = state;
    COPY(action->message.text, message);
    action->failures = state == POLICY_ACTION_FAILED ? action->failures + 1 : 0;
    if (state == POLICY_ACTION_FAILED)
        action->due_at = now + MAX(at_least, backoff(action->failures, FIRST_RETRY, LONGEST_RETRY));
    else if (state == POLICY_ACTION_PENDING)
        action->due_at = now + SECONDS(1);
    else if (state == POLICY_ACTION_INVALID &&
             (action->aim != AIM_APPLY || action->kind == POLICY_ACTION_FAIL_OPEN))
        action->due_at = now + RECHECK_INVALID_EVERY;
    else if (action->aim == AIM_CHECK)
        action->due_at = now + RECHECK_SOUND_EVERY;
    else if (action->kind != POLICY_ACTION_FAIL_OPEN || state == POLICY_ACTION_PRETENDED)
        action->due_at = NEVER; /* what appears later belongs to a new installation */
    else
        action->due_at = now + (action->aim == AIM_APPLY ? RECHECK_OPEN_EVERY : RECHECK_CLOSED_EVERY);
}

bool policy_names_webhook(const Policy *policy, const PolicyAction *other)
{
    for (size_t i = 0; i < policy->action_count; i++) {
        const PolicyTarget *target = policy->actions[i].target;
        if (policy->actions[i].kind == POLICY_ACTION_FAIL_OPEN && streq(target->kind, other->target->kind) &&
            streq(target->name, other->target->name) && streq(target->labels, other->target->labels))
            return true;
    }
    return false;
}

const PolicyAction *policy_action_for(const Policy *policy, const char *kind, const cJSON *configuration)
{
    for (size_t i = 0; i < policy->action_count; i++) {
        const PolicyTarget *target = policy->actions[i].target;
        if (policy->actions[i].kind == POLICY_ACTION_FAIL_OPEN && streq(target->kind, kind) &&
            (*target->name ? streq(target->name, json_text(configuration, "metadata.name"))
                           : target_selects(target, configuration) &&
                                 !is_of_another_operator(policy->identity, configuration)))
            return &policy->actions[i];
    }
    return NULL;
}

bool policy_holds_open(const Policy *policy, const char *kind, const cJSON *configuration)
{
    const PolicyAction *action = policy_action_for(policy, kind, configuration);
    return action && policy->armed && action->aim != AIM_UNDO;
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
