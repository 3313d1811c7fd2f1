/* The controller's copy of each node's spec. A spec is large, and those of healthy nodes differ only in a few
 * flags, so nodes share them. */
#pragma once

#include "common/api/report_spec.h"

/* A zeroed one is empty. Once it is full, further kinds of spec are simply not shared. */
typedef struct {
    ReportSpec *items[16];
} SharedSpecs;

/* Returns a spec with the content of `spec`, which it takes over and empties. If that is not a shared one, it
 * is also put into `own`. What `own` held before is freed. */
const ReportSpec *spec_keep(SharedSpecs *shared, ReportSpec **own, ReportSpec *spec);

void kept_spec_free(ReportSpec *own); /* or NULL */
void shared_specs_free(SharedSpecs *shared);
