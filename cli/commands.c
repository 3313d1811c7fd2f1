#include "cli/commands.h"

/* clang-format off */
const Command *const COMMANDS[] = {
    &COMMAND_STATUS,
    &COMMAND_PODS,
    &COMMAND_WHY,
    &COMMAND_EVENTS,
    &COMMAND_NODES,
    &COMMAND_INCIDENTS,
    &COMMAND_PLAN,
    &COMMAND_DRAIN_CHECK,
    &COMMAND_LOOPS,
    &COMMAND_PAUSE,
    &COMMAND_RESUME,
    &COMMAND_FENCED,
    &COMMAND_CHECK_CONFIG,
    &COMMAND_DOCTOR,
    &COMMAND_UNINSTALL,
    &COMMAND_AGENT,
    &COMMAND_CONTROLLER,
    NULL,
};
/* clang-format on */
