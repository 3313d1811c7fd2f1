#include "controller/failover/core/node/repairs.h"

#include "controller/model/core/effects.h"

/* systemd gives a unit 90 s to stop before it kills it. */
#define REPAIR_AGAIN_AFTER MINUTES(2)
#define FORGET_REPAIRS_AFTER MINUTES(60)
enum {
    MAX_REPAIRS = 3
};

static RepairTarget what_hangs(const Cluster *cluster, const Node *node)
{
    const Heartbeat *heartbeat = &node->evidence.heartbeat;
    bool allowed = cluster->rules->repair_nodes && node->verdict.loss && !node->hold &&
                   node->facts.marks.taint && !node->facts.unschedulable &&
                   !report_spec_releases(node->spec, NULL);
    if (allowed && node->verdict.loss == LOSS_KUBELET_HUNG)
        return REPAIR_KUBELET;
    return allowed && node->verdict.loss == LOSS_RUNTIME_DOWN && heartbeat->runtime == RUNTIME_UNRESPONSIVE
               ? REPAIR_RUNTIME
               : REPAIR_NOTHING;
}

static bool may_try_again(const Node *node, Millis now)
{
    return !node->spec->repair.attempts || now >= node->repair.seen_at + REPAIR_AGAIN_AFTER;
}

RepairOrder repairs_order(const Cluster *cluster, const Node *node, const ReportSpec *spec, Millis now)
{
    RepairOrder order = node->spec->repair;
    RepairTarget target = report_spec_releases(spec, NULL) ? REPAIR_NOTHING : what_hangs(cluster, node);
    if (target && order.attempts < MAX_REPAIRS && may_try_again(node, now))
        return (RepairOrder){.attempts = order.attempts + 1, .id = node->generation + 1, .target = target};
    if (node->episode.since == NEVER && now >= node->repair.seen_at + FORGET_REPAIRS_AFTER)
        return (RepairOrder){0};
    if (target != order.target)
        order.target = REPAIR_NOTHING;
    return order;
}

static void tell_result(const Cluster *cluster, Node *node)
{
    const Heartbeat *heartbeat = &node->evidence.heartbeat;
    if (node->repair.result_told || heartbeat->repair_id != node->repair.id ||
        heartbeat->repair == REPAIR_RESTARTING)
        return;
    node->repair.result_told = true;
    if (heartbeat->repair == REPAIR_REPAIRED)
        explain_node(cluster, node, false, "Repaired", "What the agent restarted answers again");
    else
        explain_node(cluster, node, true, "RepairFailed", "The restart %s; `lifeboat nodes %s` says why",
                     heartbeat->repair == REPAIR_REFUSED ? "was refused" : "did not help", node->name);
}

void repairs_review(const Cluster *cluster, Node *node, Millis now)
{
    const RepairOrder *order = &node->spec->repair;
    if (order->id != node->repair.id) {
        node->repair = (RepairNotes){.id = order->id, .seen_at = now, .result_told = !order->target};
        if (order->target && cluster->leading)
            explain_node(cluster, node, true, "RepairOrdered",
                         "Ordered the agent to restart the hung %s (attempt %lld of %d)",
                         REPAIR_TARGET_NAMES[order->target], (long long)order->attempts, MAX_REPAIRS);
    }
    if (!order->attempts || !cluster->leading)
        return;
    tell_result(cluster, node);
    if (order->attempts >= MAX_REPAIRS && may_try_again(node, now) && what_hangs(cluster, node) &&
        !node->repair.limit_told) {
        node->repair.limit_told = true;
        explain_node(cluster, node, true, "RepairsExhausted",
                     "Not restarting anything again: %d restarts have not mended this node", MAX_REPAIRS);
    }
}
