#include "controller/failover/core/review.h"

#include "common/base/text.h"
#include "controller/failover/core/node/brakes.h"
#include "controller/failover/core/node/probes.h"
#include "controller/failover/core/node/repairs.h"
#include "controller/failover/core/node/verdict.h"
#include "controller/failover/core/pod/deletion.h"
#include "controller/failover/core/pod/eligibility.h"
#include "controller/failover/core/pod/moves.h"
#include "controller/failover/core/pod/phase.h"
#include "controller/failover/core/pod/plan.h"
#include "controller/model/core/effects.h"
#include "controller/model/core/stalls.h"
#include "controller/olm/core/reconnect.h"

/* Whatever refused a pod's patch may have been mended. */
#define PATCH_AGAIN_AFTER MINUTES(1)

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
        if (node && (pod->eligibility.protection || pod->facts.handover || pod->facts.marked ||
                     pod_lingers(&pod->facts) || (pod->eligibility.not_opted_in && node->verdict.loss))) {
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
    MAP_EACH (Node, node, &cluster->nodes)
        if (node->deleted && !node->pods && !node->pending_failover.serial)
            cluster_drop_deleted_node(cluster, node);
}

static void judge_node(const Cluster *cluster, Node *node, Millis now)
{
    Marks marks = node_marks(cluster, node);
    node->evidence.has_worked |= marks.taint;
    node->verdict = node_verdict(&node->evidence, &cluster->visibility, cluster->rules, now);
    if (node->verdict.stopper != STOPPER_KUBELET)
        node->kubelet_away_at = now;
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
    if (cluster->leading && hold_is_news(&episode->holds_told, node->hold, now - episode->held_since))
        explain_node(cluster, node, !LOSSES[node->verdict.loss].planned, "FailoverHeld",
                     "Not acting although %s: %s (%zu of %zu nodes are healthy)",
                     LOSSES[node->verdict.loss].meaning, node_hold_text(cluster, node).message,
                     cluster->healthy, cluster->counted);
}

static void explain_hold(const Cluster *cluster, const Node *node, Pod *pod, Millis now)
{
    Hold hold = pod->plan.hold;
    DeleteReason cause = hold == HOLD_NOT_OPTED_IN ? DELETE_NODE_LOST : pod->cause;
    if (hold)
        pod->held_since = MIN(pod->held_since, now);
    if (cause && cluster->leading && hold_is_news(&pod->holds_told, hold, now - pod->held_since))
        explain_pod(cluster, &pod->facts.ref, !HOLDS[hold].routine, "DeletionHeld",
                    "Not removing this pod although %s: %s", DELETE_REASONS[cause].meaning,
                    hold_text_at(cluster, node, hold, pod->plan.detail).message);
}

static void review_pods(Cluster *cluster, Node *node, Millis now)
{
    node->finishing = false;
    EACH_POD (pod, node) {
        PlanInput input = {
            .node = node,
            .node_facts = &node->facts,
            .evidence = &node->evidence,
            .verdict = &node->verdict,
            .pod = pod,
            .facts = &pod->facts,
            .stop = node_stop_state(node, pod->facts.ref.uid),
            .teardown = teardown_status_of(node->teardowns, node->teardown_count, pod->facts.ref.uid),
            .protection = pod->eligibility.protection,
            .paused = (cluster->paused || node->facts.paused) && !is_stopped_first(node, &pod->facts),
            .braked = node->hold,
            .back = node_is_back(node, &node->evidence, &node->verdict)};
        pod->ordered_since =
            report_spec_order(&node->spec, pod->facts.ref.uid) ? MIN(pod->ordered_since, now) : NEVER;
        pod->patch_refused &= pod->deleted_gracefully || now < pod->patch_refused_at + PATCH_AGAIN_AFTER;
        pod->cause = pod_cause(cluster, &input, now);
        Phase phase = pod_phase(&input, pod->cause);
        pod->held_since = phase == pod->phase ? pod->held_since : NEVER;
        pod->phase = phase;
        pod->plan = plan_for(cluster, &input, pod->cause, now);
        bool goes_on = plan_is_due(&pod->plan) && !POD_ACTIONS[pod->plan.action].undoes;
        node->finishing |= node->hold && pod->cause == DELETE_NODE_LOST && goes_on;
        if (goes_on && deletion_needs_turn(pod, &pod->plan) && cluster->leading)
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
        pod->patch_refused = false;
        pod->ready_needed = 0;
        pod->held_since = pod->replaced_since = NEVER;
    }
}

static void watch_for_overrun(const Cluster *cluster, Node *node, Millis now)
{
    Episode *episode = &node->episode;
    if (!LOSSES[episode->loss].planned || episode->overrun ||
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

/* For a loss that no taint of this leader's has told of. */
static void explain_found_loss(Cluster *cluster, Node *node)
{
    if (node->episode.taint_explained || node->pending_failover.serial || !node_marks(cluster, node).taint)
        return;
    node->episode.taint_explained = true;
    cluster->counters.losses[LOSS_NODE_DELETED] += node->deleted;
    if (node->deleted)
        explain_node(cluster, node, true, "NodeLost", "The node is lost, because %s (%s)",
                     LOSSES[LOSS_NODE_DELETED].meaning, LOSSES[LOSS_NODE_DELETED].name);
    else
        explain_node(
            cluster, node, false, "FailoverResumed",
            "Found this node marked as lost, with %zu pods ordered off it: an earlier leader tainted it, "
            "or the answer to our own write was lost",
            node->spec.order_count);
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
        if (node_is_known(node))
            judge_node(cluster, node, now);
    brakes_count(cluster, now);
    MAP_EACH (Node, node, &cluster->nodes) {
        if (!node_is_known(node))
            continue;
        hold_node(cluster, node, now);
        review_pods(cluster, node, now);
        repairs_review(cluster, node, now);
        if (cluster->leading && node->episode.since != NEVER) {
            watch_for_overrun(cluster, node, now);
            adopt_orders(cluster, node, now);
            explain_found_loss(cluster, node);
            explain_late_cause(cluster, node);
        }
    }
    for (Node *home; (home = reconnect_review(cluster, now));)
        review_pods(cluster, home, now);
    MAP_EACH (Node, node, &cluster->nodes)
        if (node_is_known(node))
            stalls_review(cluster, node, now);
    forget_finished_plans(cluster);
}
