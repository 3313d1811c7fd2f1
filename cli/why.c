/* lifeboat why */
#include "cli/ask.h"
#include "cli/cluster.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/remote_why.h"
#include "common/api/names.h"

#include <stdio.h>

static void print_details(const cJSON *reply)
{
    Table table = {.columns = 2, .indent = "  "};
    const cJSON *hook = json_at(reply, "preStop");
    autobuf Buf children = {0};
    autofree char *timing = json_at(hook, "tookMillis")
                                ? xformat("it took %s", duration_text(json_int(hook, "tookMillis", 0)).text)
                                : xstrdup(""),
                  *which = hook ? xformat("%s, in container %s", json_text(hook, "kind"),
                                          json_text(hook, "container"))
                                : xstrdup("");
    JSON_EACH (child, reply, "killedChildren")
        buf_printf(&children, "%s%s (pid %lld)", children.length ? ", " : "", json_text(child, "command"),
                   (long long)json_int(child, "pid", 0));
    table_fact(&table, "Trigger",
               streq(json_text(reply, "trigger"), "Unknown") ? "" : json_text(reply, "trigger"), "");
    table_fact(&table, "preStop hook", which, timing);
    table_fact(&table, "Killed at its exit", buf_text(&children), "");
    table_print(&table);
}

static void print_source(const cJSON *reply)
{
    int64_t observed;
    const char *source = json_text(reply, "source"), *node = json_text(reply, "node");
    ShortText age = time_ago(timestamp_parse(json_text(reply, "observed"), &observed) == 0 ? observed : 0);
    if (streq(source, "report"))
        print_line("Note: the agent on %s found this %s.", node, age.text);
    else if (streq(source, "api") && *age.text)
        print_line(
            "Note: this is from the API alone. The agent on %s last reported %s, with nothing on this pod.",
            node, age.text);
    else if (streq(source, "api"))
        print_line("Note: this is from the API alone, because no agent reports on this pod.");
    if (!streq(source, "api") && !streq(json_text(reply, "sensor"), "ebpf"))
        print_line("Note: this agent runs without eBPF, so it sees no signals.");
    if (json_int(reply, "lostEvents", 0) > 0)
        print_line("Note: %lld kernel events were lost on this node, so the timeline may have gaps.",
                   (long long)json_int(reply, "lostEvents", 0));
}

static void print_why(const cJSON *reply)
{
    Table table = {.indent = "  "};
    print_line("%s/%s: %s", json_text(reply, "namespace"), json_text(reply, "name"),
               json_text(reply, "verdict"));
    print_line("  %s", json_text(reply, "summary"));
    print_details(reply);
    putchar('\n');
    table_header(&table, "TIME (UTC)\tCONTAINER\tWHAT");
    JSON_EACH (moment, reply, "timeline") {
        table_cell(&table, "%.23s", json_text(moment, "time"));
        table_cell(&table, "%s", json_text(moment, "container"));
        table_cell(&table, "%s", json_text(moment, "what"));
    }
    table_print(&table);
    putchar('\n');
    print_line("Next: %s", json_text(reply, "advice"));
    print_source(reply);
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
