/* Asks the agent on this node, over its socket. */
#pragma once

#include "cli/command.h"

/* Calls `each` with every line of the reply. On failure it has said why. */
ExitCode ask_agent(const Options *options, const cJSON *request, void (*each)(void *user, const cJSON *line),
                   void *user);

/* For a reply of one line, which the caller frees. */
ExitCode ask_agent_once(const Options *options, const cJSON *request, cJSON **out);

/* A request for that command, in the namespace of -n. The caller frees it. */
cJSON *agent_request(const char *command, const Options *options);

/* The first line of the reply, which the caller frees, even if it is a refusal. On failure it prints nothing,
 * and returns -errno. */
int ask_agent_quietly(const char *path, const cJSON *request, cJSON **out);
int ask_agent_for_status(const char *path, cJSON **out);
