#include "controller/failover/core/pod/deletion.h"

#include "common/base/backoff.h"
#include "controller/model/core/placement.h"

#define FIRST_BACKOFF SECONDS(2)
#define LONGEST_BACKOFF MINUTES(2)
#define REMEMBER_OWNER MINUTES(10)
#define RECHECK_FIT_AFTER SECONDS(1)

typedef struct {
    Millis deleted_at;
    unsigned streak;
} OwnerHistory;

/* A namespace's part of the rate limit (safety rule 11). */
typedef struct {
    Pace pace;
    Millis wanted_at, used_at;
} Share;

bool pod_is_stuck(const Cluster *cluster, const Pod *pod, const PodFacts *facts, Millis now)
{
    return facts->terminating &&
           now >= pod->terminating_since + facts->deletion_grace + cluster->rules->terminating_timeout;
}

DeleteReason deletion_cause(const Cluster *cluster, const Pod *pod, const PodFacts *facts,
                            Protection protection, bool lost, Millis now)
{
    bool is_catalog = protection == PROTECTION_CATALOG || protection == PROTECTION_CATALOG_UPDATE;
    if (!protection)
        return DELETE_NOT_DUE;
    if (lost && (!facts->finished || facts->terminating || is_catalog))
        return DELETE_NODE_LOST;
    if (facts->terminating && protection != PROTECTION_STATEFUL) /* safety rule 6: a timeout is no proof */
        return pod_is_stuck(cluster, pod, facts, now) ? DELETE_STUCK_TERMINATING : DELETE_NOT_DUE;
    return is_catalog && facts->finished ? DELETE_FINISHED : DELETE_NOT_DUE;
}

/* Safety rule 5. A pod on a lost node may still be serving, which is better than a replacement that stays
 * Pending. */
static bool has_somewhere_to_go(const Cluster *cluster, Pod *pod, Millis now)
{
    if (now - pod->fit_checked_at < RECHECK_FIT_AFTER)
        return pod->fits_elsewhere;
    pod->fit_checked_at = now;
    pod->fits_elsewhere = false;
    autojson cJSON *placement = pod_placement(&pod->facts);
    MAP_EACH (const Node, node, &cluster->nodes)
        if (node_takes_pods(cluster, node) && pod_fits_node(placement, node->name, &node->facts))
            return pod->fits_elsewhere = true;
    return false;
}

/* Safety rule 1: a pod that tolerates the taint can land on the lost node again, and again. */
static bool backing_off(const Cluster *cluster, const Pod *pod, Millis now)
{
    const OwnerHistory *history = map_get(&cluster->owners, owner_of(&pod->facts)->uid);
    return history && pod->placed_at >= history->deleted_at &&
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

Hold deletion_hold(const Cluster *cluster, const Node *node, Pod *pod, bool needs_destination, Millis now)
{
    const Rules *rules = cluster->rules;
    const PodFacts *facts = &pod->facts;
    if (facts->terminating && facts->deletion_grace == 0 && facts->has_finalizers)
        return HOLD_FINALIZER; /* safety rule 9 */
    if (pod->deleted_at != NEVER)
        return rules->dry_run ? HOLD_DRY_RUN : HOLD_NONE;
    if (cluster->paused || node->facts.paused)
        return HOLD_PAUSED;
    if (needs_destination && !has_somewhere_to_go(cluster, pod, now))
        return HOLD_NOWHERE_TO_GO;
    if (backing_off(cluster, pod, now))
        return HOLD_BACKOFF;
    return within_rate_limit(cluster, facts->ref.namespace, now) ? HOLD_NONE : HOLD_RATE_LIMIT;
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

bool deletion_goes_before(const Cluster *cluster, const Pod *a, const Pod *b)
{
    const PodRef *first = &a->facts.ref, *second = &b->facts.ref;
    bool a_is_operator = a->eligibility.protection == PROTECTION_CATALOG_OPERATOR,
         a_is_catalog = a->eligibility.protection == PROTECTION_CATALOG;
    Millis a_turn = last_turn(cluster, first->namespace), b_turn = last_turn(cluster, second->namespace);
    if (a->failures != b->failures)
        return a->failures < b->failures;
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
