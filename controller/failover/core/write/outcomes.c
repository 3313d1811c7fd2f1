#include "controller/failover/core/write/outcomes.h"

#include "controller/failover/core/pod/deletion.h"
#include "controller/failover/core/pod/moves.h"
#include "controller/failover/core/pod/stateful.h"
#include "controller/failover/core/report/stop_orders.h"

/* A webhook that hangs refuses a release as surely as one that says no. */
enum {
    RELEASE_TIMEOUTS = 3
};

static const char *remark_on(const PlanInput *input, PodAction action)
{
    if (input->protection == PROTECTION_STATEFUL)
        return node_is_fenced(input) ? ". The node is fenced"
               : action == POD_DELETE_GRACEFULLY
                   ? ". The agent is to stop it and release its volumes"
                   : ". The agent has proved that it is stopped, and its volumes released";
    if (action == POD_GIVE_BACK)
        return input->back     ? "the kubelet is back"
               : input->paused ? "Lifeboat is paused"
               : !input->protection
                   ? "it is no longer protected"
                   : "Services have dropped it, and it keeps its own replacement from starting";
    if (action == POD_DELETE_STOP_LATER && input->facts->release)
        return input->pod->preflight->desired ? ". Its Deployment has enough Ready pods without it"
                                              : ". Its Deployment is gone, or wants no pods";
    return action == POD_DELETE_STOP_LATER ? ". Its processes run on until a replacement is Ready" : "";
}

void outcomes_expect(const Cluster *cluster, Node *node, const PlanInput *input, DeleteReason cause,
                     PodAction action)
{
    /* A replacement that never started needs no move of its own: that of the first pod is still open. */
    bool is_replacement =
        !input->facts->started && move_awaits(cluster, input->pod, owner_of(input->facts)->uid);
    free(node->deletion);
    node->deletion = NEW(PodWrite);
    *node->deletion =
        (PodWrite){.action = action,
                   .owner = *owner_of(input->facts),
                   .protection = input->protection,
                   .cause = cause,
                   .in_vain = input->facts->finished || input->pod->placed_at >= node->episode.since,
                   .was_released = input->facts->release,
                   .replaced = move_is_expected(input->pod) && !is_replacement};
    bool unordered = action == POD_DELETE && input->protection != PROTECTION_STATEFUL &&
                     orders_left_out(cluster, node, input->facts->ref.uid);
    COPY(node->deletion->remark,
         unordered ? ". The node's report has no room for another stop order, so its processes may run on"
                   : remark_on(input, action));
}

static void note_deletion(Cluster *cluster, const Node *node, const PodWrite *deletion, const PodRef *ref,
                          Millis now)
{
    Millis began = node->pending_failover.started_at;
    bool lost = deletion->cause == DELETE_NODE_LOST;
    bool graceful = deletion->action == POD_DELETE_GRACEFULLY;
    /* A stateful pod is deleted twice, and counts once. */
    cluster->counters.deletions[deletion->cause] += !graceful || deletion->protection != PROTECTION_STATEFUL;
    deletion_succeeded(cluster, deletion, began);
    if (deletion->replaced)
        move_begin(cluster, ref, &deletion->owner, began, now);
    else if (deletion->was_released)
        move_settle(cluster, ref->uid, now);
    explain_pod(cluster, ref, !lost || node->episode.loss != LOSS_PLANNED_SHUTDOWN,
                graceful ? "Deleted" : "ForceDeleted", "%s this %s from node %s, because %s%s%s%s",
                graceful ? "Gracefully deleted" : "Force-deleted", PROTECTIONS[deletion->protection].meaning,
                node->name, DELETE_REASONS[deletion->cause].meaning, lost ? ": " : "",
                lost ? LOSSES[node->episode.loss].meaning : "", deletion->remark);
}

static void note_pod_written(Cluster *cluster, Node *node, const ActionId *id, Millis now)
{
    autofree PodWrite *deletion = TAKE(node->deletion);
    Pod *pod = map_get(&cluster->pods, id->pod.uid);
    if (pod) {
        pod->failures = 0;
        pod->done = deletion->action;
        pod->done_at = now;
        pod->deleted_gracefully |= id->kind == ACTION_DELETE_GRACEFULLY;
        pod->deleted_at = id->kind == ACTION_DELETE_POD ? now : NEVER;
    }
    if (id->kind == ACTION_DELETE_POD ||
        (id->kind == ACTION_DELETE_GRACEFULLY && deletion->cause != DELETE_DEAD_CONNECTION)) {
        note_deletion(cluster, node, deletion, &id->pod, now);
    } else if (id->kind == ACTION_RELEASE_POD) {
        cluster->counters.releases++;
        move_begin(cluster, &id->pod, &deletion->owner, node->pending_failover.started_at, now);
        explain_pod(
            cluster, &id->pod, false, "Released",
            "Released this pod from ReplicaSet %s, so that it serves on until a replacement is Ready. Node "
            "%s is lost: %s",
            deletion->owner.name, node->name, LOSSES[node->episode.loss].meaning);
    } else if (id->kind == ACTION_FREE_VOLUMES) {
        explain_pod(cluster, &id->pod, false, "VolumesFreed",
                    "Took this pod's volumes off the volumesInUse of node %s, so that they can be detached%s",
                    node->name, deletion->remark);
    } else if (id->kind == ACTION_GIVE_BACK_POD) {
        cluster->counters.releases_undone++;
        move_end(cluster, id->pod.uid);
        explain_pod(cluster, &id->pod, false, "ReleaseUndone",
                    "Gave this pod back to ReplicaSet %s, because %s", deletion->owner.name,
                    deletion->remark);
    } else {
        cluster->counters.deletions[deletion->cause]++;
        explain_pod(cluster, &id->pod, false, "CatalogOperatorRestarted",
                    "Deleted this pod gracefully, so that OLM reconnects: a polled catalog has left a "
                    "silent node, "
                    "and the operator would wait on its dead connection for a quarter of an hour");
    }
}

static void note_node_written(Cluster *cluster, Node *node, const ActionId *id)
{
    Marks *marks = cluster->rules->dry_run ? &node->pretended : &node->facts.marks;
    Loss loss = node->episode.loss;
    bool planned = loss == LOSS_PLANNED_SHUTDOWN;
    if (id->kind == ACTION_TAINT || id->kind == ACTION_UNTAINT)
        marks->taint = id->kind == ACTION_TAINT;
    else
        marks->condition = id->kind == ACTION_SET_CONDITION;
    marks->fence &= id->kind != ACTION_UNTAINT;

    if (id->kind == ACTION_TAINT) {
        cluster->counters.losses[loss]++;
        node->episode.taint_explained = true;
        Diagnosis cause = diagnosis_of_loss(loss, node->diagnosis);
        node->episode.cause_untold = !diagnosis_is_known(&cause);
        explain_node(
            cluster, node, !planned, planned ? "PlannedShutdown" : "NodeLost",
            "Tainted the node, because %s (%s)%s. Cause: %s: %s. %s", LOSSES[loss].meaning, LOSSES[loss].name,
            node->hold
                ? ". A brake holds its own pods, but the replacement of another node's pod is stuck on it"
                : "",
            cause.name, cause.evidence, diagnosis_advice(&cause));
    } else if (id->kind == ACTION_UNTAINT) {
        explain_node(cluster, node, false, "NodeRecovered",
                     "Removed the taint, because the kubelet is healthy and renews its Lease again");
    }
}

static void note_pod_failure(const Cluster *cluster, Pod *pod, ActionKind kind, Outcome outcome,
                             const char *problem, Millis now)
{
    if (kind == ACTION_GIVE_BACK_POD && outcome == OUTCOME_REFUSED)
        pod->give_back_refused_at = now;
    pod->failures++;
    pod->timeouts = outcome == OUTCOME_TIMED_OUT ? pod->timeouts + 1 : 0;

    if (kind == ACTION_RELEASE_POD) {
        pod->release_refused = outcome == OUTCOME_REFUSED || pod->timeouts >= RELEASE_TIMEOUTS;
        if (!pod->release_refused)
            return;
        pod->failures = 0;
        explain_pod(cluster, &pod->facts.ref, true, "ReleaseRefused",
                    "Cannot release this pod, so it has to be deleted before its replacement can start: %s",
                    problem);
    } else if (pod->failures == 1 && kind == ACTION_GIVE_BACK_POD) {
        explain_pod(cluster, &pod->facts.ref, true, "ReleaseUndoFailed",
                    "Could not give this pod back to its ReplicaSet, and will try again: %s", problem);
    } else if (pod->failures == 1) {
        explain_pod(cluster, &pod->facts.ref, true, "DeletionFailed",
                    "Could not delete this pod, and will try again: %s", problem);
    }
}

static void note_failure(Cluster *cluster, Node *node, const ActionId *id, Outcome outcome,
                         const char *problem, Millis now)
{
    Pod *pod = map_get(&cluster->pods, id->pod.uid);
    cluster->counters.failed_writes++;
    if (id->kind == ACTION_TAINT)
        cluster_note_failed_write(cluster, now);
    if (pod)
        note_pod_failure(cluster, pod, id->kind, outcome, problem, now);
    if (!*id->pod.uid && !node->episode.failure_explained) {
        node->episode.failure_explained = true;
        explain_node(cluster, node, true, "MarkingFailed",
                     "Could not change the node's marks, and will try again: %s", problem);
    }
}

/* An answer can be lost after the write was stored. The watch then shows it. */
static bool took_effect(const Cluster *cluster, const Node *node, const ActionId *id)
{
    const Pod *pod = map_get(&cluster->pods, id->pod.uid);
    if (id->kind == ACTION_DELETE_POD || id->kind == ACTION_DELETE_GRACEFULLY)
        return !pod || (id->kind == ACTION_DELETE_GRACEFULLY && pod->facts.terminating);
    if (*id->pod.uid) /* for ACTION_FREE_VOLUMES, the next step sees whether there is more to do */
        return pod && id->kind == (pod->facts.release ? ACTION_RELEASE_POD : ACTION_GIVE_BACK_POD);
    return id->kind == (node_marks(cluster, node).taint ? ACTION_TAINT : ACTION_UNTAINT);
}

Outcome outcomes_note(Cluster *cluster, Node *node, const ActionId *id, Outcome outcome, const char *problem,
                      Millis now)
{
    if ((outcome == OUTCOME_FAILED || outcome == OUTCOME_TIMED_OUT) && took_effect(cluster, node, id))
        outcome = OUTCOME_DONE;
    if (outcome == OUTCOME_DONE && !node->pending_report.failures)
        free(TAKE(node->problem));
    if (outcome == OUTCOME_DONE && *id->pod.uid)
        note_pod_written(cluster, node, id, now);
    else if (outcome == OUTCOME_DONE)
        note_node_written(cluster, node, id);
    else if (outcome != OUTCOME_OUTDATED)
        note_failure(cluster, node, id, outcome, problem, now);
    return outcome == OUTCOME_REFUSED && id->kind == ACTION_RELEASE_POD ? OUTCOME_DONE : outcome;
}
