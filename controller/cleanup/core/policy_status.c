#include "controller/cleanup/core/policy_status.h"

#include "common/base/text.h"

#define ARMED_BY_SPEC "ArmNow"

typedef struct {
    const char *type, *status, *reason, *message;
} Condition;

static const PolicyAction *first_in_state(const Policy *policy, PolicyActionState state)
{
    for (size_t i = 0; i < policy->action_count; i++)
        if (policy->actions[i].state == state)
            return &policy->actions[i];
    return NULL;
}

static bool is_cleaned_up(const Policy *policy)
{
    for (size_t i = 0; i < policy->action_count; i++)
        if (policy->actions[i].state != POLICY_ACTION_DONE)
            return false;
    return true;
}

static const char *phase_of(const Policy *policy)
{
    static const char *const phases[] = {"Unknown", "Up", "Unknown", "Down", "Deleted", "Deleted"};
    if (*policy->invalid.text)
        return "Invalid";
    if (!policy->armed)
        return "Waiting";
    return policy->presence == PRESENCE_GONE && is_cleaned_up(policy) ? "CleanedUp"
                                                                      : phases[policy->presence];
}

static Condition armed_condition(const Policy *policy)
{
    if (policy->armed && !policy->seen_up)
        return (Condition){
            .type = "Armed",
            .status = "True",
            .reason = ARMED_BY_SPEC,
            .message = "spec.armNow is set, so it acts although the workload has never been seen up."};
    if (policy->armed)
        return (Condition){.type = "Armed",
                           .status = "True",
                           .reason = "SeenUp",
                           .message = "The workload has been seen up."};
    return (Condition){
        .type = "Armed",
        .status = "False",
        .reason = "NeverSeenUp",
        .message =
            "Nothing runs until the workload has been seen up. If it is gone already, set spec.armNow."};
}

static Condition up_condition(const Policy *policy, const char *blindness)
{
    const Condition conditions[] = {
        [PRESENCE_UNKNOWN] = {"WorkloadUp", "Unknown", "NotWatched", blindness},
        [PRESENCE_UP] = {"WorkloadUp", "True", "PodReady", "A pod is Ready on a healthy node."},
        [PRESENCE_DOUBTFUL] = {"WorkloadUp", "Unknown", "NodeInDoubt",
                               "Its node is neither healthy nor given up on; see `lifeboat nodes`."},
        [PRESENCE_DOWN] = {"WorkloadUp", "False", "NoPodReady",
                           "No pod is Ready on a node that is not lost."},
        [PRESENCE_REMAINS] = {"WorkloadUp", "False", "Remains", "Something of it remains."},
        [PRESENCE_GONE] = {"WorkloadUp", "False", "NotFound", "The workload does not exist."},
    };
    return conditions[policy->presence];
}

static Condition unreconciled(const char *reason, const char *message)
{
    return (Condition){"Reconciled", "False", reason, message};
}

static Condition reconciled_condition(const Policy *policy)
{
    const PolicyAction *failed = first_in_state(policy, POLICY_ACTION_FAILED);
    const PolicyAction *invalid = first_in_state(policy, POLICY_ACTION_INVALID);
    const PolicyAction *pending = first_in_state(policy, POLICY_ACTION_PENDING);
    if (*policy->invalid.text)
        return unreconciled("InvalidSpec", policy->invalid.text);
    if (!policy->armed && policy->presence == PRESENCE_GONE)
        return unreconciled("WorkloadNotFound",
                            "The workload does not exist, and has never been seen; check spec.workload. If "
                            "it is right, set spec.armNow to clean up after it.");
    if (pending && pending->aim == AIM_APPLY && policy->paused)
        return unreconciled("Paused", "Lifeboat is paused; run `lifeboat resume`.");
    if (failed)
        return unreconciled("ActionFailed", failed->message.text);
    if (pending)
        return unreconciled("ActionPending", pending->message.text);
    if (invalid)
        return unreconciled("InvalidTarget", invalid->message.text);
    if (policy->armed && policy->presence == PRESENCE_REMAINS && policy->spec.once_deleted_count)
        return unreconciled("WorkloadRemains", policy->remark.text);
    if (first_in_state(policy, POLICY_ACTION_PRETENDED))
        return unreconciled("DryRun", "The controller runs with --dry-run.");
    return (Condition){.type = "Reconciled", .status = "True", .reason = "NothingToDo", .message = ""};
}

static void add_condition(PolicyStatus *status, Condition wanted, const PolicyStatus *old,
                          const char *timestamp)
{
    PolicyCondition *condition = APPEND(status->conditions, status->condition_count);
    for (size_t i = 0; i < old->condition_count; i++)
        if (streq(old->conditions[i].type, wanted.type) && streq(old->conditions[i].status, wanted.status))
            timestamp = old->conditions[i].changed_at;
    COPY(condition->type, wanted.type);
    COPY(condition->status, wanted.status);
    COPY(condition->reason, wanted.reason);
    COPY(condition->message.text, wanted.message);
    COPY(condition->changed_at, timestamp);
    condition->generation = status->generation;
}

PolicyStatus policy_status(const Policy *policy, const char *blindness, const PolicyStatus *old,
                           const char *timestamp)
{
    PolicyStatus status = {.generation = policy->generation};
    COPY(status.phase, phase_of(policy));
    COPY(status.armed_for, policy->armed ? policy->workload_text : "");
    COPY(status.identity, policy->armed ? policy->identity : "");
    add_condition(&status, armed_condition(policy), old, timestamp);
    Condition up = up_condition(policy, blindness);
    autofree char *remarked =
        xformat("%s%s%s", up.message, *policy->remark.text ? " " : "", policy->remark.text);
    up.message = remarked;
    add_condition(&status, up, old, timestamp);
    add_condition(&status, reconciled_condition(policy), old, timestamp);
    for (size_t i = 0; i < policy->action_count; i++) {
        autofree char *description = policy_action_describe(&policy->actions[i]);
        PolicyActionStatus *entry = APPEND(status.actions, status.action_count);
        COPY(entry->action, description);
        COPY(entry->state, POLICY_ACTION_STATE_NAMES[policy->actions[i].state]);
        entry->absent = policy->actions[i].never_found;
        entry->message = policy->actions[i].message;
    }
    return status;
}

void policy_resume(Policy *policy, const PolicyStatus *status)
{
    /* A policy that is pointed at another workload starts unarmed, so a typo there deletes nothing. */
    if (!*policy->workload_text || !streq(status->armed_for, policy->workload_text))
        return;
    bool by_spec = status->condition_count && streq(status->conditions[0].reason, ARMED_BY_SPEC);
    if (by_spec && !policy->spec.arm_now)
        return;
    policy->seen_up |= !by_spec;
    policy->armed = true;
    if (!*policy->identity)
        COPY(policy->identity, status->identity);
    if (status->generation != policy->generation)
        return;
    for (size_t i = 0; i < MIN(policy->action_count, status->action_count); i++) {
        PolicyAction *action = &policy->actions[i];
        const PolicyActionStatus *entry = &status->actions[i];
        action->never_found = entry->absent;
        PolicyActionState state =
            (PolicyActionState)LOOKUP(POLICY_ACTION_STATE_NAMES, entry->state, POLICY_ACTION_IDLE);
        bool ran = state == POLICY_ACTION_DONE ||
                   (state == POLICY_ACTION_INVALID && streq(status->phase, "Deleted") &&
                    ends_with(entry->message.text, STILL_ABSENT));
        if (action->kind != POLICY_ACTION_FAIL_OPEN && ran) {
            action->aim = AIM_APPLY;
            policy_action_ended(action, state, entry->message.text, 0, 0);
        }
    }
}
