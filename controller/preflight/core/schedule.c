#include "controller/preflight/core/schedule.h"

#define CURRENT_FOR SECONDS(2)
#define SOONEST_REPEAT 250
#define LONGEST_REPEAT SECONDS(15)
/* The replacement may be one that we do not watch. */
#define PLACED_WITHIN SECONDS(2)
enum {
    MAX_SURVEYS = 8 /* at once */
};

void surveys_take_room(Cluster *cluster, const char *owner_uid, Millis now)
{
    COPY(cluster->room_taken_by, owner_uid);
    cluster->room_taken_at = now;
    cluster->room_settled_at = now + PLACED_WITHIN;
}

/* A StatefulSet replaces a pod only once it is gone. Until then each search for room allows for that pod. */
static bool has_taken_room(const Cluster *cluster, const Pod *pod)
{
    Millis since = is_of_stateful_set(&pod->facts) && pod->facts.terminating ? pod->terminating_since
                                                                             : pod->first_seen_at;
    return since >= cluster->room_taken_at && *pod->facts.node &&
           streq(owner_of(&pod->facts)->uid, cluster->room_taken_by);
}

static void settle_room(Cluster *cluster, Millis now)
{
    if (now >= cluster->room_settled_at)
        return;
    MAP_EACH (const Pod, pod, &cluster->pods)
        if (has_taken_room(cluster, pod))
            cluster->room_settled_at = now;
}

/* Safety rule 5: the node that had room may have been cordoned or lost since. */
static bool room_is_gone(const Cluster *cluster, const Survey *survey)
{
    return *survey->room_on && !node_takes_pods(cluster, map_get(&cluster->nodes, survey->room_on));
}

bool survey_is_current(const Cluster *cluster, const Pod *pod, Millis moment)
{
    const Survey *survey = pod->survey;
    if (!pod->plan.survey)
        return true;
    return survey && moment - survey->ended_at <= CURRENT_FOR &&
           (pod->plan.survey < SURVEY_ROOM ||
            (survey->began_at >= cluster->room_settled_at && !room_is_gone(cluster, survey)));
}

/* A pod that has been held for long, or whose survey takes long, is surveyed less often. */
static bool is_due(const Cluster *cluster, const Pod *pod, Millis now)
{
    const Survey *survey = pod->survey;
    if (pod->plan.survey == SURVEY_ROOM && now < cluster->room_settled_at)
        return false;
    if (!survey || survey->depth < pod->plan.survey)
        return true;
    if (pod->plan.remedy && !pod->plan.hold)
        return !survey_is_current(cluster, pod, now);
    Millis held_for = MAX(now - pod->held_since, 0), took = survey->ended_at - survey->began_at;
    Millis repeat = pod->siblings_changed_at >= survey->began_at
                        ? SOONEST_REPEAT
                        : MIN(MAX(held_for / 10, SECONDS(1)), LONGEST_REPEAT);
    return now >= survey->ended_at + MAX(repeat, 3 * took);
}

/* The pods of one owner on one node share a survey of their workload, unless they have volumes of their own.
 */
static bool shares_survey(const Pod *pod, const Pod *surveyed)
{
    return pod->plan.survey == SURVEY_WORKLOAD && pod->eligibility.protection != PROTECTION_STATEFUL &&
           surveyed->eligibility.protection != PROTECTION_STATEFUL &&
           streq(pod->facts.node, surveyed->facts.node) &&
           streq(pod->facts.ref.namespace, surveyed->facts.ref.namespace) &&
           streq(owner_of(&pod->facts)->uid, owner_of(&surveyed->facts)->uid);
}

/* Safety rule 11: a tenant can make its own surveys slow, so the last slots are for namespaces that have
 * none. */
static bool must_take_turns(const Pod *pod, const Pod *surveyed, size_t busy_count)
{
    return busy_count >= MAX_SURVEYS / 2 && streq(pod->facts.ref.namespace, surveyed->facts.ref.namespace);
}

static Millis last_surveyed(const Pod *pod)
{
    return pod->survey ? pod->survey->ended_at : LONG_AGO;
}

/* The one that has waited longest, or NULL. */
static Pod *next_pod(const Cluster *cluster, Pod *const *busy, size_t busy_count, Millis now)
{
    Pod *best = NULL;
    MAP_EACH (Pod, pod, &cluster->pods) {
        bool idle = pod->plan.survey && !pod->pending_survey.serial;
        for (size_t i = 0; idle && i < busy_count; i++)
            idle = !shares_survey(pod, busy[i]) && !must_take_turns(pod, busy[i], busy_count);
        if (idle && is_due(cluster, pod, now) && (!best || last_surveyed(pod) < last_surveyed(best)))
            best = pod;
    }
    return best;
}

void surveys_step(Cluster *cluster, Millis now)
{
    Pod *busy[MAX_SURVEYS];
    size_t count = 0;
    if (!cluster->surveyed_pods)
        return;
    settle_room(cluster, now);
    MAP_EACH (Pod, pod, &cluster->pods)
        if (pod->pending_survey.serial && count < MAX_SURVEYS)
            busy[count++] = pod;
    for (Pod *pod; count < MAX_SURVEYS && (pod = next_pod(cluster, busy, count, now)); busy[count++] = pod) {
        Action action = {.id = {.kind = ACTION_SURVEY, .pod = pod->facts.ref},
                         .pod = &pod->facts,
                         .depth = pod->plan.survey,
                         .stateful = pod->eligibility.protection == PROTECTION_STATEFUL};
        pending_action_start(cluster, &pod->pending_survey, map_get(&cluster->nodes, pod->facts.node),
                             &action, now);
    }
}

static void keep(Pod *pod, const Survey *survey)
{
    survey_free(pod->survey);
    pod->survey = survey_copy(survey);
}

void surveys_note(Cluster *cluster, const ActionId *id, const Survey *survey, Millis now)
{
    Pod *pod = map_get(&cluster->pods, id->pod.uid);
    if (!pod || pod->pending_survey.serial != id->serial)
        return;
    Survey timed = *survey;
    timed.began_at = pod->pending_survey.started_at;
    timed.ended_at = now;
    pod->pending_survey.serial = 0;
    keep(pod, &timed);
    timed.depth = SURVEY_WORKLOAD;
    MAP_EACH (Pod, other, &cluster->pods)
        if (other != pod && !survey->failed && shares_survey(other, pod))
            keep(other, &timed);
}
