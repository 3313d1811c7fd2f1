#include "controller/failover/core/failover.h"

#include "common/base/text.h"
#include "controller/failover/core/brakes.h"
#include "controller/failover/core/deletion.h"
#include "controller/failover/core/moves.h"
#include "controller/failover/core/reports.h"
#include "controller/failover/core/review.h"

/* A read that took longer than this is not fresh. */
#define FRESH_FOR SECONDS(2)
/* Routine writes, such as the first 5,000 reports, must leave room in the client's queue for a failover. */
enum {
    MAX_REPORT_WRITES = 8
};

static bool is_lost(const Node *node)
{
    return node->verdict.loss && !node->hold;
}

/* The taint and the condition go once the node is no longer lost and its kubelet has been heard from again.
 */
static bool is_back(const Node *node, const Evidence *evidence, const Verdict *verdict)
{
    return node->episode.since != NEVER && verdict->healthy && evidence->renewed_at > node->episode.since &&
           !verdict->lease_late;
}

static bool is_ordered(const Cluster *cluster, const Node *node, const Pod *pod)
{
    return cluster->rules->dry_run || node->spec.order_count >= MAX_SPEC_PODS ||
           report_spec_order(&node->spec, pod->facts.ref.uid);
}

/* Of the pods that are due, the catalog operator goes first: no catalog pod is recreated without it. */
static Pod *next_pod(const Cluster *cluster, const Node *node)
{
    Pod *best = NULL;
    EACH_POD (pod, node) {
        if (!pod->cause || pod->hold || pod->deleted_at != NEVER ||
            (node_marks(cluster, node).taint && !is_ordered(cluster, node, pod)))
            continue;
        /* One that the API refuses to delete must not keep the others waiting. */
        if (!best || pod->failures < best->failures ||
            (pod->failures == best->failures && pod->eligibility.protection == PROTECTION_CATALOG_OPERATOR))
            best = pod;
    }
    return best;
}

static void start(Cluster *cluster, Node *node, Action action, const Pod *pod, Millis now)
{
    if (pod)
        action.id.pod = pod->facts.ref;
    action.loss = node->episode.loss;
    pending_action_start(cluster, &node->pending_failover, node, &action, now);
}

static void advance(Cluster *cluster, Node *node, Millis now)
{
    Marks marks = node_marks(cluster, node);
    const Pod *pod = is_lost(node) && !marks.taint ? NULL : next_pod(cluster, node); /* safety rule 1 */
    bool needs_condition = is_lost(node) && marks.taint && !marks.condition;
    if (needs_condition && !(pod && node->pending_failover.failures))
        start(cluster, node, (Action){.id = {.kind = ACTION_SET_CONDITION}, .node = &node->facts}, NULL, now);
    else if (is_back(node, &node->evidence, &node->verdict) || (is_lost(node) && !marks.taint))
        start(cluster, node, (Action){.id = {.kind = ACTION_READ}}, NULL, now);
    else if (pod)
        start(cluster, node, (Action){.id = {.kind = ACTION_READ}}, pod, now);
}

void failover_step(Cluster *cluster, Millis now)
{
    size_t report_writes = 0;
    if (!cluster_can_see(cluster, now))
        return;
    cluster_review(cluster, now);
    if (!cluster->leading)
        return;
    MAP_EACH (const Node, node, &cluster->nodes)
        report_writes += node->pending_report.serial != 0;
    MAP_EACH (Node, node, &cluster->nodes) {
        if (node->exists && pending_action_may_start(&node->pending_failover, now))
            advance(cluster, node, now);
        if (node->exists)
            report_writes += reports_step(cluster, node, report_writes < MAX_REPORT_WRITES, now);
    }
    moves_step(cluster, now);
    deletion_forget_old(cluster, now);
}

static Node *node_of(const Cluster *cluster, const ActionId *id)
{
    Node *node = map_get(&cluster->nodes, id->node);
    return node && node->pending_failover.serial == id->serial ? node : NULL;
}

/* Safety rule 2: the same UID, and every reason to delete it once more, from what the API says now. */
static bool confirm_deletion(Cluster *cluster, Node *node, const ActionId *id, const Fresh *fresh, bool lost,
                             Millis now)
{
    Pod *pod = map_get(&cluster->pods, id->pod.uid);
    if (!pod || !streq(fresh->pod.ref.uid, id->pod.uid) || fresh->paused || fresh->node.paused)
        return false;
    Protection protection = pod_eligibility(&fresh->pod, &cluster->catalogs, cluster->rules).protection;
    Cause cause = deletion_cause(cluster, pod, &fresh->pod, protection, lost, now);
    pod->fit_checked_at = LONG_AGO;
    if (!cause || deletion_hold(cluster, node, pod, cause, now) || (lost && !node_marks(cluster, node).taint))
        return false;
    free(node->deletion);
    node->deletion = NEW(Deletion);
    *node->deletion = (Deletion){.owner = *owner_of(&fresh->pod),
                                 .protection = protection,
                                 .cause = cause,
                                 .in_vain = fresh->pod.finished || pod->placed_at >= node->episode.since,
                                 .replaced = move_is_expected(pod)};
    deletion_begins(cluster, now);
    start(cluster, node, (Action){.id = {.kind = ACTION_DELETE_POD}, .pod_version = fresh->pod.version}, pod,
          now);
    return true;
}

/* Returns false if the fresh read calls for no write. */
static bool confirm(Cluster *cluster, Node *node, const ActionId *id, const Fresh *fresh, Millis now)
{
    Evidence evidence = node->evidence;
    evidence_note_node(&evidence, &fresh->node, now);
    evidence_note_lease(&evidence, fresh->lease_stamp, &cluster->visibility, now);
    evidence_note_heartbeat(&evidence, &fresh->heartbeat, false, now);
    Verdict verdict = node_verdict(&evidence, &cluster->visibility, cluster->rules, now);
    bool lost = is_lost(node) && verdict.loss && !fresh->paused && !fresh->node.paused &&
                !brakes_hold(cluster, node, &verdict, now);

    node->facts.marks = fresh->node.marks;
    Marks marks = node_marks(cluster, node);
    if (is_lost(node) && !verdict.loss && !node->episode.doubt_explained) {
        node->episode.doubt_explained = true;
        explain_node(cluster, node, false, "LossNotConfirmed",
                     "It seemed that %s, but a fresh read says otherwise",
                     LOSSES[node->verdict.loss].meaning);
    }
    if (*id->pod.uid)
        return confirm_deletion(cluster, node, id, fresh, lost, now);
    if (lost && !marks.taint)
        start(cluster, node, (Action){.id = {.kind = ACTION_TAINT}, .node = &fresh->node}, NULL, now);
    else if (is_back(node, &evidence, &verdict) && (marks.condition || marks.taint))
        start(cluster, node,
              (Action){.id = {.kind = marks.condition ? ACTION_CLEAR_CONDITION : ACTION_UNTAINT},
                       .node = &fresh->node},
              NULL, now);
    else
        return false;
    return true;
}

void failover_read(Cluster *cluster, const ActionId *id, const Fresh *fresh, Millis now)
{
    Node *node = node_of(cluster, id);
    if (!node)
        return;
    bool usable = fresh && now - node->pending_failover.started_at <= FRESH_FOR && cluster->leading &&
                  cluster_can_see(cluster, now) && node->exists && streq(fresh->node.uid, node->facts.uid);
    if (!usable || !confirm(cluster, node, id, fresh, now))
        pending_action_end(&node->pending_failover, fresh ? OUTCOME_OUTDATED : OUTCOME_FAILED, now);
}

static void note_deletion(Cluster *cluster, Node *node, const PodRef *ref, Millis now)
{
    autofree Deletion *deletion = TAKE(node->deletion);
    Pod *pod = map_get(&cluster->pods, ref->uid);
    if (pod)
        pod->deleted_at = now;
    cluster->counters.deletions[deletion->cause]++;
    deletion_succeeded(cluster, deletion, node->pending_failover.started_at);
    if (deletion->replaced)
        move_begin(cluster, ref, &deletion->owner, node->pending_failover.started_at, now);
    bool lost = deletion->cause == CAUSE_NODE_LOST;
    explain_pod(cluster, ref, !lost || node->episode.loss != LOSS_PLANNED_SHUTDOWN, "ForceDeleted",
                "Force-deleted this %s from node %s, because %s%s%s",
                PROTECTIONS[deletion->protection].meaning, node->name, CAUSES[deletion->cause].meaning,
                lost ? ": " : "", lost ? LOSSES[node->episode.loss].meaning : "");
}

static void note_success(Cluster *cluster, Node *node, const ActionId *id, Millis now)
{
    Marks *marks = cluster->rules->dry_run ? &node->pretended : &node->facts.marks;
    Loss loss = node->episode.loss;
    bool planned = loss == LOSS_PLANNED_SHUTDOWN;
    if (id->kind == ACTION_DELETE_POD)
        note_deletion(cluster, node, &id->pod, now);
    else if (id->kind == ACTION_TAINT || id->kind == ACTION_UNTAINT)
        marks->taint = id->kind == ACTION_TAINT;
    else
        marks->condition = id->kind == ACTION_SET_CONDITION;

    if (id->kind == ACTION_TAINT) {
        cluster->counters.losses[loss]++;
        node->episode.taint_explained = true;
        explain_node(cluster, node, !planned, planned ? "PlannedShutdown" : "NodeLost",
                     "Tainted the node, because %s (%s)", LOSSES[loss].meaning, LOSSES[loss].name);
    } else if (id->kind == ACTION_UNTAINT) {
        explain_node(cluster, node, false, "NodeRecovered",
                     "Removed the taint, because the kubelet is healthy and renews its Lease again");
    }
}

static void note_failure(Cluster *cluster, Node *node, const ActionId *id, const char *problem)
{
    Pod *pod = map_get(&cluster->pods, id->pod.uid);
    cluster->counters.failed_writes++;
    if (pod && pod->failures++ == 0)
        explain_pod(cluster, &id->pod, true, "DeletionFailed",
                    "Could not delete this pod, and will try again: %s", problem);
    if (!*id->pod.uid && !node->episode.failure_explained) {
        node->episode.failure_explained = true;
        explain_node(cluster, node, true, "MarkingFailed",
                     "Could not change the node's marks, and will try again: %s", problem);
    }
}

/* An answer can be lost after the write was stored. The watch then shows it. */
static bool took_effect(const Cluster *cluster, const Node *node, const ActionId *id)
{
    if (id->kind == ACTION_DELETE_POD)
        return !map_get(&cluster->pods, id->pod.uid);
    return id->kind == (node_marks(cluster, node).taint ? ACTION_TAINT : ACTION_UNTAINT);
}

void failover_written(Cluster *cluster, const ActionId *id, Outcome outcome, const char *problem, Millis now)
{
    Node *node = node_of(cluster, id);
    if (!node)
        return;
    if (outcome == OUTCOME_FAILED && took_effect(cluster, node, id))
        outcome = OUTCOME_DONE;
    if (outcome == OUTCOME_DONE)
        note_success(cluster, node, id, now);
    else if (outcome == OUTCOME_FAILED)
        note_failure(cluster, node, id, problem);
    pending_action_end(&node->pending_failover, outcome, now);
}
