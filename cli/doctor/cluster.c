#include "cli/doctor/cluster.h"

#include "cli/doctor/checks.h"
#include "cli/doctor/cleanup.h"
#include "cli/doctor/rights.h"
#include "cli/leadership.h"
#include "common/api/admission.h"
#include "common/api/report.h"
#include "common/base/map.h"
#include "common/kube/list.h"
#include "controller/model/core/facts.h"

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
    static const char *const wanted[] = {"nodereports", "nodereports/status", "cleanuppolicies",
                                         "cleanuppolicies/status", "nodeincidents"};
    KubeReply reply;
    autojson cJSON *group = kube_get(kube, "/apis/" API_VERSION, &reply);
    for (size_t i = 0; i < COUNT(wanted); i++)
        if (!json_find(json_at(group, "resources"), "name", wanted[i])) {
            doctor_note(checks, "crds", CHECK_FAILED, FIX_APPLY, API_VERSION " has no %s", wanted[i]);
            return;
        }
    doctor_note(checks, "crds", CHECK_OK, NULL, "NodeReport, NodeIncident and CleanupPolicy are served");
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
    if (admission_policy_enforces(policy) && admission_binding_enforces(binding))
        doctor_note(checks, "admission", CHECK_OK, NULL, "each agent can write only its own report");
    else
        doctor_note(checks, "admission", CHECK_FAILED, "kubectl apply -k packaging/kubernetes/admission",
                    "the policy " ADMISSION_POLICY " or its binding is missing, or does not deny");
}

static bool all_is_paused(Kube *kube)
{
    KubeReply reply;
    autojson cJSON *namespace = kube_get(kube, "/api/v1/namespaces/" LIFEBOAT_NAMESPACE, &reply);
    return is_paused(namespace);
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
    else if (all_is_paused(kube))
        doctor_note(checks, "controller", CHECK_WARNING, "lifeboat resume",
                    "%s leads, but is paused, so nothing fails over", leadership.holder);
    else
        doctor_note(checks, "controller", CHECK_OK, NULL, "%s leads", leadership.holder);
    return leadership.state == LEADERSHIP_WORKING || leadership.state == LEADERSHIP_DRY_RUN;
}

typedef struct {
    size_t nodes, absent, filtered, stalled;
    size_t stateful, unable; /* nodes with stateful pods, and of those */
    Error stall;
    Map versions; /* of size_t, the number of agents */
    char example[NAME_SIZE], filtered_example[NAME_SIZE], unable_example[NAME_SIZE];
} Attendance;

static void count_stateful(Attendance *attendance, const NodeReport *report)
{
    bool stateful = false;
    for (size_t i = 0; i < report->spec.pod_count; i++)
        stateful |= streq(report->spec.pods[i].protection, PROTECTIONS[PROTECTION_STATEFUL].name);
    attendance->stateful += stateful;
    if (stateful && !report->status.can_release && !attendance->unable++)
        COPY(attendance->unable_example, report->name);
}

static void check_stateful(cJSON *checks, Kube *kube, const Attendance *seen)
{
    doctor_check_stateful_rights(checks, kube);
    if (seen->unable)
        doctor_note(
            checks, "stateful", CHECK_FAILED, FIX_STATEFUL,
            "%zu of %zu nodes with stateful pods have no agent that can release volumes, among them %s",
            seen->unable, seen->stateful, seen->unable_example);
    else
        doctor_note(checks, "stateful", CHECK_OK, NULL,
                    "each of %zu nodes with stateful pods has an agent that can release volumes",
                    seen->stateful);
}

static void count_version(Map *versions, const char *version)
{
    size_t *count = map_get(versions, version);
    if (!count)
        map_put(versions, version, count = NEW(size_t));
    ++*count;
}

static void check_versions(cJSON *checks, const Map *versions)
{
    autobuf Buf text = {0};
    bool mixed = map_count(versions) > 1;
    MAP_EACH (const size_t, count, versions)
        buf_printf(&text, "%s%s on %zu", text.length ? ", " : "", count_cursor.key, *count);
    if (text.length)
        doctor_note(checks, "versions", mixed ? CHECK_WARNING : CHECK_OK,
                    mixed ? "finish the upgrade; `lifeboat nodes` has each agent's version" : NULL,
                    "agents run %s", text.data);
}

static void count_report(void *user, const cJSON *object)
{
    Attendance *attendance = user;
    AUTO(report_free) NodeReport report;
    report_read(object, &report);
    attendance->nodes++;
    count_stateful(attendance, &report);
    if (report.spec.verdict.probe_filtered) {
        attendance->filtered++;
        COPY(attendance->filtered_example, report.name);
    }
    const HoldText *hold = &report.spec.verdict.hold;
    for (size_t i = 0; i < report.spec.pod_count && !streq(hold->name, HOLDS[HOLD_STALLED].name); i++)
        hold = &report.spec.pods[i].hold;
    if (streq(hold->name, HOLDS[HOLD_STALLED].name) && !attendance->stalled++)
        error_set(&attendance->stall, 0, "%s: %s", report.name, hold->message);
    if (report.status.sequence && !report_agent_is_silent(&report) && !report.status.stopping) {
        count_version(&attendance->versions, report.status.version);
        return;
    }
    attendance->absent++;
    COPY(attendance->example, report.name);
}

static void check_agents(cJSON *checks, Kube *kube)
{
    Attendance seen = {0};
    KubeReply reply;
    if (!kube_list(kube, &(KubeQuery){.path = REPORTS_PATH, .whole = true}, count_report, &seen, &reply))
        doctor_note(checks, "agents", CHECK_FAILED, FIX_APPLY, "%s", reply.error.text);
    else if (!seen.nodes)
        doctor_note(checks, "agents", CHECK_FAILED, "start the controller, which creates them",
                    "there are no NodeReports");
    else if (seen.absent)
        doctor_note(checks, "agents", CHECK_WARNING, "`lifeboat nodes` lists them; run doctor on each",
                    "%zu of %zu nodes have no agent, among them %s", seen.absent, seen.nodes, seen.example);
    else
        doctor_note(checks, "agents", CHECK_OK, NULL, "%zu of %zu nodes have one", seen.nodes, seen.nodes);
    check_versions(checks, &seen.versions);
    map_clear(&seen.versions, free);
    if (seen.stateful)
        check_stateful(checks, kube, &seen);
    if (seen.stalled)
        doctor_note(checks, "failover", CHECK_FAILED, "`lifeboat nodes NODE` has the details",
                    "it has stalled on %zu nodes, among them %s", seen.stalled, seen.stall.text);
    if (seen.filtered)
        doctor_note(checks, "probes", CHECK_WARNING,
                    "let the controller's pods connect to the nodes' kubelet port, or set probeNodes: false",
                    "probes of %zu nodes are filtered, among them %s, so a power loss there is noticed by "
                    "the agent and "
                    "the Lease alone, and later",
                    seen.filtered, seen.filtered_example);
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
    if (check_controller(checks, kube))
        check_agents(checks, kube);
    else
        doctor_note(checks, "agents", CHECK_SKIPPED, NULL,
                    "the NodeReports are as old as the last controller");
    doctor_check_cleanup(checks, kube);
    return true;
}
