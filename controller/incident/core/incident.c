#include "controller/incident/core/incident.h"

#include "common/base/text.h"
#include "controller/incident/core/pod_outcomes.h"
#include "controller/model/core/stalls.h"

enum {
    MAX_ENTRIES = 100,
    FIRST_ENTRIES = 60,
    MAX_HOLDS = 50
};
/* For how long after its node's return an incident waits for its pods to serve. */
#define SETTLE_WITHIN MINUTES(5)
#define LAST_EVENTS_WITHIN SECONDS(1)

static IncidentEntry entry_of(int64_t time, const char *reason, const PodRef *pod, const char *message)
{
    IncidentEntry entry = {.time = time};
    COPY(entry.reason, reason);
    if (pod)
        FORMAT(entry.pod, "%s/%s", pod->namespace, pod->name);
    ESCAPE(entry.message, message);
    return entry;
}

/* Of a long story, the beginning and the end are kept. */
static void add_entry(Story *story, const IncidentEntry *entry)
{
    Incident *incident = &story->incident;
    if (incident->entry_count >= MAX_ENTRIES) {
        incident->omitted_entries++;
        memmove(&incident->timeline[FIRST_ENTRIES], &incident->timeline[FIRST_ENTRIES + 1],
                (--incident->entry_count - FIRST_ENTRIES) * sizeof *entry);
    }
    *APPEND(incident->timeline, incident->entry_count) = *entry;
    story->changed = true;
}

static void tell(Story *story, int64_t time, const char *reason, const PodRef *pod, const char *message)
{
    IncidentEntry entry = entry_of(time, reason, pod, message);
    add_entry(story, &entry);
}

static Millis first_sign(const Node *node)
{
    const Evidence *e = &node->evidence;
    Millis last_heard = MAX(MAX(e->heartbeat_at, e->renewed_at), e->first_seen_at);
    switch (node->verdict.loss) {
    case LOSS_KUBELET_STOPPED:
    case LOSS_KUBELET_CRASHING:
    case LOSS_KUBELET_HUNG:
        return e->state_since;
    case LOSS_RUNTIME_DOWN:
        return e->runtime_since;
    case LOSS_NOT_READY:
        return MIN(e->not_ready_since, MAX(e->renewed_at, e->first_seen_at));
    default:
        return last_heard;
    }
}

Story story_begin(const Node *node, Instant at)
{
    Story story = {.incident = {.start = at.wall - (at.now - first_sign(node)),
                                .loss = reason_of(&LOSSES[node->verdict.loss])},
                   .known_since = at.now,
                   .ended_at = NEVER};
    autofree char *message = xformat("The node counts as lost, because %s", story.incident.loss.message);
    COPY(story.incident.node, node->name);
    tell(&story, at.wall, story.incident.loss.name, NULL, message);
    return story;
}

Story story_take_over(Incident *stored, Millis now)
{
    Story story = {
        .incident = *stored, .known_since = now, .ended_at = stored->end ? now : NEVER, .taken_over = true};
    *stored = (Incident){0};
    return story;
}

bool story_hear(Story *story, const Notice *notice, int64_t wall_time)
{
    const Incident *incident = &story->incident;
    const PodRef *pod = NULL;
    for (size_t i = 0; !pod && i < incident->pod_count; i++)
        if (streq(incident->pods[i].ref.uid, notice->pod_uid))
            pod = &incident->pods[i].ref;
    if (!pod && !(streq(notice->kind, "Node") && streq(notice->name, incident->node)))
        return false;
    tell(story, wall_time, notice->reason, pod, notice->message);
    return true;
}

/* A hold that comes back is the same entry. Its `until` has just been set if it was open. */
static void note_hold(Story *story, const PodRef *pod, const HoldText *text, int64_t wall_time)
{
    Incident *incident = &story->incident;
    IncidentEntry entry = entry_of(wall_time, text->name, pod, text->message);
    IncidentHold *hold = incident->holds, *end = hold ? hold + incident->hold_count : NULL;
    while (hold != end && !(streq(hold->first.reason, entry.reason) && streq(hold->first.pod, entry.pod)))
        hold++;
    if (hold == end && incident->hold_count >= MAX_HOLDS)
        return;
    if (hold == end)
        hold = APPEND(incident->holds, incident->hold_count);
    else
        entry.time = hold->first.time;
    story->changed |= hold->until != wall_time || !streq(hold->first.message, entry.message);
    *hold = (IncidentHold){entry};
}

static void follow_holds(Story *story, const Cluster *cluster, const Node *node, int64_t wall_time)
{
    Incident *incident = &story->incident;
    for (size_t i = 0; i < incident->hold_count; i++)
        incident->holds[i].until =
            incident->holds[i].until ? MIN(incident->holds[i].until, wall_time - 1) : wall_time;
    if (node && node_shown_hold(node)) {
        HoldText text = node_hold_text(cluster, node);
        note_hold(story, NULL, &text, wall_time);
    }
    for (const Pod *pod = node ? node->pods : NULL; pod; pod = pod->next_on_node)
        if (pod_shown_hold(pod)) {
            HoldText text = pod_hold_text(cluster, node, pod);
            note_hold(story, &pod->facts.ref, &text, wall_time);
        }
    for (size_t i = 0; i < incident->hold_count; i++)
        story->changed |= incident->holds[i].until == wall_time;
}

/* The first cause that is known stays, whatever happens to the node later. */
static void follow_cause(Story *story, const Node *node)
{
    Diagnosis cause = diagnosis_of_loss(node->verdict.loss, node->diagnosis), *kept = &story->incident.cause;
    if (node->verdict.loss && (!*kept->name || (!diagnosis_is_known(kept) && diagnosis_is_known(&cause)))) {
        *kept = cause;
        story->changed = true;
    }
}

/* A controller that has just started, or was blind, takes a silent node for healthy until it has listened for
 * a while. */
static void follow_end(Story *story, const Node *node, Instant at)
{
    if (node && (node->episode.since != NEVER || node->evidence.renewed_at < story->known_since))
        return;
    story->ended_at = at.now;
    story->incident.end = at.wall;
    COPY(story->incident.ended_by, node ? "Recovery" : "NodeDeletion");
    tell(story, at.wall, node ? "NodeBack" : "NodeDeleted", NULL,
         node ? "The node is healthy again" : "The Node was deleted");
}

static void set_outcome(Story *story)
{
    const char *outcome = fates_outcome(&story->incident);
    story->changed |= !streq(outcome, story->incident.outcome);
    COPY(story->incident.outcome, outcome);
}

void story_follow(Story *story, const Cluster *cluster, Map *taken, Instant at)
{
    Incident *incident = &story->incident;
    const Node *node = map_get(&cluster->nodes, incident->node);
    node = node && node->exists ? node : NULL;
    if (!incident->end)
        follow_end(story, node, at);
    const Node *lost = incident->end ? NULL : node;
    if (lost) {
        follow_cause(story, lost);
        story->changed |=
            fates_add_pods(incident, cluster, lost, story->known_since == at.now ? incident->start : at.wall);
    }
    FateContext context = {.cluster = cluster,
                           .lost = lost,
                           .taken = taken,
                           .wall_time = at.wall,
                           .known_since = story->taken_over ? NEVER : story->known_since};
    story->changed |= fates_follow(incident, &context);
    follow_holds(story, cluster, lost, at.wall);
    set_outcome(story);
    if (at.now >= story->ended_at + (fates_are_settled(incident) ? LAST_EVENTS_WITHIN : SETTLE_WITHIN))
        story_finish(story, at.wall);
}

void story_claim_replacements(const Story *story, Map *taken)
{
    for (size_t i = 0; i < story->incident.pod_count; i++)
        (void)fates_claim(taken, story->incident.pods[i].ref.namespace, story->incident.pods[i].replacement);
}

void story_absorb(Story *story, const Story *later)
{
    for (size_t i = 1; i < later->incident.entry_count; i++)
        add_entry(story, &later->incident.timeline[i]);
    for (size_t i = 0; i < later->incident.pod_count; i++)
        (void)fates_add(&story->incident, &later->incident.pods[i]);
}

void story_finish(Story *story, int64_t wall_time)
{
    for (size_t i = 0; i < story->incident.pod_count; i++)
        incident_pod_note_service(&story->incident.pods[i], true, wall_time);
    story->incident.final = story->changed = true;
    set_outcome(story);
}
