#include "controller/failover/core/review.h"

#include "common/base/text.h"
#include "controller/failover/core/node/brakes.h"
#include "controller/failover/core/node/probes.h"
#include "controller/failover/core/node/repairs.h"
#include "controller/failover/core/pod/deletion.h"
#include "controller/failover/core/pod/moves.h"
#include "controller/failover/core/pod/plan.h"
#include "controller/model/core/effects.h"
#include "controller/model/core/stalls.h"
#include "controller/olm/core/reconnect.h"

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
        pod->has_dead_connection = false;
        pod->cause = DELETE_NOT_DUE;
        pod->plan = (Plan){0};
        if (node && (pod->eligibility.protection || pod->facts.release ||
                     (pod->eligibility.not_opted_in && node->verdict.loss))) {
            pod->next_on_node = node->pods;
            node->pods = pod;
            node->evidence.has_worked = true;
        }
        if (pod->eligibility.refusal && cluster->leading && !pod->refusal_explained) {
            pod->refusal_explained = true;
            explain_pod(cluster, &pod->facts.ref, true, "NotProtected",
                        "Lifeboat will never move this pod, because %s%s", pod->eligibility.refusal,
                        pod->eligibility.not_opted_in ? ", unless it is labelled " FAILOVER_LABEL
                                                        "=" FAILOVER_STATEFUL
                                                      : "");
        }
    }
}

static void judge_node(const Cluster *cluster, Node *node, Millis now)
{
    Marks marks = node_marks(cluster, node);
    node->evidence.has_worked |= marks.taint;
    node->verdict = node_verdict(&node->evidence, &cluster->visibility, cluster->rules, now);
    node->traffic_restored &= node->spec.traffic_diverted && !node->verdict.loss;

    /* A mark that we find on a node starts an episode too, so that we remove what an earlier
     * leader left. */
    if (!node->verdict.loss && !any_mark(marks))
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
                     LOSSES[node->verdict.loss].meaning, node_hold_text(cluster, node).message,
                     cluster->healthy, cluster->counted);
}

static void explain_hold(const Cluster *cluster, const Node *node, Pod *pod, Millis now)
{
    Hold hold = pod->plan.hold;
    bool routine = hold_is_routine(hold);
    DeleteReason cause = hold == HOLD_NOT_OPTED_IN ? DELETE_NODE_LOST : pod->cause;
    if (hold)
        pod->held_since = MIN(pod->held_since, now);
    if (hold && cause && hold != HOLD_DRY_RUN && hold != HOLD_RATE_LIMIT && cluster->leading &&
        (!routine || now - pod->held_since >= DUE_WITHIN) && first_time(&pod->holds_explained, hold))
        explain_pod(cluster, &pod->facts.ref, !routine, "DeletionHeld",
                    "Not removing this pod although %s: %s", DELETE_REASONS[cause].meaning,
                    hold_text_at(cluster, node, hold, pod->plan.detail).message);
}

static void review_pods(Cluster *cluster, Node *node, Millis now)
{
    node->finishing = false;
    EACH_POD (pod, node) {
        PlanInput input = {.node = node,
                           .node_facts = &node->facts,
                           .evidence = &node->evidence,
                           .verdict = &node->verdict,
                           .pod = pod,
                           .facts = &pod->facts,
                           .teardown =
                               teardown_status_of(node->teardowns, node->teardown_count, pod->facts.ref.uid),
                           .protection = pod->eligibility.protection,
                           .paused = cluster->paused || node->facts.paused,
                           .braked = node->hold,
                           .back = node_is_back(node, &node->evidence, &node->verdict)};
        pod->cause = plan_cause(cluster, &input, now);
        pod->plan = plan_for(cluster, &input, pod->cause, now);
        node->finishing |= node->hold && pod->cause == DELETE_NODE_LOST && plan_is_due(pod);
        if (plan_is_due(pod) && cluster->leading)
            deletion_is_wanted(cluster, pod->facts.ref.namespace, now);
        explain_hold(cluster, node, pod, now);
    }
}

/* What was learnt for one loss must not decide the next. */
static void forget_finished_plans(Cluster *cluster)
{
    cluster->checked_pods = 0;
    MAP_EACH (Pod, pod, &cluster->pods) {
        cluster->checked_pods += pod->plan.preflight != PREFLIGHT_NONE;
        if (pod->cause)
            continue;
        preflight_free(TAKE(pod->preflight));
        pod->release_refused = false;
        pod->ready_needed = 0;
        pod->held_since = NEVER;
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

static void adopt_order(Cluster *cluster, const StopOrder *order, Millis now)
{
    if (!map_get(&cluster->pods, order->ref.uid) && *order->owner.uid)
        move_begin(cluster, &order->ref, &order->owner, LONG_AGO, now);
}

/* An earlier leader may have deleted pods and died before it could say so, or see them replaced. */
static void adopt_orders(Cluster *cluster, Node *node, Millis now)
{
    if (node->episode.adopted)
        return;
    node->episode.adopted = true;
    for (size_t i = 0; i < node->spec.order_count; i++)
        adopt_order(cluster, &node->spec.orders[i], now);
    for (size_t i = 0; i < node->spec.pending_stop_count; i++)
        adopt_order(cluster, &node->spec.pending_stops[i].order, now);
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
        node->spec.order_count + node->spec.pending_stop_count);
}

static void explain_late_cause(const Cluster *cluster, Node *node)
{
    if (!node->episode.cause_untold || !node->verdict.loss)
        return;
    Diagnosis cause = diagnosis_of_loss(node->verdict.loss, node->diagnosis);
    node->episode.cause_untold = !diagnosis_is_known(&cause);
    if (diagnosis_is_known(&cause))
        explain_node(cluster, node, true, "CauseFound", "Cause: %s: %s. %s", cause.name, cause.evidence,
                     diagnosis_advice(&cause));
}

void cluster_review(Cluster *cluster, Millis now)
{
    cluster->writes_blocked = now < cluster->blocked_until;
    attach_pods(cluster);
    probes_weigh_controls(cluster, now);
    MAP_EACH (Node, node, &cluster->nodes)
        if (node->exists)
            judge_node(cluster, node, now);
    brakes_count(cluster, now);
    MAP_EACH (Node, node, &cluster->nodes) {
        if (!node->exists)
            continue;
        hold_node(cluster, node, now);
        review_pods(cluster, node, now);
        repairs_review(cluster, node, now);
        if (cluster->leading && node->episode.since != NEVER) {
            watch_for_overrun(cluster, node, now);
            adopt_orders(cluster, node, now);
            explain_found_taint(cluster, node);
            explain_late_cause(cluster, node);
        }
    }
    for (Node *home; (home = reconnect_review(cluster));)
        review_pods(cluster, home, now);
    MAP_EACH (Node, node, &cluster->nodes)
        if (node->exists)
            stalls_review(cluster, node, now);
    forget_finished_plans(cluster);
}
