#include "controller/failover/core/failover.h"

#include "controller/failover/core/brakes.h"
#include "controller/failover/core/deletion.h"
#include "controller/failover/core/moves.h"
#include "controller/failover/core/orders.h"
#include "controller/failover/core/outcomes.h"
#include "controller/failover/core/plan.h"
#include "controller/failover/core/probes.h"
#include "controller/failover/core/reconnect.h"
#include "controller/failover/core/reports.h"
#include "controller/failover/core/review.h"
#include "controller/failover/core/surveys.h"

/* A read that took longer than this is not fresh. */
#define FRESH_FOR SECONDS(2)
/* Routine writes, such as the first 5,000 reports, must leave room in the client's queue for a failover. */
enum {
    MAX_REPORT_WRITES = 8
};

static bool is_lost(const Node *node)
{
    return node->verdict.loss && (!node->hold || node->finishing);
}

/* The taint and the condition go once the node is back. */
static bool has_recovered(const Node *node, const Evidence *evidence, const Verdict *verdict)
{
    return node->episode.since != NEVER && node_is_back(node, evidence, verdict);
}

/* Of the pods that are due, the catalog operator goes first: no catalog pod is recreated without it. */
static Pod *next_pod(const Cluster *cluster, const Node *node, Millis now)
{
    Pod *best = NULL;
    EACH_POD (pod, node) {
        if (!pod->plan.remedy || pod->plan.hold || !orders_cover(cluster, node, pod) ||
            !survey_is_current(cluster, pod, now))
            continue;
        /* One that the API refuses to change must not keep the others waiting. */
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
    const Pod *pod = is_lost(node) && !marks.taint ? NULL : next_pod(cluster, node, now); /* safety rule 1 */
    bool needs_condition = is_lost(node) && marks.taint && !marks.condition;
    /* A released pod goes back before the taint goes, or its replacement could be placed beside it. */
    bool pod_first = pod && pod->plan.remedy == REMEDY_GIVE_BACK && !node->pending_failover.failures;
    if (needs_condition && !(pod && node->pending_failover.failures))
        start(cluster, node, (Action){.id = {.kind = ACTION_SET_CONDITION}, .node = &node->facts}, NULL, now);
    else if (!pod_first &&
             (has_recovered(node, &node->evidence, &node->verdict) || (is_lost(node) && !marks.taint)))
        start(cluster, node, (Action){.id = {.kind = ACTION_READ}}, NULL, now);
    else if (pod)
        start(cluster, node, (Action){.id = {.kind = ACTION_READ}}, pod, now);
}

Millis failover_step(Cluster *cluster, Millis now)
{
    size_t report_writes = 0;
    if (!cluster_can_see(cluster, now))
        return NEVER;
    cluster_review(cluster, now);
    Millis next_probe_at = probes_step(cluster, now);
    if (!cluster->leading)
        return next_probe_at;
    moves_step(cluster, now);
    surveys_step(cluster, now);
    MAP_EACH (const Node, node, &cluster->nodes)
        report_writes += node->pending_report.serial != 0;
    MAP_EACH (Node, node, &cluster->nodes) {
        if (node->exists && pending_action_may_start(&node->pending_failover, now))
            advance(cluster, node, now);
        if (node->exists)
            report_writes += reports_step(cluster, node, report_writes < MAX_REPORT_WRITES, now);
    }
    deletion_forget_old(cluster, now);
    return next_probe_at;
}

static Node *node_of(const Cluster *cluster, const ActionId *id)
{
    Node *node = map_get(&cluster->nodes, id->node);
    return node && node->pending_failover.serial == id->serial ? node : NULL;
}

static void start_pod_write(Cluster *cluster, Node *node, const PlanInput *input, Plan plan, Millis now)
{
    static const ActionKind kinds[] = {[REMEDY_RELEASE] = ACTION_RELEASE_POD,
                                       [REMEDY_GIVE_BACK] = ACTION_GIVE_BACK_POD,
                                       [REMEDY_DELETE] = ACTION_DELETE_POD,
                                       [REMEDY_DELETE_STOP_LATER] = ACTION_DELETE_POD,
                                       [REMEDY_DELETE_GRACEFULLY] = ACTION_DELETE_GRACEFULLY};
    const PodFacts *facts = input->facts;
    Action action = {
        .id = {.kind = kinds[plan.remedy]}, .pod_version = facts->version, .release = facts->release};
    Release release;
    if (plan.remedy == REMEDY_RELEASE) {
        release = plan_release(cluster, input->pod, facts);
        input->pod->ready_needed = release.ready_needed;
        action.release = &release;
    }
    if (plan.remedy != REMEDY_GIVE_BACK)
        deletion_begins(cluster, now);
    if (plan.survey == SURVEY_ROOM && !cluster->rules->dry_run)
        surveys_take_room(cluster, owner_of(facts)->uid, now);
    start(cluster, node, action, input->pod, now);
}

/* Safety rule 2: the same UID, and the same plan once more, from what the API says now. */
static bool confirm_pod(Cluster *cluster, Node *node, const ActionId *id, PlanInput *input, Millis now)
{
    Pod *pod = input->pod = map_get(&cluster->pods, id->pod.uid);
    if (!pod || !streq(input->facts->ref.uid, id->pod.uid))
        return false;
    input->protection = pod_eligibility(input->facts, &cluster->catalogs, cluster->rules).protection;
    pod->fit_checked_at = LONG_AGO;
    Cause cause = plan_cause(cluster, input, now);
    Plan plan = plan_for(cluster, input, cause, now);
    if (!plan.remedy || plan.hold || plan.remedy != pod->plan.remedy || cause != pod->cause ||
        !orders_cover(cluster, node, pod) ||
        !survey_is_current(cluster, pod, node->pending_failover.started_at))
        return false;
    if (plan.remedy != REMEDY_GIVE_BACK &&
        (input->paused || (cause == CAUSE_NODE_LOST && !node_marks(cluster, node).taint) ||
         (cause == CAUSE_DEAD_CONNECTION && !is_same_run(&pod->facts, input->facts))))
        return false;
    outcomes_expect(cluster, node, input, cause, plan.remedy);
    start_pod_write(cluster, node, input, plan, now);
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
    PlanInput input = {.node = node,
                       .verdict = &verdict,
                       .facts = &fresh->pod,
                       .paused = fresh->paused || fresh->node.paused || cluster->paused || node->facts.paused,
                       .braked = node->hold || brakes_hold(cluster, node, &verdict, now),
                       .back = node_is_back(node, &evidence, &verdict)};
    bool lost = is_lost(node) && verdict.loss && !input.paused && (!input.braked || node->finishing);

    node->facts.marks = fresh->node.marks;
    Marks marks = node_marks(cluster, node);
    if (is_lost(node) && !verdict.loss && !node->episode.doubt_explained) {
        node->episode.doubt_explained = true;
        explain_node(cluster, node, false, "LossNotConfirmed",
                     "It seemed that %s, but a fresh read says otherwise",
                     LOSSES[node->verdict.loss].meaning);
    }
    if (*id->pod.uid)
        return confirm_pod(cluster, node, id, &input, now);
    if (lost && !marks.taint)
        start(cluster, node, (Action){.id = {.kind = ACTION_TAINT}, .node = &fresh->node}, NULL, now);
    else if (has_recovered(node, &evidence, &verdict) && (marks.condition || marks.taint))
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

void failover_written(Cluster *cluster, const ActionId *id, Outcome outcome, const char *problem, Millis now)
{
    Node *node = node_of(cluster, id);
    if (!node)
        return;
    pending_action_end(&node->pending_failover, outcomes_note(cluster, node, id, outcome, problem, now), now);
}
