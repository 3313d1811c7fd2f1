#include "cli/doctor/agents.h"

#include "cli/doctor/checks.h"
#include "cli/doctor/rights.h"
#include "common/api/report.h"
#include "common/base/map.h"
#include "common/kube/list.h"

/* Each of these says whether the node has that trouble, and may add what is known of it. */
typedef bool Trouble(const NodeReport *report, Error *detail);

static bool is_heard(const NodeReport *report)
{
    return report->status.sequence && !report_agent_is_silent(report) && !report->status.stopping;
}

static bool has_stateful_pods(const NodeReport *report)
{
    for (size_t i = 0; i < report->spec.pod_count; i++)
        if (streq(report->spec.pods[i].protection, PROTECTIONS[PROTECTION_STATEFUL].name))
            return true;
    return false;
}

static bool lacks_agent(const NodeReport *report, Error *detail)
{
    return !is_heard(report);
}

static bool cannot_judge(const NodeReport *report, Error *detail)
{
    COPY(detail->text, report->status.kubelet.evidence);
    return is_heard(report) && report->status.kubelet.state == KUBELET_UNKNOWN;
}

static bool stops_no_pods(const NodeReport *report, Error *detail)
{
    return is_heard(report) && report->status.stops_pods == STOPS_NEVER;
}

static bool cannot_release(const NodeReport *report, Error *detail)
{
    return has_stateful_pods(report) && (is_heard(report) || !report->status.sequence) &&
           !report->status.can_release;
}

static bool may_not_release(const NodeReport *report, Error *detail)
{
    return has_stateful_pods(report) && !is_heard(report) && report->status.sequence;
}

static bool is_sick(const NodeReport *report, Error *detail)
{
    FORMAT(detail->text, "%s: %s", report->status.sickness.name, report->status.sickness.evidence);
    return is_heard(report) && *report->status.sickness.name;
}

static bool is_lost(const NodeReport *report, Error *detail)
{
    const ReportVerdict *verdict = &report->spec.verdict;
    FORMAT(detail->text, "%s%s%s", verdict->loss.name, *verdict->hold.name ? ", and held: " : "",
           verdict->hold.message);
    return streq(verdict->state, NODE_STATE_NAMES[NODE_LOST]);
}

static bool has_stalled(const NodeReport *report, Error *detail)
{
    const HoldText *hold = &report->spec.verdict.hold;
    for (size_t i = 0; i < report->spec.pod_count && !streq(hold->name, HOLDS[HOLD_STALLED].name); i++)
        hold = &report->spec.pods[i].hold;
    COPY(detail->text, hold->message);
    return streq(hold->name, HOLDS[HOLD_STALLED].name);
}

static bool is_filtered(const NodeReport *report, Error *detail)
{
    COPY(detail->text, "a power loss there is noticed by the agent and the Lease alone, and later");
    return report->spec.verdict.probe_filtered;
}

static bool is_capped(const NodeReport *report, Error *detail)
{
    COPY(detail->text, "a power loss there is noticed later");
    return report->spec.verdict.capped;
}

#define SEE_NODE "`lifeboat nodes NODE` has the details"

/* The text goes on with the node, or with a number of nodes and the first of them. */
static const struct {
    const char *check;
    Trouble *applies;
    CheckResult result;
    const char *text, *fix;
} TROUBLES[] = {
    {"agents", lacks_agent, CHECK_WARNING, "no agent is heard from",
     "`lifeboat nodes` lists them; run doctor on each that is switched on"},
    {"agents", cannot_judge, CHECK_FAILED, "the agent cannot judge the kubelet of",
     "run doctor there: it says which of kubeletUnit, kubeletProcess and healthzURL is wrong"},
    {"agents", stops_no_pods, CHECK_WARNING,
     "a pod that must not run twice stays, as the agent stops no pods on",
     "switch stopPods on; doctor there says whether the agent sees the cgroups"},
    {"stateful", cannot_release, CHECK_FAILED, "no agent can release the volumes of the stateful pods on",
     FIX_STATEFUL},
    {"stateful", may_not_release, CHECK_UNKNOWN, "no agent is heard for the stateful pods on", SEE_NODE},
    {"nodes", is_sick, CHECK_WARNING, "the agent reports a sickness on", SEE_NODE},
    {"nodes", is_lost, CHECK_WARNING, "the cluster has lost", SEE_NODE},
    {"failover", has_stalled, CHECK_FAILED, "it has stalled on", SEE_NODE},
    {"probes", is_filtered, CHECK_WARNING, "probes are filtered on the way to",
     "let the controller's pods connect to the nodes' kubelet port, or set probeNodes: false"},
    {"heartbeats", is_capped, CHECK_WARNING,
     "the cap on fast heartbeats leaves the slow one to the protected pods on",
     "raise fastHeartbeatsPerSecond, if the API server can take that many writes, or protect fewer pods"},
};

typedef struct {
    size_t nodes, stateful;
    Map versions; /* of size_t, the number of agents */
    struct {
        size_t count;
        Error first;
    } troubles[COUNT(TROUBLES)];
} Attendance;

static void count_version(Map *versions, const char *version)
{
    size_t *count = map_get(versions, version);
    if (!count)
        map_put(versions, version, count = NEW(size_t));
    ++*count;
}

static void count_report(void *user, const cJSON *object)
{
    Attendance *seen = user;
    AUTO(report_free) NodeReport report;
    report_read(object, &report);
    seen->nodes++;
    seen->stateful += has_stateful_pods(&report);
    if (is_heard(&report))
        count_version(&seen->versions, report.status.version);
    for (size_t i = 0; i < COUNT(TROUBLES); i++) {
        Error detail = {""};
        if (TROUBLES[i].applies(&report, &detail) && !seen->troubles[i].count++)
            FORMAT(seen->troubles[i].first.text, "%s%s%s", report.name, *detail.text ? ": " : "",
                   detail.text);
    }
}

/* Returns whether that check has found any. */
static bool tell_troubles(cJSON *checks, const Attendance *seen, const char *check)
{
    bool found = false;
    for (size_t i = 0; i < COUNT(TROUBLES); i++) {
        if (!seen->troubles[i].count || !streq(TROUBLES[i].check, check))
            continue;
        found = true;
        doctor_note(checks, check, TROUBLES[i].result, TROUBLES[i].fix, "%s %s%s", TROUBLES[i].text,
                    doctor_among(seen->troubles[i].count).text, seen->troubles[i].first.text);
    }
    return found;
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

static void tell_all(cJSON *checks, Kube *kube, const Attendance *seen)
{
    static const char *const only_if_bad[] = {"nodes", "failover", "probes", "heartbeats"};
    if (!tell_troubles(checks, seen, "agents"))
        doctor_note(checks, "agents", CHECK_OK, NULL, "%zu of %zu nodes have one that judges its kubelet",
                    seen->nodes, seen->nodes);
    check_versions(checks, &seen->versions);
    if (seen->stateful)
        doctor_check_stateful_rights(checks, kube);
    if (seen->stateful && !tell_troubles(checks, seen, "stateful"))
        doctor_note(checks, "stateful", CHECK_OK, NULL,
                    "an agent can release the volumes of the stateful pods on %s",
                    count_text(seen->stateful, "node").text);
    for (size_t i = 0; i < COUNT(only_if_bad); i++)
        (void)tell_troubles(checks, seen, only_if_bad[i]);
}

void doctor_check_agents(cJSON *checks, Kube *kube)
{
    Attendance seen = {0};
    KubeReply reply;
    if (!kube_list(kube, &(KubeQuery){.path = REPORTS_PATH, .whole = true}, count_report, &seen, &reply))
        doctor_note(checks, "agents", CHECK_FAILED, FIX_APPLY, "%s", reply.error.text);
    else if (!seen.nodes)
        doctor_note(checks, "agents", CHECK_FAILED, "start the controller, which creates them",
                    "there are no NodeReports");
    else
        tell_all(checks, kube, &seen);
    map_clear(&seen.versions, free);
}
