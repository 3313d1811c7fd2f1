/* What systemd and logind last said. */
#pragma once

#include "common/base/base.h"

typedef enum {
    UNIT_UNKNOWN, /* no systemd to ask, or no such unit */
    UNIT_ACTIVE,
    UNIT_STARTING, /* or a start is queued */
    UNIT_RETRYING, /* systemd is waiting to restart it */
    UNIT_DOWN,     /* or told to stop, with no start pending */
} UnitState;

typedef struct {
    UnitState unit;             /* the kubelet's */
    char unit_text[LABEL_SIZE]; /* "inactive (dead)" */
    bool shutting_down;
    bool holds_lock;   /* that delays a shutdown */
    Millis lock_limit; /* logind's InhibitDelayMaxSec */
    bool asking;       /* an answer is on its way */
} SystemdView;
