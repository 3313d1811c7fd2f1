#include "cli/uninstall/webhooks.h"

#include "cli/webhook_reach.h"
#include "common/api/labels.h"
#include "common/api/report.h"
#include "common/base/text.h"
#include "common/kube/list.h"
#include "controller/cleanup/core/policy_status.h"
#include "controller/cleanup/core/webhook.h"
#include "controller/cleanup/core/workload_identity.h"

static void keep_opened(void *user, const cJSON *configuration)
{
    if (webhook_is_opened(configuration))
        cJSON_AddItemToArray(user, json_copy(configuration));
}

/* The report still knows of a loss when an earlier run has removed the taint. */
static bool node_is_well(const Removal *removal, const char *name)
{
    autofree char *node_path = xformat("/api/v1/nodes/%s", name),
                  *report_path = xformat(REPORTS_PATH "/%s", name);
    KubeReply reply;
    autojson cJSON *node = kube_get(removal->kube, node_path, &reply);
    autojson cJSON *stored = kube_get(removal->kube, report_path, &reply);
    AUTO(node_facts_free) NodeFacts facts;
    node_facts_read(node, &facts);
    AUTO(report_free) NodeReport report;
    report_read(stored, &report);
    return facts.ready == READY_TRUE && !facts.marks.taint && !report.status.kubelet.lost;
}

static bool is_in_doubt(const void *removal, const char *node)
{
    return !node_is_well(removal, node);
}

static bool is_up(const Removal *removal, WorkloadRef ref, const cJSON *workload)
{
    autofree char *selector = workload_pod_selector(workload),
                  *path = xformat("/api/v1/namespaces/%s/pods", ref.namespace);
    autojson cJSON *pods = cJSON_CreateArray();
    KubeReply reply;
    COPY(ref.name, json_text(workload, "metadata.name"));
    (void)kube_list_into(removal->kube, &(KubeQuery){.path = path, .label_selector = selector}, pods, &reply);
    JSON_EACH (pod, pods, "")
        if (workload_pod_serves(&ref, pod) && node_is_well(removal, json_text(pod, "spec.nodeName")))
            return true;
    return false;
}

static int check_workload(Removal *removal, const Policy *policy, Error *error)
{
    autofree char *path = workload_collection(&policy->workload);
    autojson cJSON *workloads = cJSON_CreateArray();
    Kinship closest = KIN_SUCCESSOR;
    KubeReply reply;
    if (!kube_list_into(removal->kube, &(KubeQuery){.path = path}, workloads, &reply))
        return error_set(error, -EIO, "%s", reply.error.text);
    JSON_EACH (workload, workloads, "")
        closest = MAX(closest, kinship_of(&policy->spec.workload, policy->identity, workload));
    JSON_EACH (workload, workloads, "")
        if (kinship_of(&policy->spec.workload, policy->identity, workload) == closest &&
            is_up(removal, policy->workload, workload))
            return 0;
    return error_set(error, -EHOSTDOWN, "%s is down", policy->workload_text);
}

/* Returns how many policies name the webhook. */
static int check_policies(Removal *removal, const cJSON *policies, const char *kind,
                          const cJSON *configuration, Error *error)
{
    int count = 0;
    JSON_EACH (object, policies, "") {
        AUTO(policy_free) Policy policy;
        AUTO(policy_status_free) PolicyStatus status;
        policy_read(object, &policy);
        policy_status_read(object, &status);
        policy_resume(&policy, &status);
        if (!policy_action_for(&policy, kind, configuration))
            continue;
        int r = check_workload(removal, &policy, error);
        if (r < 0)
            return r;
        count++;
    }
    return count;
}

static int check_service(Removal *removal, const cJSON *service, Error *error)
{
    const char *name = json_text(service, "name"), *namespace = json_text(service, "namespace");
    autofree char *path = service_slices_path(service);
    KubeReply reply;
    autojson cJSON *slices = kube_get(removal->kube, path, &reply);
    if (!slices)
        return error_set(error, -EIO, "%s", reply.error.text);
    return service_is_dead(slices, is_in_doubt, removal)
               ? error_set(error, -EHOSTDOWN, "Service %s/%s has no ready endpoint", namespace, name)
               : 0;
}

static bool calls_url(const cJSON *configuration)
{
    JSON_EACH (webhook, configuration, "webhooks")
        if (json_at(webhook, "clientConfig.url"))
            return true;
    return false;
}

/* Once its policy has been deleted, only its Services can speak for a webhook. */
static int check_served(Removal *removal, const cJSON *policies, const char *kind, const cJSON *configuration,
                        Error *error)
{
    autojson cJSON *services = webhook_services_to_close(configuration);
    int r = check_policies(removal, policies, kind, configuration, error);
    if (r == 0 && calls_url(configuration))
        return error_set(error, -ENOENT,
                         "no CleanupPolicy names it, so nothing shows that its URL is served");
    JSON_EACH (service, services, "")
        r = r < 0 ? r : check_service(removal, service, error);
    return r;
}

/* Closed and dead, it would keep Lifeboat's own objects from being deleted, with no controller left to open
 * it. */
static bool would_block_the_rest(Removal *removal, const cJSON *configuration)
{
    static const NeededWrite writes[] = {{"", "pods", "UPDATE", OF_OUR_NAMESPACE},
                                         {"", "pods", "DELETE", OF_OUR_NAMESPACE},
                                         {"apps", "deployments", "DELETE", OF_OUR_NAMESPACE},
                                         {"", "namespaces", "DELETE", OF_CLUSTER}};
    KubeReply reply;
    autojson cJSON *namespace = kube_get(removal->kube, "/api/v1/namespaces/" LIFEBOAT_NAMESPACE, &reply);
    autofree char *labels = labels_pack(json_at(namespace, "metadata.labels"));
    JSON_EACH (webhook, configuration, "webhooks")
        for (size_t i = 0; i < COUNT(writes); i++)
            if (webhook_intercepts(webhook, &writes[i], labels))
                return true;
    return false;
}

static int close_webhook(Removal *removal, const cJSON *policies, const char *kind,
                         const cJSON *configuration, Error *error)
{
    const char *name = json_text(configuration, "metadata.name");
    autojson cJSON *patch = NULL;
    autobuf Buf path = {0};
    KubeReply reply;
    int r = webhook_restore_patch(configuration, &patch, error);
    if (r < 0)
        return r;
    if (!removal->close_webhooks && (r = check_served(removal, policies, kind, configuration, error)) < 0)
        return error_wrap(error, r, "without --close-webhooks");
    if (removal->close_webhooks && removal->must_be_complete &&
        would_block_the_rest(removal, configuration) &&
        (r = check_served(removal, policies, kind, configuration, error)) < 0)
        return error_wrap(
            error, r,
            "closed, it would block the rest of the uninstall; bring its workload back, or delete it");
    buf_printf(&path, WEBHOOKS_API "/%s/", webhook_resource(kind));
    url_encode(&path, name);
    return removal_patch(removal, path.data, JSON_PATCH, patch, &reply)
               ? 0
               : error_set(error, -EIO, "%s", reply.error.text);
}

static void close_kind(Removal *removal, const cJSON *policies, const char *kind)
{
    autofree char *path = xformat(WEBHOOKS_API "/%s", webhook_resource(kind));
    autojson cJSON *opened = cJSON_CreateArray();
    KubeReply reply;
    Error error;
    if (!kube_list(removal->kube, &(KubeQuery){.path = path}, keep_opened, opened, &reply))
        removal_left(removal, webhook_resource(kind), "%s", reply.error.text);
    JSON_EACH (configuration, opened, "") {
        autofree char *object = xformat("%s/%s", kind, json_text(configuration, "metadata.name"));
        if (close_webhook(removal, policies, kind, configuration, &error) == 0)
            removal_done(removal, object, "restore the failure policies");
        else
            removal_left(
                removal, object,
                "it stays open: %s; the original policies are in its annotation " SAVED_POLICIES_ANNOTATION,
                error.text);
    }
}

void uninstall_webhooks(Removal *removal)
{
    autojson cJSON *policies = cJSON_CreateArray();
    KubeReply reply;
    if (!kube_list_into(removal->kube, &(KubeQuery){.path = POLICIES_PATH}, policies, &reply) &&
        reply.status != 404) {
        removal_left(removal, "cleanuppolicies", "no webhook was closed: %s", reply.error.text);
        return;
    }
    close_kind(removal, policies, "ValidatingWebhookConfiguration");
    close_kind(removal, policies, "MutatingWebhookConfiguration");
}
