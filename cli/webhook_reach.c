#include "cli/webhook_reach.h"

#include "common/api/labels.h"

static bool lists(const cJSON *rule, const char *path, const char *value)
{
    return json_find(json_at(rule, path), "", value) || json_find(json_at(rule, path), "", "*");
}

static bool covers_resource(const cJSON *rule, const char *resource)
{
    const char *slash = strchr(resource, '/');
    const cJSON *names = json_at(rule, "resources");
    if (json_find(names, "", "*/*") || !slash)
        return json_find(names, "", "*/*") || lists(rule, "resources", resource);
    autofree char *any_part = xformat("%.*s/*", (int)(slash - resource), resource),
                  *any_whole = xformat("*%s", slash);
    return json_find(names, "", resource) || json_find(names, "", any_part) ||
           json_find(names, "", any_whole);
}

bool webhook_intercepts(const cJSON *webhook, const NeededWrite *write, const char *our_labels)
{
    const cJSON *namespaces = json_at(webhook, "namespaceSelector"),
                *objects = json_at(webhook, "objectSelector");
    if ((write->scope == OF_OUR_NAMESPACE && namespaces && !selector_matches(namespaces, our_labels)) ||
        (*write->group && objects && !selector_matches(objects, NULL)))
        return false;
    JSON_EACH (rule, webhook, "rules")
        if (lists(rule, "apiGroups", write->group) && lists(rule, "operations", write->operation) &&
            covers_resource(rule, write->resource) &&
            !streq(json_text(rule, "scope"), write->scope == OF_CLUSTER ? "Namespaced" : "Cluster"))
            return true;
    return false;
}
