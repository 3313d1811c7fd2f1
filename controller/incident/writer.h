/* Stores the incidents of core/ledger.h, one write at a time. No failover waits for it. */
#pragma once

#include "controller/context.h"

typedef struct Chronicler Chronicler;

Chronicler *chronicler_new(Controller *controller);
void chronicler_free(Chronicler *chronicler);

void chronicler_step(Chronicler *chronicler, Millis now);
void chronicler_note(Chronicler *chronicler, const Notice *notice);

/* For a leader that is stopping. Returns true once all is stored. */
bool chronicler_flush(Chronicler *chronicler);
