#include "agent/core/commands.h"

#include <stdarg.h>
#include <stdio.h>

void commands_free(AgentCommands *commands)
{
    free(TAKE(commands->items));
    commands->count = 0;
}

AgentCommand *commands_add(AgentCommands *commands, AgentCommandKind kind, const PodRef *pod)
{
    AgentCommand *command = APPEND(commands->items, commands->count);
    command->kind = kind;
    if (pod)
        command->pod = *pod;
    return command;
}

void commands_tell(AgentCommands *commands, AgentCommandKind kind, const PodRef *pod, bool warning,
                   const char *reason, const char *format, ...)
{
    AgentCommand *command = commands_add(commands, kind, pod);
    va_list args;
    va_start(args, format);
    vsnprintf(command->message, sizeof command->message, format, args);
    va_end(args);
    command->warning = warning;
    command->reason = reason;
}
