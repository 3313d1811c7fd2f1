/* When deleting and recreating one name counts as a loop. The audit log reader goes by the same rule. */
#pragma once

#include "common/base/json.h"
#include "common/base/map.h"

#define MAX_LOOP_THRESHOLD 20
#define MAX_TRACKED_DELETIONS 4096
#define MAX_TRACKED_STREAKS 1024

typedef struct {
    int threshold; /* recreations */
    Millis window;
} LoopRule;

#define DEFAULT_LOOP_RULE ((LoopRule){3, MINUTES(30)})

/* Recreations of one name with no gap longer than the window. A zeroed one is empty. */
typedef struct {
    Millis recent[MAX_LOOP_THRESHOLD]; /* a ring */
    Millis first_at, last_at;
    uint64_t count;
    bool looping;
} Streak;

bool streak_is_over(const Streak *streak, const LoopRule *rule, Millis now);
void streak_add(Streak *streak, const LoopRule *rule, Millis now); /* starts again if it is over */
Millis streak_period(const Streak *streak);                        /* the median of the recent gaps */

typedef struct {
    Streak streak;
    char creator[2 * LABEL_SIZE];
    Millis announced_at; /* for the caller */
} Recreations;

/* The two are bounded apart, so that a flood of one-off deletions cannot push out a loop. */
typedef struct {
    Map deletions; /* of Millis, oldest first */
    Map streaks;   /* of Recreations, least recent first */
} LoopTracker;

void tracker_note_deleted(LoopTracker *tracker, const char *key, Millis now);
/* Any sight of an object. Returns its record if that was a recreation, and NULL otherwise. */
Recreations *tracker_note_seen(LoopTracker *tracker, const LoopRule *rule, const char *key, Millis now);
void tracker_free(LoopTracker *tracker);

/* The field manager that wrote the object first, or "unknown". */
const char *creator_of(const cJSON *object);
