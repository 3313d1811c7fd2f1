#include "controller/failover/core/review.h"

#include "common/base/text.h"
#include "controller/failover/core/node/brakes.h"
#include "controller/failover/core/node/probes.h"
#include "controller/failover/core/node/repairs.h"
#include "controller/failover/core/node/verdict.h"
#include "controller/failover/core/pod/deletion.h"

#include "controller/failover/core/pod/moves.h"
#include "controller/failover/core/pod/phase.h"
#include "controller/failover/core/pod/plan.h"
#include "controller/failover/core/pod/roster.h"
#include "controller/failover/core/pod/turn.h"
#include "controller/fencing/core/orders.h"
#include "controller/fencing/core/readings.h"
#include "controller/model/core/cause.h"
#include "controller/model/core/effects.h"
#include "controller/model/core/stalls.h"
#include "controller/olm/core/reconnect.h"
#include "controller/preflight/core/schedule.h"

/* Whatever refused a pod's patch may have been mended. */
#define PATCH_AGAIN_AFTER MINUTES(1)

/* Of a cordoned node that still has work, only an announced shutdown is planned. */
static bool was_meant_to_go(const Node *node)
{
    bool is_gone = node->verdict.may_be_dead ||
                   (node->verdict.loss == LOSS_NOT_READY && node->facts.ready == READY_UNKNOWN);
    return node->facts.retiring || (node->was_emptied && is_gone);
}

static void judge_node(const Cluster *cluster, Node *node, Millis now)
{
    Marks marks = node_marks(cluster, node);
    node->evidence.has_worked |= marks.taint;
    node->verdict = node_verdict(&node->evidence, &cluster->visibility, cluster->rules, now);
    if (node->verdict.stopper != STOPPER_KUBELET)
        node->kubelet_away_at = now;
    node->traffic_restored &= node->spec->traffic_diverted && !node->verdict.loss;

    /* A mark that we find on a node starts an episode too, so that we remove what an earlier
     * leader left. */
    if (!node->verdict.loss && !any_mark(marks))
        node->episode.since = NEVER;
    else if (node->episode.since == NEVER)
        node->episode = (Episode){.since = now, .held_since = NEVER};
    if (node->facts.marked_for && !cluster->rules->dry_run)
        node->episode.loss = node->facts.marked_for;
    else if (node->verdict.loss && (!node->episode.loss || !marks.taint))
        node->episode.loss = was_meant_to_go(node) ? LOSS_PLANNED_SHUTDOWN : node->verdict.loss;
    if (node->episode.since == NEVER)
        node->was_emptied = node->facts.unschedulable && !node->protected_count;
}

static void hold_node(const Cluster *cluster, Node *node, Millis now)
{
    Episode *episode = &node->episode;
    node->hold = node->verdict.loss ? brakes_hold(cluster, node, &node->verdict, now) : HOLD_NONE;
    episode->held_since = node->hold ? MIN(episode->held_since, now) : NEVER;
    if (cluster->leading && hold_is_news(&episode->holds_told, node->hold, now - episode->held_since))
        explain_node(cluster, node, !LOSSES[node_told_loss(node)].planned, "FailoverHeld",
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

/* A turn outlasts its plan for as long as a write that it began may be under way. */
static void note_turn(Cluster *cluster, const Node *node, Pod *pod, Millis now)
{
    pod->is_cleared = pod->plan.is_cleared;
    if (pod->plan.takes_turn && pod->turn_since == NEVER) {
        pod->turn_since = now;
        if (pod->facts.terminating && !pod->deleted_gracefully) /* so no write of ours takes the room */
            preflights_take_room(cluster, owner_of(&pod->facts)->uid, now);
    }
    if (cluster->leading && pod->cause == DELETE_NODE_LOST && has_turn(node, pod))
        move_begin_early(cluster, node, pod, now);
    bool is_writing = node->pending_failover.serial || node->pending_report.serial;
    if (!pod->plan.takes_turn && !is_writing && pod->phase < PHASE_STOPPED && pod->ordered_since == NEVER &&
        !report_spec_releases(node->spec, pod->facts.ref.uid))
        pod->turn_since = NEVER;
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
            report_spec_order(node->spec, pod->facts.ref.uid) ? MIN(pod->ordered_since, now) : NEVER;
        pod->patch_refused &= pod->deleted_gracefully || now < pod->patch_refused_at + PATCH_AGAIN_AFTER;
        pod->cause = pod_cause(cluster, &input, now);
        Phase phase = pod_phase(&input, pod->cause);
        pod->held_since = phase == pod->phase ? pod->held_since : NEVER;
        pod->phase = phase;
        pod->plan = plan_for(cluster, &input, pod->cause, now);
        note_turn(cluster, node, pod, now);
        bool goes_on = plan_is_due(&pod->plan) && !POD_ACTIONS[pod->plan.action].undoes;
        node->finishing |= node->hold && pod->cause == DELETE_NODE_LOST && goes_on;
        if (goes_on && deletion_needs_turn(pod, &pod->plan) && cluster->leading)
            deletion_is_wanted(cluster, pod->facts.ref.namespace, now);
        explain_hold(cluster, node, pod, now);
    }
}

static void forget_finished_plans(Cluster *cluster, const Node *node)
{
    EACH_POD (pod, node) {
        cluster->checked_pods += pod->plan.preflight != PREFLIGHT_NONE;
        if (!pod->cause)
            pod_forget_move(pod);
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
    for (size_t i = 0; i < node->spec->order_count; i++) {
        const StopOrder *order = &node->spec->orders[i];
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
    Loss loss = node_told_loss(node);
    cluster->counters.losses[loss] += node->deleted;
    if (node->deleted)
        explain_node(cluster, node, !LOSSES[loss].planned,
                     LOSSES[loss].planned ? "PlannedShutdown" : "NodeLost",
                     "The node is lost, because %s (%s)", LOSSES[loss].meaning, LOSSES[loss].name);
    else
        explain_node(cluster, node, false, "FailoverResumed",
                     "Found this node marked as lost, with %s ordered off it: an earlier leader tainted it, "
                     "or the answer to our own write was lost",
                     count_text(node->spec->order_count, "pod").text);
}

static void explain_late_cause(const Cluster *cluster, Node *node)
{
    if (!node->episode.cause_untold || !node->verdict.loss)
        return;
    Diagnosis cause = node_cause(cluster, node);
    node->episode.cause_untold = !diagnosis_is_known(&cause);
    if (diagnosis_is_known(&cause))
        explain_node(cluster, node, true, "CauseFound", "Cause: %s: %s. %s", cause.name, cause.evidence,
                     node_advice(node, &cause));
}

void cluster_review(Cluster *cluster, Millis now)
{
    cluster->writes_blocked = now < cluster->blocked_until;
    roster_take_changes(cluster);
    probes_weigh_controls(cluster, now);
    MAP_EACH (Node, node, &cluster->nodes)
        if (node_is_known(node))
            judge_node(cluster, node, now);
    roster_pick_pods(cluster);
    brakes_count(cluster, now);
    fencing_weigh(cluster, now);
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
    fencing_order(cluster, now);
    cluster->checked_pods = 0;
    MAP_EACH (Node, node, &cluster->nodes)
        if (node_is_known(node)) {
            stalls_review(cluster, node, now);
            forget_finished_plans(cluster, node);
        }
}
