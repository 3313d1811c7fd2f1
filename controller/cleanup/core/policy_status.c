#include "controller/cleanup/core/policy_status.h"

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
    static const char *const phases[] = {"Unknown", "Up", "Unknown", "Down", "Deleted"};
    if (*policy->invalid.text)
        return "Invalid";
    if (!policy->armed)
        return "Waiting";
    return policy->presence == PRESENCE_GONE && is_cleaned_up(policy) ? "CleanedUp"
                                                                      : phases[policy->presence];
}

static Condition armed_condition(const Policy *policy)
{
    if (policy->armed)
        return (Condition){"Armed", "True", "SeenUp", "The workload has been seen up."};
    return (Condition){"Armed", "False", "NeverSeenUp", "Nothing runs until the workload has been seen up."};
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
        [PRESENCE_GONE] = {"WorkloadUp", "False", "NotFound", "The workload does not exist."},
    };
    return conditions[policy->presence];
}

static Condition reconciled_condition(const Policy *policy)
{
    const PolicyAction *failed = first_in_state(policy, POLICY_ACTION_FAILED);
    const PolicyAction *pending = first_in_state(policy, POLICY_ACTION_PENDING);
    if (*policy->invalid.text)
        return (Condition){"Reconciled", "False", "InvalidSpec", policy->invalid.text};
    if (pending && pending->aim == AIM_APPLY && policy->paused)
        return (Condition){"Reconciled", "False", "Paused", "Lifeboat is paused; run `lifeboat resume`."};
    if (failed)
        return (Condition){"Reconciled", "False", "ActionFailed", failed->message.text};
    if (pending)
        return (Condition){"Reconciled", "False", "ActionPending", pending->message.text};
    if (first_in_state(policy, POLICY_ACTION_PRETENDED))
        return (Condition){"Reconciled", "False", "DryRun", "The controller runs with --dry-run."};
    return (Condition){"Reconciled", "True", "NothingToDo", ""};
}

static void add_entry(cJSON *entries, const PolicyAction *action)
{
    autofree char *description = policy_action_describe(action);
    cJSON *entry = json_append_object(entries);
    json_put_text(entry, "action", description);
    json_put_text(entry, "state", POLICY_ACTION_STATE_NAMES[action->state]);
    json_put_nonempty(entry, "message", action->message.text);
}

cJSON *policy_status(const Policy *policy, const char *blindness, const cJSON *old, const char *timestamp)
{
    const Condition wanted[] = {armed_condition(policy), up_condition(policy, blindness),
                                reconciled_condition(policy)};
    cJSON *status = cJSON_CreateObject();
    cJSON *conditions = json_put_array(status, "conditions"), *entries = json_put_array(status, "actions");
    json_put_int(status, "observedGeneration", policy->generation);
    json_put_text(status, "phase", phase_of(policy));
    json_put_text(status, "armedFor", policy->armed ? policy->workload_text : "");
    for (size_t i = 0; i < COUNT(wanted); i++) {
        const cJSON *before = json_find(json_at(old, "conditions"), "type", wanted[i].type);
        bool same = streq(json_text(before, "status"), wanted[i].status);
        cJSON *condition = json_append_object(conditions);
        json_put_text(condition, "type", wanted[i].type);
        json_put_text(condition, "status", wanted[i].status);
        json_put_text(condition, "reason", wanted[i].reason);
        json_put_text(condition, "message", wanted[i].message);
        json_put_int(condition, "observedGeneration", policy->generation);
        json_put_text(condition, "lastTransitionTime",
                      same ? json_text(before, "lastTransitionTime") : timestamp);
    }
    for (size_t i = 0; i < policy->action_count; i++)
        add_entry(entries, &policy->actions[i]);
    return status;
}

void policy_resume(Policy *policy, const cJSON *status)
{
    /* A policy that is pointed at another workload starts unarmed, so a typo there deletes nothing. */
    if (!*policy->workload_text || !streq(json_text(status, "armedFor"), policy->workload_text))
        return;
    policy->armed = true;
    if (json_int(status, "observedGeneration", -1) != policy->generation)
        return;
    const cJSON *entry = json_first(status, "actions");
    for (size_t i = 0; i < policy->action_count && entry; i++, entry = entry->next) {
        PolicyAction *action = &policy->actions[i];
        if (action->kind != POLICY_ACTION_FAIL_OPEN && streq(json_text(entry, "state"), "Done")) {
            action->aim = AIM_APPLY;
            policy_action_ended(action, POLICY_ACTION_DONE, json_text(entry, "message"), 0, 0);
        }
    }
}
