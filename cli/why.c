/* lifeboat why */
#include "cli/ask.h"
#include "cli/cluster.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/remote_why.h"
#include "common/api/finding.h"
#include "common/api/names.h"

#include <stdio.h>

static void print_details(const PodFinding *finding)
{
    Table table = {.columns = 2, .indent = "  "};
    const PreStopFinding *hook = &finding->pre_stop;
    autobuf Buf which = {0}, timing = {0}, children = {0};
    if (*hook->container)
        buf_printf(&which, "%s, in container %s", hook->kind, hook->container);
    if (*hook->container && hook->took != NOT_TIMED)
        buf_printf(&timing, "it took %s", duration_text(hook->took).text);
    for (size_t i = 0; i < finding->child_count; i++)
        buf_printf(&children, "%s%s (pid %lld)", i ? ", " : "", finding->children[i].command,
                   (long long)finding->children[i].pid);
    table_fact(&table, "Trigger", streq(finding->trigger, "Unknown") ? "" : finding->trigger, "");
    table_fact(&table, "preStop hook", buf_text(&which), buf_text(&timing));
    table_fact(&table, "Killed at its exit", buf_text(&children), "");
    table_print(&table);
}

static void print_source(const PodFinding *finding, const char *source, const char *node)
{
    ShortText age = time_ago(finding->observed);
    if (streq(source, "report"))
        print_line("Note: the agent on %s found this %s.", node, age.text);
    else if (streq(source, "api") && *age.text)
        print_line(
            "Note: this is from the API alone. The agent on %s last reported %s, with nothing on this pod.",
            node, age.text);
    else if (streq(source, "api"))
        print_line("Note: this is from the API alone, because no agent reports on this pod.");
    if (!streq(source, "api") && !streq(finding->sensor, "ebpf"))
        print_line("Note: this agent runs without eBPF, so it sees no signals.");
    if (finding->lost_events > 0)
        print_line("Note: %lld kernel events were lost on this node, so the timeline may have gaps.",
                   (long long)finding->lost_events);
}

static void print_why(const cJSON *reply)
{
    Table table = {.indent = "  "};
    AUTO(pod_finding_free) PodFinding finding = {0};
    codec_decode(FINDING_FIELDS, reply, &finding);
    print_line("%s/%s: %s", finding.ref.namespace, finding.ref.name, finding.verdict);
    print_line("  %s", finding.summary);
    print_details(&finding);
    putchar('\n');
    table_header(&table, "TIME (UTC)\tCONTAINER\tWHAT");
    for (size_t i = 0; i < finding.moment_count; i++) {
        table_cell(&table, "%.23s", timestamp_text(finding.timeline[i].time).text);
        table_cell(&table, "%s", finding.timeline[i].container);
        table_cell(&table, "%s", finding.timeline[i].what);
    }
    table_print(&table);
    putchar('\n');
    print_line("Next: %s", finding.advice);
    print_source(&finding, json_text(reply, "source"), json_text(reply, "node"));
}

/* With -n, pod/NAME is kubectl's. Without, it is a pod in the namespace "pod". */
static ExitCode name_pod(const Options *options, cJSON *request)
{
    static const char *const kinds[] = {"pod", "pods", "po"};
    const char *operand = options->operands[0], *slash = strchr(operand, '/'),
               *name = slash ? slash + 1 : operand, *chosen = options->flag[FLAG_NAMESPACE];
    autofree char *prefix = xformat("%.*s", slash ? (int)(slash - operand) : 0, operand);
    const char *namespace = chosen && (!slash || LOOKUP(kinds, prefix, -1) >= 0) ? chosen : prefix;
    if (!is_object_name(namespace) || !is_object_name(name))
        return fail_with(EXIT_USAGE, "why: \"%s\" is not NAMESPACE/POD, or a POD with -n NAMESPACE", operand);
    json_put_text(request, "namespace", namespace);
    json_put_text(request, "name", name);
    return EXIT_FINE;
}

/* The node's own agent knows most, and answers while the API is down. */
static ExitCode ask(const Options *options, const cJSON *request, cJSON **out)
{
    const char *const *flag = options->flag;
    AUTO(kube_free_pointer) Kube *kube = NULL;
    KubeSource source = cluster_source(options);
    Error error;
    if (flag[FLAG_SOCKET])
        return ask_agent_once(options, request, out);
    bool names_cluster = flag[FLAG_KUBECONFIG] || flag[FLAG_CONTEXT] || flag[FLAG_AS];
    int r = names_cluster ? -ENOENT : ask_agent_quietly(AGENT_SOCKET, request, out);
    autojson cJSON *local = r == 0 && json_at(*out, "error") ? TAKE(*out) : NULL;
    if (*out)
        return EXIT_FINE;
    if (kube_new(&source, &kube, &error) == 0)
        return ask_cluster_why(kube, json_text(request, "namespace"), json_text(request, "name"),
                               json_text(local, "error"), out);
    if (r != -ENOENT)
        return ask_agent_once(options, request, out); /* which says what is wrong */
    return names_cluster ? fail_with(EXIT_USAGE, "%s", error.text)
                         : fail_with(EXIT_COULD_NOT_ASK, "no agent runs on this machine, and %s", error.text);
}

static ExitCode run_why(const Options *options)
{
    autojson cJSON *request = agent_request("why", options), *reply = NULL;
    ExitCode code = name_pod(options, request);
    if (code || (code = ask(options, request, &reply)))
        return code;
    (options->json ? print_json : print_why)(reply);
    return json_flag(reply, "bad") ? EXIT_BAD_NEWS : EXIT_FINE;
}

const Command COMMAND_WHY = {
    .name = "why",
    .operands = "NAMESPACE/POD",
    .summary = "Explain how a pod ended, or why it is stuck",
    .details =
        "Prints a verdict, a timeline of signals and exits, and what to do next. Exits 1 for a bad verdict.\n"
        "On the pod's node it asks the agent. Anywhere else it reads what that agent has reported.\n",
    .examples = "lifeboat why shop/web-5d9c7\nlifeboat why -n shop web-5d9c7 -o json | jq .verdict\n",
    .flags = TAKES(SOCKET) | TAKES(OUTPUT) | TAKES_CLUSTER,
    .min_operands = 1,
    .max_operands = 1,
    .run = run_why,
};
