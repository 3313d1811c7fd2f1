/* Reads the API server's answer about a Lease. */
#pragma once

#include "common/api/request.h"
#include "controller/election/core/election.h"

/* `also_fine` is the status that the API's storage gives when another replica, or none, has written. */
LeaseReply lease_reply_of(const KubeReply *reply, int also_fine);
