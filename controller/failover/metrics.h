/* The metrics of failovers, and of the controller's own state. */
#pragma once

#include "common/api/report.h"
#include "controller/context.h"

void failover_collect(Controller *controller); /* sets them, before each scrape */

/* Keeps when a shutdown hook last failed. */
void failover_note_hooks(Controller *controller, const NodeReport *report);
