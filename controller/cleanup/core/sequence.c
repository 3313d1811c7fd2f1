#include "controller/cleanup/core/sequence.h"

#include "controller/cleanup/core/fail_open.h"
#include "controller/cleanup/core/once_deleted.h"

/* A failure whose message keeps changing gets this many Events. */
#define MAX_FAILURE_EVENTS 5

bool sequence_must_cancel(const PendingPolicyAction *pending, bool acting, Millis now)
{
    const PolicyAction *action = pending->action;
    return action && (!acting || action->aim != pending->aim ||
                      !policy_action_is_allowed(pending->policy, action, now));
}

bool sequence_start(PendingPolicyAction *pending, Policy *policy, const Map *policies, const Cluster *cluster,
                    Millis now)
{
    PolicyAction *action = pending->action ? NULL : policy_next_action(policy, now);
    if (!action)
        return false;
    *pending = (PendingPolicyAction){.policy = policy,
                                     .action = action,
                                     .aim = action->aim,
                                     .dry_run = cluster->rules->dry_run,
                                     .policies = policies,
                                     .cluster = cluster};
    (action->kind == POLICY_ACTION_FAIL_OPEN ? fail_open_start : once_deleted_start)(pending);
    return true;
}

static void tell_success(const PendingPolicyAction *pending, const char *description, ActionNews *news)
{
    bool undone = pending->action->aim == AIM_UNDO;
    news->reason = pending->action->kind != POLICY_ACTION_FAIL_OPEN ? "CleanedUp"
                   : undone                                         ? "WebhookRestored"
                                                                    : "WebhookOpened";
    FORMAT(news->message, "%s%s is %s, so %s %s: %s", pending->dry_run ? "Dry run: " : "",
           pending->policy->workload_text,
           undone                                          ? "up"
           : pending->policy->presence >= PRESENCE_REMAINS ? "gone"
                                                           : "down",
           undone ? "undid" : "ran", description, pending->message.text);
}

static ActionNews news_of(const PendingPolicyAction *pending)
{
    const PolicyAction *action = pending->action;
    autofree char *description = policy_action_describe(action);
    bool changed = !streq(action->message.text, pending->message.text),
         failed = pending->outcome == POLICY_ACTION_FAILED;
    ActionNews news = {.warning = failed, .counts = failed || pending->changes};
    if (failed) {
        if (action->failures == 0 || (changed && action->failures < MAX_FAILURE_EVENTS))
            news.reason = "ActionFailed";
        FORMAT(news.message, "%s failed, and will be retried: %s", description, pending->message.text);
    } else if (pending->outcome == POLICY_ACTION_PENDING || pending->outcome == POLICY_ACTION_INVALID) {
        news.warning = pending->outcome == POLICY_ACTION_INVALID;
        news.reason = !changed ? NULL : news.warning ? "InvalidTarget" : "ActionHeld";
        FORMAT(news.message, "%s: %s", description, pending->message.text);
    } else if (pending->changes || (action->kind != POLICY_ACTION_FAIL_OPEN && pending->aim == AIM_APPLY)) {
        tell_success(pending, description, &news);
    }
    return news;
}

ActionNews sequence_finish(const PendingPolicyAction *pending, Millis now)
{
    ActionNews news = news_of(pending);
    /* A watch that missed the workload's return cannot time its next absence, so that wait starts again. */
    if (pending->found_workload)
        policy_observe(pending->policy, PRESENCE_UNKNOWN, pending->policy->paused, now);
    pending->action->absent = pending->absent;
    /* An uninstall may remove a target before the workload, which is no misspelling. */
    pending->action->found |= pending->outcome != POLICY_ACTION_FAILED && !pending->absent;
    pending->action->never_found |= pending->absent && pending->aim != AIM_APPLY;
    pending->action->never_found &= !pending->action->found;
    policy_action_ended(pending->action, pending->outcome, pending->message.text, pending->retry_after, now);
    return news;
}

/* Closing such a webhook blindly could block the cluster, so it is only reported. */
bool sequence_abandons(const PolicyAction *action, const Policy *successor)
{
    bool open = action->aim == AIM_APPLY || (action->aim == AIM_UNDO && action->state != POLICY_ACTION_DONE);
    return action->kind == POLICY_ACTION_FAIL_OPEN && open && !action->absent &&
           !(successor && policy_names_webhook(successor, action));
}
