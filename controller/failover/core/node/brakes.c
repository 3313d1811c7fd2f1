#include "controller/failover/core/node/brakes.h"

/* Messages that were already on their way when the network failed can still arrive for this long. */
#define WELL_AFTER SECONDS(2)

/* A kubelet whose connection was dropped can take 45 s to reconnect. */
#define RETURN_WITHIN MINUTES(1)

static bool counts(const Node *node)
{
    return node->exists && !node->facts.paused && !node->forgotten;
}

/* A node that is down for long no longer counts. But if all were down, or others are just coming back, it is
 * the way to the API that was broken, and the first node back must not pass for a majority. */
static void forget_long_down(Cluster *cluster, Millis now)
{
    Millis patience = cluster->rules->forget_down_after;
    bool any_healthy = false, any_down = false;
    MAP_EACH (Node, node, &cluster->nodes) {
        any_healthy |= node->exists && node->verdict.healthy;
        any_down |= counts(node) && !node->verdict.healthy;
        if (counts(node) && node->verdict.healthy && now - node->unhealthy_since >= RETURN_WITHIN)
            cluster->forget_none_until = MAX(cluster->forget_none_until, now + RETURN_WITHIN);
        node->unhealthy_since = node->verdict.healthy ? NEVER : MIN(node->unhealthy_since, now);
    }
    if (any_down && !any_healthy)
        cluster->forget_none_until = now + MAX(patience, RETURN_WITHIN);
    MAP_EACH (Node, node, &cluster->nodes)
        node->forgotten =
            now - node->unhealthy_since > patience && (node->forgotten || now >= cluster->forget_none_until);
}

static size_t needed(const Cluster *cluster)
{
    return MAX((cluster->counted * (size_t)cluster->rules->min_healthy_percent + 99) / 100, 1);
}

static int latest_first(const void *left, const void *right)
{
    Millis a = *(const Millis *)left, b = *(const Millis *)right;
    return (a < b) - (a > b);
}

static Millis witnessed_until(const Cluster *cluster)
{
    autofree Millis *heard = xcalloc(cluster->healthy, sizeof *heard);
    size_t count = 0;
    MAP_EACH (const Node, node, &cluster->nodes)
        if (counts(node) && node->verdict.healthy)
            heard[count++] = MAX(node->evidence.renewed_at, node->evidence.heartbeat_at);
    qsort(heard, count, sizeof *heard, latest_first);
    return heard[needed(cluster) - 1];
}

void brakes_count(Cluster *cluster, Millis now)
{
    bool any_loss = false;
    forget_long_down(cluster, now);
    cluster->counted = cluster->healthy = 0;
    MAP_EACH (const Node, node, &cluster->nodes) {
        any_loss |= node_is_known(node) && node->verdict.loss;
        cluster->counted += counts(node);
        cluster->healthy += counts(node) && node->verdict.healthy;
    }
    if (cluster->counted && cluster->healthy < needed(cluster))
        cluster->braked_at = now;
    cluster->witnessed_until =
        any_loss && cluster->healthy >= needed(cluster) ? witnessed_until(cluster) : LONG_AGO;
}

Hold brakes_hold(const Cluster *cluster, const Node *node, const Verdict *verdict, Millis now)
{
    if (cluster->paused || node->facts.paused)
        return HOLD_PAUSED;
    if (cluster->healthy < needed(cluster))
        return HOLD_TOO_FEW_HEALTHY;
    /* After a wide outage nodes come back one by one. Wait for the last of them, or they would be failed
     * over. */
    if (now < cluster->braked_at + cluster->rules->lease_timeout)
        return HOLD_SETTLING;
    /* Safety rule 4: a node that we have not heard since we began to listen may be gone too. */
    if (verdict->loss && cluster->witnessed_until < cluster->visibility.listening_since)
        return HOLD_NO_WITNESSES;
    /* Where the node is unreachable, the controls that answered its probes are the witnesses. */
    if (verdict->silent_since > LONG_AGO && !verdict->unreachable &&
        cluster->witnessed_until < verdict->silent_since + WELL_AFTER)
        return HOLD_NO_WITNESSES;
    return HOLD_NONE;
}
