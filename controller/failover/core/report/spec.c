#include "controller/failover/core/report/spec.h"

#include "controller/failover/core/node/probes.h"
#include "controller/failover/core/node/repairs.h"
#include "controller/failover/core/report/stop_orders.h"
#include "controller/failover/core/report/stranded.h"
#include "controller/failover/core/report/teardown_orders.h"
#include "controller/fencing/core/orders.h"
#include "controller/model/core/cause.h"
#include "controller/model/core/stalls.h"
#include "controller/olm/core/reconnect.h"

/* A slow API server makes Leases late, and fast heartbeats from every node would keep it slow. So of the
 * nodes that have only a late Lease, TURN_BURST get the fast heartbeat at once, and then one more in each
 * TURN_INTERVAL. */
#define TURN_INTERVAL 200
enum {
    TURN_BURST = 100,
    MAX_DETAILED_HOLDS = 32, /* of its protected pods, and of the rest */
    /* At once. Routine ones, such as the first 5,000 reports, leave room for those of a failover. */
    MAX_WRITES = 16,
    MAX_ROUTINE_WRITES = 8,
    MAX_TELLING_WRITES =
        2, /* in a crowd, where each takes the API server's time from a taint or a deletion */
};

static bool is_tenants(const Pod *pod)
{
    return pod->eligibility.protection == PROTECTION_OPTED_IN ||
           pod->eligibility.protection == PROTECTION_STATEFUL;
}

/* OLM's pods come first, so that no tenant's can push them off the list. The order is the same for every
 * leader. */
static int by_rank(const void *left, const void *right)
{
    const Pod *a = *(const Pod *const *)left, *b = *(const Pod *const *)right;
    int rank = is_tenants(a) - is_tenants(b);
    return rank ? rank : strcmp(a->facts.ref.uid, b->facts.ref.uid);
}

static void count_detail(HoldText *hold, size_t *count)
{
    if (*hold->name && ++*count > MAX_DETAILED_HOLDS)
        *hold = hold_text(TERM(HOLDS, hold->name), NULL);
}

static void list_pods(const Cluster *cluster, const Node *node, ReportSpec *spec)
{
    autofree const Pod **pods = NULL;
    size_t count = 0, detailed = 0;
    EACH_POD_BY (pod, &cluster->indexes, BY_NODE, node->name)
        if (pod->eligibility.protection)
            *APPEND(pods, count) = pod; /* NOLINT(bugprone-sizeof-expression): an array of pointers */
    if (count > 1)
        qsort(pods, count, sizeof(const Pod *), by_rank);
    for (size_t i = 0; i < MIN(count, MAX_SPEC_PODS); i++) {
        ProtectedPod *listed = APPEND(spec->pods, spec->pod_count);
        *listed = (ProtectedPod){.ref = pods[i]->facts.ref, .hold = pod_hold_text(cluster, node, pods[i])};
        COPY(listed->protection, PROTECTIONS[pods[i]->eligibility.protection].name);
        count_detail(&listed->hold, &detailed);
    }
}

/* A detail quotes text that a tenant can shape, and JSON makes some characters six times as long. */
static void limit_details(ReportSpec *spec)
{
    size_t count = 0;
    for (size_t i = 0; i < spec->pending_stop_count; i++)
        count_detail(&spec->pending_stops[i].hold, &count);
    for (size_t i = 0; i < spec->stranded_count; i++)
        count_detail(&spec->stranded[i].hold, &count);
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
        if (plan_is_due(&pod->plan) || (pod->plan.preflight && !pod->plan.hold))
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
    return node->fast_granted || node->episode.since != NEVER || map_get(&cluster->fast_nodes, node->name);
}

/* The report is written for real in a dry run too, and an agent would obey it. A check changes nothing. */
static void withhold_orders(ReportSpec *spec)
{
    report_spec_free(&(ReportSpec){.orders = TAKE(spec->orders),
                                   .order_count = spec->order_count,
                                   .dead_connections = TAKE(spec->dead_connections)});
    spec->order_count = spec->dead_connection_count = 0;
    spec->repair = (RepairOrder){0};
    spec->fence.action = FENCE_READ;
    for (size_t i = 0; i < spec->teardown_count; i++)
        spec->teardowns[i].release = false;
}

/* Without the list of protected pods. */
static ReportSpec wanted_spec(const Cluster *cluster, const Node *node, Millis now)
{
    bool fast = needs_fast_heartbeat(cluster, node) || node->verdict.lease_late;
    bool pretended = !node_shown_hold(node) && node->verdict.loss && cluster->rules->dry_run;
    ReportSpec spec = {
        .period = fast ? cluster->rules->fast_heartbeat : cluster->rules->slow_heartbeat,
        .shutdown_handled = node->evidence.heartbeat.shutting_down && shutdown_handled(cluster, node),
        .verdict.loss = loss_text(node_told_loss(node)),
        .verdict.hold = pretended ? hold_text(HOLD_DRY_RUN, NULL) : node_hold_text(cluster, node),
        .verdict.agent_absent = node->evidence.agent_absent && node->evidence.heartbeat.sequence,
        .verdict.probe_filtered = probes_are_filtered(node),
        .verdict.lifeless = node->verdict.lifeless,
        .verdict.capped = node->protected_count && !node->fast_granted,
        .traffic_diverted =
            cluster_diverts(cluster, node) || (node->spec->traffic_diverted && !node->traffic_restored),
    };
    COPY(spec.verdict.state, NODE_STATE_NAMES[state_of(node)]);
    if (node->verdict.loss)
        spec.verdict.cause = node_cause(cluster, node);
    orders_list(cluster, node, &spec, now);
    reconnect_list(cluster, node, &spec);
    teardown_orders_list(cluster, node, &spec);
    stranded_list(cluster, node, &spec);
    spec.repair = repairs_order(cluster, node, &spec, now);
    spec.fence = fencing_order_of(node);
    limit_details(&spec);
    if (cluster->rules->dry_run)
        withhold_orders(&spec);
    return spec;
}

/* Whether the change is only for people to read. */
static bool only_tells(const ReportSpec *wanted, const ReportSpec *stored)
{
    ReportSpec untold = *wanted;
    untold.verdict = stored->verdict;

    untold.stranded = stored->stranded;
    untold.stranded_count = stored->stranded_count;
    return report_spec_equal(&untold, stored);
}

void reports_keep_in_memory(Cluster *cluster, Node *node, Millis now)
{
    ReportSpec spec = wanted_spec(cluster, node, now);
    cluster_keep_spec(cluster, node, &spec);
    node->pending_report = (PendingAction){0};
}

static bool listing_is_stored(const Cluster *cluster, Node *node)
{
    if (node->listing_changed) {
        AUTO(report_spec_free) ReportSpec listing = {0};
        list_pods(cluster, node, &listing);
        node->wanted_listing = listing_digest(&listing);
        node->listing_changed = false;
    }
    return node->wanted_listing == node->stored_listing;
}

bool reports_step(Cluster *cluster, Node *node, size_t under_way, Millis now)
{
    bool routine = !needs_fast_heartbeat(cluster, node) && !node->evidence.heartbeat.shutting_down;
    /* A change of its protected pods does not wait: thousands of those would use up every turn. */
    bool takes_turn =
        routine && node->spec->period > cluster->rules->fast_heartbeat && listing_is_stored(cluster, node);
    if (!pending_action_may_start(&node->pending_report, now) ||
        under_way >= (routine ? MAX_ROUTINE_WRITES : MAX_WRITES) ||
        (takes_turn && !pace_allows(&cluster->report_pace, TURN_INTERVAL, TURN_BURST, now)))
        return false;
    AUTO(report_spec_free) ReportSpec spec = wanted_spec(cluster, node, now);
    if (node->has_report && report_spec_equal(&spec, node->spec) && listing_is_stored(cluster, node)) {
        node->pending_report.failures = 0;
        return false;
    }
    if (cluster->crowded && under_way >= MAX_TELLING_WRITES && only_tells(&spec, node->spec))
        return false;
    if (takes_turn)
        pace_count(&cluster->report_pace, TURN_INTERVAL, now);
    list_pods(cluster, node, &spec);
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
        bool was_failing = node->pending_report.failures;
        pending_action_end(&node->pending_report, outcome, now);
        cluster->counters.failed_writes += outcome >= OUTCOME_FAILED;
        /* The watch may have told us meanwhile that the report is gone. */
        if (outcome == OUTCOME_DONE && (node->has_report || id->kind == ACTION_CREATE_REPORT)) {
            node->spec_written_at = now;
            cluster_note_spec(cluster, node, generation, stored, now);
        }
        if (outcome == OUTCOME_DONE && was_failing && !node->pending_failover.failures)
            free(TAKE(node->problem));
    }
    report_spec_free(stored);
}
