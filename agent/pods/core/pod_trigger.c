#include "agent/pods/core/pod_trigger.h"

/* An order that was stored before its pod was deleted can reach us later, through another watch. */
#define WATCH_SLACK SECONDS(2)
#define SANDBOX_EXPLAINS_FOR MINUTES(1)

const char *const TRIGGER_NAMES[TRIGGER_COUNT] = {
    [TRIGGER_UNKNOWN] = "Unknown",
    [TRIGGER_DELETED] = "Deleted",
    [TRIGGER_EVICTED] = "Evicted",
    [TRIGGER_PREEMPTED] = "Preempted",
    [TRIGGER_LIVENESS_PROBE] = "LivenessProbe",
    [TRIGGER_STARTUP_PROBE] = "StartupProbe",
    [TRIGGER_NODE_SHUTDOWN] = "NodeShutdown",
    [TRIGGER_FAILOVER] = "Failover",
};

static bool sandbox_ended_before(const PodRecord *pod, Millis moment)
{
    for (size_t i = 0; i < pod->container_count; i++)
        if (!*pod->containers[i].name && pod->containers[i].exit_at <= moment &&
            moment - pod->containers[i].exit_at < SANDBOX_EXPLAINS_FOR)
            return true;
    return false;
}

/* The kubelet tells of a failed probe only in an Event, which a node may not read. But it has few other
 * reasons to stop a container of a pod that stays, and each of those shows. */
Trigger probe_that_stopped(const PodRecord *pod, const Container *run)
{
    const RunFacts *facts = &run->facts;
    bool stopped_in_place = run->stop.at < pod->terminating_since - WATCH_SLACK && run->stopped_by_runtime &&
                            !run->running && !run->stopped_in_shutdown && (run->replaced || !pod->reason);
    if (!stopped_in_place || facts->respecified || (facts->has_post_start && !facts->running_since) ||
        sandbox_ended_before(pod, run->stop.at))
        return TRIGGER_UNKNOWN;
    if (facts->has_startup_probe && !facts->started)
        return TRIGGER_STARTUP_PROBE;
    return facts->has_liveness_probe ? TRIGGER_LIVENESS_PROBE : TRIGGER_UNKNOWN;
}

/* The API has to have shown its end, so that the answer does not waver while a later run is being stopped. */
static const Container *last_ended(const PodRecord *pod)
{
    const Container *last = NULL;
    for (const Container *run = pod->containers; run && run < pod->containers + pod->container_count; run++)
        if (*run->name && ((run->exit_at != NEVER && !run->running) || run->stopped_in_shutdown) &&
            (!last || run->exit_at >= last->exit_at))
            last = run;
    return last;
}

Trigger pod_trigger(const PodRecord *pod)
{
    const Container *last = last_ended(pod);
    bool deleted = pod->terminating_since != NEVER;
    if (deleted ? pod->ordered_at <= pod->terminating_since + WATCH_SLACK : pod->marked)
        return TRIGGER_FAILOVER;
    if (pod->disruption && (deleted || pod->finished))
        return pod->disruption;
    if (last && last->stopped_in_shutdown)
        return TRIGGER_NODE_SHUTDOWN;
    return deleted ? TRIGGER_DELETED : last ? probe_that_stopped(pod, last) : TRIGGER_UNKNOWN;
}

/* No signal marks a hook's start, so this counts from the deletion. A sidecar's signal waits for the others
 * too. */
Millis pre_stop_time(const PodRecord *pod, const Container *run)
{
    Millis took = run->stop.at - pod->terminating_since;
    bool timed = run->facts.pre_stop && !run->facts.sidecar && !pod->unattended && run->stop.at != NEVER &&
                 pod->terminating_since > pod->first_seen_at && took > -WATCH_SLACK;
    return timed ? MAX(took, 0) : NOT_TIMED;
}

bool pre_stop_used_up_grace(const PodRecord *pod, const Container *run)
{
    return pre_stop_time(pod, run) >= MAX(pod->grace - SECONDS(1), SECONDS(1));
}

PreStopFinding pod_pre_stop(const PodRecord *pod)
{
    PreStopFinding found = {.took = NOT_TIMED};
    for (const Container *run = pod->containers; run && run < pod->containers + pod->container_count; run++) {
        bool is_ending = run->stop.at != NEVER || (pod->terminating_since != NEVER && run->exit_at == NEVER);
        if (!run->facts.pre_stop || !is_ending || pre_stop_time(pod, run) < found.took)
            continue;
        found = (PreStopFinding){.took = pre_stop_time(pod, run),
                                 .used_up_grace = pre_stop_used_up_grace(pod, run)};
        COPY(found.container, run->name);
        COPY(found.kind, run->facts.pre_stop);
    }
    return found;
}
