#include "controller/incident/core/incident.h"

#include "common/base/text.h"
#include "controller/incident/core/pod_outcomes.h"
#include "controller/incident/core/service.h"
#include "controller/model/core/cause.h"
#include "controller/model/core/stalls.h"

enum {
    MAX_ENTRIES = 100,
    FIRST_ENTRIES = 60,
    MAX_HOLDS = 50
};
/* For how long after its node's return an incident waits for its pods to serve. */
#define SETTLE_WITHIN MINUTES(5)
#define LAST_EVENTS_WITHIN SECONDS(1)
/* A kubelet may renew its Lease before it writes the boot id to its Node. */
#define BOOT_ID_WITHIN SECONDS(10)
/* While the node is away: for how long the replacements must hold, and for how long nothing may move. */
#define SETTLED_AFTER MINUTES(1)
#define TIMEOUT_AFTER MINUTES(10)
/* The failover's own requests go first. */
#define LIST_AFTER SECONDS(1)

static IncidentEntry entry_of(int64_t time, const char *reason, const PodRef *pod, const char *message)
{
    IncidentEntry entry = {.time = time};
    COPY(entry.reason, reason);
    if (pod)
        FORMAT(entry.pod, "%s/%s", pod->namespace, pod->name);
    ESCAPE(entry.message, message);
    return entry;
}

/* Of a long incident, the beginning and the end are kept. */
static void add_entry(TrackedIncident *tracked, const IncidentEntry *entry)
{
    Incident *incident = &tracked->incident;
    if (incident->entry_count >= MAX_ENTRIES) {
        incident->omitted_entries++;
        memmove(&incident->timeline[FIRST_ENTRIES], &incident->timeline[FIRST_ENTRIES + 1],
                (--incident->entry_count - FIRST_ENTRIES) * sizeof *entry);
    }
    *APPEND(incident->timeline, incident->entry_count) = *entry;
    tracked->changed = true;
}

static void tell(TrackedIncident *tracked, int64_t time, const char *reason, const PodRef *pod,
                 const char *message)
{
    IncidentEntry entry = entry_of(time, reason, pod, message);
    add_entry(tracked, &entry);
}

TrackedIncident tracked_begin(const Node *node, Instant at)
{
    TrackedIncident tracked = {
        .incident = {.start = wall_at(at, node->verdict.since), .loss = loss_text(node_told_loss(node))},
        .known_since = at.now,
        .ended_at = NEVER,
        .settled_since = NEVER,
        .progress_at = at.now,
        .list_at = at.now + LIST_AFTER};
    Incident *incident = &tracked.incident;
    autofree char *message =
        xformat(LOSSES[node_told_loss(node)].planned ? "The node goes as planned: %s"
                                                     : "The node counts as lost, because %s",
                incident->loss.message);
    COPY(incident->node, node->name);
    COPY(incident->node_uid, node->facts.uid);
    COPY(incident->boot_id, node->facts.boot_id);
    tell(&tracked, at.wall, incident->loss.name, NULL, message);
    return tracked;
}

TrackedIncident tracked_take_over(Incident *stored, Millis now)
{
    TrackedIncident tracked = {.incident = *stored,
                               .known_since = now,
                               .ended_at = incident_awaits_node(stored) ? NEVER : now,
                               .settled_since = NEVER,
                               .progress_at = now,
                               .progress = pod_outcomes_progress(stored),
                               .list_at = now,
                               .taken_over = true};
    *stored = (Incident){0};
    return tracked;
}

bool tracked_hear(TrackedIncident *tracked, const Cluster *cluster, const Notice *notice, int64_t wall_time)
{
    Incident *incident = &tracked->incident;
    IncidentPod *record = pod_outcomes_find(incident, notice->pod_uid);
    if (!record && !(streq(notice->kind, "Node") && streq(notice->name, incident->node)))
        return false;
    if (record)
        pod_outcomes_hear(record, cluster, notice);
    tell(tracked, wall_time, notice->reason, record ? &record->ref : NULL, notice->message);
    return true;
}

/* A hold that comes back is the same entry. Its `until` has just been set if it was open. */
static void note_hold(TrackedIncident *tracked, const PodRef *pod, const HoldText *text, int64_t wall_time)
{
    Incident *incident = &tracked->incident;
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
    tracked->changed |= hold->until != wall_time || !streq(hold->first.message, entry.message);
    *hold = (IncidentHold){entry};
}

/* NULL once it is deleted, even if another has its name by now. */
static const Node *node_of(const Incident *incident, const Cluster *cluster)
{
    const Node *node = map_get(&cluster->nodes, incident->node);
    bool same =
        node && node_is_known(node) && (!*incident->node_uid || streq(incident->node_uid, node->facts.uid));
    return same ? node : NULL;
}

void tracked_follow_holds(TrackedIncident *tracked, const Cluster *cluster, int64_t wall_time)
{
    Incident *incident = &tracked->incident;
    const Node *node = incident_awaits_node(incident) ? node_of(incident, cluster) : NULL;
    for (size_t i = 0; i < incident->hold_count; i++)
        incident->holds[i].until =
            incident->holds[i].until ? MIN(incident->holds[i].until, wall_time - 1) : wall_time;
    if (node && node_shown_hold(node)) {
        HoldText text = node_hold_text(cluster, node);
        note_hold(tracked, NULL, &text, wall_time);
    }
    for (const Pod *pod = node ? node->pods : NULL; pod; pod = pod->next_on_node)
        if (pod_shown_hold(pod)) {
            HoldText text = pod_hold_text(cluster, node, pod);
            note_hold(tracked, &pod->facts.ref, &text, wall_time);
        }
    for (size_t i = 0; i < incident->hold_count; i++)
        tracked->changed |= incident->holds[i].until == wall_time;
}

/* The first cause that is known stays, whatever happens to the node later. But the agent may read a crashed
 * kubelet's log before the fatal line is in it. */
static void follow_cause(TrackedIncident *tracked, const Cluster *cluster, const Node *node)
{
    Diagnosis cause = node_cause(cluster, node), *kept = &tracked->incident.cause;
    bool is_vague = !diagnosis_is_known(kept) ||
                    (TERM(DIAGNOSES, kept->name) == DIAGNOSIS_CRASHED && !streq(cause.name, kept->name) &&
                     node->verdict.loss == LOSS_KUBELET_CRASHING);
    if (node->verdict.loss && (!*kept->name || (is_vague && diagnosis_is_known(&cause)))) {
        *kept = cause;
        tracked->changed = true;
    }
}

static bool is_other_boot(const Incident *incident, const char *boot_id)
{
    return *incident->boot_id && *boot_id && !streq(incident->boot_id, boot_id);
}

static void follow_boot(TrackedIncident *tracked, const Node *node)
{
    const Incident *incident = &tracked->incident;
    tracked->was_silent |= node->verdict.may_be_dead || LOSSES[incident_loss(incident)].silent;
    tracked->rebooted |=
        is_other_boot(incident, node->facts.boot_id) ||
        (node->verdict.agent_current && is_other_boot(incident, node->evidence.heartbeat.boot_id));
}

/* A machine that was fenced, or meant to go off, says nothing of why it fell silent. */
static Absence absence_of(const TrackedIncident *tracked)
{
    const Incident *incident = &tracked->incident;
    const LossRow *loss = &LOSSES[incident_loss(incident)];
    bool unexplained = tracked->was_silent && !loss->planned && !loss->shuts_down &&
                       TERM(DIAGNOSES, incident->cause.name) != DIAGNOSIS_CERTIFICATE_EXPIRED;
    if (!tracked->rebooted)
        return unexplained && *incident->boot_id ? ABSENCE_PARTITION : ABSENCE_UNKNOWN;
    bool was_switched_off =
        pod_outcomes_were_fenced(incident) && TERM(DIAGNOSES, incident->cause.name) != DIAGNOSIS_POWERED_OFF;
    return unexplained && !loss->agent_stands_in && !was_switched_off ? ABSENCE_POWER_CUT : ABSENCE_REBOOT;
}

static void set_end(TrackedIncident *tracked, IncidentEnd end, int64_t wall_time)
{
    Incident *incident = &tracked->incident;
    incident->end = end ? wall_time : 0;
    incident->final = end >= END_SETTLED;
    COPY(incident->ended_by, INCIDENT_ENDS[end].name);
    tracked->changed = true;
}

/* Sets what the node returned from, and gives the entry that says so. */
static IncidentEntry name_absence(Incident *incident, IncidentEnd end, Absence absence)
{
    autofree char *message =
        xformat("%s%s%s", INCIDENT_ENDS[end].meaning, absence ? ": " : "", ABSENCES[absence].meaning);
    COPY(incident->returned_from, ABSENCES[absence].name);
    for (size_t i = 0; absence == ABSENCE_POWER_CUT && i < incident->pod_count; i++)
        incident->pods[i].unavailable_at_most = false;
    return entry_of(incident->end, end == END_RECOVERY ? "NodeBack" : "NodeDeleted", NULL, message);
}

/* A controller that has just started, or was blind, takes a silent node for healthy until it has listened for
 * a while. */
static void follow_return(TrackedIncident *tracked, const Node *node, Instant at)
{
    Incident *incident = &tracked->incident;
    if (node && (node->episode.since != NEVER || node->evidence.renewed_at < tracked->known_since))
        return;
    IncidentEnd end = node ? END_RECOVERY : END_NODE_DELETION;
    tracked->ended_at = at.now;
    tracked->boot_id_due_at = node && !tracked->rebooted ? at.now + BOOT_ID_WITHIN : 0;
    set_end(tracked, end, at.wall);
    IncidentEntry entry = name_absence(incident, end, node ? absence_of(tracked) : ABSENCE_UNKNOWN);
    add_entry(tracked, &entry);
}

/* The node is back with the boot id that it had. Only its agent can say at once that this is up to date. */
static void follow_late_boot(TrackedIncident *tracked, const Node *node)
{
    Incident *incident = &tracked->incident;
    follow_boot(tracked, node);
    if (tracked->rebooted || node->verdict.agent_current)
        tracked->boot_id_due_at = 0;
    for (size_t i = 0; tracked->rebooted && i < incident->entry_count; i++)
        if (streq(incident->timeline[i].reason, "NodeBack"))
            incident->timeline[i] = name_absence(incident, END_RECOVERY, absence_of(tracked));
    tracked->changed |= tracked->rebooted;
}

/* An incident ends although its node stays away. It opens again if a pod moves after all. */
static void follow_absence(TrackedIncident *tracked, Instant at)
{
    Incident *incident = &tracked->incident;
    size_t progress = pod_outcomes_progress(incident);
    if (progress > tracked->progress) {
        tracked->progress = progress;
        tracked->progress_at = at.now;
        set_end(tracked, END_NONE, at.wall);
    }
    tracked->settled_since = pod_outcomes_are_settled(incident) ? MIN(tracked->settled_since, at.now) : NEVER;
    IncidentEnd end = at.now >= MAX(tracked->settled_since, tracked->progress_at) + SETTLED_AFTER
                          ? END_SETTLED
                      : at.now >= tracked->progress_at + TIMEOUT_AFTER ? END_TIMEOUT
                                                                       : END_NONE;
    if (!end || incident->final)
        return;
    set_end(tracked, end, at.wall);
    tell(tracked, at.wall, INCIDENT_ENDS[end].name, NULL, INCIDENT_ENDS[end].meaning);
    /* What happens to the replacements from now on is no part of this loss. */
    for (size_t i = 0; i < incident->pod_count; i++)
        *incident->pods[i].memory.replacement_uid = '\0';
}

static void set_outcome(TrackedIncident *tracked)
{
    const char *outcome = pod_outcomes_outcome(&tracked->incident);
    tracked->changed |= !streq(outcome, tracked->incident.outcome);
    COPY(tracked->incident.outcome, outcome);
}

static void finish(TrackedIncident *tracked, int64_t wall_time)
{
    for (size_t i = 0; i < tracked->incident.pod_count; i++)
        service_end_spell(&tracked->incident.pods[i], wall_time);
    tracked->incident.final = tracked->changed = true;
    set_outcome(tracked);
}

void tracked_follow(TrackedIncident *tracked, const Cluster *cluster, Claims *claims, Instant at)
{
    Incident *incident = &tracked->incident;
    const Node *node = node_of(incident, cluster);
    if (node && incident_awaits_node(incident))
        follow_boot(tracked, node);
    if (incident_awaits_node(incident))
        follow_return(tracked, node, at);
    if (node && at.now < tracked->boot_id_due_at)
        follow_late_boot(tracked, node);
    OutcomeContext context = {.cluster = cluster,
                              .lost = incident_awaits_node(incident) ? node : NULL,
                              .claims = claims,
                              .at = at,
                              .start = incident->start,
                              .known_since = tracked->taken_over ? NEVER : tracked->known_since,
                              .rebooted = tracked->rebooted};
    if (context.lost) {
        follow_cause(tracked, cluster, node);
        tracked->changed |= pod_outcomes_add_pods(incident, &context);
    }
    tracked->changed |= pod_outcomes_follow(incident, &context);
    if (context.lost)
        follow_absence(tracked, at);
    set_outcome(tracked);
    Millis wait = pod_outcomes_are_settled(incident) ? LAST_EVENTS_WITHIN : SETTLE_WITHIN;
    if (at.now >= MAX(tracked->ended_at + wait, tracked->boot_id_due_at))
        finish(tracked, at.wall);
}

void tracked_absorb(TrackedIncident *tracked, const TrackedIncident *later)
{
    for (size_t i = 1; i < later->incident.entry_count; i++)
        add_entry(tracked, &later->incident.timeline[i]);
    for (size_t i = 0; i < later->incident.pod_count; i++)
        (void)pod_outcomes_add(&tracked->incident, &later->incident.pods[i]);
}

void tracked_cut_short(TrackedIncident *tracked, int64_t wall_time)
{
    if (!pod_outcomes_are_settled(&tracked->incident))
        tell(tracked, wall_time, "LostAgain", NULL,
             "The node is lost again, which begins a new incident. This one shows no later replacement");
    finish(tracked, wall_time);
}
