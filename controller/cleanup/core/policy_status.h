/* CleanupPolicy.status: what an administrator reads, and what the next leader resumes from. */
#pragma once

#include "controller/cleanup/core/policy.h"

/* `blindness` says why the presence is unknown. A condition that differs from `old` gets `timestamp`. */
PolicyStatus policy_status(const Policy *policy, const char *blindness, const PolicyStatus *old,
                           const char *timestamp);

/* Takes over that the policy is armed, and which onceDeleted actions are done. */
void policy_resume(Policy *policy, const PolicyStatus *status);
