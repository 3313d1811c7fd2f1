#include "controller/preflight/core/schedule.h"

#define CURRENT_FOR SECONDS(2)
#define SOONEST_REPEAT 250
#define LONGEST_REPEAT SECONDS(15)
/* The replacement may be one that we do not watch. */
#define PLACED_WITHIN SECONDS(2)
enum {
    MAX_PREFLIGHTS = 12, /* at once */
    SHARED_SLOTS = 8,    /* enough to keep up with the rate limit when replies take 200 ms */
};

void preflights_take_room(Cluster *cluster, const char *owner_uid, Millis now)
{
    COPY(cluster->room_taken_by, owner_uid);
    cluster->room_taken_at = now;
    cluster->room_settled_at = now + PLACED_WITHIN;
}

/* Until a pod that is interrupted has been replaced, each search for room allows for it. */
static bool has_taken_room(const Cluster *cluster, const Pod *pod)
{
    if (pod->removed_at != NEVER)
        return false;
    if (pod->facts.terminating && pod->turn_since >= cluster->room_taken_at && pod->turn_since != NEVER)
        return true;
    bool awaited = pod->deleted_gracefully && !pod->facts.of_catalog &&
                   !owner_kind(owner_of(&pod->facts))->replaces_terminating;
    if ((pod->turn_since != NEVER || awaited) && (pod->facts.terminating || pod->facts.marked))
        return pod->done_at >= cluster->room_taken_at;
    return pod->first_seen_at >= cluster->room_taken_at && *pod->facts.node;
}

static void settle_room(Cluster *cluster, Millis now)
{
    if (now >= cluster->room_settled_at)
        return;
    EACH_POD_OF_OWNER (pod, cluster, cluster->room_taken_by)
        if (has_taken_room(cluster, pod))
            cluster->room_settled_at = now;
}

/* Safety rule 5: the node that had room may have been cordoned or lost since. */
static bool room_is_gone(const Cluster *cluster, const Preflight *preflight)
{
    return *preflight->room_on && !node_takes_pods(cluster, map_get(&cluster->nodes, preflight->room_on));
}

bool room_is_current(const Cluster *cluster, const Preflight *preflight, Millis moment)
{
    return moment - preflight->ended_at <= CURRENT_FOR && preflight->began_at >= cluster->room_settled_at &&
           !room_is_gone(cluster, preflight);
}

bool preflight_is_current(const Cluster *cluster, const Pod *pod, Millis moment)
{
    const Preflight *preflight = pod->preflight;
    if (!pod->plan.preflight)
        return true;
    if (preflight && pod->done == POD_GIVE_BACK && preflight->began_at < pod->done_at)
        return false; /* it counts the pod as handed over */
    if (preflight && pod->plan.action >= POD_FREE_VOLUMES && pod->facts.persistent &&
        preflight->began_at < pod->done_at)
        return false; /* another pod that names its claim may have come since our last write */
    if (!preflight || pod->plan.preflight == PREFLIGHT_ROOM)
        return preflight && room_is_current(cluster, preflight, moment);
    return moment - preflight->ended_at <= CURRENT_FOR;
}

/* A pod that has been held for long, or whose preflight takes long, is checked less often. */
static bool is_due(const Cluster *cluster, const Pod *pod, Millis now)
{
    const Preflight *preflight = pod->preflight;
    if (pod->plan.preflight == PREFLIGHT_ROOM && now < cluster->room_settled_at)
        return false;
    if (!preflight || preflight->depth < pod->plan.preflight)
        return true;
    if (pod->plan.action ? !pod->plan.hold : pod->plan.ask == ASK_STOP)
        return !preflight_is_current(cluster, pod, now);
    if (!pod->plan.hold && !preflight_is_current(cluster, pod, now))
        return true;
    Millis held_for = MAX(now - pod->held_since, 0), took = preflight->ended_at - preflight->began_at;
    Millis repeat = pod->siblings_changed_at >= preflight->began_at
                        ? SOONEST_REPEAT
                        : MIN(MAX(held_for / 10, SECONDS(1)), LONGEST_REPEAT);
    return now >= preflight->ended_at + MAX(repeat, 3 * took);
}

/* The pods of one owner on one node share a preflight of their workload, unless they have volumes or places
 * of their own.
 */
static bool shares_preflight(const Pod *pod, const Pod *checked)
{
    return pod->plan.preflight == PREFLIGHT_WORKLOAD && pod->eligibility.protection != PROTECTION_STATEFUL &&
           checked->eligibility.protection != PROTECTION_STATEFUL &&
           !owner_needs_proof(owner_kind(owner_of(&pod->facts))) &&
           streq(pod->facts.node, checked->facts.node) &&
           streq(pod->facts.ref.namespace, checked->facts.ref.namespace) &&
           streq(owner_of(&pod->facts)->uid, owner_of(&checked->facts)->uid);
}

/* Safety rule 11: a tenant can make its own preflights slow, so the last slots are for namespaces that have
 * none. */
static bool must_take_turns(const Pod *pod, const Pod *checked, size_t busy_count)
{
    return busy_count >= SHARED_SLOTS && streq(pod->facts.ref.namespace, checked->facts.ref.namespace);
}

static Millis last_checked(const Pod *pod)
{
    return pod->preflight ? pod->preflight->ended_at : LONG_AGO;
}

/* The one that has waited longest, or NULL. */
static Pod *next_pod(const Cluster *cluster, Pod *const *busy, size_t busy_count, Millis now)
{
    Pod *best = NULL;
    EACH_POD_UNDER_REVIEW (pod, cluster) {
        bool idle = pod->plan.preflight && !pod->pending_preflight.serial;
        for (size_t i = 0; idle && i < busy_count; i++)
            idle = !shares_preflight(pod, busy[i]) && !must_take_turns(pod, busy[i], busy_count);
        if (idle && is_due(cluster, pod, now) && (!best || last_checked(pod) < last_checked(best)))
            best = pod;
    }
    return best;
}

void preflights_step(Cluster *cluster, Millis now)
{
    Pod *busy[MAX_PREFLIGHTS];
    size_t count = 0;
    if (!cluster->checked_pods)
        return;
    settle_room(cluster, now);
    EACH_POD_UNDER_REVIEW (pod, cluster)
        if (pod->pending_preflight.serial && count < MAX_PREFLIGHTS)
            busy[count++] = pod;
    for (Pod *pod; count < MAX_PREFLIGHTS && (pod = next_pod(cluster, busy, count, now));
         busy[count++] = pod) {
        Action action = {.id = {.kind = ACTION_PREFLIGHT, .pod = pod->facts.ref},
                         .pod = &pod->facts,
                         .depth = pod->plan.preflight,
                         .stateful = pod->eligibility.protection == PROTECTION_STATEFUL};
        pending_action_start(cluster, &pod->pending_preflight, map_get(&cluster->nodes, pod->facts.node),
                             &action, now);
    }
}

static void keep(Pod *pod, const Preflight *preflight)
{
    preflight_free(pod->preflight);
    pod->preflight = preflight_copy(preflight);
}

void preflights_note(Cluster *cluster, const ActionId *id, const Preflight *preflight, Millis now)
{
    Pod *pod = map_get(&cluster->pods, id->pod.uid);
    if (!pod || pod->pending_preflight.serial != id->serial)
        return;
    Preflight timed = *preflight;
    timed.began_at = pod->pending_preflight.started_at;
    timed.ended_at = now;
    pod->pending_preflight.serial = 0;
    keep(pod, &timed);
    timed.depth = PREFLIGHT_WORKLOAD;
    EACH_POD_OF_OWNER (other, cluster, owner_of(&pod->facts)->uid)
        if (other != pod && !preflight->failed && shares_preflight(other, pod))
            keep(other, &timed);
}
