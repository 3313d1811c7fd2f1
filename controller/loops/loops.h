/* Watches the metadata of workloads for recreate loops, and tells of them. */
#pragma once

#include "controller/controller.h"

Loops *loops_new(Controller *controller);
void loops_free(Loops *loops);
void loops_collect(Loops *loops); /* sets its gauges */
