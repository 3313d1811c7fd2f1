/* lifeboat nodes */
#include "cli/commands.h"
#include "cli/output.h"
#include "common/api/names.h"
#include "common/io/log.h"
#include "common/kube/list.h"

/* A leader renews every 2 s. The margin is for the difference between its clock and ours. */
#define LEADER_STALE_AFTER SECONDS(60)

static void add_node(void *user, const cJSON *report)
{
    cJSON *node = json_append_object(user);
    json_put_text(node, "name", json_text(report, "metadata.name"));
    for (int part = 0; part < 2; part++)
        JSON_EACH (field, report, part ? "status" : "spec")
            if (field->string && !json_member(node, field->string))
                cJSON_AddItemToObject(node, field->string, json_copy(field));
}

static bool is_bad(const cJSON *node)
{
    return streq(json_text(node, "verdict.state"), "Lost") ||
           streq(json_text(node, "verdict.state"), "Recovering");
}

static const char *agent_of(const cJSON *node)
{
    if (!json_at(node, "heartbeat"))
        return "none";
    if (json_flag(node, "agent.stopping"))
        return "stopped";
    return json_flag(node, "verdict.agentAbsent") || streq(json_text(node, "verdict.reason"), "NodeSilent")
               ? "silent"
               : json_text(node, "agent.sensor");
}

static const char *first_hold(const cJSON *node)
{
    JSON_EACH (pod, node, "protectedPods")
        if (json_at(pod, "held"))
            return json_text(pod, "held.reason");
    return json_text(node, "verdict.held.reason");
}

static void print_nodes(const cJSON *nodes)
{
    Table table = {0};
    table_header(&table, "NODE\tVERDICT\tREASON\tKUBELET\tAGENT\tLAST BEAT\tPROTECTED\tHELD");
    JSON_EACH (node, nodes, "") {
        table_cell(&table, "%s", json_text(node, "name"));
        table_cell(&table, "%s", json_text(node, "verdict.state"));
        table_tone(&table, is_bad(node) ? TONE_BAD : TONE_PLAIN);
        table_cell(&table, "%s", json_text(node, "verdict.reason"));
        table_cell(&table, "%s", json_text(node, "kubelet.state"));
        table_cell(&table, "%s", agent_of(node));
        table_cell(&table, "%s", time_ago(json_text(node, "heartbeat.time")).text);
        table_cell(&table, "%d", cJSON_GetArraySize(json_at(node, "protectedPods")));
        table_cell(&table, "%s", first_hold(node));
    }
    table_print(&table);
}

static void print_node(const cJSON *node)
{
    Table table = {.columns = 2};
    table_fact(&table, "Node", json_text(node, "name"), "");
    table_fact(&table, "Verdict", json_text(node, "verdict.state"), json_text(node, "verdict.message"));
    table_fact(&table, "Held", json_text(node, "verdict.held.reason"),
               json_text(node, "verdict.held.message"));
    table_fact(&table, "Kubelet", json_text(node, "kubelet.state"), json_text(node, "kubelet.evidence"));
    table_fact(&table, "Last exit", time_ago(json_text(node, "kubelet.lastExit.time")).text,
               json_text(node, "kubelet.lastExit.summary"));
    table_fact(&table, "Agent", agent_of(node), json_text(node, "agent.sensorProblem"));
    table_fact(&table, "Last beat", time_ago(json_text(node, "heartbeat.time")).text, "");
    table_fact(&table, "Shutdown", json_flag(node, "shuttingDown") ? "announced" : "", "");
    table_print(&table);
    print_section(json_at(node, "protectedPods"), "Protected pods", "POD\tAS\tHELD",
                  (const char *[]){"", "as", "held.message"});
    print_section(json_at(node, "stops"), "Pods that the agent was ordered to stop", "POD\tSTATE\tDETAIL",
                  (const char *[]){"", "state", "message"});
    print_section(json_at(node, "endings"), "Recent endings", "WHEN\tPOD\tCONTAINER\tVERDICT\tDETAIL",
                  (const char *[]){"time", "", "container", "verdict", "summary"});
    print_section(json_at(node, "hooks"), "Hook results", "WHEN\tEVENT\tHOOK\tRESULT",
                  (const char *[]){"time", "event", "hook", "result"});
}

/* Verdicts are the leader's last word, so say when there has been no leader for a while. */
static void warn_without_leader(Kube *kube)
{
    KubeReply reply;
    int64_t renewed;
    autojson cJSON *lease = kube_get(kube, LEADER_LEASES_PATH "/" LEADER_LEASE, &reply);
    bool stale = timestamp_parse(json_text(lease, "spec.renewTime"), &renewed) < 0 ||
                 wall_clock() - renewed > LEADER_STALE_AFTER;
    if (reply.status == 404 || (lease && (stale || !*json_text(lease, "spec.holderIdentity"))))
        log_warning("no controller is leading, so nothing fails over and these verdicts may be old");
}

static ExitCode run_nodes(const Options *options)
{
    AUTO(kube_free_pointer) Kube *kube = NULL;
    const char *name = options->operand_count ? options->operands[0] : NULL;
    if (name && !is_object_name(name))
        return fail_with(EXIT_USAGE, "\"%s\" is not the name of a node", name);
    ExitCode code = connect_to_cluster(options, &kube);
    if (code)
        return code;

    autojson cJSON *result = cJSON_CreateObject();
    autofree char *selector = name ? xformat("metadata.name=%s", name) : NULL;
    cJSON *nodes = json_put_array(result, "nodes");
    KubeReply reply;
    if (!kube_list(kube, &(KubeQuery){REPORTS_PATH, .field_selector = selector}, add_node, nodes, &reply))
        return fail_with(EXIT_COULD_NOT_ASK, "%s",
                         reply.status == 404 ? "the cluster has no NodeReports; is Lifeboat installed?"
                                             : reply.error.text);
    warn_without_leader(kube);
    if (name && !nodes->child)
        return fail_with(EXIT_BAD_NEWS, "there is no NodeReport for a node named %s", name);

    if (options->json)
        print_json(name ? nodes->child : result);
    else if (name)
        print_node(nodes->child);
    else
        print_nodes(nodes);
    JSON_EACH (node, nodes, "")
        if (is_bad(node))
            return EXIT_BAD_NEWS;
    return EXIT_FINE;
}

const Command COMMAND_NODES = {
    .name = "nodes",
    .operands = "[NODE]",
    .summary = "Show each node's verdict, or everything about one node",
    .details = "Needs only the API, so it works while a kubelet is down. Exits 1 if a node is lost.\n",
    .examples = "lifeboat nodes\nlifeboat nodes worker-1\nlifeboat nodes -o json\n",
    .flags = TAKES_CLUSTER | TAKES(OUTPUT),
    .max_operands = 1,
    .run = run_nodes,
};
