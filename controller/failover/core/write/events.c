#include "controller/failover/core/write/events.h"

#include "controller/failover/core/pod/proof.h"
#include "controller/model/core/cause.h"

void tell_node_written(const Cluster *cluster, Node *node, ActionKind kind)
{
    const LossRow *loss = &LOSSES[node->episode.loss];
    if (kind == ACTION_UNTAINT && node->verdict.awaits_network)
        explain_node(
            cluster, node, false, "TaintLifted",
            "Removed the taint, which could keep the node's network plugin away. Its kubelet is at work, "
            "and Kubernetes keeps other pods off it until it is Ready");
    else if ((kind == ACTION_UNTAINT || kind == ACTION_CLEAR_CONDITION) &&
             !node_stored_marks(cluster, node).taint)
        explain_node(cluster, node, false, "NodeRecovered",
                     "Removed the %s, because the kubelet is healthy and renews its Lease again",
                     kind == ACTION_UNTAINT ? "taint" : "condition");
    if (kind != ACTION_TAINT)
        return;
    Diagnosis cause = node_cause(cluster, node);
    node->episode.taint_explained = true;
    node->episode.cause_untold = !diagnosis_is_known(&cause);
    explain_node(
        cluster, node, !loss->planned, loss->planned ? "PlannedShutdown" : "NodeLost",
        "Tainted the node, because %s (%s)%s. Cause: %s: %s. %s", loss->meaning, loss->name,
        node->hold ? ". A brake holds its own pods, but the replacement of another node's pod is stuck on it"
                   : "",
        cause.name, cause.evidence, node_advice(node, &cause));
}

void tell_node_failure(const Cluster *cluster, Node *node, const char *problem)
{
    if (!node->episode.failure_explained)
        explain_node(cluster, node, true, "MarkingFailed",
                     "Could not change the node's marks, and will try again: %s", problem);
    node->episode.failure_explained = true;
}

static void tell_deletion(const Cluster *cluster, const Node *node, const PodWrite *write, const PodRef *pod)
{
    const LossRow *loss = &LOSSES[write->cause == DELETE_NODE_LOST ? node->episode.loss : LOSS_NONE];
    bool by_force = write->action == POD_REMOVE;
    bool warning =
        by_force && !loss->planned &&
        (write->unproved || write->cause == DELETE_STUCK_TERMINATING || PROOFS[write->proof].may_still_run);
    if (write->cause == DELETE_DEAD_CONNECTION)
        explain_pod(
            cluster, pod, false, "CatalogOperatorRestarted",
            "Deleted this pod gracefully, so that OLM reconnects: a catalog's pod has gone without closing "
            "its connections, and the operator could wait on one for a quarter of an hour");
    else
        explain_deletion(
            cluster, pod, write, warning, PHASES[by_force ? PHASE_REMOVED : PHASE_TERMINATING].event,
            "%s this %s from node %s, because %s%s%s%s%s", by_force ? "Force-deleted" : "Gracefully deleted",
            PROTECTIONS[write->protection].meaning, node->name, DELETE_REASONS[write->cause].meaning,
            *loss->meaning ? ": " : "", loss->meaning, write->why ? ". " : "", write->why ? write->why : "");
}

void tell_pod_written(const Cluster *cluster, const Node *node, const PodWrite *write, const PodRef *pod)
{
    const char *loss = LOSSES[node->episode.loss].meaning;
    switch (write->action) {
    case POD_HAND_OVER:
        explain_pod(
            cluster, pod, false, PHASES[PHASE_HANDED_OVER].event,
            "Released this pod from %s %s, so that it serves on until a replacement is available. Node %s "
            "is lost: %s",
            write->owner.kind, write->owner.name, node->name, loss);
        break;
    case POD_GIVE_BACK:
        if (write->handed_over)
            explain_pod(cluster, pod, false, PHASES[PHASE_STAYING].event,
                        "Gave this pod back to %s %s, because %s", write->owner.kind, write->owner.name,
                        write->why);
        else
            explain_pod(cluster, pod, false, "StopStoodDown", "Took the mark off this pod, because %s",
                        write->why);
        break;
    case POD_DELETE_SPARE:
        explain_owner(cluster, pod, &write->owner, false, PHASES[PHASE_TERMINATING].event,
                      "Deleted the pod that was to replace %s, which stays after all", pod->name);
        break;
    case POD_MARK:
        explain_pod(
            cluster, pod, false, "Stopping",
            "Marked this pod, so that the agent stops it before it is replaced: two of it must not run. "
            "Node %s is lost: %s",
            node->name, loss);
        break;
    case POD_REMOVE_SHARER:
        explain_pod(cluster, &write->sharer, false, PHASES[PHASE_REMOVED].event,
                    "Force-deleted this pod, which never started on the lost node %s. It names a volume of "
                    "%s, which is moving, and a returning kubelet would have mounted that again",
                    node->name, pod->name);
        break;
    case POD_FREE_VOLUMES:
        explain_pod(cluster, pod, false, "VolumesFreed", "%s node %s, so that they can be detached. %s",
                    node->deleted ? "Deleted an attachment of this pod's volumes to"
                                  : "Took this pod's volumes off the volumesInUse of",
                    node->name, write->why);
        break;
    case POD_LINGER:
    case POD_DELETE_GRACEFULLY:
    case POD_REMOVE:
        tell_deletion(cluster, node, write, pod);
        break;
    default: /* the rest are parts of a hand-over, of its undo, or of a removal */
        break;
    }
}

void tell_patch_refused(const Cluster *cluster, const PodRef *pod, PodAction action, const char *problem)
{
    explain_pod(cluster, pod, true, "ReleaseRefused", "Cannot %s, so %s: %s", POD_ACTIONS[action].task,
                action == POD_MARK ? "it stays" : "it has to be deleted before its replacement can start",
                problem);
}

void tell_pod_failure(const Cluster *cluster, const PodRef *pod, PodAction action, const char *problem)
{
    explain_pod(cluster, pod, true, POD_ACTIONS[action].undoes ? "ReleaseUndoFailed" : "DeletionFailed",
                "Could not %s, and will try again: %s", POD_ACTIONS[action].task, problem);
}
