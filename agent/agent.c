#include "agent/agent.h"

#include "agent/eventlog.h"
#include "agent/hooks.h"
#include "agent/host/startup.h"
#include "agent/host/systemd.h"
#include "agent/kubelet_monitor.h"
#include "agent/metrics.h"
#include "agent/pod_monitor.h"
#include "agent/pod_stopper.h"
#include "agent/query_server.h"
#include "agent/reporter.h"
#include "agent/shutdown.h"
#include "common/base/text.h"
#include "common/io/log.h"

#include <systemd/sd-daemon.h>

static void on_trace(void *user, const struct trace_event *event, const char *cgroup)
{
    Agent *agent = user;
    if (!kubelet_monitor_note_trace(agent->kubelet_monitor, event))
        pod_monitor_note_trace(agent->pods, event, cgroup);
}

static void on_systemd(void *user)
{
    Agent *agent = user;
    kubelet_monitor_note_systemd(agent->kubelet_monitor);
    shutdown_review(agent->shutdown);
}

static void on_stop_signal(void *user)
{
    shutdown_begin(((Agent *)user)->shutdown);
}

static void pet_watchdog(void *user)
{
    Agent *agent = user;
    uint64_t limit_us;
    if (sd_watchdog_enabled(0, &limit_us) <= 0)
        return;
    sd_notify(0, "WATCHDOG=1");
    timer_after(&agent->watchdog, (Millis)(limit_us / 3000));
}

/* On a node's first boot the kubelet writes its kubeconfig only later, and the node's name is in there. */
static void connect_to_api(void *user)
{
    Agent *agent = user;
    bool first_try = !*agent->api_problem.text;
    const Kubeconfig *config = kube_poll_config(agent->kube, &agent->api_problem);
    if (!config) {
        if (first_try)
            log_info("waiting for a kubeconfig: %s", agent->api_problem.text);
        timer_after(&agent->connect, SECONDS(1));
        return;
    }
    if (*agent->settings.node_name)
        COPY(agent->node, agent->settings.node_name);
    else
        guess_node_name(&config->certificate, agent->node);
    log_info("reporting as node %s to %s", agent->node, config->server);
    agent->recorder = recorder_new(agent->kube, "lifeboat-agent", agent->node);
    reporter_start(agent->reporter);
    pod_monitor_start(agent->pods);
}

static void start_tracer(Agent *agent)
{
    if (!agent->settings.ebpf)
        error_set(&agent->sensor_problem, 0, "eBPF is switched off in the config");
    else if (tracer_new(on_trace, agent, &agent->tracer, &agent->sensor_problem) == 0)
        return;
    log_warning("using the fallback sensor, pidfd and /proc, which sees no signals: %s",
                agent->sensor_problem.text);
}

static int configure(Agent *agent, const AgentOptions *options, Error *error)
{
    AgentSettings *settings = &agent->settings;
    const char *node = options->node_name ? options->node_name : getenv("NODE_NAME");
    int r = agent_settings_load(options->config, settings, error);
    if (r < 0)
        return r;
    if (node && !is_object_name(node))
        return error_set(error, -EINVAL, "%s: \"%s\" is not the name of a node",
                         options->node_name ? "--node-name" : "NODE_NAME", node);
    if (node && (options->node_name || !*settings->node_name))
        COPY(settings->node_name, node);
    if (options->socket)
        COPY(settings->socket, options->socket);
    const char *kubeconfig = options->kubeconfig     ? options->kubeconfig
                             : *settings->kubeconfig ? settings->kubeconfig
                                                     : NULL;
    /* RHCOS first: there, the kubeadm path holds the kubelet's settings and is no kubeconfig. */
    KubeSource source = {kubeconfig, options->context, {RHCOS_KUBECONFIG, KUBEADM_KUBECONFIG}, .wait = true};
    return kube_new(&source, &agent->kube, error);
}

static void agent_free(Agent *agent)
{
    timer_stop(&agent->connect);
    timer_stop(&agent->watchdog);
    query_server_free(TAKE(agent->queries));
    shutdown_free(agent->shutdown);
    pod_stopper_free(agent->stopper);
    pod_monitor_free(agent->pods);
    reporter_free(agent->reporter);
    kubelet_monitor_free(agent->kubelet_monitor);
    hooks_free(agent->hooks);
    eventlog_free(agent->log);
    systemd_free(agent->systemd);
    tracer_free(agent->tracer);
    metrics_free(agent->metrics);
    recorder_free(agent->recorder);
    kube_free(agent->kube);
    close_pointer(&agent->lock);
    free(agent->run_dir);
}

int agent_run(const AgentOptions *options, Error *error)
{
    AUTO(agent_free) Agent agent = {.lock = -1};
    int r = configure(&agent, options, error);
    if (r < 0 || (r = open_run_dir(agent.settings.socket, &agent.run_dir, &agent.lock, error)) < 0)
        return r;
    timer_init(&agent.connect, connect_to_api, &agent);
    timer_init(&agent.watchdog, pet_watchdog, &agent);
    pet_watchdog(&agent);
    if (!wait_for_lock(agent.lock))
        return 0;
    if ((r = query_server_new(&agent, &agent.queries, error)) < 0)
        return r;

    log_as_daemon();
    log_info("lifeboat agent " LIFEBOAT_VERSION);
    read_boot_id(agent.boot_id);
    start_tracer(&agent);
    prepare_for_starvation();
    agent.started_at = monotonic_clock();
    agent.metrics = metrics_new((MetricsSource){agent_collect_metrics, agent_unready, &agent});
    agent.systemd = systemd_new(agent.settings.unit, agent.settings.shutdown_delay > 0, on_systemd, &agent);
    agent.log = eventlog_new(&agent);
    agent.hooks = hooks_new(&agent);
    agent.reporter = reporter_new(&agent);
    agent.pods = pod_monitor_new(&agent);
    agent.stopper = pod_stopper_new(&agent);
    agent.shutdown = shutdown_new(&agent);
    agent.kubelet_monitor = kubelet_monitor_new(&agent);
    metrics_serve(agent.metrics, agent.settings.metrics_address);

    sd_notify(0, "READY=1\nSTATUS=Watching the kubelet");
    timer_after(&agent.connect, 0);
    loop_run(on_stop_signal, &agent);
    return 0;
}
