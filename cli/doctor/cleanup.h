/* The CleanupPolicies, and the admission webhooks that can block Lifeboat. */
#pragma once

#include "common/kube/client.h"

/* The CleanupPolicies, and the admission webhooks that can block Lifeboat. */
void doctor_check_cleanup(cJSON *checks, Kube *kube);
