/* The stop core, as agent/pod_stopper.c drives it. */
#include "tests/sim/oracle.h"

typedef struct {
    SimPod *pod;
    bool deleted;
} Question;

static PodStop *stop_of(const SimPod *pod)
{
    return &pod->machine->agent.stops[pod - world.pods];
}

static void serve(void *data)
{
    Question *question = data;
    question->deleted = question->pod->gone || question->pod->terminating;
}

static void on_no_answer(void *data)
{
    PodStop *stop = stop_of(((Question *)data)->pod);
    stop->asking = false;
    stop->ask_at = now + SECONDS(1);
}

static void on_answer(void *data)
{
    const Question *question = data;
    on_no_answer(data);
    stop_of(question->pod)->deleted = question->deleted;
    alarm_by(&question->pod->machine->agent.step, now);
}

static void end_process(void *data)
{
    ((SimPod *)data)->alive = false;
}

static void carry_out(SimPod *pod, StopCommand command)
{
    Machine *machine = pod->machine;
    PodStop *stop = stop_of(pod);
    if (command == STOP_ASK_API && !stop->asking && now >= stop->ask_at) {
        stop->asking = true;
        request_send((Request){&machine->agent.process, &machine->link, SECONDS(10), serve, on_answer,
                               on_no_answer, SCRATCH(Question, pod)});
    } else if (command == STOP_SIGNAL_MAINS && !stop->signalled) {
        tell("%s: the agent signals %s", machine->name, pod->uid);
        oracle_check_stop(pod, false);
        stop->signalled = true;
        pod->signalled_at = MIN(pod->signalled_at, now);
        if (!pod->ignores_sigterm)
            schedule(now + between(1, SECONDS(2)), NULL, end_process, pod);
    } else if (command == STOP_KILL && pod->alive) {
        tell("%s: the agent kills %s", machine->name, pod->uid);
        oracle_check_stop(pod, true);
        pod->alive = false;
    }
}

Millis pod_stopper_step(Machine *machine)
{
    SimAgent *agent = &machine->agent;
    Millis next_at = NEVER;
    for (size_t i = 0; agent->spec && i < agent->spec->order_count; i++) {
        const StopOrder *order = &agent->spec->orders[i];
        SimPod *pod = pod_with_uid(order->ref.uid);
        PodStop *stop = stop_of(pod);
        if (!stop->known)
            *stop = (PodStop){{stop->progress.began_at, NEVER, stop->progress.stopped},
                              .known = true,
                              .signalled = stop->signalled};
        StopFacts facts = {agent->view,         stop->deleted ? API_POD_DELETED : API_POD_UNKNOWN,
                           order->grace,        .cgroup_found = true,
                           .mains = pod->alive, .processes = pod->alive};
        StopDecision decision = stop_decide(&stop->progress, &facts, clock_of(&agent->process));
        stop->signalled &= stop->progress.began_at != NEVER;
        carry_out(pod, decision.command);
        if (decision.state != STOP_STOPPED)
            next_at = MIN(next_at, now + (decision.state == STOP_STOPPING ? 250 : SECONDS(1)));
    }
    return next_at;
}
