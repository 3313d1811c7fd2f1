/* The metrics of failovers, and of the controller's own state. */
#pragma once

#include "controller/context.h"

void failover_collect(Controller *controller); /* sets them, before each scrape */
