/* DO_FIND_CLUES, on a thread of its own. */
#pragma once

#include "agent/context.h"
#include "common/io/worker.h"

typedef struct {
    Agent *agent;
    Worker *worker;
} DiagnosisReader;

void diagnosis_reader_start(DiagnosisReader *finder);
void diagnosis_reader_free(DiagnosisReader *finder);
