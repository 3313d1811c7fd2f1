/* When the next heartbeat is due, and how long to wait for its answer. */
#pragma once

#include "common/base/backoff.h"

typedef struct {
    Random random;
    Millis period; /* that the controller asks for */
    bool troubled; /* there is bad news, which the controller believes only while it is fresh */
    bool changed;  /* since the last heartbeat that was sent */
    bool in_flight, delivered;
    unsigned failures;
    Millis sent_at, next_at, not_before;
    int64_t sequence;
    Millis quiet_until; /* by the server's Retry-After, which holds for bad news too */
} HeartbeatSchedule;

void schedule_init(HeartbeatSchedule *schedule, Random random);
void schedule_set_period(HeartbeatSchedule *schedule, Millis period);
void schedule_note_change(HeartbeatSchedule *schedule, bool troubled);
void schedule_hurry(HeartbeatSchedule *schedule); /* the next is due now, whatever failed before */
bool schedule_is_fast(const HeartbeatSchedule *schedule);

Millis schedule_due_at(const HeartbeatSchedule *schedule); /* NEVER while one is in flight */

/* A heartbeat leaves now, with `schedule->sequence`. Returns its timeout. */
Millis schedule_send(HeartbeatSchedule *schedule, Millis now);
void schedule_answered(HeartbeatSchedule *schedule, bool stored, Millis retry_after, Millis now);
