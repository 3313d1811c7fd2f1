#include "controller/failover/metrics.h"

#include "controller/failover/core/pod/outlook.h"
#include "controller/failover/core/report/stranded.h"
#include "controller/model/core/stalls.h"

static const Metric LEADER = {"lifeboat_controller_leader", "1 on the replica that acts."};
static const Metric BLIND = {"lifeboat_controller_blind", "1 while this replica cannot see the cluster."};
static const Metric PAUSED = {"lifeboat_controller_paused", "1 while Lifeboat is paused for all nodes."};
static const Metric DRY_RUN = {"lifeboat_controller_dry_run", "1 in a dry run."};
static const Metric ADMISSION = {"lifeboat_controller_admission_policy",
                                 "1 while the admission policy is in force."};
static const Metric FAILED_WRITES = {"lifeboat_controller_failed_writes_total",
                                     "Writes that failed and were retried."};
static const Metric NODES = {"lifeboat_nodes", "Nodes, by whether they are healthy.", {"healthy"}};
static const Metric WITHOUT_AGENT = {"lifeboat_nodes_without_agent",
                                     "Healthy nodes whose agent does not report."};
static const Metric UNKNOWN = {"lifeboat_nodes_kubelet_unknown",
                               "Nodes whose agent reports, but cannot tell how the kubelet is."};
static const Metric LAG = {"lifeboat_controller_api_lag_seconds",
                           "How late the API server answers, or 0 while that is under half a second."};
static const Metric LOST = {"lifeboat_node_lost", "1 for each lost node.", {"node", "reason"}};
static const Metric SICK = {
    "lifeboat_node_sick", "1 for each node whose agent finds it sick.", {"node", "reason"}};
static const Metric CAPPED = {
    "lifeboat_nodes_heartbeat_capped",
    "Nodes with protected pods that fastHeartbeatsPerSecond leaves on the slow heartbeat."};
static const Metric NODE_PAUSED = {
    "lifeboat_node_paused", "1 for each node that is paused by name.", {"node"}};
static const Metric HELD = {
    "lifeboat_failover_held", "1 for each node with a failover or deletion on hold.", {"node", "reason"}};
static const Metric STRANDED = {
    "lifeboat_stranded_pods", "Stateful pods that cannot leave a lost node.", {"node", "reason"}};
static const Metric STRANDED_DELETED = {"lifeboat_stranded_deleted_pods",
                                        "Stranded pods that are deleted already, and so do not serve.",
                                        {"node", "reason"}};
static const Metric PROTECTED = {"lifeboat_protected_pods", "Protected pods, by kind.", {"kind"}};
static const Metric OUTLOOK = {"lifeboat_protected_pod_outcomes",
                               "Protected pods, by what a loss of their node would do to them.",
                               {"fault", "outcome"}};
static const Metric LOSS_TOTAL = {
    "lifeboat_node_losses_total", "Nodes that were lost.", {"reason", "planned"}};
static const Metric DELETIONS = {"lifeboat_pod_deletions_total", "Pods deleted.", {"cause"}};
static const Metric RELEASES = {
    "lifeboat_pod_releases_total", "Releases of pods, made and undone.", {"action"}};
static const Metric UNREPLACED = {
    "lifeboat_replacement_failures_total", "Deleted pods whose replacement came late or never.", {"reason"}};
static const Metric HOOK_FAILED = {"lifeboat_node_hook_failed_timestamp_seconds",
                                   "When a hook last failed on that node, by its clock. Unlike the agent's "
                                   "counter, this outlives a shutdown.",
                                   {"node", "event"}};

void failover_note_hooks(Controller *controller, const NodeReport *report)
{
    for (size_t i = 0; i < report->status.hook_count; i++) {
        const HookStatus *hook = &report->status.hooks[i];
        if (!hook->ok && streq(hook->event, "shutdown"))
            metric_set(controller->metrics, &HOOK_FAILED, report->name, hook->event,
                       (double)hook->time / 1000);
    }
}

static void collect_counters(Metrics *metrics, const Counters *counters)
{
    for (Loss loss = LOSS_NONE + 1; loss < LOSS_COUNT; loss++)
        metric_set(metrics, &LOSS_TOTAL, LOSSES[loss].name, LOSSES[loss].planned ? "true" : "false",
                   counters->losses[loss]);
    for (DeleteReason cause = DELETE_NOT_DUE + 1; cause < DELETE_REASON_COUNT; cause++)
        metric_set(metrics, &DELETIONS, DELETE_REASONS[cause].name, NULL, counters->deletions[cause]);
    metric_set(metrics, &RELEASES, "Released", NULL, counters->releases);
    metric_set(metrics, &RELEASES, "Undone", NULL, counters->releases_undone);
    metric_set(metrics, &UNREPLACED, "Missing", NULL, counters->replacements_missing);
    metric_set(metrics, &UNREPLACED, "NotReady", NULL, counters->replacements_unready);
    metric_set(metrics, &FAILED_WRITES, NULL, NULL, counters->failed_writes);
}

static void collect_node(Metrics *metrics, const Node *node)
{
    const Episode *episode = &node->episode;
    bool planned = episode->since != NEVER && LOSSES[episode->loss].planned && !episode->overrun;
    if (episode->since != NEVER)
        metric_set(metrics, &LOST, node->name,
                   episode->overrun ? "ShutdownOverrun" : LOSSES[episode->loss].name, 1);
    if (*node->sickness && node->verdict.has_agent && !node->verdict.may_be_dead)
        metric_set(metrics, &SICK, node->name, node->sickness, 1);
    if (node->facts.paused)
        metric_set(metrics, &NODE_PAUSED, node->name, NULL, 1);
    /* A brake on a node with nothing to move is nobody's problem. */
    if (node_shown_hold(node) && !planned &&
        (node->protected_count || node->stall.hold == HOLD_STALLED || node->spec->order_count))
        metric_set(metrics, &HELD, node->name, HOLDS[node_shown_hold(node)].name, 1);
    EACH_POD (pod, node) {
        if (pod_shown_hold(pod) && !planned)
            metric_set(metrics, &HELD, node->name, HOLDS[pod_shown_hold(pod)].name, 1);
        Hold stranded = planned ? HOLD_NONE : stranded_by(node, pod);
        if (stranded)
            metric_add(metrics, &STRANDED, node->name, HOLDS[stranded].name, 1);
        if (stranded && pod->phase >= PHASE_TERMINATING)
            metric_add(metrics, &STRANDED_DELETED, node->name, HOLDS[stranded].name, 1);
    }
    for (size_t i = 0; i < node->spec->pending_stop_count; i++)
        if (*node->spec->pending_stops[i].hold.name)
            metric_set(metrics, &HELD, node->name, node->spec->pending_stops[i].hold.name, 1);
}

void failover_collect(Controller *controller)
{
    Cluster *cluster = &controller->cluster;
    Metrics *metrics = controller->metrics;
    size_t healthy = 0, unhealthy = 0, without_agent = 0, unknown = 0, pods[PROTECTION_COUNT] = {0};
    size_t outlooks[SCENARIO_COUNT][OUTLOOK_COUNT] = {0};

    metric_set(metrics, &LEADER, NULL, NULL, cluster->leading && !cluster->shadowing);
    metric_set(metrics, &BLIND, NULL, NULL, !cluster_can_see(cluster, monotonic_clock()));
    metric_set(metrics, &PAUSED, NULL, NULL, cluster->paused);
    metric_set(metrics, &DRY_RUN, NULL, NULL, cluster->rules->dry_run);
    metric_set(metrics, &ADMISSION, NULL, NULL, cluster->visibility.trusting_since != NEVER);
    collect_counters(metrics, &cluster->counters);

    metric_set(metrics, &CAPPED, NULL, NULL, (double)cluster->capped_nodes);
    metric_clear(metrics, &SICK);
    metric_clear(metrics, &LOST);
    metric_clear(metrics, &NODE_PAUSED);
    metric_clear(metrics, &HELD);
    metric_clear(metrics, &STRANDED);
    metric_clear(metrics, &STRANDED_DELETED);
    MAP_EACH (const Node, node, &cluster->nodes) {
        if (!node->exists)
            continue;
        healthy += node->verdict.healthy;
        unhealthy += !node->verdict.healthy;
        without_agent += node->verdict.healthy && !node->verdict.has_agent;
        unknown += node->verdict.has_agent && node->evidence.heartbeat.state == KUBELET_UNKNOWN;
        collect_node(metrics, node);
        outlook_count(cluster, node, outlooks);
    }
    for (Scenario fault = 0; fault < SCENARIO_COUNT; fault++)
        for (Outlook outlook = 0; outlook < OUTLOOK_COUNT; outlook++)
            metric_set(metrics, &OUTLOOK, SCENARIO_NAMES[fault], OUTLOOK_NAMES[outlook],
                       outlooks[fault][outlook]);
    MAP_EACH (const Pod, pod, &cluster->pods)
        pods[pod->eligibility.protection]++;
    metric_set(metrics, &NODES, "true", NULL, healthy);
    metric_set(metrics, &NODES, "false", NULL, unhealthy);
    metric_set(metrics, &UNKNOWN, NULL, NULL, unknown);
    metric_set(metrics, &LAG, NULL, NULL, (double)cluster->visibility.lag / 1000);
    metric_set(metrics, &WITHOUT_AGENT, NULL, NULL, without_agent);
    for (Protection kind = PROTECTION_NONE + 1; kind < PROTECTION_COUNT; kind++)
        metric_set(metrics, &PROTECTED, PROTECTIONS[kind].name, NULL, pods[kind]);
}
