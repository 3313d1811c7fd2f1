#include "agent/pods/core/container_stops.h"

#include "common/base/text.h"

#include <signal.h>

/* The agent kills what outlives the grace period. The runtime is told of a later time, so that it does not.
 */
#define RUNTIME_KILLS_LATER SECONDS(10)
#define ASK_RUNTIME_AGAIN_AFTER SECONDS(1)

ContainerStop *container_stop(ContainerStops *stops, const char *id)
{
    for (size_t i = 0; i < stops->count; i++)
        if (streq(stops->items[i].id, id))
            return &stops->items[i];
    ContainerStop *added = APPEND(stops->items, stops->count);
    COPY(added->id, id);
    return added;
}

static ContainerStop state_of(const ContainerStops *stops, const char *id)
{
    for (size_t i = 0; i < stops->count; i++)
        if (streq(stops->items[i].id, id))
            return stops->items[i];
    return (ContainerStop){.phase = CONTAINER_UNTOUCHED};
}

ContainerPhase container_phase(const ContainerStops *stops, const char *id)
{
    return state_of(stops, id).phase;
}

/* By its id, or else by its name: it may have been restarted without the API being told. NULL if unlisted. */
static const PodContainer *as_ordered(const StopOrder *order, const RunningContainer *running)
{
    const PodContainer *by_name = NULL;
    for (size_t i = 0; i < order->container_count; i++) {
        const PodContainer *listed = &order->containers[i];
        if (streq(listed->id, running->id))
            return listed;
        if (!by_name && *running->name && streq(listed->name, running->name))
            by_name = listed;
    }
    return by_name;
}

/* 0 for the sandbox. The highest rank goes first: the main containers, and then the sidecar that started
 * last. */
static size_t rank_of(const StopOrder *order, const RunningContainer *running)
{
    const PodContainer *listed = as_ordered(order, running);
    if (listed && listed->sidecar)
        return (size_t)(listed - order->containers) + 1;
    return listed || !running->maybe_sandbox ? SIZE_MAX : 0;
}

/* 0 if only the runtime could know. An older runtime knows nothing of the one in the pod's spec. */
static int known_signal(const StopOrder *order, const RunningContainer *running)
{
    const PodContainer *listed = as_ordered(order, running);
    int wanted = listed ? signal_parse(listed->stop_signal) : 0;
    return wanted ? wanted : running->stop_signal;
}

int container_stop_signal(const StopOrder *order, const RunningContainer *running)
{
    return known_signal(order, running) ? known_signal(order, running) : SIGTERM;
}

ContainerCount containers_count(const ContainerStops *stops, const ContainerFacts *facts)
{
    ContainerCount count = {0};
    for (size_t i = 0; i < facts->processes->container_count; i++) {
        const RunningContainer *running = &facts->processes->containers[i];
        if (!rank_of(facts->order, running))
            continue;
        count.running++;
        count.unsignalled += container_phase(stops, running->id) < CONTAINER_RUNTIME_ASKED;
    }
    return count;
}

static bool signal_was_seen(const PodRecord *record, const char *id)
{
    for (size_t i = 0; record && i < record->container_count; i++)
        if (streq(record->containers[i].id, id))
            return record->containers[i].stop.at != NEVER;
    return false;
}

static void add_command(AgentCommands *out, AgentCommandKind kind, const ContainerFacts *facts,
                        const RunningContainer *running)
{
    AgentCommand *command = commands_add(out, kind, &facts->order->ref);
    COPY(command->container, running->id);
    command->signal = container_stop_signal(facts->order, running);
    command->timeout = facts->time_left + (kind == DO_STOP_CONTAINER ? RUNTIME_KILLS_LATER : 0);
}

static void plan_one(ContainerStop state, bool its_turn, const ContainerFacts *facts,
                     const RunningContainer *running, AgentCommands *out)
{
    ContainerPhase phase = state.phase;
    bool by_runtime = facts->runtime_works && phase != CONTAINER_RUNTIME_FAILED;
    bool waits_for_hook = by_runtime && !facts->overtime && phase < CONTAINER_HOOK_OVER;
    if (waits_for_hook && phase == CONTAINER_UNTOUCHED)
        add_command(out, DO_RUN_PRE_STOP, facts, running);
    if (waits_for_hook || !(its_turn || facts->overtime) || phase == CONTAINER_SIGNALLED)
        return;
    if (running->hidden) {
        bool may_ask =
            by_runtime || (facts->runtime_works && facts->now >= state.phase_since + ASK_RUNTIME_AGAIN_AFTER);
        if (may_ask && phase < CONTAINER_RUNTIME_ASKED)
            add_command(out, DO_STOP_CONTAINER, facts, running);
    } else if (phase < CONTAINER_RUNTIME_ASKED)
        add_command(out, by_runtime && !known_signal(facts->order, running) ? DO_STOP_CONTAINER : DO_SIGNAL,
                    facts, running);
    else if (!by_runtime && !signal_was_seen(facts->record, running->id)) /* it froze with our request */
        add_command(out, DO_SIGNAL, facts, running);
}

void container_stops_plan(const ContainerStops *stops, const ContainerFacts *facts, AgentCommands *out)
{
    const RunningContainer *first = facts->processes->containers;
    size_t highest = 0;
    for (size_t i = 0; i < facts->processes->container_count; i++)
        highest = MAX(highest, rank_of(facts->order, &first[i]));
    for (size_t i = 0; i < facts->processes->container_count; i++)
        if (rank_of(facts->order, &first[i]))
            plan_one(state_of(stops, first[i].id), rank_of(facts->order, &first[i]) == highest, facts,
                     &first[i], out);
}

void container_stops_note_commands(ContainerStops *stops, const ContainerFacts *facts,
                                   const AgentCommands *given)
{
    for (const AgentCommand *command = given->items; command && command < given->items + given->count;
         command++) {
        if (command->kind == DO_RUN_PRE_STOP)
            container_stop(stops, command->container)->phase = CONTAINER_LOOKING_UP;
        if (command->kind == DO_SIGNAL)
            stops->without_runtime |= !facts->runtime_works ||
                                      container_phase(stops, command->container) == CONTAINER_RUNTIME_FAILED;
    }
}
