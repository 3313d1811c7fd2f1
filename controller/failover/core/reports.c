#include "controller/failover/core/reports.h"

#include "controller/failover/core/orders.h"
#include "controller/failover/core/plan.h"
#include "controller/failover/core/probes.h"
#include "controller/failover/core/reconnect.h"

/* A slow API server makes Leases late, and fast heartbeats from every node would keep it slow. So of the
 * nodes that have only a late Lease, TURN_BURST get the fast heartbeat at once, and then one more in each
 * TURN_INTERVAL. */
#define TURN_INTERVAL 200
enum {
    TURN_BURST = 100
};

static int by_uid(const void *a, const void *b)
{
    return strcmp(((const ProtectedPod *)a)->ref.uid, ((const ProtectedPod *)b)->ref.uid);
}

static void list_pods(const Node *node, ReportSpec *spec)
{
    EACH_POD (pod, node) {
        if (!pod->eligibility.protection)
            continue;
        ProtectedPod *listed = APPEND(spec->pods, spec->pod_count);
        *listed =
            (ProtectedPod){.ref = pod->facts.ref, .hold = pod_hold_of(pod->plan.hold, pod->plan.detail)};
        COPY(listed->protection, PROTECTIONS[pod->eligibility.protection].name);
    }
    if (spec->pod_count > 1)
        qsort(spec->pods, spec->pod_count, sizeof *spec->pods, by_uid); /* the same for every leader */
    spec->pod_count = MIN(spec->pod_count, MAX_SPEC_PODS);
}

/* Whether a node that is shutting down has anything left to wait for. */
static bool shutdown_handled(const Cluster *cluster, const Node *node)
{
    if (!node->verdict
             .loss) /* we believe it only once the Lease is overdue, and a shutdown cannot wait that long */
        return cluster->visibility.trusting_since == NEVER;
    if (node->hold)
        return true;
    EACH_POD (pod, node)
        if (plan_is_due(pod))
            return false;
    return node_marks(cluster, node).taint;
}

static NodeState state_of(const Node *node)
{
    if (node->verdict.loss)
        return NODE_LOST;
    if (node->episode.since != NEVER)
        return NODE_RECOVERING;
    return node->verdict.healthy ? NODE_HEALTHY : NODE_SUSPECT;
}

static bool needs_fast_heartbeat(const Cluster *cluster, const Node *node)
{
    return node->pods || node->episode.since != NEVER || map_get(&cluster->fast_nodes, node->name);
}

static ReportSpec wanted_spec(const Cluster *cluster, Node *node, Millis now)
{
    bool fast = needs_fast_heartbeat(cluster, node) || node->verdict.lease_late;
    bool pretended = node->hold == HOLD_NONE && node->verdict.loss && cluster->rules->dry_run;
    ReportSpec spec = {
        .period = fast ? cluster->rules->fast_heartbeat : cluster->rules->slow_heartbeat,
        .shutdown_handled = node->evidence.heartbeat.shutting_down && shutdown_handled(cluster, node),
        .verdict.loss = reason_of(&LOSSES[node->verdict.loss]),
        .verdict.hold = reason_of(&HOLDS[pretended ? HOLD_DRY_RUN : node->hold]),
        .verdict.agent_absent = node->evidence.agent_absent && node->evidence.heartbeat.sequence,
        .verdict.probe_filtered = probes_are_filtered(node),
        .traffic_diverted =
            cluster_diverts(cluster, node) || (node->spec.traffic_diverted && !node->traffic_restored),
    };
    COPY(spec.verdict.state, NODE_STATE_NAMES[state_of(node)]);
    list_pods(node, &spec);
    orders_list(cluster, node, &spec, now);
    reconnect_list(cluster, node, &spec);
    return spec;
}

bool reports_step(Cluster *cluster, Node *node, bool room, Millis now)
{
    bool routine = !needs_fast_heartbeat(cluster, node) && !node->evidence.heartbeat.shutting_down;
    bool takes_turn = routine && node->spec.period > cluster->rules->fast_heartbeat;
    if (!pending_action_may_start(&node->pending_report, now) || (routine && !room) ||
        (takes_turn && !pace_allows(&cluster->report_pace, TURN_INTERVAL, TURN_BURST, now)))
        return false;
    AUTO(report_spec_free) ReportSpec spec = wanted_spec(cluster, node, now);
    if (node->has_report && report_spec_equal(&spec, &node->spec))
        return false;
    if (takes_turn)
        pace_count(&cluster->report_pace, TURN_INTERVAL, now);
    Action action = {.id = {.kind = node->has_report ? ACTION_WRITE_SPEC : ACTION_CREATE_REPORT},
                     .node = &node->facts,
                     .spec = &spec,
                     .generation = node->generation};
    pending_action_start(cluster, &node->pending_report, node, &action, now);
    return true;
}

void reports_written(Cluster *cluster, const ActionId *id, Outcome outcome, int64_t generation,
                     ReportSpec *stored, Millis now)
{
    Node *node = map_get(&cluster->nodes, id->node);
    if (node && node->pending_report.serial == id->serial) {
        pending_action_end(&node->pending_report, outcome, now);
        cluster->counters.failed_writes += outcome >= OUTCOME_FAILED;
        /* The watch may have told us meanwhile that the report is gone. */
        if (outcome == OUTCOME_DONE && (node->has_report || id->kind == ACTION_CREATE_REPORT))
            cluster_note_spec(node, generation, stored, now);
    }
    report_spec_free(stored);
}
