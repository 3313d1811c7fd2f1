#include "cli/audit/managed.h"

#include "common/base/text.h"

/* Exports give an object either as such, or as text. */
static cJSON *as_object(const cJSON *value)
{
    const char *text = json_text(value, "");
    return cJSON_IsObject(value) ? json_copy(value) : *text == '{' ? json_parse(text, strlen(text)) : NULL;
}

/* apps/v1/namespaces/NAMESPACE/deployments/NAME, and perhaps a subresource. */
static void put_resource(cJSON *record, const char *resource_name)
{
    static const char *const parts[] = {"apiGroup", "apiVersion", "scope",      "namespace",
                                        "resource", "name",       "subresource"};
    cJSON *object = json_put_object(record, "objectRef");
    autofree char *copy = xstrdup(resource_name);
    char *rest = copy;
    for (size_t i = 0; rest && i < COUNT(parts); i++)
        json_put_text(object, parts[i], strsep(&rest, "/"));
}

/* Behind a Google service account, the first of its delegations is the real author. */
static void put_author(cJSON *record, const cJSON *identity)
{
    const char *principal = json_text(identity, "principalEmail"),
               *assumed = json_text(identity, "authoritySelector");
    const char *first =
        json_text(json_first(identity, "serviceAccountDelegationInfo"), "firstPartyPrincipal.principalEmail");
    json_put_text(record, "user.username", *first ? first : principal);
    json_put_nonempty(record, "impersonatedUser.username", *assumed || !*first ? assumed : principal);
}

/* GKE gives a gRPC code in place of the HTTP one, and leaves out a 0. So a server-side apply that creates
 * shows only by its reply: the object's first generation, with no status yet. */
static int gke_code(const cJSON *payload)
{
    const cJSON *object = json_at(payload, "response");
    bool is_new =
        json_int(object, "metadata.generation", 0) == 1 && !json_at(object, "status.observedGeneration");
    return json_int(payload, "status.code", 0) ? 400 : is_new ? 201 : 200;
}

static cJSON *from_gke(const cJSON *entry)
{
    const cJSON *payload = json_at(entry, "protoPayload");
    const char *method = json_text(payload, "methodName");
    cJSON *record = cJSON_CreateObject();
    bool under_way = json_flag(entry, "operation.first") && !json_flag(entry, "operation.last");
    json_put_text(record, "verb", strrchr(method, '.') + 1);
    json_put_text(record, "stage", under_way ? "RequestReceived" : "ResponseComplete");
    json_put_text(record, "auditID",
                  json_text(entry, json_at(entry, "operation.id") ? "operation.id" : "insertId"));
    json_put_text(record, "requestReceivedTimestamp", json_text(entry, "timestamp"));
    json_put_int(record, "responseStatus.code", gke_code(payload));
    if (json_at(payload, "request.dryRun"))
        json_put(record, "requestObject.dryRun", json_copy(json_at(payload, "request.dryRun")));
    put_resource(record, json_text(payload, "resourceName"));
    put_author(record, json_at(payload, "authenticationInfo"));
    return record;
}

/* A row of Log Analytics' tables AKSAudit and AKSAuditAdmin. */
static cJSON *from_aks_table(const cJSON *row)
{
    static const char *const columns[][2] = {{"Verb", "verb"},
                                             {"Stage", "stage"},
                                             {"AuditId", "auditID"},
                                             {"RequestUri", "requestURI"},
                                             {"RequestReceivedTime", "requestReceivedTimestamp"},
                                             {"ObjectRef", "objectRef"},
                                             {"User", "user"},
                                             {"ImpersonatedUser", "impersonatedUser"},
                                             {"ResponseStatus", "responseStatus"},
                                             {"RequestObject", "requestObject"}};
    cJSON *record = cJSON_CreateObject();
    for (size_t i = 0; i < COUNT(columns); i++) {
        cJSON *object = as_object(json_at(row, columns[i][0]));
        json_put(record, columns[i][1], object ? object : cJSON_CreateString(json_text(row, columns[i][0])));
    }
    return record;
}

/* Where AKS and CloudWatch put a whole line of a log. NULL if there is no such place. */
static const cJSON *wrapped_line(const cJSON *entry)
{
    static const char *const places[] = {"properties.log", "log_s", "message", "@message"};
    for (size_t i = 0; i < COUNT(places); i++)
        if (json_at(entry, places[i]))
            return json_at(entry, places[i]);
    return streq(json_text(entry, "field"), "@message") ? json_at(entry, "value") : NULL;
}

cJSON *managed_unwrap(const cJSON *entry)
{
    if (after_prefix(json_text(entry, "protoPayload.methodName"), "io.k8s."))
        return from_gke(entry);
    return json_at(entry, "Verb") ? from_aks_table(entry) : as_object(wrapped_line(entry));
}

bool managed_is_other_log(const cJSON *entry)
{
    const cJSON *line = wrapped_line(entry);
    bool of_cloud = json_at(entry, "category") || json_at(entry, "Category") ||
                    json_at(entry, "ingestionTime") || json_at(entry, "@timestamp") || json_at(entry, "id");
    /* CloudWatch cuts a long record off, and that one is broken. */
    return line ? of_cloud && *json_text(line, "") != '{'
                : json_at(entry, "logName") || json_at(entry, "protoPayload") || json_at(entry, "field");
}
