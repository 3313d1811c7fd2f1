/* What `lifeboat why` says of a pod: the agent's reply on its socket, and an entry of its NodeReport. */
#pragma once

#include "common/api/names.h"
#include "common/api/stop_order.h"

typedef struct {
    int64_t time;
    char container[WORD_SIZE], what[201];
} Moment;

/* The kernel killed it when its container's main process exited. */
typedef struct {
    char container[WORD_SIZE];
    int64_t pid;
    char command[WORD_SIZE];
} KilledChild;

#define NOT_TIMED (-1)

typedef struct {
    char container[WORD_SIZE]; /* "" if no hook has a part in the ending */
    char kind[WORD_SIZE];
    Millis took; /* or NOT_TIMED */
    bool used_up_grace;
} PreStopFinding;

typedef struct {
    PodRef ref;
    bool protected, gone, bad;
    char verdict[WORD_SIZE], summary[SENTENCE_SIZE], advice[257], trigger[WORD_SIZE];
    KilledChild *children;
    size_t child_count;
    PreStopFinding pre_stop;
    Moment *timeline;
    size_t moment_count;
    char sensor[WORD_SIZE];
    int64_t lost_events;
    int64_t observed; /* by the node's wall clock */
} PodFinding;

extern const Field FINDING_FIELDS[];

void pod_finding_free(PodFinding *finding);
