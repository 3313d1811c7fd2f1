/* An agent process: the kubelet and pulse cores, as agent/kubelet_monitor.c, heartbeat.c and farewell.c drive
 * them. */
#include "tests/sim/oracle.h"

typedef struct {
    Machine *machine;
    Beat beat;
    bool stored;
} Heartbeat;

static void note_change(Machine *machine)
{
    SimAgent *agent = &machine->agent;
    KubeletState state = agent->view.state;
    pulse_note_change(&agent->pulse, machine->shutting_down || agent->stopping ||
                                         (state != KUBELET_HEALTHY && state != KUBELET_UNKNOWN));
}

static void judge_kubelet(Machine *machine)
{
    SimAgent *agent = &machine->agent;
    KubeletView before = agent->view, *view = &agent->view;
    *view = kubelet_judge(&agent->kubelet, &DEFAULT_KUBELET_RULES, clock_of(&agent->process));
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
    bool eager = pid && pid != kubelet->memory.answered_pid && local - kubelet->found_at < SECONDS(10);
    agent->look_at = now + (eager                                       ? 250
                            : calm && agent->pulse.period > SECONDS(10) ? SECONDS(5)
                                                                        : SECONDS(1));
}

static void serve_beat(void *data)
{
    Heartbeat *heartbeat = data;
    ReportObject *report = &heartbeat->machine->report;
    heartbeat->stored = report->spec;
    if (!heartbeat->stored)
        return;
    if (heartbeat->beat.sequence > report->newest.sequence ||
        !streq(heartbeat->beat.boot_id, report->newest.boot_id)) {
        report->newest = heartbeat->beat;
        report->stored_at = now;
    }
    report->beat = heartbeat->beat;
    report_changed(heartbeat->machine);
}

static void on_answer(void *data)
{
    const Heartbeat *heartbeat = data;
    SimAgent *agent = &heartbeat->machine->agent;
    pulse_answered(&agent->pulse, heartbeat->stored, 0, clock_of(&agent->process));
    alarm_by(&agent->step, pulse_due_at(&agent->pulse) + agent->process.epoch);
}

static void on_no_answer(void *data)
{
    on_answer(&(Heartbeat){((Heartbeat *)data)->machine});
}

static void beat(Machine *machine)
{
    SimAgent *agent = &machine->agent;
    Millis timeout = pulse_send(&agent->pulse, clock_of(&agent->process));
    Beat beat = {agent->pulse.sequence, {(char)('A' + machine->boot)}, agent->view.state,
                 agent->view.lost,      machine->shutting_down,        agent->stopping};
    oracle_check_beat(machine, &beat);
    request_send((Request){&agent->process, &machine->link, timeout, serve_beat, on_answer, on_no_answer,
                           SCRATCH(Heartbeat, machine, beat)});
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
    Millis stop_at = stopper_step(machine);
    if (now >= pulse_due_at(&agent->pulse) + epoch)
        beat(machine);
    Millis cores_at = MIN(agent->view.recheck_at, pulse_due_at(&agent->pulse)) + epoch;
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
    pulse_set_period(&agent->pulse, agent->spec->period);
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
    KubeletMemory memory = agent->kubelet.memory;
    if (agent->process.running || machine->phase == PHASE_OFF || machine->shutting_down ||
        machine->agent_disabled)
        return;
    tell("%s: the agent starts", machine->name);
    agent->process.running = true;
    agent->step = (Alarm){&agent->process, step, machine, NEVER};
    kubelet_init(&agent->kubelet, !agent->wrong_unit);
    if (memory.seen)
        agent->kubelet.memory = memory;
    pulse_init(&agent->pulse, (Random){(uint64_t)between(0, INT32_MAX)});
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
