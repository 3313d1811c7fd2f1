#include "controller/preflight/runner.h"

#include "common/kube/chain.h"
#include "controller/preflight/core/schedule.h"
#include "controller/preflight/core/workload.h"

struct PreflightRunner {
    Controller *controller;
    Map runs; /* of Run, by the pod's UID */
};

typedef struct {
    PreflightRunner *runner;
    ActionId id;
    WorkloadCheck *check;
    Chain *chain;
} Run;

static void run_free(void *value)
{
    Run *run = value;
    if (!run)
        return;
    chain_cancel(run->chain);
    workload_check_free(run->check);
    free(run);
}

static void on_done(void *user)
{
    Run *run = user;
    Controller *controller = run->runner->controller;
    run->chain = NULL;
    preflights_note(&controller->cluster, &run->id, workload_check_result(run->check), monotonic_clock());
    controller_wake(controller);
    run_free(map_remove(&run->runner->runs, run->id.pod.uid));
}

void preflight_runner_act(PreflightRunner *runner, const Action *action)
{
    Run *run = NEW(Run);
    *run = (Run){.runner = runner,
                 .id = action->id,
                 .check = workload_check_new(&runner->controller->cluster, action)};
    run->chain = chain_start(runner->controller->kube, &(ChainSpec){.next = workload_check_next,
                                                                    .listed = workload_check_listed,
                                                                    .core = run->check,
                                                                    .done = on_done,
                                                                    .user = run});
    run_free(
        map_remove(&runner->runs, action->id.pod.uid)); /* the watch may have dropped and found the pod */
    map_put(&runner->runs, action->id.pod.uid, run);
}

PreflightRunner *preflight_runner_new(Controller *controller)
{
    PreflightRunner *runner = NEW(PreflightRunner);
    runner->controller = controller;
    return runner;
}

void preflight_runner_free(PreflightRunner *runner)
{
    if (runner)
        map_clear(&runner->runs, run_free);
    free(runner);
}
