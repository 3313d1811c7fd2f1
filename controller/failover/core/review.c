#include "controller/failover/core/review.h"

#include "common/base/text.h"
#include "controller/failover/core/brakes.h"
#include "controller/failover/core/deletion.h"
#include "controller/failover/core/effects.h"
#include "controller/failover/core/moves.h"

/* Most holds of a node end by themselves within this time, so an Event is raised only for a longer one. */
#define EXPLAIN_HOLD_AFTER SECONDS(5)

static bool first_time(unsigned *explained, Hold hold)
{
    bool first = !(*explained & 1U << hold);
    *explained |= 1U << hold;
    return first;
}

static void attach_pods(Cluster *cluster)
{
    MAP_EACH (Node, node, &cluster->nodes)
        node->pods = NULL;
    MAP_EACH (Pod, pod, &cluster->pods) {
        Node *node = map_get(&cluster->nodes, pod->facts.node);
        pod->eligibility = pod_eligibility(&pod->facts, &cluster->catalogs, cluster->rules);
        pod->cause = CAUSE_NONE;
        pod->hold = HOLD_NONE;
        if (pod->eligibility.protection && node) {
            pod->next_on_node = node->pods;
            node->pods = pod;
            node->evidence.has_worked = true;
        }
        if (pod->eligibility.refusal && cluster->leading && !pod->refusal_explained) {
            pod->refusal_explained = true;
            explain_pod(cluster, &pod->facts.ref, true, "NotProtected",
                        "Lifeboat will never move this pod, because %s", pod->eligibility.refusal);
        }
    }
}

static void judge_node(const Cluster *cluster, Node *node, Millis now)
{
    Marks marks = node_marks(cluster, node);
    node->evidence.has_worked |= marks.taint;
    node->verdict = node_verdict(&node->evidence, &cluster->visibility, cluster->rules, now);
    node->unhealthy_since = node->verdict.healthy ? NEVER : MIN(node->unhealthy_since, now);

    /* A taint or condition that we find on a node starts an episode too, so that we remove what an earlier
     * leader left. */
    if (!node->verdict.loss && !marks.taint && !marks.condition)
        node->episode.since = NEVER;
    else if (node->episode.since == NEVER)
        node->episode = (Episode){.since = now, .held_since = NEVER};
    if (node->facts.marked_for && !cluster->rules->dry_run)
        node->episode.loss = node->facts.marked_for;
    else if (node->verdict.loss && (!node->episode.loss || !marks.taint))
        node->episode.loss = node->verdict.loss;
}

static void hold_node(const Cluster *cluster, Node *node, Millis now)
{
    Episode *episode = &node->episode;
    node->hold = node->verdict.loss ? brakes_hold(cluster, node, &node->verdict, now) : HOLD_NONE;
    episode->held_since = node->hold ? MIN(episode->held_since, now) : NEVER;
    bool lasting = node->hold == HOLD_PAUSED || node->hold == HOLD_TOO_FEW_HEALTHY ||
                   now - episode->held_since >= EXPLAIN_HOLD_AFTER;
    if (node->hold && lasting && cluster->leading && first_time(&episode->holds_explained, node->hold))
        explain_node(cluster, node, node->verdict.loss != LOSS_PLANNED_SHUTDOWN, "FailoverHeld",
                     "Not acting although %s: %s (%zu of %zu nodes are healthy)",
                     LOSSES[node->verdict.loss].meaning, HOLDS[node->hold].meaning, cluster->healthy,
                     cluster->counted);
}

static void review_pods(const Cluster *cluster, const Node *node, Millis now)
{
    bool lost = node->verdict.loss && !node->hold;
    EACH_POD (pod, node) {
        pod->cause = deletion_cause(cluster, pod, &pod->facts, pod->eligibility.protection, lost, now);
        pod->hold = pod->cause ? deletion_hold(cluster, node, pod, pod->cause, now) : HOLD_NONE;
        if (pod->hold && pod->hold != HOLD_DRY_RUN && cluster->leading &&
            first_time(&pod->holds_explained, pod->hold))
            explain_pod(cluster, &pod->facts.ref, true, "DeletionHeld",
                        "Not removing this pod although %s: %s", CAUSES[pod->cause].meaning,
                        HOLDS[pod->hold].meaning);
    }
}

static void watch_for_overrun(const Cluster *cluster, Node *node, Millis now)
{
    Episode *episode = &node->episode;
    if (episode->loss != LOSS_PLANNED_SHUTDOWN || episode->overrun ||
        now - episode->since < cluster->rules->planned_shutdown_timeout)
        return;
    episode->overrun = true;
    explain_node(cluster, node, true, "ShutdownOverrun", "The node is not back %s after its planned shutdown",
                 duration_text(now - episode->since).text);
}

/* An earlier leader may have deleted pods and died before it could say so, or see them replaced. */
static void adopt_orders(Cluster *cluster, Node *node, Millis now)
{
    if (node->episode.adopted)
        return;
    node->episode.adopted = true;
    for (size_t i = 0; i < node->spec.order_count; i++) {
        const StopOrder *order = &node->spec.orders[i];
        if (!map_get(&cluster->pods, order->ref.uid) && *order->owner.uid)
            move_begin(cluster, &order->ref, &order->owner, LONG_AGO, now);
    }
}

static void explain_found_taint(const Cluster *cluster, Node *node)
{
    if (node->episode.taint_explained || node->pending_failover.serial || !node_marks(cluster, node).taint)
        return;
    node->episode.taint_explained = true;
    explain_node(
        cluster, node, false, "FailoverResumed",
        "Found this node marked as lost, with %zu pods ordered off it: an earlier leader tainted it, "
        "or the answer to our own write was lost",
        node->spec.order_count);
}

void cluster_review(Cluster *cluster, Millis now)
{
    attach_pods(cluster);
    MAP_EACH (Node, node, &cluster->nodes)
        if (node->exists)
            judge_node(cluster, node, now);
    brakes_count(cluster, now);
    MAP_EACH (Node, node, &cluster->nodes) {
        if (!node->exists)
            continue;
        hold_node(cluster, node, now);
        review_pods(cluster, node, now);
        if (cluster->leading && node->episode.since != NEVER) {
            watch_for_overrun(cluster, node, now);
            adopt_orders(cluster, node, now);
            explain_found_taint(cluster, node);
        }
    }
}
