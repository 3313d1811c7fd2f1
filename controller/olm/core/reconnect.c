#include "controller/olm/core/reconnect.h"

#include "controller/failover/core/pod/eligibility.h"
#include "controller/model/core/replacements.h"
#include "controller/olm/core/catalog.h"

/* Catalogs that leave a node within this time of each other share one restart. */
#define LEAVE_TOGETHER SECONDS(5)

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

/* An operator that restarts while a Service still leads to this node may connect to it again. */
static bool catalogs_are_leaving(const Node *node, Millis now)
{
    EACH_POD (pod, node)
        if (pod->eligibility.protection == PROTECTION_CATALOG && pod->facts.started &&
            (plan_is_due(&pod->plan) || now < node->catalog_left_at + LEAVE_TOGETHER))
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
        map_get(&cluster->pods, connection->ref.uid) || !serving_pods(cluster, connection->catalog_uid))
        return NULL;
    pod->has_dead_connection = true;
    attach(home, pod);
    return home;
}

Node *reconnect_review(Cluster *cluster, Millis now)
{
    Node *home = NULL;
    MAP_EACH (const Node, node, &cluster->nodes)
        for (size_t i = 0; i < node->spec->dead_connection_count && !home; i++)
            if (!node->facts.paused && !catalogs_are_leaving(node, now))
                home = mark_operator(cluster, &node->spec->dead_connections[i]);
    for (size_t i = cluster->stray_connection_count; i-- > 0 && !home;) {
        DeadConnection *stray = &cluster->stray_connections[i];
        home = mark_operator(cluster, stray);
        if (!connected_operator(cluster, stray))
            *stray = cluster->stray_connections[--cluster->stray_connection_count];
    }
    return home;
}

/* A kubelet or an agent that stops the pod has it close its connections first. */
static bool would_leave_connections(const Cluster *cluster, const Node *node, const Pod *pod)
{
    bool kubelet_may =
        node->verdict.stopper == STOPPER_KUBELET || node->verdict.loss == LOSS_KUBELET_CRASHING;
    return cluster->rules->reconnect_catalog_operator && pod->eligibility.protection == PROTECTION_CATALOG &&
           pod->facts.started && !pod->facts.finished && node_marks(cluster, node).taint &&
           (!kubelet_may || pod->plan.action == POD_REMOVE) &&
           node_stop_state(node, pod->facts.ref.uid) != STOP_STOPPED;
}

static void add_connections(const Cluster *cluster, const Node *node, const Pod *catalog, ReportSpec *spec)
{
    if (!would_leave_connections(cluster, node, catalog))
        return;
    EACH_POD_BY (pod, &cluster->indexes, BY_ROLE, ROLE_CATALOG_OPERATOR) {
        if (!is_catalog_operator(&pod->facts) || !pod->facts.started || pod->facts.terminating ||
            spec->dead_connection_count >= MAX_SPEC_PODS)
            continue;
        DeadConnection *connection = APPEND(spec->dead_connections, spec->dead_connection_count);
        connection->ref = catalog->facts.ref;
        COPY(connection->catalog_uid, pod_catalog(&catalog->facts)->uid);
        COPY(connection->operator_uid, pod->facts.ref.uid);
        COPY(connection->operator_container, run_of(&pod->facts));
    }
}

void reconnect_list(const Cluster *cluster, const Node *node, ReportSpec *spec)
{
    /* Those of a pod that has gone outlast the loss: a node that is back does not close them either. */
    for (size_t i = 0; i < node->spec->dead_connection_count; i++) {
        const DeadConnection *connection = &node->spec->dead_connections[i];
        const Pod *pod = map_get(&cluster->pods, connection->ref.uid);
        if ((!pod || pod->phase == PHASE_REMOVED) && connected_operator(cluster, connection) &&
            map_get(&cluster->catalogs, connection->catalog_uid))
            *APPEND(spec->dead_connections, spec->dead_connection_count) = *connection;
    }
    EACH_POD (pod, node)
        if (pod->phase != PHASE_REMOVED)
            add_connections(cluster, node, pod, spec);
}

bool reconnect_is_stored(const Cluster *cluster, const Node *node, const Pod *pod)
{
    AUTO(report_spec_free) ReportSpec wanted = {0}, stored = {0};
    add_connections(cluster, node, pod, &wanted);
    for (size_t i = 0; i < node->spec->dead_connection_count; i++)
        if (streq(node->spec->dead_connections[i].ref.uid, pod->facts.ref.uid))
            *APPEND(stored.dead_connections, stored.dead_connection_count) = node->spec->dead_connections[i];
    return report_spec_equal(&wanted, &stored) || node->spec->dead_connection_count >= MAX_SPEC_PODS;
}
