/* removeFinalizer and delete. Neither can be undone, so each write follows a fresh read that finds the
 * workload gone, and applies only to the object that was read (safety rule 2). While the workload is up, they
 * only check their target and their rights. */
#pragma once

#include "controller/cleanup/core/pending_action.h"

void once_deleted_start(PendingPolicyAction *pending);
