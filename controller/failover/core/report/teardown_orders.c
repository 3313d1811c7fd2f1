#include "controller/failover/core/report/teardown_orders.h"

enum {
    FEW_ORDERS = 4,
    MAX_PARTS = 1024, /* containers and volumes, in all the orders of a node */
};

/* Safety rule 11: the last quarter of the room is for namespaces that have few orders. */
bool teardown_orders_have_room(const ReportSpec *spec, const PodFacts *pod, const Preflight *preflight)
{
    size_t own = 0, parts = pod->container_count + preflight->volume_count;
    for (size_t i = 0; i < spec->teardown_count; i++) {
        own += streq(spec->teardowns[i].stop.ref.namespace, pod->ref.namespace);
        parts += spec->teardowns[i].stop.container_count + spec->teardowns[i].volume_count;
    }
    size_t quarters = own < FEW_ORDERS ? 4 : 3;
    return spec->teardown_count < MAX_TEARDOWNS * quarters / 4 && parts <= MAX_PARTS * quarters / 4;
}

static void add_order(ReportSpec *spec, const TeardownOrder *order)
{
    *APPEND(spec->teardowns, spec->teardown_count) = teardown_order_copy(order);
}

/* `stored` may be NULL. Its id goes on only if it is about the same boot and the same volumes. */
static void add_as_planned(const Cluster *cluster, const Node *node, const Pod *pod,
                           const TeardownOrder *stored, ReportSpec *spec)
{
    const PodFacts *facts = &pod->facts;
    TeardownOrder order = {.stop = stop_order_of(facts),
                           .id = node->generation + 1,
                           .release = pod->plan.ask == ASK_RELEASE &&
                                      (facts->terminating || !pod->plan.hold || plan_is_due(pod)) &&
                                      !cluster->rules->dry_run,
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
    return order->release && (pod ? pod->facts.terminating : answer && answer->state != TEARDOWN_RELEASED);
}

void teardown_orders_list(const Cluster *cluster, const Node *node, ReportSpec *spec)
{
    if (!node_marks(cluster, node).taint)
        return;
    for (size_t i = 0; i < node->spec.teardown_count; i++) {
        const TeardownOrder *stored = &node->spec.teardowns[i];
        const Pod *pod = map_get(&cluster->pods, stored->stop.ref.uid);
        if (pod && pod->plan.ask)
            add_as_planned(cluster, node, pod, stored, spec);
        else if (must_stay(node, stored, pod))
            add_order(spec, stored);
    }
    EACH_POD (pod, node)
        if (pod->plan.ask && !report_spec_teardown(spec, pod->facts.ref.uid) &&
            teardown_orders_have_room(spec, &pod->facts, pod->preflight))
            add_as_planned(cluster, node, pod, NULL, spec);
}
