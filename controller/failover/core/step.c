#include "controller/failover/core/step.h"

#include "controller/failover/core/node/brakes.h"
#include "controller/failover/core/node/heartbeat_cap.h"
#include "controller/failover/core/node/probes.h"
#include "controller/failover/core/node/verdict.h"
#include "controller/failover/core/pod/deletion.h"
#include "controller/failover/core/pod/eligibility.h"
#include "controller/failover/core/pod/moves.h"
#include "controller/failover/core/pod/phase.h"
#include "controller/failover/core/pod/plan.h"
#include "controller/failover/core/report/spec.h"
#include "controller/failover/core/report/stop_orders.h"
#include "controller/failover/core/review.h"
#include "controller/failover/core/write/outcomes.h"
#include "controller/failover/core/write/pod_writes.h"
#include "controller/olm/core/reconnect.h"
#include "controller/preflight/core/schedule.h"

/* A read that took longer than this is not fresh, unless reads are known to be slow. */
#define FRESH_FOR SECONDS(2)
#define SLOW_READ_COUNTS_FOR SECONDS(10)
/* Requests at once. The client has a connection for each, so that no read waits in its queue and grows old
 * there. */
enum {
    MAX_REQUESTS = 40,
    REQUESTS_OF_A_READ = 5,
};

/* The taint and the condition go once the node is back. */
static bool has_recovered(const Node *node, const Evidence *evidence, const Verdict *verdict)
{
    return node->episode.since != NEVER && node_is_back(node, evidence, verdict);
}

static Pod *next_pod(const Cluster *cluster, const Node *node, Millis now)
{
    Pod *best = NULL;
    EACH_POD (pod, node)
        if (pod->plan.action && !pod->plan.hold && (!best || deletion_goes_before(cluster, pod, best)) &&
            orders_cover(cluster, node, pod) && preflight_is_current(cluster, pod, now))
            best = pod;
    return best;
}

static void start(Cluster *cluster, Node *node, Action action, const Pod *pod, Millis now)
{
    if (pod)
        action.id.pod = pod->facts.ref;
    action.loss = node->episode.loss;
    action.taint_key = lost_taint_key(cluster->rules);
    node->requests = action.id.kind == ACTION_READ ? REQUESTS_OF_A_READ : 1;
    pending_action_start(cluster, &node->pending_failover, node, &action, now);
}

/* A handed-over pod goes back before the taint goes, or its replacement could be placed beside it. */
static bool undo_comes_first(const Node *node)
{
    EACH_POD (pod, node)
        if (POD_ACTIONS[pod->plan.action].undoes && !pod->failures)
            return true;
    return false;
}

static void advance(Cluster *cluster, Node *node, Millis now)
{
    Marks marks = node_marks(cluster, node);
    const Pod *pod =
        node_is_lost(node) && !marks.taint ? NULL : next_pod(cluster, node, now); /* safety rule 1 */
    bool needs_condition = node_is_lost(node) && marks.taint && !marks.condition;
    /* In a crowd, the condition waits for a moment that the rate limit leaves free. */
    if (needs_condition && !(pod && (node->pending_failover.failures || cluster->crowded)))
        start(cluster, node, (Action){.id = {.kind = ACTION_SET_CONDITION}, .node = &node->facts}, NULL, now);
    else if ((has_recovered(node, &node->evidence, &node->verdict) && !undo_comes_first(node)) ||
             (node_is_lost(node) && !marks.taint) || taint_is_in_the_way(cluster, node))
        start(cluster, node, (Action){.id = {.kind = ACTION_READ}}, NULL, now);
    else if (pod && (!deletion_needs_turn(pod, &pod->plan) ||
                     deletion_take_turn(cluster, pod->facts.ref.namespace, now)))
        start(cluster, node, (Action){.id = {.kind = ACTION_READ}}, pod, now);
}

static int requests_of(const Node *node)
{
    return node->pending_failover.serial ? node->requests : 0;
}

static bool has_work(const Cluster *cluster, const Node *node)
{
    Marks marks = node_marks(cluster, node);
    EACH_POD (pod, node)
        if (pod->plan.action && !pod->plan.hold)
            return true;
    return (node_is_lost(node) && !(marks.taint && marks.condition)) ||
           has_recovered(node, &node->evidence, &node->verdict) || taint_is_in_the_way(cluster, node);
}

typedef struct {
    Node *node;
    Millis since;
} Waiting;

static int longest_first(const void *a, const void *b)
{
    Millis left = ((const Waiting *)a)->since, right = ((const Waiting *)b)->since;
    return (left > right) - (left < right);
}

/* Taints come first, or replacements would land on lost nodes. Then the nodes take turns. */
static void advance_all(Cluster *cluster, Millis now)
{
    autofree Waiting *waiting = NULL;
    size_t count = 0;
    int requests = 0;
    MAP_EACH (Node, node, &cluster->nodes) {
        const PendingAction *pending = &node->pending_failover;
        bool urgent = node_is_lost(node) && !node_marks(cluster, node).taint && !pending->failures;
        requests += requests_of(node);
        if (node_is_known(node) && pending_action_may_start(pending, now) && has_work(cluster, node))
            *APPEND(waiting, count) = (Waiting){node, urgent ? LONG_AGO : pending->started_at};
    }
    if (count > 1)
        qsort(waiting, count, sizeof *waiting, longest_first);
    cluster->crowded = count > MAX_REQUESTS;
    for (size_t i = 0; i < count && requests + REQUESTS_OF_A_READ <= MAX_REQUESTS; i++) {
        advance(cluster, waiting[i].node, now);
        requests += requests_of(waiting[i].node);
    }
}

static void write_reports(Cluster *cluster, Millis now)
{
    size_t under_way = 0;
    MAP_EACH (const Node, node, &cluster->nodes)
        under_way += node->pending_report.serial != 0;
    MAP_EACH (Node, node, &cluster->nodes)
        if (node->exists)
            under_way += reports_step(cluster, node, under_way, now);
        else if (node->deleted)
            reports_keep_in_memory(cluster, node, now);
}

Millis failover_step(Cluster *cluster, Millis now)
{
    if (!cluster_can_see(cluster, now))
        return NEVER;
    cluster_review(cluster, now);
    Millis next_probe_at = probes_step(cluster, now);
    if (!cluster->leading)
        return next_probe_at;
    heartbeats_share_out(cluster, now);
    moves_step(cluster, now);
    preflights_step(cluster, now);
    advance_all(cluster, now);
    if (!cluster->shadowing)
        write_reports(cluster, now);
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
    autojson cJSON *patch = NULL;
    Action action = pod_write_for(cluster, input, &plan, &patch);
    /* The room that was kept for an interrupted pod goes with it, a moment before its replacement comes. */
    bool takes_room =
        plan.action == POD_REMOVE && node->pod_write->begins_move && input->pod->turn_since != NEVER;
    takes_room |=
        plan.preflight == PREFLIGHT_ROOM && plan.action != POD_HAND_OVER && plan.action != POD_DISRUPT;
    if (takes_room && !cluster->rules->dry_run)
        preflights_take_room(cluster, owner_of(input->facts)->uid, now);
    start(cluster, node, action, input->pod, now);
}

/* Safety rule 2: the same UID, and the same plan once more, from what the API says now. */
static bool confirm_pod(Cluster *cluster, Node *node, const ActionId *id, PlanInput *input, Millis now)
{
    Pod *pod = input->pod = map_get(&cluster->pods, id->pod.uid);
    if (!pod || !streq(input->facts->ref.uid, id->pod.uid))
        return false;
    input->protection = pod_eligibility(input->facts, cluster).protection;
    input->paused &= !is_stopped_first(node, input->facts);
    pod->fit_checked_at = LONG_AGO;
    DeleteReason cause = pod_cause(cluster, input, now);
    Plan plan = plan_for(cluster, input, cause, now);
    /* The read has had its turn under the rate limit. */
    if (!plan.action || (plan.hold && plan.hold != HOLD_RATE_LIMIT) || plan.action != pod->plan.action ||
        cause != pod->cause || input->protection != pod->eligibility.protection ||
        !orders_cover(cluster, node, pod) ||
        !preflight_is_current(cluster, pod, node->pending_failover.started_at))
        return false;
    if (!POD_ACTIONS[plan.action].undoes &&
        (input->paused || (cause == DELETE_NODE_LOST && !node_marks(cluster, node).taint) ||
         (cause == DELETE_DEAD_CONNECTION &&
          !(is_catalog_operator(input->facts) && is_same_run(&pod->facts, input->facts)))))
        return false;
    outcomes_expect(cluster, node, input, cause, &plan);
    start_pod_write(cluster, node, input, plan, now);
    return true;
}

/* Returns false if the fresh read calls for no write. */
static bool confirm(Cluster *cluster, Node *node, const ActionId *id, const Fresh *fresh, Millis now)
{
    Evidence evidence = node->evidence;
    const NodeFacts *facts = node->deleted ? &node->facts : &fresh->node;
    evidence_note_node(&evidence, facts, cluster->rules, now);
    evidence_note_lease(&evidence, fresh->lease_stamp, &cluster->visibility, now);
    evidence_note_heartbeat(&evidence, &fresh->heartbeat, false, now);
    Verdict verdict = node_verdict(&evidence, &cluster->visibility, cluster->rules, now);
    PlanInput input = {.node = node,
                       .node_facts = facts,
                       .evidence = &evidence,
                       .verdict = &verdict,
                       .facts = &fresh->pod,
                       .fresh = fresh,
                       .stop = fresh->stop,
                       .teardown = fresh->teardown.id ? &fresh->teardown : NULL,
                       .paused = fresh->paused || fresh->node.paused || cluster->paused || node->facts.paused,
                       .braked = node->hold || brakes_hold(cluster, node, &verdict, now),
                       .back = node_is_back(node, &evidence, &verdict)};
    bool lost = node_is_lost(node) && verdict.loss && !input.paused && (!input.braked || node->finishing);

    node->facts.marks = facts->marks;
    Marks marks = node_marks(cluster, node);
    if (node_is_lost(node) && !verdict.loss && !node->episode.doubt_explained) {
        node->episode.doubt_explained = true;
        explain_node(cluster, node, false, "LossNotConfirmed",
                     "It seemed that %s, but a fresh read says otherwise",
                     LOSSES[node->verdict.loss].meaning);
    }
    if (*id->pod.uid)
        return confirm_pod(cluster, node, id, &input, now);
    if (lost && !marks.taint)
        start(cluster, node, (Action){.id = {.kind = ACTION_TAINT}, .node = &fresh->node}, NULL, now);
    else if (has_recovered(node, &evidence, &verdict) && any_mark(marks))
        start(cluster, node,
              (Action){.id = {.kind = marks.condition ? ACTION_CLEAR_CONDITION : ACTION_UNTAINT},
                       .node = &fresh->node},
              NULL, now);
    else if (verdict.awaits_network && taint_is_in_the_way(cluster, node))
        start(cluster, node, (Action){.id = {.kind = ACTION_UNTAINT}, .node = &fresh->node}, NULL, now);
    else
        return false;
    return true;
}

void failover_read(Cluster *cluster, const ActionId *id, const Fresh *fresh, Millis now)
{
    Node *node = node_of(cluster, id);
    if (!node)
        return;
    /* One slow read is made again. If that is as slow, no fresher one is to be had. The verdict is then still
     * checked against all that the watches have brought meanwhile, and each write names the version that was
     * read. */
    Millis began = node->pending_failover.started_at, took = now - began;
    Millis before = began - node->last_read_at <= SLOW_READ_COUNTS_FOR ? node->last_read_took : 0;
    bool in_time = took <= FRESH_FOR + 2 * MAX(before, cluster->visibility.lag);
    if (fresh) {
        node->last_read_took = took >= FRESH_FOR / 2 ? took : 0;
        node->last_read_at = now;
    }
    bool usable = fresh && in_time && cluster->leading && cluster_can_see(cluster, now) &&
                  cluster->visibility.listening_since <= began && node_is_known(node) &&
                  streq(fresh->node.uid, node->deleted ? "" : node->facts.uid);
    if (usable && confirm(cluster, node, id, fresh, now))
        return;
    if (usable)
        cluster_note_problem(cluster, node->name, "the check just before the write did not confirm it");
    pending_action_end(&node->pending_failover, fresh ? OUTCOME_OUTDATED : OUTCOME_FAILED, now);
}

void failover_written(Cluster *cluster, const ActionId *id, Outcome outcome, const char *problem, Millis now)
{
    Node *node = node_of(cluster, id);
    if (!node)
        return;
    pending_action_end(&node->pending_failover, outcomes_note(cluster, node, id, outcome, problem, now), now);
}
