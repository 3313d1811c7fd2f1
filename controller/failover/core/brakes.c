#include "controller/failover/core/brakes.h"

/* Messages that were already on their way when the network failed can still arrive for this long. */
#define WELL_AFTER SECONDS(2)

static bool counts(const Cluster *cluster, const Node *node, Millis now)
{
    return node->exists && !node->facts.paused &&
           now - node->unhealthy_since <= cluster->rules->forget_down_after;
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

static Millis witnessed_until(const Cluster *cluster, Millis now)
{
    autofree Millis *heard = xcalloc(cluster->healthy, sizeof *heard);
    size_t count = 0;
    MAP_EACH (const Node, node, &cluster->nodes)
        if (counts(cluster, node, now) && node->verdict.healthy)
            heard[count++] = MAX(node->evidence.renewed_at, node->evidence.heartbeat_at);
    qsort(heard, count, sizeof *heard, latest_first);
    return heard[needed(cluster) - 1];
}

void brakes_count(Cluster *cluster, Millis now)
{
    bool any_loss = false;
    cluster->counted = cluster->healthy = 0;
    MAP_EACH (const Node, node, &cluster->nodes) {
        any_loss |= node->exists && node->verdict.loss;
        cluster->counted += counts(cluster, node, now);
        cluster->healthy += counts(cluster, node, now) && node->verdict.healthy;
    }
    if (cluster->counted && cluster->healthy < needed(cluster))
        cluster->braked_at = now;
    cluster->witnessed_until =
        any_loss && cluster->healthy >= needed(cluster) ? witnessed_until(cluster, now) : LONG_AGO;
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
    /* Where the node is unreachable, the controls that answered its probes are the witnesses. */
    if (verdict->silent_since > LONG_AGO && !verdict->unreachable &&
        cluster->witnessed_until < verdict->silent_since + WELL_AFTER)
        return HOLD_NO_WITNESSES;
    return HOLD_NONE;
}
