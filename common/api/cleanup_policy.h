/* A CleanupPolicy as the API stores it. controller/cleanup/core/ checks the spec and acts on it. */
#pragma once

#include "common/api/codec.h"
#include "common/api/names.h"

#define POLICIES_PATH "/apis/" API_VERSION "/cleanuppolicies"
#define POLICY_NAMESPACE "lifeboat-policies"

/* A domain, a slash and a name, as in an apiVersion or a finalizer. */
#define QUALIFIED_NAME_SIZE (NAME_SIZE + LABEL_SIZE)

#define WORKLOAD_TEXT_SIZE 1024
#define IDENTITY_SIZE 1024

/* The workload, or what an action acts on. Each uses some of the fields, and all use `kind`. */
typedef struct {
    char kind[LABEL_SIZE], api_version[QUALIFIED_NAME_SIZE];
    char namespace[LABEL_SIZE], name[NAME_SIZE], finalizer[QUALIFIED_NAME_SIZE];
    char labels[512], package[NAME_SIZE];
} PolicyTarget;

typedef enum {
    POLICY_ACTION_FAIL_OPEN,
    POLICY_ACTION_REMOVE_FINALIZER,
    POLICY_ACTION_DELETE,
    POLICY_ACTION_KIND_COUNT,
} PolicyActionKind;

extern const char *const POLICY_ACTION_NAMES[POLICY_ACTION_KIND_COUNT];

/* An entry of whileDown or onceDeleted. In a valid one, exactly one target has a kind. */
typedef struct {
    PolicyTarget targets[POLICY_ACTION_KIND_COUNT];
} PolicyEntry;

typedef struct {
    PolicyTarget workload;
    char account[NAME_SIZE];
    char after[33]; /* a duration, or "" for the default */
    bool arm_now;
    PolicyEntry *while_down, *once_deleted;
    size_t while_down_count, once_deleted_count;
} PolicySpec;

typedef struct {
    char type[LABEL_SIZE], status[8], reason[LABEL_SIZE];
    Error message;
    int64_t generation;
    char changed_at[40]; /* never read as a time */
} PolicyCondition;

typedef struct {
    char action[768], state[LABEL_SIZE];
    bool absent;
    Error message;
} PolicyActionStatus;

typedef struct {
    int64_t generation;
    char phase[LABEL_SIZE], armed_for[WORKLOAD_TEXT_SIZE], identity[IDENTITY_SIZE];
    PolicyCondition *conditions;
    PolicyActionStatus *actions;
    size_t condition_count, action_count;
} PolicyStatus;

extern const Field POLICY_SPEC_FIELDS[], POLICY_STATUS_FIELDS[];

/* Both take the whole object. */
void policy_spec_read(const cJSON *object, PolicySpec *out);
void policy_status_read(const cJSON *object, PolicyStatus *out);

void policy_spec_free(PolicySpec *spec);
void policy_status_free(PolicyStatus *status);

/* A merge patch for the policy with that UID. */
cJSON *policy_status_patch(const char *uid, const PolicyStatus *status);
