#include "common/api/report.h"

void report_read(const cJSON *object, NodeReport *out)
{
    COPY(out->name, json_text(object, "metadata.name"));
    out->generation = json_int(object, "metadata.generation", 0);
    codec_decode(REPORT_SPEC_FIELDS, json_at(object, "spec"), &out->spec);
    codec_decode(REPORT_STATUS_FIELDS, json_at(object, "status"), &out->status);
    out->spec.period = MAX(out->spec.period, 0);
}

void report_free(NodeReport *report)
{
    report_spec_free(&report->spec);
    report_status_free(&report->status);
}

cJSON *report_create_body(const char *node, const char *node_uid, const ReportSpec *spec)
{
    cJSON *body = cJSON_CreateObject();
    json_put_text(body, "apiVersion", API_VERSION);
    json_put_text(body, "kind", "NodeReport");
    json_put_text(body, "metadata.name", node);
    cJSON *owner = json_append_object(json_put_array(body, "metadata.ownerReferences"));
    json_put_text(owner, "apiVersion", "v1");
    json_put_text(owner, "kind", "Node");
    json_put_text(owner, "name", node);
    json_put_text(owner, "uid", node_uid);
    json_put(body, "spec", codec_encode(REPORT_SPEC_FIELDS, spec));
    return body;
}

cJSON *report_spec_patch(const ReportSpec *spec, int64_t generation)
{
    cJSON *patch = cJSON_CreateArray();
    json_patch_add(patch, "test", "/metadata/generation", cJSON_CreateNumber((double)generation));
    json_patch_add(patch, "add", "/spec", codec_encode(REPORT_SPEC_FIELDS, spec));
    return patch;
}

cJSON *report_status_patch(const ReportStatus *status)
{
    cJSON *patch = cJSON_CreateArray();
    json_patch_add(patch, "add", "/status", codec_encode(REPORT_STATUS_FIELDS, status));
    return patch;
}

cJSON *report_flatten(const cJSON *object)
{
    static const char *const parts[] = {"spec", "status"};
    cJSON *flat = cJSON_CreateObject();
    json_put_text(flat, "name", json_text(object, "metadata.name"));
    for (size_t i = 0; i < COUNT(parts); i++)
        JSON_EACH (field, object, parts[i])
            if (field->string && !json_member(flat, field->string))
                cJSON_AddItemToObject(flat, field->string, json_copy(field));
    return flat;
}

bool report_agent_is_silent(const NodeReport *report)
{
    const ReportVerdict *verdict = &report->spec.verdict;
    return verdict->agent_absent || streq(verdict->loss.name, LOSSES[LOSS_NODE_SILENT].name) ||
           streq(verdict->hold.name, HOLDS[HOLD_HOST_ANSWERS].name);
}
