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
    return pod->workload->kind < KIND_STATEFUL_SET && !pod->opted_out;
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

/* A pod that is released, or a replacement that has not started, belongs to a failover that has begun. */
static bool is_under_way(const SimPod *pod)
{
    EACH_SIM_POD (other)
        if (!pod->started && other->workload == pod->workload &&
            (other->release_attempts || other->deleted_by_lifeboat ||
             (other->terminating && other->listed_for_stop)))
            return true;
    return pod->ready_needed;
}

static bool is_finishing(const Machine *machine)
{
    EACH_SIM_POD (pod)
        if (pod->machine == machine && is_under_way(pod))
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
    check_verdict(replica, machine, look);
    if (is_well_informed(replica) && !finishing)
        check_brake();
}

static void check_removal(const Replica *replica, const Machine *machine, const Look *look, bool release)
{
    const SimPod *pod = &look->pod;
    const ReportSpec *spec = machine->report.spec; /* it can be stored while the read is on its way */
    bool stuck =
        pod->terminating && now - pod->terminating_since >= (pod->forced ? 0 : pod->grace) + SECONDS(10);
    if (stuck && !pod->finished && is_well_informed(replica))
        check_brake();
    if (stuck || pod->finished)
        return;
    check_loss(replica, machine, look, is_under_way(pod));
    if (!pod->terminating && !pod->ready_needed && !release && is_well_informed(replica))
        check_destination(pod);
    if (world.rules.dry_run)
        return;
    if (!look->node.marks.taint)
        violation("rule 1: removing %s before %s is tainted", pod->uid, machine->name);
    if (pod->workload->deletions && pod->placed_at >= pod->workload->deleted_at &&
        now - pod->placed_at < SECONDS(2))
        violation("rule 1: removing %s without backoff", pod->uid);
    if (release) {
        pod_with_uid(pod->uid)->release_attempts++;
        return;
    }
    if (!spec || !(report_spec_order(spec, pod->uid) || report_spec_pending_stop(spec, pod->uid)))
        violation("rule 10: deleting %s before its stop order is stored", pod->uid);
    oracle_check_service(look);
}

static void check_stateful_removal(const Replica *replica, const Machine *machine, const Look *look,
                                   ActionKind kind)
{
    oracle_check_stateful_write(machine, look, kind);
    check_loss(replica, machine, look, look->pod.terminating && look->pod.ordered);
    if (!look->pod.terminating && is_well_informed(replica))
        check_destination(&look->pod);
}

static bool holds_lease(const Replica *replica)
{
    return strncmp(world.leader.holder, replica->name, strlen(replica->name)) == 0;
}

void oracle_check_write(const Replica *replica, const Machine *machine, const ActionId *id)
{
    const Look *look = replica->looks[machine - world.machines];
    if (!holds_lease(replica))
        violation("the election: %s writes while %s holds the Lease", replica->name, world.leader.holder);
    if (id->kind == ACTION_GIVE_BACK_POD || (!*id->pod.uid && id->kind != ACTION_TAINT))
        return;
    if (!look || now - look->at > READ_HOLDS_FOR + 2 * extra_age(replica) ||
        (*id->pod.uid && !streq(look->pod.uid, id->pod.uid)))
        violation("rule 2: writing to %s without a fresh read", machine->name);
    else if (look->paused || look->node.paused)
        violation("the pause: writing to %s", machine->name);
    else if (id->kind == ACTION_TAINT)
        check_loss(replica, machine, look, is_finishing(machine));
    else if (is_database(&look->pod))
        check_stateful_removal(replica, machine, look, id->kind);
    else if (id->kind == ACTION_DELETE_GRACEFULLY && !look->node.marks.taint &&
             look->pod.workload->kind == KIND_OPERATOR)
        oracle_check_restart(&look->pod);
    else
        check_removal(replica, machine, look, id->kind == ACTION_RELEASE_POD);
}

void oracle_check_deleted(const SimPod *pod, const ActionId *id)
{
    if (!streq(pod->uid, id->pod.uid))
        violation("rule 2: %s was deleted in place of %s", pod->uid, id->pod.uid);
    if (!may_be_deleted(pod) && (!is_database(pod) || pod->opted_out))
        violation("rule %d: %s of %s is not protected", pod->opted_out ? 2 : 6, pod->uid,
                  pod->workload->name);
}

void oracle_check_change(void)
{
    if (world.rules.dry_run)
        violation("rule 10: a dry run changed something");
}

void oracle_check_explained(const Replica *replica, const ActionId *id, bool explained)
{
    if (id->kind == ACTION_DELETE_POD && holds_lease(replica)) /* an old leader may get its answer late */
        pod_with_uid(id->pod.uid)->workload->deletions++;
    if (!explained && id->kind != ACTION_SET_CONDITION && id->kind != ACTION_CLEAR_CONDITION)
        violation("rule 10: a write to %s %s was not explained", id->node, id->pod.uid);
}

/* A backoff is kept in the leader's memory, so each new leader may retry once without it. */
void oracle_note_new_leader(void)
{
    for (size_t i = 0; i < world.workload_count; i++)
        world.workloads[i].deletions = 0;
}
