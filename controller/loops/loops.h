/* Watches the metadata of workloads for recreate loops, and tells of them. */
#pragma once

#include "controller/context.h"

typedef struct Loops Loops;

Loops *loops_new(Controller *controller);
void loops_free(Loops *loops);
void loops_collect(Loops *loops); /* sets its gauges */
