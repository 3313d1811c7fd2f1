#include "tests/sim/oracle.h"

/* A kubelet's exits are forgiven once it has answered for 10 s, and an idle agent looks every 5 s. */
#define SURELY_STABLE_AFTER SECONDS(20)
/* A hung kubelet that wakes up is noticed at the next probe. */
#define PROBED_WITHIN SECONDS(2)
/* An idle agent's next look, and half of the silence that makes a kubelet lost. */
#define HANG_SHOWS_WITHIN SECONDS(5 + 5 + 1)

static bool is_stable(const Machine *machine)
{
    return machine->phase == PHASE_RUNNING &&
           now - MAX(machine->phase_since, machine->agent.process.frozen_until) >= SURELY_STABLE_AFTER;
}

static bool seems_hung(const Machine *machine)
{
    return machine->phase == PHASE_HUNG || now - machine->hang_ended_at <= PROBED_WITHIN;
}

static bool runtime_seems_lost(const Machine *machine)
{
    Millis noticed_by = MAX(machine->runtime_back_at, machine->agent.process.frozen_until) + PROBED_WITHIN;
    return machine->runtime_down_since &&
           (machine->runtime_down || now <= MAX(noticed_by, machine->runtime_slow_until + PROBED_WITHIN));
}

void oracle_note_phase(Machine *machine)
{
    if (is_stable(machine))
        machine->unstable_since = now;
    if (machine->phase == PHASE_HUNG)
        machine->hang_ended_at = now;
}

/* A kubelet that hangs may pass for Healthy for a while, but only with an agent that has heard it answer. */
static void check_healthy(const Machine *machine)
{
    const SimAgent *agent = &machine->agent;
    Millis watched_since = MAX(machine->phase_since, agent->process.frozen_until);
    bool hang_is_new = machine->phase == PHASE_HUNG && machine->phase_since >= agent->started_at &&
                       now - watched_since <= HANG_SHOWS_WITHIN;
    if (machine->phase != PHASE_RUNNING && !hang_is_new)
        violation("rule 3: the agent of %s wrongly reports its kubelet Healthy", machine->name);
}

void oracle_check_heartbeat(const Machine *machine, const Heartbeat *heartbeat)
{
    if (heartbeat->state == KUBELET_HEALTHY)
        check_healthy(machine);
    if (heartbeat->runtime_lost && !runtime_seems_lost(machine))
        violation("rule 3: the agent of %s wrongly reports its runtime lost", machine->name);
    /* An agent that was frozen cannot know that the kubelet ran between two stops. */
    bool stopped =
        machine->phase == PHASE_DOWN && (now - machine->phase_since >= SECONDS(5) ||
                                         machine->agent.process.frozen_until > machine->phase_since);
    bool crashing = !is_stable(machine) && now - machine->unstable_since >= SECONDS(30);
    if (heartbeat->lost && !machine->kubelet_killed &&
        !(heartbeat->state == KUBELET_STOPPED        ? stopped
          : heartbeat->state == KUBELET_RESTARTING   ? crashing
          : heartbeat->state == KUBELET_UNRESPONSIVE ? seems_hung(machine)
                                                     : false))
        violation("rule 3: the agent of %s wrongly reports its kubelet %s and lost", machine->name,
                  KUBELET_STATE_NAMES[heartbeat->state]);
}

/* A mark that is taken back counts until the agent's watch has shown that. */
void oracle_check_order(const SimPod *pod, const char *deed)
{
    bool marked = pod->stopping || pod->machine->agent.pods_version < pod->unmarked_version;
    if (!pod->ordered || !(pod->terminating || marked))
        violation("rule 7: %s %s, which is %s", deed, pod->uid,
                  pod->ordered ? "live in the API, and not marked" : "not ordered");
}

void oracle_check_stop(const SimPod *pod, bool kill)
{
    oracle_check_order(pod, "stopping");
    if (pod->machine->phase == PHASE_RUNNING && !seems_hung(pod->machine) &&
        !runtime_seems_lost(pod->machine))
        violation("rule 7: stopping %s beside a running kubelet", pod->uid);
    if (is_database(pod) && pod->machine->phase == PHASE_HUNG && pod->signalled_at == NEVER)
        violation("rule 6: stopping %s beside a kubelet that may thaw", pod->uid);
    oracle_check_replaced(pod, "stopping");
    bool restarted_unseen = pod->stopping && now - pod->alive_since < SECONDS(1);
    if (kill && !pod->no_grace && !restarted_unseen && now - pod->signalled_at < pod->grace)
        violation("rule 7: killing %s within its grace period", pod->uid);
}

void oracle_check_hung(const Machine *machine)
{
    if (!seems_hung(machine) || machine->phase < PHASE_STARTING)
        violation("rule 7: ending the kubelet of %s, which is not hung", machine->name);
}

void oracle_check_agent_step(const Machine *machine)
{
    const SimAgent *agent = &machine->agent;
    if (now - MAX(agent->sigterm_at, agent->process.frozen_until) >
        agent->core->rules.shutdown.stop_timeout + 100)
        violation("the agent of %s outlives its SIGTERM", machine->name);
}
