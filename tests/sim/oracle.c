#include "tests/sim/oracle.h"

/* The design's numbers, so that a wrong default fails too. */
#define AGENT_OVERDUE SECONDS(10)
#define LEASE_OVERDUE SECONDS(14)
#define LONGEST_HARMLESS_CUT SECONDS(5)
#define NOT_READY_FOR SECONDS(10)
#define REPORT_HOLDS_FOR SECONDS(6)
#define READ_HOLDS_FOR SECONDS(2)
/* By then a step has seen whatever a sound watch has delivered. */
#define NOTICED_WITHIN 500
/* After an outage, the election may still have to wait out a request that is already lost. */
#define RECONNECTED_WITHIN SECONDS(5)

bool may_be_deleted(const SimPod *pod)
{
    return !KINDS[pod->workload->kind].stays && !names_claim(pod) && !pod->opted_out;
}

bool keeps_pods_away(const NodeObject *node)
{
    return node->marks.taint || (node->marks.condition && node->ready == READY_FALSE);
}

/* A fresh read covers the lost node alone. While a watch lags, what the controller knows of the other nodes
 * is old, and it has no way to tell. So rule 5 and the counts of rule 4 are checked only beside sound
 * watches. */
static bool is_well_informed(const Replica *replica)
{
    Millis flaky_until = replica->link.flaky_until + LONGEST_DELAY; /* lost messages can blind it too */
    Millis sound_since = MAX(MAX(replica->lagging_until, replica->blind_until), flaky_until);
    return now > sound_since + LEASE_OVERDUE + RECONNECTED_WITHIN;
}

/* Where no answer comes faster, an older read has to do. */
static Millis extra_age(const Replica *replica)
{
    return world.worst_lag + (replica->link.flaky_until || replica->freezes > 1 ? LONGEST_DELAY : 0);
}

static bool is_reported_lost(const Replica *replica, const Look *look, const ReportObject *report,
                             bool lease_overdue)
{
    /* A late heartbeat can be stored over a newer one that a slow watch has not delivered yet. */
    bool overwritten = report->heartbeat.lost && replica->lagging_until >= report->stored_at;
    const Heartbeat *heartbeat = overwritten ? &report->heartbeat : &report->newest;
    /* Without the admission policy, a forged report beside an overdue Lease is a loss by design. */
    if (!world.admission && (!lease_overdue || now < report->forged_until))
        return lease_overdue;
    if (heartbeat->shutting_down)
        return heartbeat->boot_id[0] == (char)('A' + look->node.boot);
    bool current =
        now <= MAX(report->stored_at, replica->lagging_until) + REPORT_HOLDS_FOR + 2 * extra_age(replica);
    if (heartbeat->runtime_lost && current && world.admission)
        return true;
    return heartbeat->lost && current && (lease_overdue || heartbeat->state != KUBELET_UNRESPONSIVE);
}

/* A pod that is marked or deleted, or a replacement that has not started, belongs to a failover that has
 * begun. */
static bool is_under_way(const SimPod *pod)
{
    EACH_SIM_POD (other)
        if (!pod->started && other->workload == pod->workload &&
            (other->patch_attempts || other->moved_at != NEVER || (other->terminating && other->ordered)))
            return true;
    return pod->replacing || pod->stopping || (pod->terminating && (pod->moved_at != NEVER || pod->ordered));
}

static bool is_finishing(const Machine *machine)
{
    EACH_SIM_POD (pod)
        if (pod->machine == machine && !pod->gone && is_under_way(pod))
            return true;
    return false;
}

static void check_witnesses(const Machine *lost, const Look *look)
{
    Millis silent_since = MAX(look->lease.stored_at, look->report.stored_at);
    size_t counted = 0, heard = 0;
    EACH_MACHINE (machine) {
        counted += !machine->node.paused && now - machine->node.changed_at > NOTICED_WITHIN;
        heard += MAX(machine->lease.stored_at, machine->report.stored_at) > silent_since + SECONDS(2);
    }
    if (2 * heard < counted)
        violation("rule 4: only %zu of %zu nodes were heard from after %s went silent", heard, counted,
                  lost->name);
}

/* The agent and the Lease have been silent since the probes began to fail, and other nodes answer theirs. */
static bool is_unreachable(const Replica *replica, const Machine *machine, const Look *look)
{
    const ProbeRecord *probe = &replica->probes[machine - world.machines];
    bool control_answers = false;
    for (size_t i = 0; i < world.machine_count; i++)
        control_answers |= replica->probes[i].accepted_at > probe->failing_since;
    Millis silent_since =
        MAX(MAX(look->report.stored_at + SECONDS(2), look->lease.stored_at), probe->failing_since);
    return control_answers && probe->accepted_at > LONG_AGO && now - silent_since > LONGEST_HARMLESS_CUT;
}

static void check_verdict(const Replica *replica, const Machine *machine, const Look *look)
{
    bool lease_overdue = now - look->lease.stored_at >= LEASE_OVERDUE;
    bool not_ready = now - look->node.not_ready_since >= NOT_READY_FOR ||
                     (look->node.ready != READY_TRUE && replica->lagging_until > look->node.not_ready_since);
    /* The watch can bring a newer report while the read is on its way. */
    if (is_reported_lost(replica, look, &look->report, lease_overdue) ||
        is_reported_lost(replica, look, &machine->report, lease_overdue) ||
        (not_ready && (lease_overdue || look->node.ready == READY_FALSE)))
        return;
    const ProbeRecord *probe = &replica->probes[machine - world.machines];
    bool unreachable = is_unreachable(replica, machine, look);
    bool overdue = lease_overdue && now - look->report.stored_at >= AGENT_OVERDUE;
    if (probe->last_accepted && now - probe->accepted_at < SECONDS(3))
        violation("rule 3: %s is not lost: it answers probes", machine->name);
    else if (!(overdue || unreachable) || (look->report.newest.stopping && look->report.heartbeat.stopping))
        violation("rule 3: %s is not lost: its Lease is %lld ms old, and its heartbeat %lld ms",
                  machine->name, (long long)(now - look->lease.stored_at),
                  (long long)(now - look->report.stored_at));
    else if (now >= replica->blind_until && now - replica->blind_until < LEASE_OVERDUE)
        violation("rule 4: %s trusts silence after listening for %lld ms", replica->name,
                  (long long)(now - replica->blind_until));
    else if (is_well_informed(replica) && now < MINUTES(5) && !unreachable && !is_finishing(machine))
        check_witnesses(machine, look);
}

static bool is_plainly_unhealthy(const Machine *machine)
{
    const Heartbeat *heartbeat = &machine->report.newest;
    Millis heartbeat_age = now - machine->report.stored_at;
    bool ailing = heartbeat->state != KUBELET_HEALTHY && heartbeat->state != KUBELET_UNKNOWN &&
                  !heartbeat->stopping && heartbeat_age > NOTICED_WITHIN && heartbeat_age < SECONDS(4) &&
                  now > machine->report.forged_until;
    bool silent =
        now - machine->lease.stored_at > LEASE_OVERDUE + NOTICED_WITHIN && heartbeat_age > REPORT_HOLDS_FOR;
    return ailing || silent || now - machine->node.not_ready_since > NOTICED_WITHIN;
}

static void check_brake(void)
{
    size_t counted = 0, healthy = 0;
    EACH_MACHINE (machine) {
        bool unsure = now - machine->node.changed_at <= NOTICED_WITHIN;
        counted += !machine->node.paused && !unsure;
        healthy += (!machine->node.paused || unsure) && !is_plainly_unhealthy(machine);
    }
    if (2 * healthy < counted && now < MINUTES(5))
        violation("rule 4: acting while only %zu of %zu nodes are healthy", healthy, counted);
}

static void check_destination(const SimPod *pod)
{
    EACH_MACHINE (machine)
        if (machine != pod->machine && ((pod_fits(pod, machine) && !is_plainly_unhealthy(machine)) ||
                                        now - machine->node.changed_at <= NOTICED_WITHIN))
            return;
    violation("rule 5: %s has nowhere to go", pod->uid);
}

static void check_loss(const Replica *replica, const Machine *machine, const Look *look, bool finishing)
{
    if (world.harmless)
        violation("rules 3 and 4: a false alarm about %s", machine->name);
    if (!look->node_gone)
        check_verdict(replica, machine, look);
    if (is_well_informed(replica) && !finishing)
        check_brake();
}

/* What must hold before a pod is marked or deleted because its node is lost. */
static void check_move(const Replica *replica, const Machine *machine, const Look *look, PodChange change)
{
    const SimPod *pod = &look->pod;
    bool once = runs_once(pod->workload);
    /* A hand-over leaves the search for a node to the scheduler, but a catalog's costs new connections. */
    bool interrupts = change.kind == CHANGE_MARK     ? once || (!is_replicated(pod->workload) && pod->ready)
                      : is_replicated(pod->workload) ? pod_is_active(pod) && !pod->stopping
                                                     : !pod->replacing;
    check_loss(replica, machine, look, is_under_way(pod));
    if (!pod->terminating && interrupts && is_well_informed(replica) && !is_known_down(look))
        check_destination(pod);
    if (world.rules.dry_run)
        return;
    if (is_well_informed(replica))
        oracle_check_turn(look);
    if (!keeps_pods_away(&look->node) && !look->node_gone)
        violation("rule 1: removing %s before %s is tainted", pod->uid, machine->name);
    if (pod->workload->deletions && pod->placed_at >= pod->workload->deleted_at &&
        now - pod->placed_at < SECONDS(2))
        violation("rule 1: removing %s without backoff", pod->uid);
    if (once && pod->ready && !pod->terminating && world.calm && !seems_silent(look) &&
        !seems_shutting_down(look) && now - machine->unstable_since < STATEFUL_AFTER)
        violation("rule 5: interrupting %s before its kubelet has had time to return", pod->uid);
}

static void check_deletion(const Replica *replica, const Machine *machine, const Look *look, PodChange change)
{
    const SimPod *pod = &look->pod;
    bool stuck = pod->terminating && now - pod->terminating_since >= pod->deletion_grace + SECONDS(10);
    /* These finish a move, and are right whether or not the node is still lost. */
    bool stopped = pod->terminating && !pod->alive && pod->ordered;
    bool replaced =
        change.grace && (pod->terminating || (pod->replacing && (!pod->alive || is_replaced(pod))));
    if (!change.grace && !world.rules.dry_run)
        oracle_check_force(look);
    if (pod->finished || stopped || replaced)
        return;
    if (!stuck)
        check_move(replica, machine, look, change);
    else if (is_well_informed(replica) && !is_under_way(pod))
        check_brake();
    if (world.rules.dry_run)
        return;
    oracle_check_service(look, change.grace);
    if (!change.grace)
        oracle_check_replaced(pod, "force-deleting");
}

static void check_stateful_removal(const Replica *replica, const Machine *machine, const Look *look,
                                   PodChange change)
{
    const SimPod *pod = &look->pod;
    bool begun = pod->terminating || pod->stopping, follows = false;
    EACH_SIM_POD (other)
        follows |= is_database(other) && other->workload != pod->workload && other->machine == machine &&
                   other->moved_at != NEVER;
    oracle_check_stateful_write(machine, look, change);
    check_loss(replica, machine, look, begun && pod->ordered);
    if (!begun && !follows && is_well_informed(replica) && !is_known_down(look))
        check_destination(pod);
}

static bool was_just_deleted_by_another(const SimPod *pod)
{
    return !pod->deleted_by_lifeboat && now - pod->terminating_since <= READ_HOLDS_FOR;
}

/* To delete the newer of a catalog's two pods undoes a hand-over, which needs no loss and ignores a pause. So
 * does that of a ReplicaSet's, if neither is Ready. */
static bool is_unwanted_spare(const SimPod *pod)
{
    EACH_SIM_POD (other) {
        bool rivals = other->replacing && pod->started && other->machine != pod->machine &&
                      (!pod->ready || now - pod->ready_since <= READ_HOLDS_FOR);
        if ((pod->workload->kind == KIND_CATALOG || rivals) && other->workload == pod->workload &&
            other < pod && other->moved_at != NEVER &&
            (!other->terminating || was_just_deleted_by_another(other)))
            return !pod->replacing;
    }
    return false;
}

static bool is_restart(const Look *look, PodChange change)
{
    const SimPod *pod = &look->pod;
    return change.grace && pod->workload->kind == KIND_OPERATOR && !pod->stopping && !pod->terminating &&
           !keeps_pods_away(&look->node) && !look->node_gone;
}

static bool holds_lease(const Replica *replica)
{
    return strncmp(world.leader.holder, replica->name, strlen(replica->name)) == 0;
}

void oracle_check_write(const Replica *replica, const Machine *machine, const ActionId *id, PodChange change)
{
    const Look *look = replica->looks[machine - world.machines];
    SimPod *pod = *id->pod.uid ? pod_with_uid(id->pod.uid) : NULL;
    if (!holds_lease(replica))
        violation("the election: %s writes while %s holds the Lease", replica->name, world.leader.holder);
    if (pod ? change.kind == CHANGE_RESTORE || (change.grace && is_unwanted_spare(pod))
            : id->kind != ACTION_TAINT)
        return;
    /* The removal of a pod that never started is a step in the move of the one that was read. */
    const SimPod *read = look && look->pod.workload ? pod_with_uid(look->pod.uid) : NULL;
    bool is_sharer = pod && read && read != pod && names_claim(pod) && is_database(read);
    if (!look || now - look->at > READ_HOLDS_FOR + 2 * extra_age(replica) ||
        (pod && read != pod && !is_sharer))
        violation("rule 2: writing to %s without a fresh read", machine->name);
    else if ((look->paused || look->node.paused) && !(pod && read->stopping && read->ordered))
        violation("the pause: writing to %s", machine->name);
    else if (!pod)
        check_loss(replica, machine, look, is_finishing(machine));
    else if (is_sharer)
        oracle_check_sharer_removal(look, pod);
    else if (change.kind == CHANGE_DISRUPT || (change.kind == CHANGE_FINISH && !is_database(pod)))
        check_loss(replica, machine, look, is_under_way(pod));
    else if (is_database(pod))
        check_stateful_removal(replica, machine, look, change);
    else if (is_restart(look, change))
        oracle_check_restart(&look->pod);
    else if (change.kind == CHANGE_MARK)
        check_move(replica, machine, look, change);
    else
        check_deletion(replica, machine, look, change);
    if (pod && change.kind == CHANGE_MARK)
        pod->patch_attempts++;
}

/* A move that has gone too far to be undone is finished, even if the pod has opted out since. */
void oracle_check_target(const SimPod *pod, const ActionId *id, PodChange change)
{
    bool must_finish = change.kind >= CHANGE_DELETE && (pod->deleted_by_lifeboat || pod->replacing ||
                                                        pod->stopping || is_unwanted_spare(pod));
    bool is_idle_sharer = change.kind == CHANGE_DELETE && names_claim(pod) && !pod->started;
    /* An eviction can name no version, so it misses what has changed since the fresh read. */
    if (change.evicts && streq(pod->uid, id->pod.uid) && now - pod->opted_out_at <= 2 * LONGEST_DELAY)
        return;
    if (!streq(pod->uid, id->pod.uid))
        violation("rule 2: %s was written to in place of %s", pod->uid, id->pod.uid);
    if (change.kind != CHANGE_RESTORE && !must_finish && !is_idle_sharer && !may_be_deleted(pod) &&
        (!is_database(pod) || pod->opted_out))
        violation("rule %d: %s of %s is not protected", pod->opted_out ? 2 : 6, pod->uid,
                  pod->workload->name);
}

void oracle_note_change(SimPod *pod, const Look *basis, PodChange change)
{
    bool deletes = change.kind == CHANGE_DELETE, was_read = basis && streq(basis->pod.uid, pod->uid);
    if (change.kind == CHANGE_RESTORE) {
        pod->may_not_overlap &= pod->terminating;
        return;
    }
    oracle_check_ended(pod, change);
    oracle_note_volume_freed(pod, change);
    if (deletes)
        pod->workload->deleted_at = now;
    pod->forced_by_lifeboat |= deletes && !change.grace && !pod->forced;
    if (pod->terminating || change.kind == CHANGE_DISRUPT) /* that alone stops nothing */
        return;
    pod->deleted_by_lifeboat = deletes;
    if (!was_read || (change.grace && is_unwanted_spare(pod)) || is_restart(basis, change))
        return;
    pod->interrupted |= pod->alive && (deletes ? !is_replaced(pod) : runs_once(pod->workload));
    oracle_note_move(pod);
    oracle_note_replaceable(pod, basis);
}

void oracle_check_change(void)
{
    if (world.rules.dry_run)
        violation("rule 10: a dry run changed something");
}

void oracle_note_removal(const Replica *replica, const SimPod *pod)
{
    if (holds_lease(replica)) /* an old leader may get its answer late */
        pod->workload->deletions++;
}

/* A backoff is kept in the leader's memory, so each new leader may retry once without it. */
void oracle_note_new_leader(void)
{
    for (Workload *workload = world.workloads; workload < world.workloads + world.workload_count; workload++)
        workload->deletions = 0;
}
