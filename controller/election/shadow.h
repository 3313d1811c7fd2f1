/* For a dry run: follows the real controllers' Lease, and keeps `shadowing` set while one of them may be at
 * work. */
#pragma once

#include "controller/context.h"

typedef struct Shadow Shadow;

Shadow *shadow_new(Controller *controller);
void shadow_free(Shadow *shadow);
