#include "controller/failover/core/report/teardown_orders.h"

#include "controller/model/core/report_room.h"

static void add_order(ReportSpec *spec, const TeardownOrder *order)
{
    *APPEND(spec->teardowns, spec->teardown_count) = teardown_order_copy(order);
}

/* `stored` may be NULL. Its id goes on only if it is about the same boot and the same volumes. */
static void add_as_planned(const Node *node, const Pod *pod, const TeardownOrder *stored, ReportSpec *spec)
{
    const PodFacts *facts = &pod->facts;
    TeardownOrder order = {
        .stop = stop_order_of(facts),
        .id = node->generation + 1,
        .release = pod->plan.ask == ASK_RELEASE &&
                   (facts->terminating || facts->marked || !pod->plan.hold || plan_is_due(&pod->plan)),
        .volumes = pod->preflight->volumes,
        .volume_count = pod->preflight->volume_count};
    COPY(order.boot_id, node->evidence.heartbeat.boot_id);
    if (stored && streq(stored->boot_id, order.boot_id) &&
        teardown_order_has_volumes(stored, order.volumes, order.volume_count))
        order.id = stored->id;
    add_order(spec, &order);
}

/* If someone else has removed the pod, the agent still stops it and releases its volumes. */
static bool must_stay(const Node *node, const TeardownOrder *order, const Pod *pod)
{
    const TeardownStatus *answer =
        teardown_status_of(node->teardowns, node->teardown_count, order->stop.ref.uid);
    return order->release &&
           (pod ? pod->facts.terminating || pod->facts.marked : answer && answer->state != TEARDOWN_RELEASED);
}

void teardown_orders_list(const Cluster *cluster, const Node *node, ReportSpec *spec)
{
    if (!node_marks(cluster, node).taint)
        return;
    for (size_t i = 0; i < node->spec->teardown_count; i++) {
        const TeardownOrder *stored = &node->spec->teardowns[i];
        const Pod *pod = map_get(&cluster->pods, stored->stop.ref.uid);
        if (pod && pod->plan.ask >= ASK_CHECK)
            add_as_planned(node, pod, stored, spec);
        else if (must_stay(node, stored, pod))
            add_order(spec, stored);
    }
    EACH_POD (pod, node)
        if (pod->plan.ask >= ASK_CHECK && !report_spec_teardown(spec, pod->facts.ref.uid) &&
            teardown_orders_have_room(spec, &pod->facts, pod->preflight))
            add_as_planned(node, pod, NULL, spec);
}
