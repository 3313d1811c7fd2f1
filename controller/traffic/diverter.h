/* divertTraffic: runs the passes that core/passes.h calls for. */
#pragma once

#include "controller/context.h"

typedef struct Diverter Diverter;

Diverter *diverter_new(Controller *controller);
void diverter_free(Diverter *diverter);
void diverter_step(Diverter *diverter, Millis now);
