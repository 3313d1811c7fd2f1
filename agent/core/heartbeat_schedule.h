/* When the next heartbeat is due, and how long to wait for its answer. */
#pragma once

#include "common/base/backoff.h"

typedef struct {
    Random random;
    Millis period; /* that the controller asks for */
    bool troubled; /* there is bad news, which the controller believes only while it is fresh */
    bool changed;  /* since the last beat that was sent */
    bool in_flight, delivered;
    unsigned failures;
    Millis sent_at, next_at, not_before;
    int64_t sequence;
} Pulse;

void pulse_init(Pulse *pulse, Random random);
void pulse_set_period(Pulse *pulse, Millis period);
void pulse_note_change(Pulse *pulse, bool troubled);

Millis pulse_due_at(const Pulse *pulse); /* NEVER while one is in flight */

/* A beat leaves now, with `pulse->sequence`. Returns its timeout. */
Millis pulse_send(Pulse *pulse, Millis now);
void pulse_answered(Pulse *pulse, bool stored, Millis retry_after, Millis now);
