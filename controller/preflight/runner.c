#include "controller/preflight/runner.h"

#include "common/kube/chain.h"
#include "controller/preflight/core/schedule.h"
#include "controller/preflight/core/workload.h"

struct SurveyRunner {
    Controller *controller;
    Map runs; /* of Run, by the pod's UID */
};

typedef struct {
    SurveyRunner *runner;
    ActionId id;
    Surveyor *surveyor;
    Chain *chain;
} Run;

static void run_free(void *value)
{
    Run *run = value;
    if (!run)
        return;
    chain_cancel(run->chain);
    surveyor_free(run->surveyor);
    free(run);
}

static void on_done(void *user)
{
    Run *run = user;
    Controller *controller = run->runner->controller;
    run->chain = NULL;
    surveys_note(&controller->cluster, &run->id, surveyor_result(run->surveyor), monotonic_clock());
    controller_wake(controller);
    run_free(map_remove(&run->runner->runs, run->id.pod.uid));
}

void survey_runner_act(SurveyRunner *runner, const Action *action)
{
    Run *run = NEW(Run);
    *run = (Run){
        .runner = runner, .id = action->id, .surveyor = surveyor_new(&runner->controller->cluster, action)};
    run->chain = chain_start(runner->controller->kube, &(ChainSpec){.next = surveyor_next,
                                                                    .listed = surveyor_listed,
                                                                    .core = run->surveyor,
                                                                    .done = on_done,
                                                                    .user = run});
    run_free(
        map_remove(&runner->runs, action->id.pod.uid)); /* the watch may have dropped and found the pod */
    map_put(&runner->runs, action->id.pod.uid, run);
}

SurveyRunner *survey_runner_new(Controller *controller)
{
    SurveyRunner *runner = NEW(SurveyRunner);
    runner->controller = controller;
    return runner;
}

void survey_runner_free(SurveyRunner *runner)
{
    if (runner)
        map_clear(&runner->runs, run_free);
    free(runner);
}
