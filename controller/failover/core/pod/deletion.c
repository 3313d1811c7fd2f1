#include "controller/failover/core/pod/deletion.h"

#include "common/base/backoff.h"
#include "controller/model/core/placement.h"

#define FIRST_BACKOFF SECONDS(2)
#define LONGEST_BACKOFF MINUTES(2)
#define REMEMBER_OWNER MINUTES(10)
#define RECHECK_FIT_AFTER SECONDS(1)
#define CORDON_TAINT "node.kubernetes.io/unschedulable"

typedef struct {
    Millis deleted_at, streak_since;
    unsigned streak;
} OwnerHistory;

/* A namespace's part of the rate limit (safety rule 11). */
typedef struct {
    Pace pace;
    Millis wanted_at, used_at;
} Share;

static void check_fit(const Cluster *cluster, const Node *home, Pod *pod, Millis now)
{
    if (now - pod->fit_checked_at < RECHECK_FIT_AFTER)
        return;
    autojson cJSON *placement = pod_placement(&pod->facts);
    pod->fit_checked_at = now;
    bool cordoned_off = home->facts.unschedulable && !pod_tolerates_no_schedule(placement, CORDON_TAINT);
    pod->may_return = home->exists && home->verdict.loss && !cordoned_off &&
                      pod_tolerates_no_schedule(placement, lost_taint_key(cluster->rules)) &&
                      pod_fits_node(placement, home->name, &home->facts);
    pod->fits_elsewhere = false;
    MAP_EACH (const Node, node, &cluster->nodes)
        if ((pod->fits_elsewhere =
                 node_takes_pods(cluster, node) && pod_fits_node(placement, node->name, &node->facts)))
            return;
}

/* Safety rule 5. A pod on a lost node may still be serving, which is better than a replacement that stays
 * Pending. */
bool has_somewhere_to_go(const Cluster *cluster, const Node *home, Pod *pod, Plan *plan, Millis now)
{
    if (plan->destination == GOES_ANYWHERE)
        return true;
    check_fit(cluster, home, pod, now);
    bool may_return = pod->may_return && plan->destination == GOES_ONLY_TO_HEALTHY_NODE;
    if (may_return && pod->fits_elsewhere)
        plan->detail =
            "it tolerates the taint " LOST_TAINT ", so its replacement could land on this node again";
    return pod->fits_elsewhere && !may_return;
}

/* Safety rule 1: a pod that tolerates the taint can land on the lost node again, and again. */
static bool backing_off(const Cluster *cluster, const Pod *pod, Millis now)
{
    const OwnerHistory *history = map_get(&cluster->owners, owner_of(&pod->facts)->uid);
    return history && pod->placed_at >= history->streak_since &&
           now < pod->placed_at + backoff(history->streak, FIRST_BACKOFF, LONGEST_BACKOFF);
}

static Millis share_interval(const Cluster *cluster)
{
    return cluster->rules->delete_interval * (Millis)MAX(cluster->sharing, 1);
}

static bool within_rate_limit(const Cluster *cluster, const char *namespace, Millis now)
{
    const Rules *rules = cluster->rules;
    const Share *share = map_get(&cluster->shares, namespace);
    int burst = MAX(rules->delete_burst / (int)MAX(cluster->sharing, 1), 1);
    return pace_allows(&cluster->deletion_pace, rules->delete_interval, rules->delete_burst, now) &&
           (!share || pace_allows(&share->pace, share_interval(cluster), burst, now));
}

bool finalizer_holds(const PodFacts *pod)
{
    return pod->terminating && pod->deletion_grace == 0 && pod->has_finalizers;
}

bool deletion_needs_turn(const Pod *pod, const Plan *plan)
{
    return !POD_ACTIONS[plan->action].undoes && !pod->facts.handover && !pod->facts.marked &&
           !(pod->deleted_gracefully && pod->facts.terminating);
}

void deletion_hold(const Cluster *cluster, const PlanInput *input, Plan *plan, Millis now)
{
    Pod *pod = input->pod;
    bool first = deletion_needs_turn(pod, plan);
    if (finalizer_holds(&pod->facts))
        plan->hold = HOLD_FINALIZER;
    else if (input->paused)
        plan->hold = HOLD_PAUSED;
    else if (!has_somewhere_to_go(cluster, input->node, pod, plan, now))
        plan->hold = HOLD_NOWHERE_TO_GO;
    else if (first && backing_off(cluster, pod, now))
        plan->hold = HOLD_BACKOFF;
    else if (first && !within_rate_limit(cluster, pod->facts.ref.namespace, now))
        plan->hold = HOLD_RATE_LIMIT;
}

static Share *share_of(Cluster *cluster, const char *namespace, Millis now)
{
    Share *share = map_get(&cluster->shares, namespace);
    if (!share) {
        map_put(&cluster->shares, namespace, share = NEW(Share));
        share->used_at = LONG_AGO;
        cluster->sharing++;
    }
    share->wanted_at = now;
    return share;
}

void deletion_is_wanted(Cluster *cluster, const char *namespace, Millis now)
{
    (void)share_of(cluster, namespace, now);
}

static Millis last_turn(const Cluster *cluster, const char *namespace)
{
    const Share *share = map_get(&cluster->shares, namespace);
    return share ? share->used_at : LONG_AGO;
}

/* It is stopped, and nothing replaces it until our next write. */
static bool is_down(const Pod *pod)
{
    return pod->phase == PHASE_STOPPED && pod->turn_since != NEVER;
}

bool deletion_goes_before(const Cluster *cluster, const Pod *a, const Pod *b)
{
    const PodRef *first = &a->facts.ref, *second = &b->facts.ref;
    bool a_is_operator = a->eligibility.protection == PROTECTION_CATALOG_OPERATOR,
         a_is_catalog = a->eligibility.protection == PROTECTION_CATALOG;
    Millis a_turn = last_turn(cluster, first->namespace), b_turn = last_turn(cluster, second->namespace);
    if (a->failures != b->failures)
        return a->failures < b->failures;
    if (POD_ACTIONS[a->plan.action].undoes != POD_ACTIONS[b->plan.action].undoes)
        return POD_ACTIONS[a->plan.action].undoes;
    if (is_down(a) != is_down(b))
        return is_down(a);
    if (a_is_operator != (b->eligibility.protection == PROTECTION_CATALOG_OPERATOR))
        return a_is_operator;
    if (a_turn != b_turn)
        return a_turn < b_turn;
    if (a_is_catalog != (b->eligibility.protection == PROTECTION_CATALOG))
        return a_is_catalog;
    return (streq(first->namespace, second->namespace) ? strcmp(first->name, second->name)
                                                       : strcmp(first->namespace, second->namespace)) < 0;
}

bool deletion_take_turn(Cluster *cluster, const char *namespace, Millis now)
{
    Share *share = share_of(cluster, namespace, now);
    if (!within_rate_limit(cluster, namespace, now))
        return false;
    pace_count(&cluster->deletion_pace, cluster->rules->delete_interval, now);
    pace_count(&share->pace, share_interval(cluster), now);
    share->used_at = now;
    return true;
}

void deletion_succeeded(Cluster *cluster, const PodWrite *deletion, Millis started_at)
{
    OwnerHistory *history = map_get(&cluster->owners, deletion->owner.uid);
    if (!history)
        map_put(&cluster->owners, deletion->owner.uid, history = NEW(OwnerHistory));
    history->streak = deletion->in_vain ? history->streak + 1 : 1;
    history->streak_since = history->streak > 1 ? history->streak_since : started_at;
    history->deleted_at = started_at;
}

void deletion_forget_old(Cluster *cluster, Millis now)
{
    MAP_EACH (const Share, share, &cluster->shares)
        if (now - share->wanted_at > SECONDS(1))
            free(map_remove(&cluster->shares, share_cursor.key));
    cluster->sharing = map_count(&cluster->shares);
    MAP_EACH (const OwnerHistory, history, &cluster->owners)
        if (now - history->deleted_at > REMEMBER_OWNER)
            free(map_remove(&cluster->owners, history_cursor.key));
}
