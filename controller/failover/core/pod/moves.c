#include "controller/failover/core/pod/moves.h"

#include "common/base/text.h"
#include "controller/model/core/effects.h"
#include "controller/model/core/replacements.h"

#define GIVE_UP_AFTER MINUTES(30)

typedef struct {
    PodRef pod;
    OwnerRef owner;
    Millis since, deleted_at, ends_at;
    bool missing_explained, unready_explained;
} Move;

bool move_begins(const Pod *pod, PodAction action)
{
    const PodFacts *facts = &pod->facts;
    if (pod->eligibility.protection == PROTECTION_CATALOG_UPDATE || facts->handover)
        return false;
    if (action == POD_HAND_OVER)
        return true;
    /* Such an owner has long replaced a pod that was Terminating, or it was scaling down. */
    if (owner_kind(owner_of(facts))->replaces_terminating)
        return !facts->terminating &&
               (action == POD_LINGER || action == POD_DELETE_GRACEFULLY || action == POD_REMOVE);
    return action == POD_REMOVE &&
           (pod->eligibility.protection == PROTECTION_CATALOG || pod->deleted_gracefully);
}

void move_begin(Cluster *cluster, const PodRef *pod, const OwnerRef *owner, Millis since, Millis now)
{
    if (cluster->rules->dry_run || map_get(&cluster->moves, pod->uid))
        return;
    Move *move = NEW(Move);
    *move = (Move){.pod = *pod,
                   .owner = *owner,
                   .since = since,
                   .deleted_at = now,
                   .ends_at = now + GIVE_UP_AFTER + cluster->rules->replacement_ready_timeout};
    map_put(&cluster->moves, pod->uid, move);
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

bool move_awaits(const Cluster *cluster, const Pod *replacement, const char *owner_uid)
{
    MAP_EACH (const Move, move, &cluster->moves)
        if (streq(move->owner.uid, owner_uid) && replacement->first_seen_at >= move->since)
            return true;
    MAP_EACH (const Pod, pod, &cluster->pods)
        if (pod->facts.handover && streq(pod->facts.handover->owner.uid, owner_uid)) {
            const Node *node = map_get(&cluster->nodes, pod->facts.node);
            if (node && node_marks(cluster, node).taint)
                return true;
        }
    return false;
}

static Pod *best_replacement(const Cluster *cluster, const Move *move)
{
    Pod *best = NULL;
    MAP_EACH (Pod, pod, &cluster->pods) {
        const PodFacts *facts = &pod->facts;
        if (pod->first_seen_at >= move->since && streq(owner_of(facts)->uid, move->owner.uid) &&
            !facts->terminating && !facts->handover && !pod->counted_as_replacement &&
            pod->eligibility.protection != PROTECTION_CATALOG_UPDATE &&
            !streq(facts->ref.uid, move->pod.uid) && (!best || pod_serves(cluster, facts)))
            best = pod;
    }
    return best;
}

/* Returns true when there is nothing more to follow. */
static bool follow(Cluster *cluster, Move *move, Millis now)
{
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
    if (!replacement && !move->missing_explained && waited >= cluster->rules->replacement_timeout) {
        move->missing_explained = true;
        cluster->counters.replacements_missing++;
        explain_owner(cluster, &move->pod, &move->owner, true, "ReplacementMissing",
                      "No pod has replaced %s after %s. Its hold, or the Events of this %s, may say why",
                      move->pod.name, duration_text(waited).text, move->owner.kind);
    }
    if (replacement && !move->unready_explained && waited >= cluster->rules->replacement_ready_timeout) {
        move->unready_explained = true;
        cluster->counters.replacements_unready++;
        explain_owner(cluster, &move->pod, &move->owner, true, "ReplacementNotReady",
                      "%s replaces %s, but is %s after %s", replacement->facts.ref.name, move->pod.name,
                      !*replacement->facts.node  ? "not scheduled"
                      : replacement->facts.ready ? "on an unhealthy node"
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
