#include "controller/cleanup/policies.h"

#include "common/base/text.h"
#include "common/io/log.h"
#include "common/kube/watch.h"
#include "controller/cleanup/core/policy_status.h"
#include "controller/cleanup/pending.h"
#include "controller/cleanup/workload_watch.h"

/* Watches that are only starting up are not worth a status. */
#define SHOW_BLINDNESS_AFTER SECONDS(3)
#define STATUS_GAP 100

static const Metric ATTEMPTS = {"lifeboat_cleanup_actions_total",
                                "Attempts at CleanupPolicy actions that changed something or failed.",
                                {"action", "result"}};
static const Metric FAILING = {"lifeboat_cleanup_policy_failing",
                               "1 for each CleanupPolicy that is invalid or has a failing action.",
                               {"policy"}};
static const Metric OPEN = {
    "lifeboat_cleanup_webhooks_open", "Webhook configurations that a CleanupPolicy holds open.", {"policy"}};

struct Policies {
    Controller *controller;
    Watch *watch;
    Map entries; /* of Entry, by UID */
};

typedef struct {
    Policies *all;
    Policy policy;
    WorkloadWatch *workload;     /* NULL if the policy is invalid */
    PendingPolicyAction pending; /* its chore is NULL while it is idle */
    Aim pending_aim;
    Millis saw_at;

    PolicyStatus status, sent_status;
    KubeCall *status_call;
    Millis status_due_at;
    unsigned status_failures;
    ThrottledWarning warning;
} Entry;

#define EXPLAIN(entry, ...)                                                                                  \
    recorder_event(                                                                                          \
        (entry)->all->controller->recorder,                                                                  \
        &(Subject){API_VERSION, "CleanupPolicy", NULL, (entry)->policy.name, (entry)->policy.uid},           \
        __VA_ARGS__)

static void explain_attempt(Entry *entry, PolicyActionState state)
{
    const PendingPolicyAction *pending = &entry->pending;
    const PolicyAction *action = pending->action;
    autofree char *description = policy_action_describe(action);
    bool news = !streq(action->message.text, pending->message.text),
         webhook = action->kind == POLICY_ACTION_FAIL_OPEN;
    const char *reason = !webhook                   ? "CleanedUp"
                         : action->aim == AIM_APPLY ? "WebhookOpened"
                                                    : "WebhookRestored";
    if (state == POLICY_ACTION_FAILED || pending->changes)
        metric_add(entry->all->controller->metrics, &ATTEMPTS, POLICY_ACTION_NAMES[action->kind],
                   POLICY_ACTION_STATE_NAMES[state], 1);
    if (state == POLICY_ACTION_FAILED && (action->failures == 0 || (news && action->failures < 5)))
        EXPLAIN(entry, true, "ActionFailed", "%s failed, and will be retried: %s", description,
                pending->message.text);
    else if (state == POLICY_ACTION_PENDING && news)
        EXPLAIN(entry, false, "ActionHeld", "%s: %s", description, pending->message.text);
    else if ((state == POLICY_ACTION_DONE || state == POLICY_ACTION_PRETENDED) &&
             (pending->changes || !webhook))
        EXPLAIN(entry, false, reason, "%s%s is %s, so %s%s: %s", pending->dry_run ? "Dry run: " : "",
                entry->policy.workload_text,
                action->aim == AIM_UNDO                   ? "up"
                : entry->policy.presence == PRESENCE_GONE ? "gone"
                                                          : "down",
                action->aim == AIM_UNDO ? "undid " : "ran ", description, pending->message.text);
}

static void on_action_ended(void *user, PolicyActionState state)
{
    Entry *entry = user;
    explain_attempt(entry, state);
    if (entry->pending.found_workload) { /* a watch that missed its return cannot time its next absence */
        workload_watch_free(entry->workload);
        entry->workload = workload_watch_new(entry->all->controller, &entry->policy.workload);
        policy_observe(&entry->policy, PRESENCE_UNKNOWN, entry->policy.paused, monotonic_clock());
    }
    policy_action_ended(entry->pending.action, state, entry->pending.message.text, entry->pending.retry_after,
                        monotonic_clock());
    pending_clear(&entry->pending);
    controller_wake(entry->all->controller);
}

static const Policy *other_holder(const Entry *entry, const PolicyAction *action)
{
    MAP_EACH (const Entry, other, &entry->all->entries)
        if (other != entry && policy_holds_open(&other->policy, action))
            return &other->policy;
    return NULL;
}

static void start_action(Entry *entry, PolicyAction *action)
{
    Controller *controller = entry->all->controller;
    const Policy *holder = action->aim == AIM_UNDO ? other_holder(entry, action) : NULL;
    entry->pending = (PendingPolicyAction){
        controller->kube, &entry->policy, action, controller->settings.rules.dry_run, on_action_ended, entry};
    entry->pending_aim = action->aim;
    if (holder)
        pending_end(&entry->pending, POLICY_ACTION_PENDING, "CleanupPolicy %s holds it open", holder->name);
    else if (action->kind == POLICY_ACTION_FAIL_OPEN)
        pending_start_webhook(&entry->pending);
    else
        pending_start_cleanup(&entry->pending);
}

static void run_actions(Entry *entry, bool acting, Millis now)
{
    PolicyAction *action = entry->pending.action;
    if (action && (!acting || action->aim != entry->pending_aim ||
                   !policy_action_is_allowed(&entry->policy, action, now)))
        pending_clear(&entry->pending);
    if (acting && !entry->pending.action && (action = policy_next_action(&entry->policy, now)))
        start_action(entry, action);
}

static void on_status_written(void *user, KubeReply *reply)
{
    Entry *entry = user;
    entry->status_call = NULL;
    entry->status_failures = kube_ok(reply) ? 0 : entry->status_failures + 1;
    entry->status_due_at =
        monotonic_clock() + reply->retry_after + backoff(entry->status_failures + 1, STATUS_GAP, SECONDS(10));
    if (!kube_ok(reply)) {
        warn_throttled(&entry->warning, "writing the status of a CleanupPolicy", reply->error.text);
        return;
    }
    warning_over(&entry->warning, "writing the status of a CleanupPolicy");
    policy_status_free(&entry->status);
    entry->status = entry->sent_status;
    entry->sent_status = (PolicyStatus){0};
}

static void write_status(Entry *entry, Millis now)
{
    const Policy *policy = &entry->policy;
    const char *problem = entry->workload ? workload_watch_problem(entry->workload) : "The spec is invalid.";
    bool settling = entry->workload && problem && now - entry->saw_at < SHOW_BLINDNESS_AFTER;
    if (entry->status_call || now < entry->status_due_at || settling)
        return;
    policy_status_free(&entry->sent_status);
    entry->sent_status =
        policy_status(policy, problem ? problem : "", &entry->status, timestamp_text(wall_clock()).text);
    if (codec_equal(POLICY_STATUS_FIELDS, &entry->sent_status, &entry->status))
        return;
    if (policy->armed && !streq(entry->status.armed_for, policy->workload_text) && !entry->status_failures)
        EXPLAIN(entry, false, "Armed", "%s is up, so the policy is armed", policy->workload_text);
    autofree char *path = xformat(POLICIES_PATH "/%s/status", policy->name);
    autojson cJSON *patch = policy_status_patch(policy->uid, &entry->sent_status);
    entry->status_call =
        kube_send(entry->all->controller->kube, &(KubeRequest){"PATCH", path, patch, MERGE_PATCH},
                  on_status_written, entry);
}

static void observe(Entry *entry, bool can_see, Millis now)
{
    bool paused = entry->all->controller->cluster.paused;
    Presence presence = can_see ? workload_watch_presence(entry->workload) : PRESENCE_UNKNOWN;
    /* It may have come and gone between two steps, and the wait then starts again. */
    if (workload_watch_take_sighting(entry->workload) && presence == PRESENCE_GONE)
        policy_observe(&entry->policy, PRESENCE_DOWN, paused, now);
    policy_observe(&entry->policy, presence, paused, now);
    workload_watch_hasten_nodes(entry->workload);
    if (presence != PRESENCE_UNKNOWN)
        entry->saw_at = now;
}

static void publish_metrics(const Entry *entry)
{
    const Policy *policy = &entry->policy;
    bool failing = *policy->invalid.text;
    size_t open = 0;
    for (size_t i = 0; i < policy->action_count; i++) {
        const PolicyAction *action = &policy->actions[i];
        failing |= action->state == POLICY_ACTION_FAILED;
        open += action->kind == POLICY_ACTION_FAIL_OPEN && action->aim == AIM_APPLY &&
                action->state == POLICY_ACTION_DONE;
    }
    metric_set(entry->all->controller->metrics, &FAILING, policy->name, NULL, failing);
    metric_set(entry->all->controller->metrics, &OPEN, policy->name, NULL, open);
}

void policies_collect(Policies *policies)
{
    metric_clear(policies->controller->metrics, &FAILING);
    metric_clear(policies->controller->metrics, &OPEN);
    MAP_EACH (const Entry, entry, &policies->entries)
        if (policies->controller->cluster.leading)
            publish_metrics(entry);
}

void policies_step(Policies *policies, Millis now)
{
    Cluster *cluster = &policies->controller->cluster;
    bool can_see = cluster_can_see(cluster, now) && watch_is_live(policies->watch);
    map_clear(&cluster->fast_nodes, NULL);
    MAP_EACH (Entry, entry, &policies->entries)
        if (entry->workload)
            observe(entry, can_see, now);
    MAP_EACH (Entry, entry, &policies->entries) {
        run_actions(entry, can_see && cluster->leading, now);
        if (can_see && cluster->leading)
            write_status(entry, now);
    }
}

/* Once a policy no longer names a webhook, it has no say in it, and closing it blindly could block the
 * cluster. */
static void warn_of_abandoned(Entry *entry, const Policy *successor)
{
    for (size_t i = 0; entry->all->controller->cluster.leading && i < entry->policy.action_count; i++) {
        const PolicyAction *action = &entry->policy.actions[i];
        bool open =
            action->aim == AIM_APPLY || (action->aim == AIM_UNDO && action->state != POLICY_ACTION_DONE);
        if (action->kind == POLICY_ACTION_FAIL_OPEN && open &&
            !(successor && policy_names_webhook(successor, action)))
            EXPLAIN(entry, true, "WebhookLeftOpen", "the policy no longer covers %s %s, which stays as it is",
                    action->target->kind, action->target->name);
    }
}

static void entry_free(void *value)
{
    Entry *entry = value;
    pending_clear(&entry->pending);
    kube_cancel(entry->status_call);
    workload_watch_free(entry->workload);
    policy_free(&entry->policy);
    policy_status_free(&entry->status);
    policy_status_free(&entry->sent_status);
    free(entry);
}

static void on_policy(void *user, const cJSON *object)
{
    Policies *policies = user;
    const char *uid = json_text(object, "metadata.uid");
    Entry *old = map_remove(&policies->entries, uid), *entry = old;
    if (!old || old->policy.generation != json_int(object, "metadata.generation", 0)) {
        entry = NEW(Entry);
        *entry = (Entry){policies, .saw_at = monotonic_clock()};
        policy_read(object, &entry->policy);
        if (!*entry->policy.invalid.text)
            entry->workload = workload_watch_new(policies->controller, &entry->policy.workload);
    }
    if (old && old != entry) {
        warn_of_abandoned(old, &entry->policy);
        entry_free(old);
    }
    policy_status_free(&entry->status);
    policy_status_read(object, &entry->status);
    /* The leader knows better than the echo of its own writes. */
    if (old != entry || !policies->controller->cluster.leading)
        policy_resume(&entry->policy, &entry->status);
    map_put(&policies->entries, uid, entry);
    controller_wake(policies->controller);
}

static void on_policy_gone(void *user, const ObjectId *id)
{
    Entry *entry = map_remove(&((Policies *)user)->entries, id->uid);
    warn_of_abandoned(entry, NULL);
    entry_free(entry);
}

Policies *policies_new(Controller *controller)
{
    Policies *policies = NEW(Policies);
    policies->controller = controller;
    policies->watch = watch_new(
        controller->kube,
        &(WatchSpec){
            {POLICIES_PATH}, true, .updated = on_policy, .removed = on_policy_gone, .user = policies});
    return policies;
}

void policies_free(Policies *policies)
{
    if (!policies)
        return;
    watch_free(policies->watch);
    map_clear(&policies->entries, entry_free);
    free(policies);
}
