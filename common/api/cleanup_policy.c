#include "common/api/cleanup_policy.h"

#define FAIL_OPEN "failOpen"
#define REMOVE_FINALIZER "removeFinalizer"
#define DELETE "delete"

const char *const POLICY_ACTION_NAMES[] = {FAIL_OPEN, REMOVE_FINALIZER, DELETE};

static const Field WORKLOAD_FIELDS[] = {
    {"kind", FIELD_NAME, AT(PolicyTarget, kind)},
    {"namespace", FIELD_NAME, AT(PolicyTarget, namespace)},
    {"name", FIELD_NAME, AT(PolicyTarget, name), .optional = true},
    {"selector.matchLabels", FIELD_LABELS, AT(PolicyTarget, labels), .optional = true},
    {"package", FIELD_NAME, AT(PolicyTarget, package), .optional = true},
    {0},
};

static const Field FAIL_OPEN_FIELDS[] = {
    {"kind", FIELD_NAME, AT(PolicyTarget, kind)},
    {"name", FIELD_NAME, AT(PolicyTarget, name), .optional = true},
    {"selector.matchLabels", FIELD_LABELS, AT(PolicyTarget, labels), .optional = true},
    {0},
};

static const Field REMOVE_FINALIZER_FIELDS[] = {
    {"kind", FIELD_NAME, AT(PolicyTarget, kind)},
    {"apiVersion", FIELD_NAME, AT(PolicyTarget, api_version)},
    {"finalizer", FIELD_NAME, AT(PolicyTarget, finalizer)},
    {0},
};

static const Field DELETE_FIELDS[] = {
    {"kind", FIELD_NAME, AT(PolicyTarget, kind)},
    {"apiVersion", FIELD_NAME, AT(PolicyTarget, api_version)},
    {"namespace", FIELD_NAME, AT(PolicyTarget, namespace), .optional = true},
    {"name", FIELD_NAME, AT(PolicyTarget, name)},
    {0},
};

#define ACTION(kind)                                                                                         \
    {                                                                                                        \
        kind, FIELD_OBJECT, AT(PolicyEntry, targets[POLICY_ACTION_##kind]), .fields = kind##_FIELDS,         \
                                                                            .optional = true                 \
    }

static const Field WHILE_DOWN_FIELDS[] = {ACTION(FAIL_OPEN), {0}};
static const Field ONCE_DELETED_FIELDS[] = {ACTION(REMOVE_FINALIZER), ACTION(DELETE), {0}};

const Field POLICY_SPEC_FIELDS[] = {
    {"workload", FIELD_OBJECT, AT(PolicySpec, workload), .fields = WORKLOAD_FIELDS},
    {"serviceAccountName", FIELD_NAME, AT(PolicySpec, account)},
    {"after", FIELD_TEXT, AT(PolicySpec, after), .optional = true},
    {"armNow", FIELD_FLAG, AT(PolicySpec, arm_now), .optional = true},
    {"whileDown", FIELD_LIST, LIST_AT(PolicySpec, while_down, while_down_count), .fields = WHILE_DOWN_FIELDS,
     .optional = true},
    {"onceDeleted", FIELD_LIST, LIST_AT(PolicySpec, once_deleted, once_deleted_count),
     .fields = ONCE_DELETED_FIELDS, .optional = true},
    {0},
};

static const Field CONDITION_FIELDS[] = {
    {"type", FIELD_TEXT, AT(PolicyCondition, type)},
    {"status", FIELD_TEXT, AT(PolicyCondition, status)},
    {"reason", FIELD_TEXT, AT(PolicyCondition, reason)},
    {"message", FIELD_TEXT, AT(PolicyCondition, message.text)},
    {"observedGeneration", FIELD_INT, AT(PolicyCondition, generation)},
    {"lastTransitionTime", FIELD_TEXT, AT(PolicyCondition, changed_at)},
    {0},
};

static const Field ACTION_STATUS_FIELDS[] = {
    {"action", FIELD_TEXT, AT(PolicyActionStatus, action)},
    {"state", FIELD_TEXT, AT(PolicyActionStatus, state)},
    {"targetAbsent", FIELD_FLAG, AT(PolicyActionStatus, absent), .optional = true},
    {"message", FIELD_TEXT, AT(PolicyActionStatus, message.text), .optional = true},
    {0},
};

const Field POLICY_STATUS_FIELDS[] = {
    {"observedGeneration", FIELD_INT, AT(PolicyStatus, generation), .fallback = -1},
    {"phase", FIELD_TEXT, AT(PolicyStatus, phase)},
    {"armedFor", FIELD_NAME, AT(PolicyStatus, armed_for)},
    {"identity", FIELD_NAME, AT(PolicyStatus, identity), .optional = true},
    {"conditions", FIELD_LIST, LIST_AT(PolicyStatus, conditions, condition_count),
     .fields = CONDITION_FIELDS},
    {"actions", FIELD_LIST, LIST_AT(PolicyStatus, actions, action_count), .fields = ACTION_STATUS_FIELDS},
    {0},
};

void policy_spec_read(const cJSON *object, PolicySpec *out)
{
    *out = (PolicySpec){0};
    codec_decode(POLICY_SPEC_FIELDS, json_at(object, "spec"), out);
}

void policy_status_read(const cJSON *object, PolicyStatus *out)
{
    codec_decode(POLICY_STATUS_FIELDS, json_at(object, "status"), out);
}

void policy_spec_free(PolicySpec *spec)
{
    codec_free(POLICY_SPEC_FIELDS, spec);
}

void policy_status_free(PolicyStatus *status)
{
    codec_free(POLICY_STATUS_FIELDS, status);
}

cJSON *policy_status_patch(const char *uid, const PolicyStatus *status)
{
    cJSON *patch = cJSON_CreateObject();
    json_put_text(patch, "metadata.uid", uid);
    json_put(patch, "status", codec_encode(POLICY_STATUS_FIELDS, status));
    if (!*status->identity) /* a merge patch would keep the old one */
        json_put(patch, "status.identity", cJSON_CreateNull());
    return patch;
}
