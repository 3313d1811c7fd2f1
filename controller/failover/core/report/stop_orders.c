#include "controller/failover/core/report/stop_orders.h"

#include "controller/failover/core/pod/moves.h"
#include "controller/model/core/effects.h"
#include "controller/model/core/replacements.h"

/* Each node's proxy takes a moment to learn that the new pod serves and the old one has gone. */
#define SERVICES_FOLLOW_WITHIN SECONDS(3)

enum {
    FEW_ORDERS = 16,
    MAX_SPEC_CONTAINERS = 512,
};

/* Since when this leader has seen a pending stop's pod deleted, and replaced. */
typedef struct {
    Millis deleted_at, replaced_at;
    bool explained;
} StopWait;

/* A stateful pod gets no stop order, because an agent of any release would carry that out. */
static bool deletes(const Pod *pod)
{
    if (pod->eligibility.protection == PROTECTION_STATEFUL)
        return false;
    return pod->plan.action == POD_DELETE || pod->plan.action == POD_DELETE_STOP_LATER ||
           (pod->plan.action == POD_DELETE_GRACEFULLY && pod->cause == DELETE_NODE_LOST);
}

/* Safety rule 11: the last quarter of the list is for namespaces that have few entries. */
static bool has_room_for(const ReportSpec *spec, const char *namespace)
{
    size_t total = spec->order_count + spec->pending_stop_count, own = 0;
    for (size_t i = 0; i < total; i++)
        own += streq(namespace, i < spec->order_count
                                    ? spec->orders[i].ref.namespace
                                    : spec->pending_stops[i - spec->order_count].order.ref.namespace);
    return total < MAX_SPEC_PODS * 3 / 4 || (total < MAX_SPEC_PODS && own < FEW_ORDERS);
}

static bool has_stop(const ReportSpec *spec, const char *uid)
{
    return report_spec_order(spec, uid) || report_spec_pending_stop(spec, uid);
}

static bool needs_stop(const ReportSpec *spec, const Pod *pod)
{
    const PodRef *ref = &pod->facts.ref;
    return !has_stop(spec, ref->uid) && has_room_for(spec, ref->namespace);
}

bool orders_left_out(const Cluster *cluster, const Node *node, const char *uid)
{
    return node_marks(cluster, node).taint && !cluster->rules->dry_run && !has_stop(&node->spec, uid);
}

bool orders_cover(const Cluster *cluster, const Node *node, const Pod *pod)
{
    /* A write of the report that is still under way may be one that withdraws the order. */
    if (pod->plan.ask == ASK_RELEASE)
        return cluster->rules->dry_run ||
               (report_spec_releases(&node->spec, pod->facts.ref.uid) && !node->pending_report.serial);
    return !deletes(pod) || !node_marks(cluster, node).taint || cluster->rules->dry_run ||
           !needs_stop(&node->spec, pod);
}

static bool is_replaced(const Cluster *cluster, const PendingStop *stop, Obstacle *obstacle)
{
    const OwnerRef *owner = &stop->order.owner;
    return !stop->ready_needed || serving_pods(cluster, owner->uid, obstacle) >= stop->ready_needed ||
           (streq(owner->kind, "CatalogSource") && !map_get(&cluster->catalogs, owner->uid));
}

/* Returns true if the processes should be stopped now. Otherwise it says why not, in `stop`. */
static bool is_due(const Cluster *cluster, Node *node, PendingStop *stop, Millis now)
{
    const char *uid = stop->order.ref.uid;
    const Pod *pod = map_get(&cluster->pods, uid);
    StopWait *wait = map_get(&node->stop_waits, uid);
    Obstacle obstacle = {0};
    stop->hold = hold_text(HOLD_NONE, NULL);
    if (pod && !pod->facts.terminating)
        return false;
    if (!wait) {
        map_put(&node->stop_waits, uid, wait = NEW(StopWait));
        *wait = (StopWait){now, NEVER};
    }
    wait->replaced_at = is_replaced(cluster, stop, &obstacle) ? MIN(wait->replaced_at, now) : NEVER;
    bool paused = cluster->paused || node->facts.paused;
    if (paused)
        stop->hold = hold_text_at(cluster, node, HOLD_PAUSED, NULL);
    else if (wait->replaced_at == NEVER)
        stop->hold = hold_text(obstacle.hold ? obstacle.hold : HOLD_AWAITING_REPLACEMENT, obstacle.text);
    if (*stop->hold.name && !wait->explained && now - wait->deleted_at >= DUE_WITHIN) {
        wait->explained = true;
        explain_pod(cluster, &stop->order.ref, false, "StopHeld",
                    "Leaving this deleted pod's processes running: %s", stop->hold.message);
    }
    return !paused && (now >= wait->replaced_at + SERVICES_FOLLOW_WITHIN ||
                       now >= wait->deleted_at + cluster->rules->replacement_ready_timeout);
}

static void add_pending(ReportSpec *spec, const PendingStop *stop)
{
    PendingStop *added = APPEND(spec->pending_stops, spec->pending_stop_count);
    *added = *stop;
    added->order = stop_order_copy(&stop->order);
}

static int64_t most_needed(const ReportSpec *spec, const char *owner_uid)
{
    int64_t most = 0;
    for (size_t i = 0; i < spec->pending_stop_count; i++)
        if (streq(spec->pending_stops[i].order.owner.uid, owner_uid))
            most = MAX(most, spec->pending_stops[i].ready_needed);
    return most;
}

/* One replacement counts for one old pod, as in a release. `spec` is the one that is being put together. */
static int64_t ready_needed(const Cluster *cluster, const ReportSpec *spec, const Pod *pod)
{
    const char *owner = owner_of(&pod->facts)->uid;
    if (pod->facts.release || pod->eligibility.protection == PROTECTION_CATALOG)
        return pod->facts.release ? 0 : 1;
    int64_t most =
        MAX(serving_pods(cluster, owner, NULL) + pod->preflight->unsettled, most_needed(spec, owner));
    MAP_EACH (const Node, node, &cluster->nodes)
        most = MAX(most, most_needed(&node->spec, owner));
    return MIN(most + 1, pod->preflight->desired);
}

/* Without the list the agent still stops every container, only not the sidecars last. */
static size_t containers_to_list(const ReportSpec *spec, const PodFacts *pod)
{
    size_t total = pod->container_count;
    for (size_t i = 0; i < spec->order_count; i++)
        total += spec->orders[i].container_count;
    for (size_t i = 0; i < spec->pending_stop_count; i++)
        total += spec->pending_stops[i].order.container_count;
    return total <= MAX_SPEC_CONTAINERS ? pod->container_count : 0;
}

static void add_stop(const Cluster *cluster, ReportSpec *spec, const Pod *pod)
{
    const PodFacts *facts = &pod->facts;
    StopOrder order = stop_order_of(facts);
    order.container_count = containers_to_list(spec, facts);
    if (move_is_expected(pod))
        order.owner = *owner_of(facts);
    if (pod->plan.action == POD_DELETE_STOP_LATER)
        add_pending(spec, &(PendingStop){order, ready_needed(cluster, spec, pod)});
    else
        report_spec_add_order(spec, &order);
}

void orders_list(const Cluster *cluster, Node *node, ReportSpec *spec, Millis now)
{
    if (!node->spec.pending_stop_count)
        map_clear(&node->stop_waits, free);
    if (node->episode.since == NEVER)
        return;
    for (size_t i = 0; i < node->spec.order_count; i++)
        report_spec_add_order(spec, &node->spec.orders[i]);
    for (size_t i = 0; i < node->spec.pending_stop_count; i++) {
        PendingStop stop = node->spec.pending_stops[i];
        if (!cluster->rules->dry_run && is_due(cluster, node, &stop, now))
            report_spec_add_order(spec, &stop.order);
        else
            add_pending(spec, &stop);
    }
    EACH_POD (pod, node) {
        bool going = deletes(pod) && (plan_is_due(pod) || pod->plan.hold == HOLD_FINALIZER);
        if (going && node_marks(cluster, node).taint && !cluster->rules->dry_run && needs_stop(spec, pod))
            add_stop(cluster, spec, pod);
    }
}
