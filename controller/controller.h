/* The controller daemon: starts its parts, and takes their steps. */
#pragma once

#include "common/base/base.h"

typedef struct {
    const char *kubeconfig, *context, *config, *health_address;
    bool dry_run;
} ControllerOptions;

/* Runs until SIGTERM. Fails only on a broken config or kubeconfig. */
int controller_run(const ControllerOptions *options, Error *error);
