/* DO_FIND_CLUES, on a thread of its own. */
#pragma once

#include "agent/context.h"
#include "common/io/worker.h"

typedef struct {
    Agent *agent;
    Worker *worker;
} ClueFinder;

void clue_finder_start(ClueFinder *finder);
void clue_finder_free(ClueFinder *finder);
