#include "controller/olm/core/reconnect.h"

#include "controller/model/core/replacements.h"

static const char *run_of(const PodFacts *pod)
{
    for (size_t i = 0; i < pod->container_count; i++)
        if (streq(pod->containers[i].name, CATALOG_OPERATOR_APP))
            return pod->containers[i].id;
    return pod->container_count ? pod->containers[0].id : "";
}

bool is_same_run(const PodFacts *a, const PodFacts *b)
{
    return streq(a->ref.uid, b->ref.uid) && streq(run_of(a), run_of(b));
}

/* NULL if that run has ended. */
static Pod *connected_operator(const Cluster *cluster, const DeadConnection *connection)
{
    Pod *pod = map_get(&cluster->pods, connection->operator_uid);
    bool runs = pod && !pod->facts.terminating && streq(run_of(&pod->facts), connection->operator_container);
    return runs && cluster->rules->reconnect_catalog_operator && is_catalog_operator(&pod->facts) ? pod
                                                                                                  : NULL;
}

static bool is_polled(const Cluster *cluster, const char *catalog_uid)
{
    const Catalog *catalog = map_get(&cluster->catalogs, catalog_uid);
    return catalog && catalog->polled;
}

/* An operator that restarts while a Service still leads to this node would only try the old pod again. */
static bool catalogs_are_leaving(const Node *node)
{
    EACH_POD (pod, node)
        if (pod->eligibility.protection == PROTECTION_CATALOG && plan_is_due(pod) && pod->facts.started)
            return true;
    return false;
}

static void attach(Node *node, Pod *wanted)
{
    EACH_POD (pod, node)
        if (pod == wanted)
            return;
    wanted->next_on_node = node->pods;
    node->pods = wanted;
}

/* Returns the operator's node if the time has come. */
static Node *mark_operator(const Cluster *cluster, const DeadConnection *connection)
{
    Pod *pod = connected_operator(cluster, connection);
    Node *home = pod ? map_get(&cluster->nodes, pod->facts.node) : NULL;
    if (!home || pod->has_dead_connection || !node_is_sound(cluster, home) ||
        map_get(&cluster->pods, connection->ref.uid) || !serving_pods(cluster, connection->catalog_uid, NULL))
        return NULL;
    pod->has_dead_connection = true;
    attach(home, pod);
    return home;
}

Node *reconnect_review(Cluster *cluster)
{
    Node *home = NULL;
    MAP_EACH (const Node, node, &cluster->nodes)
        for (size_t i = 0; i < node->spec.dead_connection_count && !home; i++)
            if (!node->facts.paused && !catalogs_are_leaving(node))
                home = mark_operator(cluster, &node->spec.dead_connections[i]);
    for (size_t i = cluster->stray_connection_count; i-- > 0 && !home;) {
        DeadConnection *stray = &cluster->stray_connections[i];
        home = mark_operator(cluster, stray);
        if (!connected_operator(cluster, stray))
            *stray = cluster->stray_connections[--cluster->stray_connection_count];
    }
    return home;
}

/* A polled catalog left earlier in this loss, and the operator that was connected to it has gone. The present
 * one cannot have reached this node. */
static bool has_reconnected(const Cluster *cluster, const Node *node, const ReportSpec *spec)
{
    for (size_t i = 0; i < node->spec.order_count && !spec->dead_connection_count; i++)
        if (is_polled(cluster, node->spec.orders[i].owner.uid))
            return true;
    return false;
}

static void add_connections(const Cluster *cluster, const Node *node, const StopOrder *order,
                            ReportSpec *spec)
{
    MAP_EACH (const Pod, pod, &cluster->pods) {
        if (!is_catalog_operator(&pod->facts) || !pod->facts.started || pod->facts.terminating ||
            streq(pod->facts.node, node->name) || pod->started_at > node->verdict.silent_since ||
            spec->dead_connection_count >= MAX_SPEC_PODS)
            continue;
        DeadConnection *connection = APPEND(spec->dead_connections, spec->dead_connection_count);
        connection->ref = order->ref;
        COPY(connection->catalog_uid, order->owner.uid);
        COPY(connection->operator_uid, pod->facts.ref.uid);
        COPY(connection->operator_container, run_of(&pod->facts));
    }
}

void reconnect_list(const Cluster *cluster, const Node *node, ReportSpec *spec)
{
    /* They outlast the loss: a node that is back from a power cut does not close them either. */
    for (size_t i = 0; i < node->spec.dead_connection_count; i++) {
        const DeadConnection *connection = &node->spec.dead_connections[i];
        bool never_left = node->episode.since == NEVER && map_get(&cluster->pods, connection->ref.uid);
        if (connected_operator(cluster, connection) && is_polled(cluster, connection->catalog_uid) &&
            !never_left)
            *APPEND(spec->dead_connections, spec->dead_connection_count) = *connection;
    }
    /* Where the agent is heard, it stops the old pod, and that closes the connection. */
    if (!cluster->rules->reconnect_catalog_operator || node->verdict.silent_since == LONG_AGO ||
        has_reconnected(cluster, node, spec))
        return;
    for (size_t i = 0; i < spec->order_count; i++) {
        const StopOrder *order = &spec->orders[i];
        const Pod *pod = map_get(&cluster->pods, order->ref.uid);
        if (!report_spec_order(&node->spec, order->ref.uid) && is_polled(cluster, order->owner.uid) &&
            (!pod || pod->facts.started))
            add_connections(cluster, node, order, spec);
    }
}
