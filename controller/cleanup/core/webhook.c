#include "controller/cleanup/core/webhook.h"

#include "common/base/text.h"

const char *webhook_resource(const char *kind)
{
    if (streq(kind, "ValidatingWebhookConfiguration"))
        return "validatingwebhookconfigurations";
    return streq(kind, "MutatingWebhookConfiguration") ? "mutatingwebhookconfigurations" : NULL;
}

static const cJSON *annotation_of(const cJSON *configuration)
{
    return json_member(json_at(configuration, "metadata.annotations"), SAVED_POLICIES_ANNOTATION);
}

bool webhook_is_opened(const cJSON *configuration)
{
    return annotation_of(configuration);
}

/* {"webhook name": "Fail"}, or NULL if the annotation is missing or is anything else. */
static cJSON *saved_policies(const cJSON *configuration)
{
    const char *text = json_text(annotation_of(configuration), "");
    autojson cJSON *saved = json_parse(text, strlen(text));
    JSON_EACH (policy, saved, "")
        if (!streq(json_text(policy, ""), "Fail") && !streq(json_text(policy, ""), "Ignore"))
            return NULL;
    return cJSON_IsObject(saved) ? TAKE(saved) : NULL;
}

static bool is_open(const cJSON *webhook)
{
    return streq(json_text(webhook, "failurePolicy"), "Ignore");
}

static bool should_close(const cJSON *webhook, const cJSON *saved)
{
    return is_open(webhook) && streq(json_text(json_member(saved, json_text(webhook, "name")), ""), "Fail");
}

/* Replacing the version, unlike testing it, makes a lost race an ordinary 409. */
static cJSON *new_patch(const cJSON *configuration)
{
    cJSON *patch = cJSON_CreateArray();
    json_patch_add(patch, "replace", "/metadata/resourceVersion",
                   cJSON_CreateString(json_text(configuration, "metadata.resourceVersion")));
    return patch;
}

static void set_policy(cJSON *patch, size_t index, const char *policy)
{
    autofree char *path = xformat("/webhooks/%zu/failurePolicy", index);
    json_patch_add(patch, "add", path, cJSON_CreateString(policy));
}

#define ANNOTATION_POINTER "/metadata/annotations/lifeboat.dev~1failure-policies"

cJSON *webhook_open_patch(const cJSON *configuration)
{
    autojson cJSON *patch = new_patch(configuration);
    autojson cJSON *saved = saved_policies(configuration);
    size_t index = 0, opened = 0;
    if (!saved)
        saved = cJSON_CreateObject();
    JSON_EACH (webhook, configuration, "webhooks") {
        if (!is_open(webhook)) {
            cJSON_DeleteItemFromObjectCaseSensitive(saved, json_text(webhook, "name"));
            cJSON_AddStringToObject(saved, json_text(webhook, "name"), "Fail");
            set_policy(patch, index, "Ignore");
            opened++;
        }
        index++;
    }
    if (!opened)
        return NULL;
    autofree char *text = json_print(saved);
    if (!json_at(configuration, "metadata.annotations"))
        json_patch_add(patch, "add", "/metadata/annotations", cJSON_CreateObject());
    json_patch_add(patch, "add", ANNOTATION_POINTER, cJSON_CreateString(text));
    return TAKE(patch);
}

int webhook_restore_patch(const cJSON *configuration, cJSON **out, Error *error)
{
    autojson cJSON *saved = saved_policies(configuration);
    size_t index = 0;
    if (!saved && webhook_is_opened(configuration))
        return error_set(error, -EINVAL,
                         "its annotation " SAVED_POLICIES_ANNOTATION " is not a JSON object of failure "
                         "policies; set each failurePolicy yourself, and remove the annotation");
    *out = saved ? new_patch(configuration) : NULL;
    if (!saved)
        return 0;
    JSON_EACH (webhook, configuration, "webhooks") {
        if (should_close(webhook, saved))
            set_policy(*out, index, "Fail");
        index++;
    }
    json_patch_add(*out, "remove", ANNOTATION_POINTER, NULL);
    return 0;
}

cJSON *webhook_services_to_open(const cJSON *configuration)
{
    cJSON *services = cJSON_CreateArray();
    JSON_EACH (webhook, configuration, "webhooks")
        if (!is_open(webhook) && json_at(webhook, "clientConfig.service"))
            cJSON_AddItemToArray(services, json_copy(json_at(webhook, "clientConfig.service")));
    return services;
}

cJSON *webhook_services_to_close(const cJSON *configuration)
{
    autojson cJSON *saved = saved_policies(configuration);
    cJSON *services = cJSON_CreateArray();
    JSON_EACH (webhook, configuration, "webhooks")
        if (should_close(webhook, saved) && json_at(webhook, "clientConfig.service"))
            cJSON_AddItemToArray(services, json_copy(json_at(webhook, "clientConfig.service")));
    return services;
}

char *service_slices_path(const cJSON *service)
{
    Buf path = {0};
    buf_printf(&path, "/apis/discovery.k8s.io/v1/namespaces/");
    url_encode(&path, json_text(service, "namespace"));
    buf_printf(&path, "/endpointslices?limit=10&labelSelector=");
    url_encode(&path, "kubernetes.io/service-name=");
    url_encode(&path, json_text(service, "name"));
    return buf_take(&path);
}

bool service_is_alive(const cJSON *slices, NodeDoubt *is_in_doubt, const void *user)
{
    JSON_EACH (slice, slices, "items")
        JSON_EACH (endpoint, slice, "endpoints")
            if (!cJSON_IsFalse(json_at(endpoint, "conditions.ready")) && /* unset means ready */
                !(json_at(endpoint, "nodeName") && is_in_doubt(user, json_text(endpoint, "nodeName"))))
                return true;
    return false;
}

bool service_is_dead(const cJSON *slices, NodeDoubt *is_in_doubt, const void *user)
{
    return !service_is_alive(slices, is_in_doubt, user) && json_first(slices, "items") &&
           !*json_text(slices, "metadata.continue");
}
