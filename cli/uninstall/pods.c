#include "cli/uninstall/pods.h"

#include "common/api/report.h"
#include "common/io/log.h"
#include "common/kube/chain.h"
#include "common/kube/list.h"
#include "controller/traffic/core/diversion.h"

/* Returns true if the pod was released and has been given back. */
static bool give_back(Removal *removal, const char *path, KubeReply *reply)
{
    autojson cJSON *pod = kube_get(removal->kube, path, reply);
    autofree Release *release = release_read(pod);
    if (!release)
        return false;
    autojson cJSON *patch = release_undo_patch(release, json_text(pod, "metadata.resourceVersion"));
    return removal_patch(removal, path, STRATEGIC_PATCH, patch, reply);
}

static void undo_release(Removal *removal, const char *namespace, const char *name)
{
    autofree char *path = xformat("/api/v1/namespaces/%s/pods/%s", namespace, name);
    autofree char *object = xformat("pod/%s/%s", namespace, name);
    KubeReply reply = {.status = 409};
    for (int attempt = 0; attempt < REMOVAL_ATTEMPTS && reply.status == 409; attempt++)
        if (give_back(removal, path, &reply))
            removal_done(removal, object, "give it back to its ReplicaSet");
    if (!kube_ok(&reply) && reply.status != 404)
        removal_left(removal, object, "it is still released from its ReplicaSet: %s", reply.error.text);
}

static void restore_traffic(Removal *removal, const char *name)
{
    autofree char *path = xformat("/api/v1/nodes/%s", name), *object = xformat("node/%s", name);
    KubeReply reply;
    autojson cJSON *node = kube_get(removal->kube, path, &reply);
    AUTO(node_facts_free) NodeFacts facts;
    DiversionResult result = {.incomplete = true};
    node_facts_read(node, &facts);
    if (!node) {
        if (reply.status != 404)
            removal_left(removal, object, "some of its pods may still be marked not Ready: %s",
                         reply.error.text);
        return;
    }
    for (int attempt = 0; attempt < REMOVAL_ATTEMPTS && result.incomplete; attempt++) {
        Diversion *diversion = diversion_new(NULL, name, &facts, wall_clock(), removal->dry_run);
        chain_run(removal->kube,
                  (ChainSpec){.next = diversion_next, .listed = diversion_listed, .core = diversion});
        result = *diversion_result(diversion);
        diversion_free(diversion);
    }
    if (result.incomplete)
        removal_left(removal, object, "some of its pods are still marked not Ready: %s", result.problem);
    else
        removal_done(removal, object, "remove the marks that took its pods out of Services");
}

typedef struct {
    cJSON *diverted; /* the names of such nodes */
    bool tell;
} Found;

static void note_report(void *user, const cJSON *object)
{
    const Found *found = user;
    AUTO(report_free) NodeReport report;
    report_read(object, &report);
    for (size_t i = 0; i < report.spec.pending_stop_count; i++)
        if (found->tell)
            log_warning("the deleted pod %s/%s runs on until the kubelet of %s is back",
                        report.spec.pending_stops[i].order.ref.namespace,
                        report.spec.pending_stops[i].order.ref.name, report.name);
    if (report.spec.traffic_diverted)
        cJSON_AddItemToArray(found->diverted, cJSON_CreateString(report.name));
}

void uninstall_pods(Removal *removal)
{
    autojson cJSON *released = cJSON_CreateArray(), *diverted = cJSON_CreateArray();
    KubeQuery query = {.path = "/api/v1/pods", .label_selector = REPLACING_LABEL, .metadata_only = true};
    KubeReply reply;
    if (!kube_list_into(removal->kube, &query, released, &reply))
        removal_left(removal, "pods", "%s", reply.error.text);
    JSON_EACH (pod, released, "")
        undo_release(removal, json_text(pod, "metadata.namespace"), json_text(pod, "metadata.name"));
    if (!kube_list(removal->kube, &(KubeQuery){.path = REPORTS_PATH}, note_report,
                   &(Found){diverted, !removal->quiet}, &reply) &&
        reply.status != 404)
        removal_left(removal, "nodereports", "%s", reply.error.text);
    JSON_EACH (name, diverted, "")
        restore_traffic(removal, name->valuestring);
}
