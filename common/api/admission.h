/* Whether the admission policy that ties each NodeReport to its node is really in force. */
#pragma once

#include "common/base/json.h"

#define ADMISSION_POLICIES_PATH "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies"
#define ADMISSION_BINDINGS_PATH "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings"

/* Both are needed. They notice a policy that was switched to warn or narrowed, not one that was rewritten. */
bool admission_policy_enforces(const cJSON *policy);
bool admission_binding_enforces(const cJSON *binding);
