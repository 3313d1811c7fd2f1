/* How a pod leaves: its object outlives its processes (rule 12), a Recreate pod never runs twice (rule 6),
 * and a workload has no more spare pods than it has lost. */
#include "tests/sim/oracle.h"

/* The shortest silence that the controller may act on. */
#define SILENT_AFTER SECONDS(7)
/* Two heartbeats of an agent on a lost node. */
#define HEARD_WITHIN SECONDS(4)

bool seems_silent(const Look *look)
{
    return look->node_gone || now - look->report.stored_at > SILENT_AFTER || now < look->report.forged_until;
}

bool seems_shutting_down(const Look *look)
{
    return look->report.newest.shutting_down || look->pod.machine->report.newest.shutting_down;
}

static bool says_it_stands_in(const Heartbeat *heartbeat)
{
    return (heartbeat->lost || heartbeat->runtime_lost) && !heartbeat->stopping;
}

/* It does so now, and the controller's fresh read has shown that. */
static bool agent_could_confirm(const Look *look)
{
    const Machine *machine = look->pod.machine;
    const Process *agent = &machine->agent.process;
    return agent->running && now >= agent->frozen_until && link_is_up(&machine->link) &&
           !seems_silent(look) && now - look->report.stored_at <= HEARD_WITHIN &&
           says_it_stands_in(&look->report.heartbeat) && says_it_stands_in(&look->report.newest);
}

void oracle_check_force(const Look *look)
{
    const SimPod *pod = pod_with_uid(look->pod.uid);
    /* OLM makes no other pod while this one exists, so an agent that fails at its order is not waited for. */
    bool had_its_chance = pod->workload->kind == KIND_CATALOG && pod->ordered &&
                          now - pod->terminating_since > pod->grace + SECONDS(20);
    if (look->pod.alive && pod->alive && !pod->forced && !pod->finished && !had_its_chance &&
        agent_could_confirm(look))
        violation("rule 12: force-deleting %s while its process runs, and its agent could stop it", pod->uid);
}

/* A kubelet at work ends a deleted pod beside its replacement, as it would without Lifeboat. */
void oracle_note_replaceable(SimPod *pod, const Look *look)
{
    pod->may_not_overlap =
        KINDS[pod->workload->kind].recreate && !seems_silent(look) && !kubelet_works(pod->machine);
}

void oracle_check_start(const SimPod *pod)
{
    EACH_SIM_POD (other)
        if (other != pod && other->workload == pod->workload && other->alive && other->may_not_overlap)
            violation("rule 6: %s starts while %s of the same Recreate Deployment runs", pod->uid,
                      other->uid);
}

/* A spare that lands on a lost node has lost nothing, so it earns no spare of its own. */
void oracle_check_spare(SimPod *created)
{
    int count = 0, lost = 0;
    EACH_SIM_POD (pod) {
        if (pod->workload != created->workload || pod->terminating || pod->finished)
            continue;
        count++;
        lost += pod->moved_at != NEVER && (pod->started || !pod->spare);
    }
    created->spare = count > created->workload->replicas;
    if (count > created->workload->replicas + lost)
        violation("rule 5: %s has %d spare pods for %d that it lost", created->workload->name,
                  count - created->workload->replicas, lost);
}
