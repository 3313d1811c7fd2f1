/* Turns the core's actions into API requests, and their replies into answers. It decides nothing. */
#pragma once

#include "controller/context.h"

typedef struct Executor Executor;

Executor *executor_new(Controller *controller);
void executor_free(Executor *executor);
void executor_act(Executor *executor, const Action *action);
bool executor_is_idle(const Executor *executor);
