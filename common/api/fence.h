/* A fence is an administrator's word that a machine is off. It names the last that was heard from the node,
 * so any later boot, heartbeat or renewal of the Lease makes it void. */
#pragma once

#include "common/base/base.h"

/* The value of FENCED_ANNOTATION. The caller frees it. */
char *fence_text(const char *boot_id, int64_t heartbeat_sequence, const char *lease_stamp);
