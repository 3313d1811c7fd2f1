#include "agent/metrics.h"

#include "agent/host/systemd.h"
#include "agent/kubelet_monitor.h"
#include "agent/reporter.h"

static const Metric STATE = {"lifeboat_agent_kubelet_state", "1 for the kubelet's present state.", {"state"}};
static const Metric LOST = {"lifeboat_agent_kubelet_lost", "1 while the agent counts the kubelet as lost."};
static const Metric EBPF = {"lifeboat_agent_ebpf", "1 on eBPF, and 0 on the fallback."};
static const Metric LOST_EVENTS = {"lifeboat_agent_lost_events_total",
                                   "Kernel events that found the ring buffer full."};
static const Metric CONNECTED = {"lifeboat_agent_api_connected", "1 while heartbeats are being stored."};
static const Metric LOCK = {"lifeboat_agent_shutdown_lock", "1 while the agent holds a logind delay lock."};

void agent_collect_metrics(void *user)
{
    const Agent *agent = user;
    const KubeletView *view = kubelet_monitor_view(agent->kubelet_monitor);
    for (KubeletState state = 0; state < KUBELET_STATE_COUNT; state++)
        metric_set(agent->metrics, &STATE, KUBELET_STATE_NAMES[state], NULL, view->state == state);
    metric_set(agent->metrics, &LOST, NULL, NULL, view->lost);
    metric_set(agent->metrics, &EBPF, NULL, NULL, agent->tracer != NULL);
    metric_set(agent->metrics, &LOST_EVENTS, NULL, NULL, tracer_lost_events(agent->tracer));
    metric_set(agent->metrics, &CONNECTED, NULL, NULL, !reporter_view(agent->reporter).problem);
    metric_set(agent->metrics, &LOCK, NULL, NULL, systemd_view(agent->systemd)->holds_lock);
}

const char *agent_unready(void *user)
{
    return reporter_view(((Agent *)user)->reporter).problem;
}
