#include "tests/sim/oracle.h"

/* A kubelet's exits are forgiven once it has answered for 10 s, and an idle agent looks every 5 s. */
#define SURELY_STABLE_AFTER SECONDS(20)
/* A hung kubelet that wakes up is noticed at the next probe. */
#define PROBED_WITHIN SECONDS(2)

static bool is_stable(const Machine *machine)
{
    return machine->phase == PHASE_RUNNING &&
           now - MAX(machine->phase_since, machine->agent.process.frozen_until) >= SURELY_STABLE_AFTER;
}

static bool seems_hung(const Machine *machine)
{
    return machine->phase == PHASE_HUNG || now - machine->hang_ended_at <= PROBED_WITHIN;
}

void oracle_note_phase(Machine *machine)
{
    if (is_stable(machine))
        machine->unstable_since = now;
    if (machine->phase == PHASE_HUNG)
        machine->hang_ended_at = now;
}

void oracle_check_heartbeat(const Machine *machine, const Heartbeat *heartbeat)
{
    /* An agent that was frozen cannot know that the kubelet ran between two stops. */
    bool stopped =
        machine->phase == PHASE_STOPPED && (now - machine->phase_since >= SECONDS(5) ||
                                            machine->agent.process.frozen_until > machine->phase_since);
    bool crashing = !is_stable(machine) && now - machine->unstable_since >= SECONDS(30);
    if (heartbeat->lost && !(heartbeat->state == KUBELET_STOPPED        ? stopped
                             : heartbeat->state == KUBELET_RESTARTING   ? crashing
                             : heartbeat->state == KUBELET_UNRESPONSIVE ? seems_hung(machine)
                                                                        : false))
        violation("rule 3: the agent of %s wrongly reports its kubelet %s and lost", machine->name,
                  KUBELET_STATE_NAMES[heartbeat->state]);
}

void oracle_check_stop(const SimPod *pod, bool kill)
{
    if (!pod->ordered || !pod->terminating)
        violation("rule 7: stopping %s, which is %s", pod->uid,
                  pod->ordered ? "live in the API" : "not ordered");
    if (pod->machine->phase == PHASE_RUNNING && !seems_hung(pod->machine))
        violation("rule 7: stopping %s beside a running kubelet", pod->uid);
    if (kill && now - pod->signalled_at < pod->grace)
        violation("rule 7: killing %s within its grace period", pod->uid);
}
