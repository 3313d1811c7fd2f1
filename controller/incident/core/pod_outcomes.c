#include "controller/incident/core/pod_outcomes.h"

#include "controller/model/core/replacements.h"
#include "controller/model/core/stalls.h"

enum {
    MAX_PODS = 120
};

static bool has_pod(const Incident *incident, const char *uid)
{
    for (size_t i = 0; i < incident->pod_count; i++)
        if (streq(incident->pods[i].ref.uid, uid))
            return true;
    return false;
}

bool pod_outcomes_add(Incident *incident, const IncidentPod *pod)
{
    if (incident->pod_count >= MAX_PODS || has_pod(incident, pod->ref.uid))
        return false;
    *APPEND(incident->pods, incident->pod_count) = *pod;
    return true;
}

static bool is_unreachable(const Node *lost)
{
    if (!lost)
        return false;
    const Verdict *verdict = &lost->verdict;
    return verdict->may_be_dead || lost->deleted ||
           (LOSSES[verdict->loss].shuts_down && !verdict->agent_current);
}

/* A deleted pod that waits for its replacement still gets requests, unless a kubelet has ended it. */
static bool still_serves(const Pod *pod, const Node *lost)
{
    bool runs_on = pod && lost && lost->verdict.stopper != STOPPER_KUBELET &&
                   pod->eligibility.protection != PROTECTION_STATEFUL && pod->phase == PHASE_TERMINATING &&
                   pod->ordered_since == NEVER;
    return pod && pod->facts.ready && (runs_on || (!pod->facts.terminating && !pod->facts.marked)) &&
           !is_unreachable(lost);
}

static IncidentPod record_of(const Cluster *cluster, const Node *node, const Pod *pod, int64_t since)
{
    IncidentPod record = {.ref = pod->facts.ref, .unavailable_since = still_serves(pod, node) ? 0 : since};
    COPY(record.protection, PROTECTIONS[pod->eligibility.protection].name);
    COPY(record.owner_uid, owner_of(&pod->facts)->uid);
    MAP_EACH (const Pod, other, &cluster->pods)
        if (streq(owner_of(&other->facts)->uid, record.owner_uid))
            record.newest_sibling = MAX(record.newest_sibling, other->facts.created);
    return record;
}

bool pod_outcomes_add_pods(Incident *incident, const Cluster *cluster, const Node *node, int64_t since)
{
    int64_t omitted = 0;
    bool changed = false;
    EACH_POD (pod, node) {
        if (!node->verdict.loss || pod->facts.finished || has_pod(incident, pod->facts.ref.uid))
            continue;
        IncidentPod record =
            incident->pod_count < MAX_PODS ? record_of(cluster, node, pod, since) : (IncidentPod){0};
        bool added = pod_outcomes_add(incident, &record);
        changed |= added;
        omitted += !added;
    }
    incident->omitted_pods = MAX(incident->omitted_pods, omitted);
    return changed;
}

bool pod_outcomes_claim(Map *taken, const char *namespace, const char *name)
{
    autofree char *key = xformat("%s/%s", namespace, name);
    if (map_get(taken, key))
        return false;
    map_put(taken, key, taken);
    return true;
}

/* The API server's times are in whole seconds. A StatefulSet's pod comes back under its own name. */
static bool replaces(const Pod *pod, const IncidentPod *old, const OutcomeContext *context)
{
    const PodFacts *facts = &pod->facts;
    bool is_new = facts->created > old->newest_sibling ||
                  (facts->created == old->newest_sibling && pod->first_seen_at > context->known_since);
    return streq(owner_of(facts)->uid, old->owner_uid) &&
           (owner_kind(owner_of(facts))->keeps_names ? streq(facts->ref.name, old->ref.name) : is_new) &&
           pod->eligibility.protection != PROTECTION_CATALOG_UPDATE && pod_serves(context->cluster, facts);
}

static bool expects_replacement(const IncidentPod *record)
{
    return TERM(PROTECTIONS, record->protection) != PROTECTION_CATALOG_UPDATE;
}

static bool find_replacement(IncidentPod *record, const OutcomeContext *context)
{
    MAP_EACH (const Pod, pod, &context->cluster->pods)
        if (replaces(pod, record, context) &&
            pod_outcomes_claim(context->taken, record->ref.namespace, pod->facts.ref.name)) {
            COPY(record->replacement, pod->facts.ref.name);
            COPY(record->replacement_node, pod->facts.node);
            return true;
        }
    return false;
}

static PodOutcome outcome_of(IncidentPod *record, const Pod *pod, const OutcomeContext *context)
{
    Phase phase = pod ? pod->phase : PHASE_REMOVED;
    Hold hold = !pod || !context->lost ? HOLD_NONE
                : pod_shown_hold(pod)  ? pod_shown_hold(pod)
                                       : context->lost->hold;
    /* A replacement that is Ready but not yet available replaces nothing. */
    bool going = !pod || (pod->facts.terminating && hold != HOLD_AWAITING_REPLACEMENT);
    if (going && expects_replacement(record) && find_replacement(record, context))
        return POD_REPLACED;
    if (hold && !HOLDS[hold].routine)
        return POD_HELD;
    if (pod && pod->facts.terminating)
        return POD_DELETED;
    return phase == PHASE_STAYING && context->lost ? POD_WAITING : PHASES[phase].outcome;
}

bool pod_outcomes_follow(Incident *incident, const OutcomeContext *context)
{
    bool changed = false;
    for (IncidentPod *record = incident->pods; record && record < incident->pods + incident->pod_count;
         record++) {
        if (record->outcome == POD_REPLACED)
            continue;
        const Pod *pod = map_get(&context->cluster->pods, record->ref.uid);
        PodOutcome outcome = outcome_of(record, pod, context);
        bool serving =
            outcome == POD_REPLACED || !expects_replacement(record) || still_serves(pod, context->lost);
        changed |= outcome != record->outcome || serving == (record->unavailable_since != 0);
        record->outcome = outcome;
        incident_pod_note_service(record, serving, context->wall_time);
    }
    return changed;
}

static size_t count_of(const Incident *incident, PodOutcome outcome)
{
    size_t count = 0;
    for (size_t i = 0; i < incident->pod_count; i++)
        count += incident->pods[i].outcome == outcome && expects_replacement(&incident->pods[i]);
    return count;
}

bool pod_outcomes_are_settled(const Incident *incident)
{
    for (size_t i = 0; i < incident->pod_count; i++)
        if (incident->pods[i].unavailable_since || incident->pods[i].outcome == POD_RELEASED)
            return false;
    return true;
}

const char *pod_outcomes_outcome(const Incident *incident)
{
    size_t replaced = count_of(incident, POD_REPLACED), stayed = count_of(incident, POD_STAYED);
    size_t open =
        count_of(incident, POD_WAITING) + count_of(incident, POD_RELEASED) + count_of(incident, POD_DELETED);
    if (count_of(incident, POD_HELD))
        return "Held";
    if (open)
        return !incident->final ? "InProgress" : replaced ? "PartlyFailedOver" : "NotReplaced";
    return replaced ? (stayed ? "PartlyFailedOver" : "FailedOver") : stayed ? "Recovered" : "NothingToMove";
}
