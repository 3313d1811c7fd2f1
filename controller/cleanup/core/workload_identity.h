/* Which of a namespace's workloads a policy means. An upgrade can rename an operator's Deployment, so a
 * policy remembers the identity of the one that it has seen: its marks, with a space after each. */
#pragma once

#include "common/api/cleanup_policy.h"

/* The policy follows the workloads with the closest kinship that there is. */
typedef enum {
    KIN_NONE,
    KIN_RELATED,   /* by its account, application or release: too little to follow it, but enough to doubt a
                      deletion */
    KIN_SUCCESSOR, /* OLM has installed it for another version of the same operator */
    KIN_SELECTED,  /* by the selector and the package */
    KIN_NAMED,
} Kinship;

/* KIN_NAMED, KIN_SELECTED or KIN_NONE. */
Kinship kinship_by_spec(const PolicyTarget *wanted, const cJSON *workload);

char *identity_of(const cJSON *workload); /* the caller frees it */
Kinship kinship_by_identity(const char *remembered, const char *identity);

/* The closer of the two. */
Kinship kinship_of(const PolicyTarget *wanted, const char *remembered, const cJSON *workload);

/* Whether OLM has installed the object for another operator than the one that is remembered. */
bool is_of_another_operator(const char *remembered, const cJSON *object);

/* Whether an object has the target's labels. */
bool target_selects(const PolicyTarget *target, const cJSON *object);
