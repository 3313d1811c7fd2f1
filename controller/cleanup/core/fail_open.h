/* failOpen: read each configuration, and patch it if it is not as it should be. */
#pragma once

#include "controller/cleanup/core/pending_action.h"

void fail_open_start(PendingPolicyAction *pending);
