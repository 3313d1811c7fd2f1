/* Ends a pause whose time is up. What is left of it is stored each minute, so a restart prolongs it by no
 * more than that. */
#pragma once

#include "common/api/pause.h"
#include "common/base/map.h"

typedef struct {
    Pause stored;
    char version[VERSION_SIZE]; /* of the object that holds it */
    Millis ends_at, retry_at;
} Countdown;

/* `countdowns` has one for each pause with an end, by the node's name or by "" for all nodes. `object` is
 * NULL if it has gone. */
void countdowns_note(Map *countdowns, const char *node, const cJSON *object, Millis now);

/* The merge patch that is due, or NULL. */
cJSON *countdown_patch(Countdown *countdown, Millis now);
