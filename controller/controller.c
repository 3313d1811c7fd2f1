#include "controller/controller.h"

#include "common/io/log.h"
#include "controller/cleanup/policies.h"
#include "controller/drain/marker.h"
#include "controller/election/leader.h"
#include "controller/failover/core/failover.h"
#include "controller/failover/executor.h"
#include "controller/failover/observer.h"
#include "controller/loops/loops.h"
#include "controller/metrics.h"

#include <unistd.h>

/* A step visits every node, so a burst of changes shares one. This keeps steps under a tenth of a core. */
#define STEP_GAP_PER_NODE_US 10
#define STOP_WITHIN SECONDS(3)

void controller_wake(Controller *controller)
{
    Millis gap = (Millis)map_count(&controller->cluster.nodes) * STEP_GAP_PER_NODE_US / 1000;
    timer_within(&controller->step, controller->stepped_at + gap - monotonic_clock());
}

static void log_sight(Controller *controller, bool can_see)
{
    const char *problem = observer_problem(controller->observer);
    if (can_see && !controller->could_see)
        log_info("watching %zu nodes; silence counts from now", map_count(&controller->cluster.nodes));
    else if (!can_see && controller->could_see)
        log_warning("blind, so acting on nothing: %s",
                    problem ? problem : "the API server has not answered for 5s");
    controller->could_see = can_see;
}

static void step(void *user)
{
    Controller *controller = user;
    Millis now = controller->stepped_at = monotonic_clock();
    timer_after(&controller->step, FAILOVER_TICK);
    controller->cluster.leading =
        leader_is_leading(controller->leader) && controller->stopping_since == NEVER;
    log_sight(controller, cluster_can_see(&controller->cluster, now));
    failover_step(&controller->cluster, now);
    policies_step(controller->policies, now);
    marker_step(controller->marker, now);
}

static void act(void *user, const Action *action)
{
    executor_act(((Controller *)user)->executor, action);
}

static void explain(void *user, const Notice *notice)
{
    Subject subject = {notice->api_version, notice->kind, notice->namespace, notice->name, notice->uid};
    recorder_event(((Controller *)user)->recorder, &subject, notice->warning, notice->reason, "%s",
                   notice->message);
}

/* Finishes the writes that are under way, and then frees the Lease, so that the standby need not wait. */
static void stop(void *user)
{
    Controller *controller = user;
    Millis now = monotonic_clock();
    if (controller->stopping_since == NEVER)
        log_info("stopping");
    controller->stopping_since = MIN(controller->stopping_since, now);
    controller->cluster.leading = false;
    Millis waited = now - controller->stopping_since;
    bool drained = !leader_is_leading(controller->leader) ||
                   (executor_is_idle(controller->executor) && recorder_is_idle(controller->recorder));
    if (waited >= STOP_WITHIN ||
        ((drained || waited >= STOP_WITHIN / 2) && leader_resign(controller->leader)))
        loop_quit();
    else
        timer_after(&controller->stop, 10);
}

static void controller_free(Controller *controller)
{
    timer_stop(&controller->step);
    timer_stop(&controller->stop);
    loops_free(controller->loops);
    marker_free(controller->marker);
    policies_free(controller->policies);
    leader_free(controller->leader);
    executor_free(controller->executor);
    observer_free(controller->observer);
    cluster_free(&controller->cluster);
    metrics_free(controller->metrics);
    recorder_free(controller->recorder);
    kube_free(controller->kube);
    controller_settings_free(&controller->settings);
}

int controller_run(const ControllerOptions *options, Error *error)
{
    AUTO(controller_free) Controller controller = {.stopping_since = NEVER};
    KubeSource source = {options->kubeconfig, options->context};
    char host[NAME_SIZE] = "";
    int r = controller_settings_load(options->config, &controller.settings, error);
    if (r < 0 || (r = kube_new(&source, &controller.kube, error)) < 0)
        return r;
    controller.settings.rules.dry_run |= options->dry_run;
    gethostname(host, sizeof host - 1);
    log_as_daemon();
    log_info("lifeboat controller " LIFEBOAT_VERSION " for %s%s", kube_config(controller.kube)->server,
             controller.settings.rules.dry_run ? ", as a dry run" : "");

    controller.effects = (Effects){act, explain, &controller};
    cluster_init(&controller.cluster, &controller.settings.rules, &controller.effects);
    timer_init(&controller.step, step, &controller);
    timer_init(&controller.stop, stop, &controller);
    controller.recorder = recorder_new(controller.kube, "lifeboat-controller", host);
    controller.metrics =
        metrics_new((MetricsSource){controller_collect_metrics, controller_unready, &controller});
    controller.leader = leader_new(&controller, host);
    controller.executor = executor_new(&controller);
    controller.observer = observer_new(&controller);
    controller.policies = policies_new(&controller);
    controller.marker = marker_new(&controller);
    controller.loops = loops_new(&controller);
    metrics_serve(controller.metrics, controller.settings.metrics_address);
    controller_wake(&controller);
    loop_run(stop, &controller);
    return 0;
}
