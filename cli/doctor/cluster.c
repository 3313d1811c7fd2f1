#include "cli/doctor/cluster.h"

#include "cli/doctor/agents.h"
#include "cli/doctor/checks.h"
#include "cli/doctor/cleanup.h"
#include "cli/doctor/daemons.h"
#include "cli/doctor/rights.h"
#include "cli/doctor/writes.h"
#include "cli/fence_check.h"
#include "cli/leadership.h"
#include "common/api/admission.h"
#include "common/api/pause.h"
#include "common/kube/list.h"
#include "controller/settings.h"

/* Every user who has signed in may read /api, and nobody else. */
static bool check_credentials(cJSON *checks, Kube *kube)
{
    KubeReply reply;
    autojson cJSON *versions = kube_get(kube, "/api", &reply);
    if (versions)
        doctor_note(checks, "credentials", CHECK_OK, NULL, "signed in to %s", kube_config(kube)->server);
    else
        doctor_note(checks, "credentials", CHECK_FAILED,
                    reply.status == 401 || reply.status == 403
                        ? "renew the certificate or the token; a kubelet renews its own only while it runs"
                        : "check the kubeconfig's server and CA, and the route there",
                    "%s", reply.error.text);
    return versions;
}

static void check_crds(cJSON *checks, Kube *kube)
{
    static const char *const wanted[] = {
        "nodereports",   "nodereports/status", "cleanuppolicies",    "cleanuppolicies/status",
        "nodeincidents", "fencedevices",       "fencedevices/status"};
    KubeReply reply;
    autojson cJSON *group = kube_get(kube, "/apis/" API_VERSION, &reply);
    if (!group && reply.status != 404) {
        doctor_note_unread(checks, "crds", &reply);
        return;
    }
    for (size_t i = 0; i < COUNT(wanted); i++)
        if (!json_find(json_at(group, "resources"), "name", wanted[i])) {
            doctor_note(checks, "crds", CHECK_FAILED, FIX_APPLY, API_VERSION " has no %s", wanted[i]);
            return;
        }
    doctor_note(checks, "crds", CHECK_OK, NULL,
                "NodeReport, NodeIncident, CleanupPolicy and FenceDevice are served");
}

static void check_admission(cJSON *checks, Kube *kube)
{
    KubeReply reply;
    autojson cJSON *group = kube_get(kube, "/apis/admissionregistration.k8s.io/v1", &reply);
    if (group && !json_find(json_at(group, "resources"), "name", "validatingadmissionpolicies")) {
        doctor_note(
            checks, "admission", CHECK_WARNING, "from Kubernetes 1.30 (OpenShift 4.17) on, apply the policy",
            "this cluster has no admission policies, so a report counts only once the Lease is overdue too");
        return;
    }
    autojson cJSON *policy = kube_get(kube, ADMISSION_POLICIES_PATH "/" ADMISSION_POLICY, &reply);
    autojson cJSON *binding = kube_get(kube, ADMISSION_BINDINGS_PATH "/" ADMISSION_POLICY, &reply);
    if (!binding && reply.status != 404)
        doctor_note_unread(checks, "admission", &reply);
    else if (admission_policy_enforces(policy) && admission_binding_enforces(binding))
        doctor_note(checks, "admission", CHECK_OK, NULL, "each agent can write only its own report");
    else
        doctor_note(checks, "admission", CHECK_FAILED, "kubectl apply -k packaging/kubernetes/admission",
                    "the policy " ADMISSION_POLICY " or its binding is missing, or does not deny");
}

typedef struct {
    size_t count;
    char first[NAME_SIZE];
} PausedNodes;

static void count_paused(void *user, const cJSON *node)
{
    PausedNodes *paused = user;
    if (is_paused(node) && !paused->count++)
        COPY(paused->first, json_text(node, "metadata.name"));
}

static void check_pauses(cJSON *checks, Kube *kube, const char *leader)
{
    KubeReply reply;
    PausedNodes nodes = {0};
    autojson cJSON *namespace = kube_get(kube, "/api/v1/namespaces/" LIFEBOAT_NAMESPACE, &reply);
    if (is_paused(namespace))
        doctor_note(checks, "controller", CHECK_WARNING, "lifeboat resume",
                    "%s leads, but is paused, so nothing fails over", leader);
    else if (!namespace ||
             !kube_list(kube, &(KubeQuery){.path = "/api/v1/nodes", .metadata_only = true, .page_size = 500},
                        count_paused, &nodes, &reply))
        doctor_note(checks, "controller", CHECK_UNKNOWN, FIX_UNREAD, "%s leads, but may be paused: %s",
                    leader, reply.error.text);
    else if (nodes.count)
        doctor_note(checks, "controller", CHECK_WARNING, "lifeboat resume NODE",
                    "%s leads, but is paused for %s%s", leader, doctor_among(nodes.count).text, nodes.first);
    else
        doctor_note(checks, "controller", CHECK_OK, NULL, "%s leads", leader);
}

/* Returns whether the NodeReports are current. */
static bool check_controller(cJSON *checks, Kube *kube)
{
    Leadership leadership = leadership_read(kube, true);
    autofree char *absence = leadership_absence(&leadership);
    if (leadership.state == LEADERSHIP_DRY_RUN)
        doctor_note(checks, "controller", CHECK_WARNING,
                    "take dryRun out of its config, or --dry-run off its command",
                    "%s leads, but in a dry run, so nothing fails over", leadership.holder);
    else if (leadership.state != LEADERSHIP_WORKING)
        doctor_note(checks, "controller", CHECK_FAILED,
                    "kubectl -n lifeboat describe pods -l app.kubernetes.io/component=controller",
                    "no controller renews the Lease " LIFEBOAT_NAMESPACE "/" LEADER_LEASE "; %s", absence);
    else
        check_pauses(checks, kube, leadership.holder);
    return leadership.state == LEADERSHIP_WORKING || leadership.state == LEADERSHIP_DRY_RUN;
}

/* The leader keeps its config on its Lease. Without one, the writes are those of the defaults. */
static void check_writes(cJSON *checks, Kube *kube)
{
    AUTO(controller_settings_free) ControllerSettings settings = {0};
    KubeReply reply;
    autojson cJSON *lease = kube_get(kube, LEADER_LEASES_PATH "/" LEADER_LEASE, &reply);
    const char *text =
        json_text(json_member(json_at(lease, "metadata.annotations"), SETTINGS_ANNOTATION), "");
    autojson cJSON *tree = json_parse(text, strlen(text));
    if (controller_settings_from_tree("the leader's config", tree, &settings, &reply.error) < 0)
        doctor_note(checks, "taint", CHECK_UNKNOWN, "run the doctor of the controller's version", "%s",
                    reply.error.text);
    else
        doctor_check_writes(checks, kube, &settings.rules);
}

void doctor_check_sign_in(cJSON *checks, Kube *kube)
{
    if (check_credentials(checks, kube))
        (void)doctor_check_rights(checks, kube);
}

bool doctor_check_cluster(cJSON *checks, Kube *kube)
{
    if (!check_credentials(checks, kube))
        return false;
    check_crds(checks, kube);
    if (!doctor_check_rights(checks, kube)) {
        doctor_note(checks, "cluster", CHECK_SKIPPED, NULL,
                    "the admission policy and the controller need an administrator's kubeconfig");
        return true;
    }
    check_admission(checks, kube);
    doctor_check_daemons(checks, kube);
    bool current = check_controller(checks, kube);
    if (current)
        doctor_check_agents(checks, kube);
    else
        doctor_note(checks, "agents", CHECK_SKIPPED, NULL,
                    "the NodeReports are as old as the last controller");
    check_writes(checks, kube);
    doctor_check_cleanup(checks, kube, current);
    doctor_check_fencing(checks, kube);
    return true;
}
