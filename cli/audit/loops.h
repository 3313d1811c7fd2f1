/* Finds the recreate loops among changes from audit logs, and who is behind each. */
#pragma once

#include "cli/audit/spool.h"
#include "controller/loops/core/recreation.h"

/* Empties the spool, and appends an object for each loop to the array. */
int audit_find_loops(Spool *spool, const LoopRule *rule, cJSON *loops, Error *error);
