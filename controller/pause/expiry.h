/* Writes what core/countdown.h finds due. */
#pragma once

#include "controller/context.h"

typedef struct PauseExpiry PauseExpiry;

PauseExpiry *pause_expiry_new(Controller *controller);
void pause_expiry_free(PauseExpiry *keeper);
void pause_expiry_step(PauseExpiry *keeper, Millis now);
