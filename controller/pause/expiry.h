/* Writes what core/countdown.h finds due. */
#pragma once

#include "controller/context.h"

typedef struct Timekeeper Timekeeper;

Timekeeper *timekeeper_new(Controller *controller);
void timekeeper_free(Timekeeper *keeper);
void timekeeper_step(Timekeeper *keeper, Millis now);
