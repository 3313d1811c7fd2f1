#include "controller/failover/core/report/stop_orders.h"

#include "controller/failover/core/pod/moves.h"
#include "controller/model/core/replacements.h"
#include "controller/model/core/report_room.h"
#include "controller/olm/core/reconnect.h"
#include "controller/preflight/core/schedule.h"

enum {
    MAX_SPEC_CONTAINERS = 512
};

static bool lacks_order(const Cluster *cluster, const Node *node, const ReportSpec *spec, const Pod *pod)
{
    return pod->plan.ask == ASK_STOP && node_marks(cluster, node).taint &&
           !report_spec_order(spec, pod->facts.ref.uid) && stop_orders_have_room(spec, &pod->facts);
}

bool orders_cover(const Cluster *cluster, const Node *node, const Pod *pod)
{
    if (cluster->rules->dry_run)
        return true;
    /* A write of the report that is still under way may be one that withdraws the order. */
    if (pod->plan.ask == ASK_RELEASE)
        return report_spec_releases(node->spec, pod->facts.ref.uid) && !node->pending_report.serial;
    return pod->plan.action != POD_REMOVE ||
           (!lacks_order(cluster, node, node->spec, pod) && reconnect_is_stored(cluster, node, pod));
}

/* Without the list the agent still stops every container, only not the sidecars last. */
static size_t containers_to_list(const ReportSpec *spec, const PodFacts *pod)
{
    size_t total = pod->container_count;
    for (size_t i = 0; i < spec->order_count; i++)
        total += spec->orders[i].container_count;
    return total <= MAX_SPEC_CONTAINERS ? pod->container_count : 0;
}

static void add_order(ReportSpec *spec, const Pod *pod)
{
    StopOrder order = stop_order_of(&pod->facts);
    order.container_count = containers_to_list(spec, &pod->facts);
    if (move_begins(pod, POD_REMOVE))
        order.owner = *owner_of(&pod->facts);
    report_spec_add_order(spec, &order);
}

/* One that has been carried out makes room once the list fills up. */
static bool stays(const Cluster *cluster, const Node *node, const StopOrder *order)
{
    const Pod *pod = map_get(&cluster->pods, order->ref.uid);
    if (pod)
        return pod->facts.terminating || pod->facts.marked;
    return node->spec->order_count <= MAX_SPEC_PODS / 2 ||
           node_stop_state(node, order->ref.uid) != STOP_STOPPED;
}

/* Lifeboat 0.2.0 removed a pod first, and stored its order as pending until the pod was replaced. */
static void carry_over(const Cluster *cluster, const Node *node, const PendingStop *stop, ReportSpec *spec)
{
    if (map_get(&cluster->pods, stop->order.ref.uid))
        return;
    if (!node->hold && serving_pods(cluster, stop->order.owner.uid) >= stop->ready_needed) {
        report_spec_add_order(spec, &stop->order);
        return;
    }
    *APPEND(spec->pending_stops, spec->pending_stop_count) =
        (PendingStop){stop_order_copy(&stop->order), stop->ready_needed,
                      hold_text_at(cluster, node, node->hold ? node->hold : HOLD_AWAITING_REPLACEMENT, NULL)};
}

void orders_list(const Cluster *cluster, const Node *node, ReportSpec *spec, Millis now)
{
    if (node->episode.since == NEVER)
        return;
    for (size_t i = 0; i < node->spec->order_count; i++)
        if (stays(cluster, node, &node->spec->orders[i]))
            report_spec_add_order(spec, &node->spec->orders[i]);
    for (size_t i = 0; i < node->spec->pending_stop_count; i++)
        carry_over(cluster, node, &node->spec->pending_stops[i], spec);
    EACH_POD (pod, node)
        if (lacks_order(cluster, node, spec, pod) && preflight_is_current(cluster, pod, now))
            add_order(spec, pod);
}
