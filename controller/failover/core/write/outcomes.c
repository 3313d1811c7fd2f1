#include "controller/failover/core/write/outcomes.h"

#include "controller/failover/core/pod/deletion.h"
#include "controller/failover/core/pod/final_status.h"
#include "controller/failover/core/pod/moves.h"
#include "controller/failover/core/pod/proof.h"
#include "controller/failover/core/write/events.h"

/* A webhook that hangs refuses a patch as surely as one that says no. */
enum {
    PATCH_TIMEOUTS = 3
};

static bool deletes(PodAction action)
{
    return action == POD_LINGER || action == POD_DELETE_GRACEFULLY || action == POD_REMOVE;
}

/* The plan has another way if one of these is refused. */
static bool is_optional(PodAction action)
{
    return action == POD_HAND_OVER || action == POD_UNLABEL || action == POD_MARK;
}

void outcomes_expect(const Cluster *cluster, Node *node, const PlanInput *input, DeleteReason cause,
                     const Plan *plan)
{
    const PodFacts *facts = input->facts;
    /* A replacement that never started needs no move of its own: that of the first pod is still open. */
    bool is_replacement = !facts->started && move_awaits(cluster, input->pod, owner_of(facts)->uid);
    free(node->pod_write);
    node->pod_write = NEW(PodWrite);
    *node->pod_write =
        (PodWrite){.action = plan->action,
                   .why = plan->why,
                   .proof = proof_of(input),
                   .unproved = plan->unproved,
                   .owner = *owner_of(facts),
                   .protection = input->protection,
                   .cause = cause,
                   .in_vain = facts->finished || input->pod->placed_at >= node->episode.since,
                   .handed_over = facts->handover,
                   .counts = deletes(plan->action) && !(facts->terminating && input->pod->deleted_gracefully),
                   .begins_move = move_begins(input->pod, plan->action) && !is_replacement &&
                                  cause != DELETE_DEAD_CONNECTION};
    if (plan->action == POD_FINISH)
        node->pod_write->begins_move &= pod_end(input->fresh) == END_DISRUPTED;
    if (plan->action == POD_REMOVE_SHARER)
        node->pod_write->sharer = input->pod->preflight->sharers.idle;
}

static void note_pod_written(Cluster *cluster, Node *node, const PodRef *ref, Millis now)
{
    autofree PodWrite *write = TAKE(node->pod_write);
    Pod *pod = map_get(&cluster->pods, ref->uid);
    Millis began = node->pending_failover.started_at;
    bool given_back = write->action == POD_GIVE_BACK && write->handed_over;
    node->pod_written_at = now;
    if (pod) {
        pod->failures = 0;
        pod->done = write->action;
        pod->done_at = now;
        pod->proof = write->proof;
        pod->removed_without_proof = write->unproved;
        pod->deleted_gracefully |= deletes(write->action) && write->action != POD_REMOVE;
        pod->removed_at = write->action == POD_REMOVE ? now : NEVER;
    }
    cluster->counters.releases += write->action == POD_HAND_OVER;
    cluster->counters.releases_undone += given_back;
    cluster->counters.deletions[write->cause] += write->counts;
    if (write->counts && write->cause != DELETE_DEAD_CONNECTION)
        deletion_succeeded(cluster, write, began);
    if (write->begins_move)
        move_begin(cluster, ref, &write->owner, began, now);
    else if (given_back)
        move_end(cluster, ref->uid);
    else if (deletes(write->action) && pod && pod->replaced_since != NEVER)
        move_settle(cluster, ref->uid, now);
    tell_pod_written(cluster, node, write, ref);
}

static void note_node_written(Cluster *cluster, Node *node, const ActionId *id)
{
    Marks *marks = cluster->rules->dry_run ? &node->pretended : &node->facts.marks;
    if (id->kind == ACTION_TAINT || id->kind == ACTION_UNTAINT)
        marks->taint = id->kind == ACTION_TAINT;
    else
        marks->condition = id->kind == ACTION_SET_CONDITION;
    marks->fence &= id->kind != ACTION_UNTAINT;
    cluster->counters.losses[node->episode.loss] += id->kind == ACTION_TAINT;
    tell_node_written(cluster, node, id->kind);
}

static void note_pod_failure(const Cluster *cluster, Pod *pod, PodAction action, Outcome outcome,
                             const char *problem, Millis now)
{
    if (POD_ACTIONS[action].undoes && outcome == OUTCOME_REFUSED)
        pod->undo_refused_at = now;
    pod->failures++;
    pod->timeouts = outcome == OUTCOME_TIMED_OUT ? pod->timeouts + 1 : 0;
    if (is_optional(action) && (outcome == OUTCOME_REFUSED || pod->timeouts >= PATCH_TIMEOUTS)) {
        pod->patch_refused = true;
        pod->patch_refused_at = now;
        pod->failures = 0;
        tell_patch_refused(cluster, &pod->facts.ref, action, problem);
    } else if (!is_optional(action) && pod->failures == 1) {
        tell_pod_failure(cluster, &pod->facts.ref, action, problem);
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
        note_pod_failure(cluster, pod, node->pod_write->action, outcome, problem, now);
    if (!*id->pod.uid)
        tell_node_failure(cluster, node, problem);
}

/* For the other actions, the next step sees whether there is more to do. */
static bool shows_in(const Pod *pod, PodAction action)
{
    if (!pod)
        return deletes(action);
    const PodFacts *facts = &pod->facts;
    return action == POD_HAND_OVER   ? facts->handover != NULL
           : action == POD_GIVE_BACK ? !facts->handover && !facts->marked
           : action == POD_MARK
               ? facts->marked
               : deletes(action) && action != POD_REMOVE && facts->terminating && !pod->deleted_gracefully;
}

/* An answer can be lost after the write was stored. The watch then shows it. */
static bool took_effect(const Cluster *cluster, const Node *node, const ActionId *id)
{
    if (*id->pod.uid)
        return shows_in(map_get(&cluster->pods, id->pod.uid), node->pod_write->action);
    return id->kind == (node_stored_marks(cluster, node).taint ? ACTION_TAINT : ACTION_UNTAINT);
}

Outcome outcomes_note(Cluster *cluster, Node *node, const ActionId *id, Outcome outcome, const char *problem,
                      Millis now)
{
    if ((outcome == OUTCOME_FAILED || outcome == OUTCOME_TIMED_OUT) && took_effect(cluster, node, id))
        outcome = OUTCOME_DONE;
    if (outcome == OUTCOME_DONE && !node->pending_report.failures)
        free(TAKE(node->problem));
    if (outcome == OUTCOME_DONE && *id->pod.uid)
        note_pod_written(cluster, node, &id->pod, now);
    else if (outcome == OUTCOME_DONE)
        note_node_written(cluster, node, id);
    else if (outcome != OUTCOME_OUTDATED)
        note_failure(cluster, node, id, outcome, problem, now);
    return outcome == OUTCOME_REFUSED && *id->pod.uid && is_optional(node->pod_write->action) ? OUTCOME_DONE
                                                                                              : outcome;
}
