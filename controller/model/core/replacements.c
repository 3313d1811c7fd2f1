#include "controller/model/core/replacements.h"

static bool is_active(const PodFacts *pod)
{
    return !pod->terminating && !pod->finished && !pod->release;
}

bool pod_serves(const Cluster *cluster, const PodFacts *pod)
{
    return is_active(pod) && pod->ready && node_is_sound(cluster, map_get(&cluster->nodes, pod->node));
}

/* It keeps what the obstacle has, unless this pod is more telling. */
static void obstacle_note_pod(Obstacle *obstacle, const Cluster *cluster, const PodFacts *pod)
{
    bool stranded = *pod->node && !node_is_sound(cluster, map_get(&cluster->nodes, pod->node));
    bool blocked = pod->unschedulable || (stranded && !pod->started);
    if (!is_active(pod) || pod_serves(cluster, pod) || obstacle->hold == HOLD_REPLACEMENT_BLOCKED ||
        (obstacle->hold && !blocked))
        return;
    obstacle->hold = blocked ? HOLD_REPLACEMENT_BLOCKED : HOLD_AWAITING_REPLACEMENT;
    if (pod->unschedulable) {
        FORMAT(obstacle->text, "the scheduler cannot place %s: %s", pod->ref.name, pod->unschedulable);
        obstacle->old_pod_may_block =
            strstr(pod->unschedulable, "anti-affinity") || strstr(pod->unschedulable, "topology spread");
    } else if (stranded) {
        FORMAT(obstacle->text, "%s is on %s, which is not healthy", pod->ref.name, pod->node);
    } else {
        FORMAT(obstacle->text, "%s is not Ready yet", pod->ref.name);
    }
}

void preflight_note_pod(Preflight *preflight, const Cluster *cluster, const char *node, const PodFacts *pod)
{
    preflight->ready += pod_serves(cluster, pod);
    preflight->unsettled +=
        is_active(pod) && *pod->node && !streq(pod->node, node) && !pod_serves(cluster, pod);
    if (pod->release && !pod->terminating)
        preflight->most_needed = MAX(preflight->most_needed, pod->release->ready_needed);
    obstacle_note_pod(&preflight->obstacle, cluster, pod);
}

int64_t serving_pods(const Cluster *cluster, const char *owner_uid, Obstacle *obstacle)
{
    int64_t count = 0;
    MAP_EACH (const Pod, pod, &cluster->pods) {
        if (!streq(owner_of(&pod->facts)->uid, owner_uid) ||
            pod->eligibility.protection == PROTECTION_CATALOG_UPDATE)
            continue;
        count += pod_serves(cluster, &pod->facts);
        if (obstacle)
            obstacle_note_pod(obstacle, cluster, &pod->facts);
    }
    return count;
}
