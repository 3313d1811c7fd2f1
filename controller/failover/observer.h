/* The watches that feed the core. Pods are watched by label, so that their total does not matter. */
#pragma once

#include "controller/context.h"

typedef struct Observer Observer;

Observer *observer_new(Controller *controller);
void observer_free(Observer *observer);

/* Why the first watch that is not live is not, or NULL. */
const char *observer_problem(const Observer *observer);
