#include "controller/cleanup/policies.h"

#include "common/base/text.h"
#include "common/io/log.h"
#include "common/kube/watch.h"
#include "controller/cleanup/core/policy_status.h"
#include "controller/cleanup/core/sequence.h"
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
    Policy policy; /* first, so that the map of entries is also a map of policies */
    Policies *all;
    WorkloadWatch *workload; /* NULL if the policy is invalid */
    PendingPolicyAction pending;
    KubeCall *call; /* for `pending` */
    Millis saw_at;

    PolicyStatus status, sent_status;
    KubeCall *status_call;
    Millis status_due_at;
    unsigned status_failures;
    ThrottledWarning warning;
} Entry;

#define EXPLAIN(entry, ...)                                                                                  \
    recorder_event((entry)->all->controller->recorder,                                                       \
                   &(Subject){.api_version = API_VERSION,                                                    \
                              .kind = "CleanupPolicy",                                                       \
                              .namespace = NULL,                                                             \
                              .name = (entry)->policy.name,                                                  \
                              .uid = (entry)->policy.uid},                                                   \
                   __VA_ARGS__)

static void drop_pending(Entry *entry)
{
    kube_cancel(TAKE(entry->call));
    pending_clear(&entry->pending);
}

static void finish_action(Entry *entry)
{
    Controller *controller = entry->all->controller;
    const PendingPolicyAction *pending = &entry->pending;
    ActionNews news = sequence_finish(pending, monotonic_clock());
    if (news.counts)
        metric_add(controller->metrics, &ATTEMPTS, POLICY_ACTION_NAMES[pending->action->kind],
                   POLICY_ACTION_STATE_NAMES[pending->outcome], 1);
    if (news.reason)
        EXPLAIN(entry, news.warning, news.reason, "%s", news.message);
    if (pending->found_workload) { /* so the watch has stalled */
        workload_watch_free(entry->workload);
        entry->workload = workload_watch_new(controller, &entry->policy);
    }
    drop_pending(entry);
    controller_wake(controller);
}

static void send_or_finish(Entry *entry);

static void on_reply(void *user, KubeReply *reply)
{
    Entry *entry = user;
    entry->call = NULL;
    entry->pending.next(&entry->pending, reply);
    send_or_finish(entry);
}

static void send_or_finish(Entry *entry)
{
    if (entry->pending.next)
        entry->call = kube_send(entry->all->controller->kube, &entry->pending.request, on_reply, entry);
    else
        finish_action(entry);
}

static void run_actions(Entry *entry, bool acting, Millis now)
{
    const Cluster *cluster = &entry->all->controller->cluster;
    if (sequence_must_cancel(&entry->pending, acting, now))
        drop_pending(entry);
    if (acting && sequence_start(&entry->pending, &entry->policy, &entry->all->entries, cluster, now))
        send_or_finish(entry);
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
        EXPLAIN(entry, false, "Armed", "%s %s, so the policy is armed", policy->workload_text,
                policy->seen_up ? "is up" : "has not been seen up, but spec.armNow is set");
    autofree char *path = xformat(POLICIES_PATH "/%s/status", policy->name);
    autojson cJSON *patch = policy_status_patch(policy->uid, &entry->sent_status);
    entry->status_call =
        kube_send(entry->all->controller->kube,
                  &(KubeRequest){.method = "PATCH", .path = path, .body = patch, .content_type = MERGE_PATCH},
                  on_status_written, entry);
}

static void observe(Entry *entry, bool can_see, Millis now)
{
    bool paused = entry->all->controller->cluster.paused;
    Presence seen = workload_watch_look(entry->workload), presence = can_see ? seen : PRESENCE_UNKNOWN;
    if (workload_watch_take_sighting(entry->workload))
        policy_note_sighting(&entry->policy, presence, now);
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
        failing |= action->state == POLICY_ACTION_FAILED || action->state == POLICY_ACTION_INVALID;
        open += action->kind == POLICY_ACTION_FAIL_OPEN && action->aim == AIM_APPLY &&
                action->state == POLICY_ACTION_DONE && !action->absent;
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
        /* A dead webhook can block the Lease, so that nobody leads. Each patch names the version that was
         * read, so replicas can open it side by side. */
        entry->policy.only_opens = !cluster->leading;
        run_actions(entry, can_see && (cluster->leading || cluster->writes_blocked), now);
        if (can_see && cluster->leading && !cluster->shadowing)
            write_status(entry, now);
    }
}

static void warn_of_abandoned(Entry *entry, const Policy *successor)
{
    for (size_t i = 0; entry->all->controller->cluster.leading && i < entry->policy.action_count; i++) {
        const PolicyAction *action = &entry->policy.actions[i];
        autofree char *which = target_choice(action->target);
        if (sequence_abandons(action, successor))
            EXPLAIN(entry, true, "WebhookLeftOpen", "the policy no longer covers %s %s, which stays as it is",
                    action->target->kind, which);
    }
}

static void entry_free(void *value)
{
    Entry *entry = value;
    drop_pending(entry);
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
        *entry = (Entry){.all = policies, .saw_at = monotonic_clock()};
        policy_read(object, &entry->policy);
        if (!*entry->policy.invalid.text)
            entry->workload = workload_watch_new(policies->controller, &entry->policy);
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
    policies->watch = watch_new(controller->kube, &(WatchSpec){.query = {POLICIES_PATH},
                                                               .optional = true,
                                                               .updated = on_policy,
                                                               .removed = on_policy_gone,
                                                               .user = policies});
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
