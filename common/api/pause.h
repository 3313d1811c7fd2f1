/* A pause, in the annotations of a Node or of Lifeboat's namespace.
 *
 * PAUSED_ANNOTATION alone decides: any value but "false" pauses, and one like "for 30m" says how long is
 * left. The controller counts that down on its own clock (safety rule 8). PAUSE_NOTE_ANNOTATION is for
 * people. */
#pragma once

#include "common/api/codec.h"

#define PAUSE_REASON_SIZE 257

typedef struct {
    bool paused;
    Millis left; /* 0 if it has no end */
    char by[NAME_SIZE], reason[PAUSE_REASON_SIZE];
    int64_t since, until; /* by the wall clock of whoever paused, or 0 */
} Pause;

extern const Field PAUSE_NOTE_FIELDS[];

bool is_paused(const cJSON *object);
Pause pause_read(const cJSON *object);

/* A merge patch that sets the pause, or removes it. */
cJSON *pause_patch(const Pause *pause);

/* Of the object that holds the pause of a node, or with "" of all. The caller frees it. */
char *pause_path(const char *node);
