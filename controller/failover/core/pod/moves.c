#include "controller/failover/core/pod/moves.h"

#include "common/base/text.h"
#include "controller/model/core/effects.h"
#include "controller/model/core/replacements.h"

#define GIVE_UP_AFTER MINUTES(30)

typedef struct {
    PodRef pod;
    OwnerRef owner;
    Millis since, deleted_at, ends_at;
    bool has_replacement; /* or had: one that lands on a lost node is deleted, and made anew */
    Millis replaced_at;   /* since when */
    bool missing_explained, unready_explained;
} Move;

static bool is_replaced_once_gone(const Pod *pod)
{
    return owner_kind(owner_of(&pod->facts))->order == ORDER_DELETE_FIRST;
}

static bool is_missed(const Pod *pod)
{
    return !pod->preflight || pod->preflight->failed || pod->preflight->is_wanted;
}

bool move_begins(const Pod *pod, PodAction action)
{
    const PodFacts *facts = &pod->facts;
    if (pod->eligibility.protection == PROTECTION_CATALOG_UPDATE || facts->handover)
        return false;
    if (action == POD_HAND_OVER)
        return true;
    if (owner_kind(owner_of(facts))->counts_failures)
        return action == POD_FINISH && !facts->terminating;
    /* Such an owner has long replaced a pod that was Terminating, or it was scaling down. */
    if (owner_kind(owner_of(facts))->replaces_terminating)
        return !facts->terminating &&
               (action == POD_LINGER || action == POD_DELETE_GRACEFULLY || action == POD_REMOVE);
    return action == POD_REMOVE &&
           (pod->eligibility.protection == PROTECTION_CATALOG || pod->deleted_gracefully ||
            (pod->turn_since != NEVER && pod->preflight && pod->preflight->is_wanted));
}

void move_begin(Cluster *cluster, const PodRef *pod, const OwnerRef *owner, Millis since, Millis now)
{
    if (cluster->rules->dry_run || map_get(&cluster->moves, pod->uid))
        return;
    /* An owner's new pods are not made for one old pod each, so moves that overlap take from the same ones.
     */
    MAP_EACH (const Move, other, &cluster->moves)
        if (streq(other->owner.uid, owner->uid) && other->since > LONG_AGO)
            since = MIN(since, other->since);
    Move *move = NEW(Move);
    *move = (Move){.pod = *pod,
                   .owner = *owner,
                   .since = since,
                   .deleted_at = now,
                   .ends_at = now + GIVE_UP_AFTER + cluster->rules->replacement_ready_timeout};
    map_put(&cluster->moves, pod->uid, move);
}

void move_begin_early(Cluster *cluster, const Node *node, const Pod *pod, Millis now)
{
    const StopOrder *order = report_spec_order(node->spec, pod->facts.ref.uid);
    bool is_known = pod->preflight || pod->deleted_gracefully || (order && *order->owner.uid);
    if (pod->facts.terminating && pod->removed_at == NEVER && is_replaced_once_gone(pod) && is_known &&
        is_missed(pod))
        move_begin(cluster, &pod->facts.ref, owner_of(&pod->facts), now, now);
}

void move_end(Cluster *cluster, const char *pod_uid)
{
    free(map_remove(&cluster->moves, pod_uid));
}

void move_settle(Cluster *cluster, const char *pod_uid, Millis now)
{
    Move *move = map_get(&cluster->moves, pod_uid);
    if (!move)
        return;
    move->missing_explained = move->unready_explained = true;
    move->ends_at = now + SECONDS(5);
}

/* Its owner has yet to miss the old pod. */
static bool is_early(const Cluster *cluster, const Move *move)
{
    const Pod *old = map_get(&cluster->pods, move->pod.uid);
    return old && is_replaced_once_gone(old) && old->removed_at == NEVER;
}

static Pod *best_replacement(const Cluster *cluster, const Move *move)
{
    Pod *best = NULL;
    EACH_POD_OF_OWNER (pod, cluster, move->owner.uid) {
        const PodFacts *facts = &pod->facts;
        if (pod->first_seen_at >= move->since && !facts->terminating && !facts->handover &&
            !pod->counted_as_replacement && pod->eligibility.protection != PROTECTION_CATALOG_UPDATE &&
            !streq(facts->ref.uid, move->pod.uid) && (!best || pod_serves(cluster, facts)))
            best = pod;
    }
    return best;
}

/* From then on a preflight sees for itself whether that one is Ready, except among a Job's pods, and on a
 * lost node, where none is. There the replacement goes first. */
static bool has_shown_replacement(const Cluster *cluster, const Move *move, const Pod *pod)
{
    const Pod *replacement = best_replacement(cluster, move);
    return move->has_replacement && move->replaced_at < pod->preflight->began_at &&
           !owner_kind(&move->owner)->counts_failures &&
           !(replacement && replacement != pod && replacement->cause == DELETE_NODE_LOST);
}

bool move_is_open(const Cluster *cluster, const char *owner_uid, const Pod *pod)
{
    MAP_EACH (const Move, move, &cluster->moves)
        if (streq(move->owner.uid, owner_uid) && !move->missing_explained && !move->unready_explained &&
            !is_early(cluster, move) && !has_shown_replacement(cluster, move, pod))
            return true;
    return false;
}

bool move_awaits(const Cluster *cluster, const Pod *replacement, const char *owner_uid)
{
    MAP_EACH (const Move, move, &cluster->moves)
        if (streq(move->owner.uid, owner_uid) && replacement->first_seen_at >= move->since)
            return true;
    EACH_POD_OF_OWNER (pod, cluster, owner_uid)
        if (pod->facts.handover) {
            const Node *node = map_get(&cluster->nodes, pod->facts.node);
            if (node && node_marks(cluster, node).taint)
                return true;
        }
    return false;
}

/* Returns true when there is nothing more to follow. */
static bool follow(Cluster *cluster, Move *move, Millis now)
{
    if (is_early(cluster, move)) {
        move->ends_at += now - move->deleted_at;
        move->deleted_at = now;
        return !is_missed(map_get(&cluster->pods, move->pod.uid));
    }
    Pod *replacement = best_replacement(cluster, move);
    Millis waited = now - move->deleted_at;
    if (owner_kind(&move->owner)->hand_over == HAND_OVER_BY_LABEL &&
        !map_get(&cluster->catalogs, move->owner.uid))
        return true;
    if (replacement && pod_serves(cluster, &replacement->facts)) {
        replacement->counted_as_replacement = move->since > LONG_AGO;
        if (move->since > LONG_AGO)
            explain_owner(cluster, &move->pod, &move->owner, false, "ReplacementReady",
                          "%s on node %s replaces %s, and was Ready after %s", replacement->facts.ref.name,
                          replacement->facts.node, move->pod.name, duration_text(waited).text);
        return true;
    }
    if (replacement && replacement->facts.finished && owner_kind(&move->owner)->counts_failures)
        return true; /* a short Job is never seen Ready */
    move->replaced_at = move->has_replacement ? move->replaced_at : now;
    move->has_replacement |= replacement != NULL;
    if (!move->has_replacement && !move->missing_explained && waited >= cluster->rules->replacement_timeout) {
        move->missing_explained = true;
        cluster->counters.replacements_missing++;
        explain_owner(cluster, &move->pod, &move->owner, true, "ReplacementMissing",
                      "No pod has replaced %s after %s. Its hold, or the Events of this %s, may say why",
                      move->pod.name, duration_text(waited).text, move->owner.kind);
    }
    if (move->has_replacement && !move->unready_explained &&
        waited >= cluster->rules->replacement_ready_timeout) {
        move->unready_explained = true;
        cluster->counters.replacements_unready++;
        explain_owner(cluster, &move->pod, &move->owner, true, "ReplacementNotReady",
                      "%s replaces %s, but is %s after %s",
                      replacement ? replacement->facts.ref.name : "Another pod", move->pod.name,
                      !replacement                ? "gone again"
                      : !*replacement->facts.node ? "not scheduled"
                      : replacement->facts.ready  ? "on an unhealthy node"
                                                  : "not Ready",
                      duration_text(waited).text);
    }
    return now >= move->ends_at;
}

void moves_step(Cluster *cluster, Millis now)
{
    MAP_EACH (Move, move, &cluster->moves)
        if (follow(cluster, move, now))
            free(map_remove(&cluster->moves, move_cursor.key));
}
