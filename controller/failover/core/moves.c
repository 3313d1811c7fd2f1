#include "controller/failover/core/moves.h"

#include "common/base/text.h"
#include "controller/failover/core/effects.h"

#define GIVE_UP_AFTER MINUTES(30)

typedef struct {
    PodRef pod;
    OwnerRef owner;
    Millis since, deleted_at;
    bool missing_explained, unready_explained;
} Move;

bool move_is_expected(const Pod *pod)
{
    /* A ReplicaSet has long replaced a pod that was Terminating, or was scaling down. */
    return pod->eligibility.protection == PROTECTION_CATALOG ||
           (pod->eligibility.protection != PROTECTION_CATALOG_UPDATE && !pod->facts.terminating);
}

void move_begin(Cluster *cluster, const PodRef *pod, const OwnerRef *owner, Millis since, Millis now)
{
    if (cluster->rules->dry_run || map_get(&cluster->moves, pod->uid))
        return;
    Move *move = NEW(Move);
    *move = (Move){.pod = *pod, .owner = *owner, .since = since, .deleted_at = now};
    map_put(&cluster->moves, pod->uid, move);
}

static const Pod *best_replacement(const Cluster *cluster, const Move *move)
{
    const Pod *best = NULL;
    MAP_EACH (const Pod, pod, &cluster->pods) {
        const PodFacts *facts = &pod->facts;
        if (pod->first_seen_at >= move->since && streq(owner_of(facts)->uid, move->owner.uid) &&
            !facts->terminating && pod->eligibility.protection != PROTECTION_CATALOG_UPDATE &&
            !streq(facts->ref.uid, move->pod.uid) && (!best || facts->ready))
            best = pod;
    }
    return best;
}

/* Returns true when there is nothing more to follow. */
static bool follow(Cluster *cluster, Move *move, Millis now)
{
    const Pod *replacement = best_replacement(cluster, move);
    const char *namespace = move->pod.namespace;
    Millis waited = now - move->deleted_at;
    if (streq(move->owner.kind, "CatalogSource") && !map_get(&cluster->catalogs, move->owner.uid))
        return true;
    if (replacement && replacement->facts.ready) {
        if (move->since > LONG_AGO)
            explain_owner(cluster, namespace, &move->owner, false, "ReplacementReady",
                          "%s on node %s replaces %s, and was Ready after %s", replacement->facts.ref.name,
                          replacement->facts.node, move->pod.name, duration_text(waited).text);
        return true;
    }
    if (!replacement && !move->missing_explained && waited >= cluster->rules->replacement_timeout) {
        move->missing_explained = true;
        cluster->counters.replacements_missing++;
        explain_owner(cluster, namespace, &move->owner, true, "ReplacementMissing",
                      "No pod has replaced %s after %s. Is the controller of this %s running?",
                      move->pod.name, duration_text(waited).text, move->owner.kind);
    }
    if (replacement && !move->unready_explained && waited >= cluster->rules->replacement_ready_timeout) {
        move->unready_explained = true;
        cluster->counters.replacements_unready++;
        explain_owner(cluster, namespace, &move->owner, true, "ReplacementNotReady",
                      "%s replaces %s, but is %s after %s", replacement->facts.ref.name, move->pod.name,
                      *replacement->facts.node ? "not Ready" : "not scheduled", duration_text(waited).text);
    }
    return waited >= GIVE_UP_AFTER + cluster->rules->replacement_ready_timeout;
}

void moves_step(Cluster *cluster, Millis now)
{
    MAP_EACH (Move, move, &cluster->moves)
        if (follow(cluster, move, now))
            free(map_remove(&cluster->moves, move_cursor.key));
}
