/* The agent daemon: starts its adapters, takes the core's step, and hands each command to its adapter. */
#pragma once

#include "common/base/base.h"

typedef struct {
    const char *kubeconfig, *context, *config, *node_name, *socket, *metrics_address, *health_address;
} AgentOptions;

/* Runs until SIGTERM. Fails only on a broken config or kubeconfig, or a socket that it cannot make. */
int agent_run(const AgentOptions *options, Error *error);
