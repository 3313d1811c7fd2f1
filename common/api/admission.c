#include "common/api/admission.h"

#include "common/api/names.h"

bool admission_policy_enforces(const cJSON *policy)
{
    JSON_EACH (rule, policy, "spec.matchConstraints.resourceRules")
        if (json_find(json_at(rule, "resources"), "", "nodereports/status"))
            return streq(json_text(policy, "spec.failurePolicy"), "Fail") &&
                   json_first(policy, "spec.validations") && !json_first(policy, "spec.matchConditions");
    return false;
}

bool admission_binding_enforces(const cJSON *binding)
{
    return streq(json_text(binding, "spec.policyName"), ADMISSION_POLICY) &&
           !json_at(binding, "spec.matchResources") &&
           json_find(json_at(binding, "spec.validationActions"), "", "Deny");
}
