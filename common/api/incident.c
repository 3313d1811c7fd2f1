#include "common/api/incident.h"

const char *const POD_OUTCOME_NAMES[POD_OUTCOME_COUNT] = {
    [POD_WAITING] = "Waiting", [POD_HELD] = "Held",         [POD_RELEASED] = "Released",
    [POD_DELETED] = "Deleted", [POD_REPLACED] = "Replaced", [POD_STAYED] = "Stayed"};

static const Field ENTRY_FIELDS[] = {
    {"time", FIELD_TIME, AT(IncidentEntry, time)},
    {"reason", FIELD_TEXT, AT(IncidentEntry, reason)},
    {"pod", FIELD_TEXT, AT(IncidentEntry, pod), .optional = true},
    {"message", FIELD_TEXT, AT(IncidentEntry, message)},
    {0},
};

static const Field INCIDENT_HOLD_FIELDS[] = {
    {"", FIELD_OBJECT, AT(IncidentHold, first), .fields = ENTRY_FIELDS},
    {"until", FIELD_TIME, AT(IncidentHold, until), .optional = true},
    {0},
};

static const Field POD_FIELDS[] = {
    {"", FIELD_OBJECT, AT(IncidentPod, ref), .fields = POD_REF_FIELDS},
    {"as", FIELD_TEXT, AT(IncidentPod, protection), .optional = true},
    {"ownerUID", FIELD_TEXT, AT(IncidentPod, owner_uid)},
    {"newestSibling", FIELD_TIME, AT(IncidentPod, newest_sibling), .optional = true},
    {"outcome", FIELD_ENUM, AT(IncidentPod, outcome), .names = POD_OUTCOME_NAMES,
     .name_count = POD_OUTCOME_COUNT},
    {"replacement.name", FIELD_TEXT, AT(IncidentPod, replacement), .optional = true},
    {"replacement.node", FIELD_TEXT, AT(IncidentPod, replacement_node), .optional = true},
    {"unavailableMillis", FIELD_INT, AT(IncidentPod, unavailable)},
    {"unavailableSince", FIELD_TIME, AT(IncidentPod, unavailable_since), .optional = true},
    {0},
};

const Field INCIDENT_FIELDS[] = {
    {"node", FIELD_TEXT, AT(Incident, node)},
    {"start", FIELD_TIME, AT(Incident, start)},
    {"end", FIELD_TIME, AT(Incident, end), .optional = true},
    {"endedBy", FIELD_TEXT, AT(Incident, ended_by), .optional = true},
    {"final", FIELD_FLAG, AT(Incident, final)},
    {"reason", FIELD_TEXT, AT(Incident, loss.name)},
    {"message", FIELD_TEXT, AT(Incident, loss.message)},
    {"cause", FIELD_OBJECT, AT(Incident, cause), .fields = DIAGNOSIS_FIELDS},
    {"outcome", FIELD_TEXT, AT(Incident, outcome)},
    {"timeline", FIELD_LIST, LIST_AT(Incident, timeline, entry_count), .fields = ENTRY_FIELDS},
    {"holds", FIELD_LIST, LIST_AT(Incident, holds, hold_count), .fields = INCIDENT_HOLD_FIELDS},
    {"pods", FIELD_LIST, LIST_AT(Incident, pods, pod_count), .fields = POD_FIELDS},
    {"omitted.entries", FIELD_INT, AT(Incident, omitted_entries), .optional = true},
    {"omitted.pods", FIELD_INT, AT(Incident, omitted_pods), .optional = true},
    {0},
};

void incident_read(const cJSON *object, Incident *out)
{
    codec_decode(INCIDENT_FIELDS, json_at(object, "spec"), out);
}

void incident_free(Incident *incident)
{
    codec_free(INCIDENT_FIELDS, incident);
}

Millis incident_pod_unavailable(const IncidentPod *pod, int64_t wall_time)
{
    return pod->unavailable + (pod->unavailable_since ? MAX(wall_time - pod->unavailable_since, 0) : 0);
}

void incident_pod_note_service(IncidentPod *pod, bool serving, int64_t wall_time)
{
    if (serving)
        pod->unavailable = incident_pod_unavailable(pod, wall_time);
    if (serving || !pod->unavailable_since)
        pod->unavailable_since = serving ? 0 : wall_time;
}

cJSON *incident_create_body(const char *name, const Incident *incident)
{
    cJSON *body = cJSON_CreateObject();
    json_put_text(body, "apiVersion", API_VERSION);
    json_put_text(body, "kind", "NodeIncident");
    json_put_text(body, "metadata.name", name);
    json_put(body, "spec", codec_encode(INCIDENT_FIELDS, incident));
    return body;
}

cJSON *incident_patch(const Incident *incident)
{
    cJSON *patch = cJSON_CreateArray();
    json_patch_add(patch, "add", "/spec", codec_encode(INCIDENT_FIELDS, incident));
    return patch;
}
