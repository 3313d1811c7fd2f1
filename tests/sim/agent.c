/* An agent process: the kubelet and pulse cores, as agent/kubelet_monitor.c, heartbeat.c and farewell.c drive
 * them. */
#include "tests/sim/oracle.h"

typedef struct {
    Machine *machine;
    Heartbeat heartbeat;
    bool stored;
} HeartbeatWrite;

static void note_change(Machine *machine)
{
    SimAgent *agent = &machine->agent;
    KubeletState state = agent->view.state;
    schedule_note_change(&agent->heartbeats, machine->shutting_down || agent->stopping ||
                                                 (state != KUBELET_HEALTHY && state != KUBELET_UNKNOWN));
}

static void judge_kubelet(Machine *machine)
{
    SimAgent *agent = &machine->agent;
    KubeletView before = agent->view, *view = &agent->view;
    *view = kubelet_verdict(&agent->kubelet, &DEFAULT_KUBELET_RULES, clock_of(&agent->process));
    if (view->state == before.state && view->lost == before.lost && view->evidence == before.evidence)
        return;
    tell("%s: the agent sees %s%s: %s", machine->name, KUBELET_STATE_NAMES[view->state],
         view->lost ? ", lost" : "", view->evidence);
    note_change(machine);
}

static UnitState unit_of(const Machine *machine)
{
    static const UnitState units[] = {UNIT_DOWN,     UNIT_DOWN,   UNIT_RETRYING,
                                      UNIT_STARTING, UNIT_ACTIVE, UNIT_ACTIVE};
    return machine->agent.wrong_unit ? UNIT_DOWN : units[machine->phase];
}

static void look(Machine *machine)
{
    SimAgent *agent = &machine->agent;
    Kubelet *kubelet = &agent->kubelet;
    Millis local = clock_of(&agent->process);
    int pid = machine->phase >= PHASE_STARTING ? machine->pid : 0;
    if (kubelet->pid && kubelet->pid != pid) {
        kubelet_note_exit(kubelet, local);
        agent->probe_fails_at = NEVER;
    }
    if (pid && !kubelet->pid)
        kubelet_note_process(kubelet, pid, !agent->wrong_unit, local);
    kubelet_note_unit(kubelet, unit_of(machine));
    judge_kubelet(machine);
    if (machine->phase == PHASE_HUNG && !agent->wrong_port) {
        agent->probe_fails_at = MIN(agent->probe_fails_at, now + PROBE_TIMEOUT);
    } else {
        agent->probe_fails_at = NEVER;
        kubelet_note_probe(
            kubelet, machine->phase == PHASE_RUNNING && !agent->wrong_port ? PROBE_OK : PROBE_REFUSED, local);
        judge_kubelet(machine);
    }
    bool calm = agent->view.state == KUBELET_UNKNOWN ? pid : kubelet->probe == PROBE_OK;
    bool eager = pid && pid != kubelet->saved.answered_pid && local - kubelet->found_at < SECONDS(10);
    agent->look_at = now + (eager                                            ? 250
                            : calm && agent->heartbeats.period > SECONDS(10) ? SECONDS(5)
                                                                             : SECONDS(1));
}

static void serve_heartbeat(void *data)
{
    HeartbeatWrite *write = data;
    ReportObject *report = &write->machine->report;
    write->stored = report->spec;
    if (!write->stored)
        return;
    if (write->heartbeat.sequence > report->newest.sequence ||
        !streq(write->heartbeat.boot_id, report->newest.boot_id)) {
        report->newest = write->heartbeat;
        report->stored_at = now;
    }
    report->heartbeat = write->heartbeat;
    report_changed(write->machine);
}

static void on_answer(void *data)
{
    const HeartbeatWrite *write = data;
    SimAgent *agent = &write->machine->agent;
    schedule_answered(&agent->heartbeats, write->stored, 0, clock_of(&agent->process));
    alarm_by(&agent->step, schedule_due_at(&agent->heartbeats) + agent->process.epoch);
}

static void on_no_answer(void *data)
{
    on_answer(&(HeartbeatWrite){((HeartbeatWrite *)data)->machine});
}

static void send_heartbeat(Machine *machine)
{
    SimAgent *agent = &machine->agent;
    Millis timeout = schedule_send(&agent->heartbeats, clock_of(&agent->process));
    Heartbeat heartbeat = {agent->heartbeats.sequence, {(char)('A' + machine->boot)}, agent->view.state,
                           agent->view.lost,           machine->shutting_down,        agent->stopping};
    oracle_check_heartbeat(machine, &heartbeat);
    request_send((Request){&agent->process, &machine->link, timeout, serve_heartbeat, on_answer, on_no_answer,
                           SCRATCH(HeartbeatWrite, machine, heartbeat)});
}

static void step(void *data)
{
    Machine *machine = data;
    SimAgent *agent = &machine->agent;
    Millis epoch = agent->process.epoch;
    if (now >= agent->exit_at) {
        process_kill(&agent->process);
        return;
    }
    if (now >= agent->probe_fails_at) {
        agent->probe_fails_at = NEVER;
        kubelet_note_probe(&agent->kubelet, PROBE_FAILED, now - epoch);
        judge_kubelet(machine);
    }
    if (now >= MIN(agent->look_at, agent->view.recheck_at + epoch))
        look(machine);
    Millis stop_at = pod_stopper_step(machine);
    if (now >= schedule_due_at(&agent->heartbeats) + epoch)
        send_heartbeat(machine);
    Millis cores_at = MIN(agent->view.recheck_at, schedule_due_at(&agent->heartbeats)) + epoch;
    Millis look_at = MIN(agent->look_at, agent->probe_fails_at);
    alarm_by(&agent->step, MIN(MIN(cores_at, look_at), MIN(stop_at, agent->exit_at)));
}

void agent_notice(Machine *machine)
{
    SimAgent *agent = &machine->agent;
    if (!agent->process.running)
        return;
    if (machine->shutting_down)
        note_change(machine);
    agent->look_at = now;
    alarm_by(&agent->step, now);
}

static void on_spec(void *data)
{
    Machine *machine = data;
    SimAgent *agent = &machine->agent;
    if (!link_is_up(&machine->link) || now < agent->watch_stalled_until) {
        schedule(now + between(250, SECONDS(3)), &agent->process, on_spec, machine);
        return;
    }
    agent->spec = machine->report.spec;
    schedule_set_period(&agent->heartbeats, agent->spec->period);
    agent_notice(machine);
}

void agent_send_spec(Machine *machine)
{
    if (machine->report.spec)
        schedule(now + link_delay(&machine->link), &machine->agent.process, on_spec, machine);
}

void agent_start(void *data)
{
    Machine *machine = data;
    SimAgent *agent = &machine->agent;
    KubeletSaved memory = agent->kubelet.saved;
    if (agent->process.running || machine->phase == PHASE_OFF || machine->shutting_down ||
        machine->agent_disabled)
        return;
    tell("%s: the agent starts", machine->name);
    agent->process.running = true;
    agent->step = (Alarm){&agent->process, step, machine, NEVER};
    kubelet_init(&agent->kubelet, !agent->wrong_unit);
    if (memory.seen)
        agent->kubelet.saved = memory;
    schedule_init(&agent->heartbeats, (Random){(uint64_t)between(0, INT32_MAX)});
    agent->view = (KubeletView){.recheck_at = NEVER};
    agent->spec = NULL;
    agent->stopping = false;
    agent->probe_fails_at = agent->exit_at = NEVER;
    for (size_t i = 0; i < MAX_PODS; i++)
        agent->stops[i].known = false;
    agent_send_spec(machine);
    agent_notice(machine);
}

void agent_terminate(Machine *machine)
{
    SimAgent *agent = &machine->agent;
    agent->stopping = true;
    agent->exit_at = now + between(100, 400);
    note_change(machine);
    agent_notice(machine);
}
