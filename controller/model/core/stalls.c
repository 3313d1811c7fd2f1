#include "controller/model/core/stalls.h"

#include "controller/model/core/effects.h"

static const char WAIT[] = "wait";

static const char *node_task(const Cluster *cluster, const Node *node)
{
    Marks marks = node_marks(cluster, node);
    if (node_is_lost(node) && !(marks.taint && marks.condition))
        return marks.taint ? "set the node's condition" : "taint the node";
    if (any_mark(marks) && node_is_back(node, &node->evidence, &node->verdict))
        return "remove the node's marks";
    return node->pending_report.failures && (node->protected_count || node->episode.since != NEVER)
               ? "write its NodeReport"
               : NULL;
}

static const char *pod_task(const Pod *pod)
{
    if (plan_is_due(&pod->plan))
        return POD_ACTIONS[pod->plan.action].task;
    return pod->plan.preflight && !pod->plan.hold ? "read its workload" : NULL;
}

/* The clock runs on from one task to the next, because each waits for the one before. */
static void track(Stall *stall, const char *task, Hold hold, Millis now)
{
    if (task && !stall->task)
        *stall = (Stall){.since = now};
    stall->task = task;
    stall->hold = task && now - stall->since >= DUE_WITHIN ? hold : HOLD_NONE;
}

static bool is_news(Stall *stall)
{
    bool news = stall->hold && stall->hold != stall->explained;
    stall->explained = stall->hold ? stall->hold : stall->explained;
    return news;
}

static bool is_api_slow(const Cluster *cluster, const Node *node)
{
    return cluster->visibility.lag || node->last_read_took;
}

static HoldText stall_text(const Cluster *cluster, const Node *node, const Stall *stall)
{
    if (stall->hold != HOLD_STALLED)
        return hold_text(stall->hold, NULL);
    bool was_blind = stall->since < cluster->visibility.listening_since;
    bool slow = is_api_slow(cluster, node);
    autofree char *text = xformat("could not %s yet: %s", stall->task,
                                  node->problem ? node->problem
                                  : was_blind   ? "the controller could not see the cluster for a time"
                                  : slow        ? "the API server is slow to answer"
                                                : "other work is ahead of it");
    return hold_text(HOLD_STALLED, text);
}

static void review_node(const Cluster *cluster, Node *node, Millis now)
{
    const char *task = node_task(cluster, node);
    bool stop_failing = node->evidence.heartbeat.stop_failing && node->spec->order_count;
    Hold hold = task ? HOLD_STALLED : node->verdict.doubt ? node->verdict.doubt : HOLD_STOP_FAILED;
    if (!task && (node->verdict.doubt || stop_failing))
        task = WAIT;
    else if (node->stall.task == WAIT) /* nothing was due meanwhile */
        node->stall.task = NULL;
    track(&node->stall, cluster->leading ? task : NULL, hold, now);
    if (node->stall.task && hold == HOLD_HOST_ANSWERS) /* the silence has lasted long enough already */
        node->stall.hold = hold;
    if (is_news(&node->stall))
        explain_node(cluster, node, !HOLDS[hold].routine, "FailoverHeld", "Held: %s",
                     stall_text(cluster, node, &node->stall).message);
}

/* The pods of a node are worked on one by one. While that queue moves, none of them is stalled. */
static bool waits_its_turn(const Cluster *cluster, const Node *node, const Pod *pod, Millis now)
{
    bool queue_moves = now - node->pod_written_at < DUE_WITHIN && !is_api_slow(cluster, node);
    return (now - pod->rate_limited_at < DUE_WITHIN || (queue_moves && !pod->failures)) && !node->problem;
}

void stalls_review(const Cluster *cluster, Node *node, Millis now)
{
    review_node(cluster, node, now);
    EACH_POD (pod, node) {
        if (pod->plan.hold == HOLD_RATE_LIMIT)
            pod->rate_limited_at = now;
        track(&pod->stall, cluster->leading ? pod_task(pod) : NULL,
              waits_its_turn(cluster, node, pod, now) ? HOLD_RATE_LIMIT : HOLD_STALLED, now);
        if (is_news(&pod->stall))
            explain_pod(cluster, &pod->facts.ref, pod->stall.hold == HOLD_STALLED, "DeletionHeld", "Held: %s",
                        stall_text(cluster, node, &pod->stall).message);
    }
}

Hold node_shown_hold(const Node *node)
{
    return node->hold ? node->hold : node->stall.hold;
}

/* The rate limit comes and goes many times a second, so it shows only as a stall. */
static bool has_own_hold(const Pod *pod)
{
    return pod->plan.hold && pod->plan.hold != HOLD_RATE_LIMIT;
}

Hold pod_shown_hold(const Pod *pod)
{
    return has_own_hold(pod) ? pod->plan.hold : pod->stall.hold;
}

HoldText node_hold_text(const Cluster *cluster, const Node *node)
{
    return node->hold ? hold_text_at(cluster, node, node->hold, NULL)
                      : stall_text(cluster, node, &node->stall);
}

HoldText pod_hold_text(const Cluster *cluster, const Node *node, const Pod *pod)
{
    return has_own_hold(pod) ? hold_text_at(cluster, node, pod->plan.hold, pod->plan.detail)
                             : stall_text(cluster, node, &pod->stall);
}
