#include "controller/model/core/cluster.h"

#include "common/base/text.h"

#define ECHO_WITHIN SECONDS(10)
/* Longer than the longest wait between two attempts at a write. */
#define BLOCKED_FOR SECONDS(30)

void cluster_init(Cluster *cluster, const Rules *rules, const Effects *effects)
{
    *cluster = (Cluster){
        .rules = rules,
        .effects = effects,
        .visibility = {.listening_since = NEVER, .trusting_since = NEVER},
        .contact_at = LONG_AGO,
        .write_failed_at = LONG_AGO,
        .blocked_until = LONG_AGO,
        .forget_none_until = LONG_AGO,
        .braked_at = LONG_AGO,
        .roll_call_since = LONG_AGO,
        .granted_at = LONG_AGO,
        .room_settled_at = LONG_AGO,
    };
}

static void node_free(void *value)
{
    Node *node = value;
    node_facts_free(&node->facts);
    kept_spec_free(node->own_spec);
    free(node->teardowns);
    free(node->diagnosis);
    free(node->stops);
    free(node->pod_write);
    fence_notes_free(node->fencing);
    free(node->problem);
    free(node);
}

void cluster_free(Cluster *cluster)
{
    map_clear(&cluster->nodes, node_free);
    map_clear(&cluster->pods, pod_free);
    pod_indexes_free(&cluster->indexes);
    map_clear(&cluster->changed_nodes, NULL);
    map_clear(&cluster->namespaces, free);
    map_clear(&cluster->catalogs, free);
    map_clear(&cluster->fast_nodes, NULL);
    map_clear(&cluster->moves, free);
    map_clear(&cluster->owners, free);
    map_clear(&cluster->shares, free);
    shared_specs_free(&cluster->shared_specs);
    fence_devices_free(&cluster->devices);
    free(cluster->stray_connections);
}

bool cluster_can_see(Cluster *cluster, Millis now)
{
    if (!cluster->watching || now - cluster->contact_at > BLIND_AFTER + 2 * cluster->visibility.lag)
        cluster->visibility.listening_since = NEVER;
    else if (cluster->visibility.listening_since == NEVER)
        cluster->visibility.listening_since = now;
    return cluster->visibility.listening_since != NEVER;
}

void cluster_note_watching(Cluster *cluster, bool all_live, Millis now)
{
    cluster->watching = all_live;
    cluster_can_see(cluster, now);
}

void cluster_note_contact(Cluster *cluster, Millis now)
{
    cluster_can_see(cluster, now); /* to notice the gap that this contact ends */
    cluster->contact_at = now;
    cluster_can_see(cluster, now);
}

void cluster_note_failed_write(Cluster *cluster, Millis now)
{
    if (now - cluster->write_failed_at < BLOCKED_FOR)
        cluster->blocked_until = now + BLOCKED_FOR;
    cluster->write_failed_at = now;
}

void cluster_note_problem(Cluster *cluster, const char *node_name, const char *problem)
{
    Node *node = map_get(&cluster->nodes, node_name);
    if (!node)
        return;
    free(node->problem);
    node->problem = xstrdup(problem);
}

void cluster_note_admission(Cluster *cluster, bool enforced, Millis now)
{
    cluster->visibility.trusting_since = enforced ? MIN(cluster->visibility.trusting_since, now) : NEVER;
}

static void note_change_on(Cluster *cluster, const char *node_name)
{
    if (!map_get(&cluster->changed_nodes, node_name))
        map_put(&cluster->changed_nodes, node_name, cluster);
}

void cluster_keep_spec(Cluster *cluster, Node *node, ReportSpec *spec)
{
    node->spec = spec_keep(&cluster->shared_specs, &node->own_spec, spec);
}

static Node *node_named(Cluster *cluster, const char *name, Millis now)
{
    Node *node = map_get(&cluster->nodes, name);
    if (node)
        return node;
    node = xcalloc(1, sizeof *node + strlen(name) + 1);
    memcpy(node->name, name, strlen(name) + 1);
    evidence_init(&node->evidence, cluster->rules, now);
    cluster_keep_spec(cluster, node, &(ReportSpec){0});
    node->unhealthy_since = node->episode.since = NEVER;
    node->spec_written_at = node->kubelet_away_at = node->catalog_left_at = node->pod_written_at = LONG_AGO;
    map_put(&cluster->nodes, name, node);
    return node;
}

void cluster_note_node(Cluster *cluster, const char *name, NodeFacts *facts, Millis now)
{
    Node *node = node_named(cluster, name, now);
    if (!node->exists) {
        note_change_on(cluster, name);
        node->evidence.first_seen_at = now;
        node->evidence.has_worked = node->deleted = false;
        node->evidence.deleted_at = NEVER;
        node->evidence.not_ready_since = node->unhealthy_since = node->episode.since = NEVER;
    }
    if (!streq(node->facts.kubelet_address, facts->kubelet_address)) {
        node->evidence.probe = NEVER_PROBED;
        node->pending_probe = (PendingAction){0};
    }
    node->exists = true;
    node_facts_free(&node->facts);
    node->facts = *facts;
    *facts = (NodeFacts){0};
    evidence_note_node(&node->evidence, &node->facts, cluster->rules, now);
}

void cluster_note_lease(Cluster *cluster, const char *name, const char *stamp, Millis now)
{
    Node *node = node_named(cluster, name, now);
    node->has_lease = true;
    cluster_can_see(cluster, now);
    evidence_note_lease(&node->evidence, stamp, &cluster->visibility, now);
}

uint64_t listing_digest(const ReportSpec *spec)
{
    uint64_t digest = 0;
    for (const ProtectedPod *pod = spec->pods; pod && pod < spec->pods + spec->pod_count; pod++) {
        const char *const parts[] = {pod->ref.uid, pod->protection, pod->hold.name, pod->hold.message};
        for (size_t i = 0; i < COUNT(parts); i++)
            digest = digest * 0x100000001b3 + text_hash(parts[i]);
    }
    return digest;
}

void cluster_note_spec(Cluster *cluster, Node *node, int64_t generation, ReportSpec *spec, Millis now)
{
    /* The reply to our own write can overtake the watch. Otherwise the watch is right, even if it goes back:
     * so does the generation after a restore of etcd. */
    bool overtaken = generation < node->generation && now - node->spec_written_at < ECHO_WITHIN;
    if (!overtaken)
        node->stored_listing = listing_digest(spec);
    free(TAKE(spec->pods));
    spec->pod_count = 0;
    if (!overtaken && (generation != node->generation || !report_spec_equal(spec, node->spec))) {
        if (spec->period)
            evidence_note_period(&node->evidence, spec->period, now);
        cluster_keep_spec(cluster, node, spec);
        node->generation = generation;
    }
    node->has_report = true;
    report_spec_free(spec);
}

void cluster_note_report(Cluster *cluster, const char *name, const Heartbeat *heartbeat, int64_t generation,
                         ReportSpec *spec, Millis now)
{
    Node *node = node_named(cluster, name, now);
    bool first = !node->has_report;
    if (first)
        node->evidence.agent_absent = spec->verdict.agent_absent; /* what the last leader had learnt */
    cluster_note_spec(cluster, node, generation, spec, now);
    evidence_note_heartbeat(&node->evidence, heartbeat, first, now);
}

void cluster_note_answers(Cluster *cluster, const char *name, const ReportStatus *status)
{
    Node *node = map_get(&cluster->nodes, name);
    if (!node || status->sequence != node->evidence.heartbeat.sequence)
        return;
    free(TAKE(node->teardowns));
    free(TAKE(node->stops));
    node->teardown_count = node->stop_count = 0;
    for (size_t i = 0; i < MIN(status->teardown_count, MAX_TEARDOWNS); i++)
        *APPEND(node->teardowns, node->teardown_count) = status->teardowns[i];
    for (size_t i = 0; i < MIN(status->stop_count, MAX_SPEC_PODS + MAX_TEARDOWNS); i++) {
        StopAnswer *answer = APPEND(node->stops, node->stop_count);
        COPY(answer->pod_uid, status->stops[i].ref.uid);
        answer->state = status->stops[i].state;
    }
}

StopState node_stop_state(const Node *node, const char *pod_uid)
{
    for (size_t i = 0; i < node->stop_count; i++)
        if (streq(node->stops[i].pod_uid, pod_uid))
            return node->stops[i].state;
    return STOP_UNANSWERED;
}

void cluster_note_diagnosis(Cluster *cluster, const char *name, const ReportStatus *status)
{
    Node *node = map_get(&cluster->nodes, name);
    Diagnosis diagnosis = report_status_diagnosis(status);
    COPY(node->sickness,
         *status->sickness.name ? DIAGNOSES[TERM(DIAGNOSES, status->sickness.name)].name : "");
    free(TAKE(node->diagnosis));
    if (!*diagnosis.name)
        return;
    node->diagnosis = NEW(Diagnosis);
    COPY(node->diagnosis->name, DIAGNOSES[TERM(DIAGNOSES, diagnosis.name)].name);
    ESCAPE(node->diagnosis->evidence, diagnosis.evidence);
}

static void drop_if_unknown(Cluster *cluster, Node *node)
{
    if (node_is_known(node) || node->has_lease || node->has_report)
        return;
    for (size_t i = 0; i < node->spec->dead_connection_count; i++)
        *APPEND(cluster->stray_connections, cluster->stray_connection_count) =
            node->spec->dead_connections[i];
    node_free(map_remove(&cluster->nodes, node->name));
}

static void outdate_preflight(Pod *pod)
{
    if (pod->preflight)
        pod->preflight->ended_at = LONG_AGO;
    pod->pending_preflight.serial = 0;
}

void cluster_forget_node(Cluster *cluster, const char *name, Millis now)
{
    Node *node = map_get(&cluster->nodes, name);
    if (!node)
        return;
    node->exists = false;
    node->deleted = true;
    node->evidence.deleted_at = now;
    EACH_POD (pod, node) /* its volumes' attachments matter now */
        outdate_preflight(pod);
    node->pretended = (Marks){0};
    free(TAKE(node->facts.fence)); /* that was the word on a Node, which nobody can take back now */
}

void cluster_drop_deleted_node(Cluster *cluster, Node *node)
{
    node->deleted = false;
    node->verdict = (Verdict){0};
    drop_if_unknown(cluster, node);
}

void cluster_forget_lease(Cluster *cluster, const char *name)
{
    Node *node = map_get(&cluster->nodes, name);
    if (!node)
        return;
    node->has_lease = false;
    drop_if_unknown(cluster, node);
}

void cluster_forget_report(Cluster *cluster, const char *name)
{
    Node *node = map_get(&cluster->nodes, name);
    if (!node)
        return;
    node->has_report = false; /* the spec stays, so that the next report has the same orders */
    node->generation = 0;
    node->evidence.heartbeat = (Heartbeat){0};
    node->evidence.stored_sequence = 0;
    node->teardown_count = node->stop_count = 0;
    drop_if_unknown(cluster, node);
}

/* A pod that waits for its replacement then looks again at once. */
static void tell_siblings(Cluster *cluster, const PodFacts *changed, Millis now)
{
    if (!cluster->checked_pods)
        return;
    EACH_POD_OF_OWNER (pod, cluster, owner_of(changed)->uid)
        if (pod->plan.preflight)
            pod->siblings_changed_at = now;
}

void cluster_note_pod(Cluster *cluster, uint64_t source, PodFacts *facts, Millis now)
{
    Pod *pod = map_get(&cluster->pods, facts->ref.uid);
    if (pod) {
        pod_unindex(&cluster->indexes, pod);
        note_change_on(cluster, pod->facts.node);
    } else {
        map_put(&cluster->pods, facts->ref.uid, pod = pod_new(now));
    }
    note_change_on(cluster, facts->node);
    if (*facts->node)
        pod->placed_at = MIN(pod->placed_at, now);
    /* A grace period can be shortened, and what is left of it is then unknown: count it from now. */
    if (facts->terminating &&
        (pod->terminating_since == NEVER || facts->deletion_grace != pod->facts.deletion_grace))
        pod->terminating_since = now;
    if (pod->facts.terminating && !facts->terminating) /* only a restore of etcd does that */
        pod->terminating_since = pod->removed_at = NEVER;
    if (facts->ready && !pod->facts.ready)
        pod->ready_since = now;
    if (pod_lacks_catalog_label(facts) != pod_lacks_catalog_label(&pod->facts))
        pod->relabelled_at = now;
    if (facts->ready != pod->facts.ready || facts->terminating != pod->facts.terminating ||
        !facts->unschedulable != !pod->facts.unschedulable)
        tell_siblings(cluster, facts, now);
    pod->sources |= source;
    pod_facts_free(&pod->facts);
    pod->facts = *facts;
    *facts = (PodFacts){0};
    pod_index(&cluster->indexes, pod);
}

/* Whether it is a sibling's turn must be found out anew, now that the owner is a pod short. */
static void outdate_room_checks(Cluster *cluster, const PodFacts *gone)
{
    EACH_POD_OF_OWNER (pod, cluster, owner_of(gone)->uid)
        if (pod->preflight && pod->plan.preflight == PREFLIGHT_ROOM)
            outdate_preflight(pod);
}

void cluster_forget_pod(Cluster *cluster, uint64_t source, const char *uid, Millis now)
{
    Pod *pod = map_get(&cluster->pods, uid);
    if (!pod || (pod->sources &= ~source))
        return;
    Node *node = map_get(&cluster->nodes, pod->facts.node);
    if (node && pod->eligibility.protection == PROTECTION_CATALOG)
        node->catalog_left_at = now;
    for (Pod **link = node ? &node->pods : NULL; link && *link; link = &(*link)->next_on_node)
        if (*link == pod) {
            *link = pod->next_on_node;
            break;
        }
    if (pod->cause)
        outdate_room_checks(cluster, &pod->facts);
    note_change_on(cluster, pod->facts.node);
    pod_unindex(&cluster->indexes, pod);
    pod_free(map_remove(&cluster->pods, uid));
}

static void note_change_of_owner(Cluster *cluster, const char *uid)
{
    EACH_POD_OF_OWNER (pod, cluster, uid)
        note_change_on(cluster, pod->facts.node);
}

void cluster_note_catalog(Cluster *cluster, const char *uid, const Catalog *catalog)
{
    Catalog *known = map_get(&cluster->catalogs, uid);
    if (!known)
        map_put(&cluster->catalogs, uid, known = NEW(Catalog));
    *known = *catalog;
    note_change_of_owner(cluster, uid);
}

void cluster_forget_catalog(Cluster *cluster, const char *uid)
{
    free(map_remove(&cluster->catalogs, uid));
    note_change_of_owner(cluster, uid);
}

void cluster_note_namespace(Cluster *cluster, const char *name, const char *label)
{
    autofree char *before = map_remove(&cluster->namespaces, name);
    if (label)
        map_put(&cluster->namespaces, name, xstrdup(label));
    cluster->all_changed |= !streq(before ? before : "", label ? label : "");
}

SwitchState plug_switch_state(const Node *node, const Plug *plug)
{
    return streq(plug->switch_heard, node->fencing->order.heard) ? plug->switch_state : SWITCH_NONE;
}

bool node_is_known(const Node *node)
{
    return node->exists || node->deleted;
}

Marks node_stored_marks(const Cluster *cluster, const Node *node)
{
    if (node->deleted)
        return (Marks){.taint = true, .condition = true};
    return cluster->rules->dry_run ? node->pretended : node->facts.marks;
}

Marks node_marks(const Cluster *cluster, const Node *node)
{
    Marks marks = node_stored_marks(cluster, node);
    marks.taint |= marks.condition && node->verdict.awaits_network;
    return marks;
}

bool taint_is_in_the_way(const Cluster *cluster, const Node *node)
{
    Marks marks = node_stored_marks(cluster, node);
    return marks.taint && node->verdict.awaits_network && (marks.condition || !node_is_lost(node));
}

HoldText hold_text_at(const Cluster *cluster, const Node *node, Hold hold, const char *detail)
{
    if (hold != HOLD_PAUSED || !node->facts.paused)
        return hold_text(hold, detail);
    autofree char *text =
        xformat(cluster->paused ? "Lifeboat is paused for this node and for all; `lifeboat resume %s` and "
                                  "`lifeboat resume` end that"
                                : "Lifeboat is paused for this node; `lifeboat resume %s` ends that",
                node->name);
    return hold_text(hold, text);
}

bool node_is_sound(const Cluster *cluster, const Node *node)
{
    return node && node->exists && node->verdict.healthy && !node->verdict.doubted &&
           !node_marks(cluster, node).taint;
}

bool node_takes_pods(const Cluster *cluster, const Node *node)
{
    return node_is_sound(cluster, node) && !node->facts.unschedulable;
}

bool node_is_lost(const Node *node)
{
    return node->verdict.loss && (!node->hold || node->finishing);
}

bool node_is_back(const Node *node, const Evidence *evidence, const Verdict *verdict)
{
    return verdict->healthy && (node->episode.since == NEVER ||
                                (evidence->renewed_at > node->episode.since && !verdict->lease_late));
}

bool cluster_diverts(const Cluster *cluster, const Node *node)
{
    return cluster->rules->divert_traffic && LOSSES[node->verdict.loss].silent && node->verdict.unreachable &&
           node->facts.ready == READY_TRUE && node_marks(cluster, node).taint && !node->hold;
}

bool cluster_gave_up_on(const Cluster *cluster, const char *name)
{
    const Node *node = map_get(&cluster->nodes, name);
    if (!node || !node->exists || node->verdict.healthy || cluster->paused || node->facts.paused)
        return false;
    /* The taint shows that a fresh read confirmed the verdict, and stays until the kubelet is really back. */
    if (node_marks(cluster, node).taint && node->hold == HOLD_NONE)
        return true;
    /* A dead webhook can block the taint, and every heartbeat too. The policy that would open it must not
     * wait for either. */
    return cluster->writes_blocked && node->verdict.loss && (!node->hold || node->verdict.unreachable);
}
