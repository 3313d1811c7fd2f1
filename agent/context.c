#include "agent/context.h"

#include "common/io/log.h"

void agent_wake(Agent *agent)
{
    timer_within(&agent->step, 0);
}

Clocks agent_clocks(void)
{
    return (Clocks){monotonic_clock(), wall_clock()};
}

void agent_trace_process(const Agent *agent, int pid)
{
    Error error;
    if (tracer_follow(agent->tracer, pid, &error) < 0)
        log_warning("the signals and the exit of process %d will not be traced: %s", pid, error.text);
}
