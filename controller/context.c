#include "controller/context.h"

/* A step visits every node, so a burst of changes shares one. This keeps steps under a tenth of a core. */
#define STEP_GAP_PER_NODE_US 10

void controller_wake(Controller *controller)
{
    Millis gap = (Millis)map_count(&controller->cluster.nodes) * STEP_GAP_PER_NODE_US / 1000;
    timer_within(&controller->step, controller->stepped_at + gap - monotonic_clock());
}
