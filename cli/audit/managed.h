/* The entries in which GKE, AKS and EKS export an audit record. docs/recreate-loops.md lists the forms. */
#pragma once

#include "common/base/json.h"

/* The record as the API server would have written it, or NULL. The caller frees it. */
cJSON *managed_unwrap(const cJSON *entry);

/* For an entry that holds no record: whether it is of another log in the same export, such as the
 * scheduler's. */
bool managed_is_other_log(const cJSON *entry);
