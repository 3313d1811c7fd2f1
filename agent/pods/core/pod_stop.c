#include "agent/pods/core/pod_stop.h"

#define EMPTY_WITHIN SECONDS(5)
/* As the kubelet does, we leave this long between a stop signal and the kill, even if a hook has used up the
 * grace period. */
#define SHORTEST_GRACE SECONDS(2)

static StopDecision leave_to_kubelet(StopProgress *progress, const StopFacts *facts)
{
    /* Only a kubelet that is really back resets the grace period. An agent that restarts also passes through
     * here. */
    if (facts->kubelet.state == KUBELET_HEALTHY && !facts->runtime.in_doubt && progress->began_at != NEVER)
        *progress = (StopProgress){.began_at = NEVER, .killed_at = NEVER, .stood_down = true};
    if (progress->stood_down || progress->began_at != NEVER)
        return (StopDecision){STOP_STOOD_DOWN, STOP_WAIT,
                              "the kubelet no longer counts as lost, so the rest is left to it"};
    return (StopDecision){STOP_REFUSED, STOP_WAIT, "the agent does not see the kubelet as lost"};
}

StopDecision stop_decide(StopProgress *progress, const StopFacts *facts, Millis now)
{
    /* systemd removes no pod's cgroup by itself, so a missing one was never found, and proves nothing. */
    progress->stopped |= progress->began_at != NEVER && facts->cgroup_found && facts->processes == 0;
    if (progress->stopped)
        return (StopDecision){STOP_STOPPED, STOP_WAIT, "the pod's cgroup is empty"};
    if (!facts->kubelet.may_stop_pods && (!facts->runtime.lost || facts->stateful))
        return leave_to_kubelet(progress, facts);
    if (facts->api == API_POD_LIVE)
        return (StopDecision){STOP_REFUSED, STOP_WAIT, "the pod is still running in the API"};
    if (facts->api != API_POD_DELETED && progress->began_at == NEVER)
        return (StopDecision){STOP_REFUSED, STOP_ASK_API,
                              "the API has not confirmed that the pod is deleted"};
    if (!facts->cgroup_found)
        return (StopDecision){STOP_NOT_FOUND, STOP_WAIT,
                              "the pod's cgroup cannot be found, so its processes may still run"};

    if (progress->began_at == NEVER && !facts->processes && facts->ends_unseen)
        return (StopDecision){
            STOP_NOT_FOUND, STOP_WAIT,
            "the pod's containers are not in its cgroup, and were not seen to end, so they may still run"};

    if (progress->began_at == NEVER && facts->stateful && !facts->cleared)
        return (StopDecision){STOP_REFUSED, STOP_WAIT,
                              "its volumes must pass the check first, and no kubelet may run"};

    progress->began_at = MIN(progress->began_at, now);
    progress->stood_down = false;
    Millis grace_ends = progress->began_at + facts->grace;
    bool owed_time = facts->grace && now < grace_ends + 2 * SHORTEST_GRACE &&
                     (facts->unsignalled || now < facts->signalled_at + SHORTEST_GRACE);
    if (facts->running && (now < grace_ends || owed_time))
        return (StopDecision){STOP_STOPPING, now < grace_ends ? STOP_CONTAINERS : STOP_CONTAINERS_NOW,
                              "waiting for its containers, within the grace period"};

    progress->killed_at = MIN(progress->killed_at, now);
    if (now < progress->killed_at + EMPTY_WITHIN)
        return (StopDecision){STOP_STOPPING, STOP_KILL, "killing what is left in its cgroup"};
    return (StopDecision){STOP_NOT_EMPTY, STOP_KILL,
                          "processes outlive SIGKILL; `lifeboat why` shows where they wait"};
}
