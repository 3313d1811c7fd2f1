/* lifeboat status, pods, why, events */
#include "cli/ask.h"
#include "cli/commands.h"
#include "cli/output.h"

#include <stdio.h>

static cJSON *request_for(const char *command, const Options *options)
{
    cJSON *request = cJSON_CreateObject();
    json_put_text(request, "command", command);
    json_put_nonempty(request, "namespace",
                      options->flag[FLAG_NAMESPACE] ? options->flag[FLAG_NAMESPACE] : "");
    return request;
}

static void print_status(const cJSON *status)
{
    Table table = {.columns = 2};
    bool connected = json_flag(status, "api.connected");
    autofree char *kubelet = xformat("%s%s", json_text(status, "kubelet.state"),
                                     json_flag(status, "kubelet.lost") ? ", lost" : "");
    autofree char *lost = xformat("%lld", (long long)json_int(status, "lostEvents", 0));
    autofree char *heartbeat =
        xformat("every %s", duration_text(json_int(status, "api.heartbeatMillis", 0)).text);
    table_fact(&table, "Node", json_text(status, "node"), "");
    table_fact(&table, "Kubelet", kubelet, json_text(status, "kubelet.evidence"));
    table_tone(&table, streq(kubelet, "Healthy") ? TONE_GOOD : TONE_BAD);
    table_fact(&table, "Since", time_ago(json_text(status, "kubelet.since")).text, "");
    table_fact(&table, "Last exit", time_ago(json_text(status, "kubelet.lastExit.time")).text,
               json_text(status, "kubelet.lastExit.summary"));
    table_fact(&table, "Sensor", json_text(status, "sensor"), json_text(status, "sensorProblem"));
    table_fact(&table, "Lost events", lost, "");
    table_fact(&table, "API", connected ? "connected" : "not connected",
               json_text(status, connected ? "api.server" : "api.problem"));
    table_tone(&table, connected ? TONE_PLAIN : TONE_BAD);
    table_fact(&table, "Heartbeat", heartbeat, time_ago(json_text(status, "api.lastHeartbeat")).text);
    table_fact(&table, "Shutdown",
               json_flag(status, "shuttingDown")   ? "under way"
               : json_flag(status, "shutdownLock") ? "delay lock held"
                                                   : "no delay lock",
               "");
    table_print(&table);
    print_section(json_at(status, "protectedPods"), "Protected pods", "POD\tAS\tHELD",
                  (const char *[]){"", "as", "held.message"});
    print_section(json_at(status, "stops"), "Stop orders", "POD\tSTATE\tDETAIL",
                  (const char *[]){"", "state", "message"});
}

static ExitCode run_status(const Options *options)
{
    autojson cJSON *request = request_for("status", options);
    autojson cJSON *status = NULL;
    ExitCode code = ask_agent_once(options, request, &status);
    if (code)
        return code;
    (options->json ? print_json : print_status)(status);
    return streq(json_text(status, "kubelet.state"), "Healthy") ? EXIT_FINE : EXIT_BAD_NEWS;
}

static void print_pods(const cJSON *reply)
{
    Table table = {0};
    table_header(&table, "NAMESPACE\tNAME\tVERDICT\tPROTECTED\tIN API");
    JSON_EACH (pod, reply, "pods") {
        table_cell(&table, "%s", json_text(pod, "namespace"));
        table_cell(&table, "%s", json_text(pod, "name"));
        table_cell(&table, "%s", json_text(pod, "verdict"));
        table_tone(&table, json_flag(pod, "bad") ? TONE_BAD : TONE_PLAIN);
        table_cell(&table, "%s", json_flag(pod, "protected") ? "yes" : "no");
        table_cell(&table, "%s", json_flag(pod, "gone") ? "gone" : "yes");
    }
    table_print(&table);
}

static ExitCode run_pods(const Options *options)
{
    autojson cJSON *request = request_for("pods", options);
    autojson cJSON *reply = NULL;
    ExitCode code = ask_agent_once(options, request, &reply);
    if (!code)
        (options->json ? print_json : print_pods)(reply);
    return code;
}

static void print_why(const cJSON *reply)
{
    Table table = {.indent = "  "};
    print_line("%s/%s: %s", json_text(reply, "namespace"), json_text(reply, "name"),
               json_text(reply, "verdict"));
    print_line("  %s", json_text(reply, "summary"));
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
    if (!streq(json_text(reply, "sensor"), "ebpf"))
        print_line("Note: this agent runs without eBPF, so it sees no signals.");
    if (json_int(reply, "lostEvents", 0) > 0)
        print_line("Note: %lld kernel events were lost on this node, so the timeline may have gaps.",
                   (long long)json_int(reply, "lostEvents", 0));
}

static ExitCode run_why(const Options *options)
{
    autojson cJSON *request = request_for("why", options);
    autojson cJSON *reply = NULL;
    const char *operand = options->operands[0], *slash = strchr(operand, '/'),
               *name = slash ? slash + 1 : operand;
    autofree char *namespace =
        slash ? xformat("%.*s", (int)(slash - operand), operand) : xstrdup(json_text(request, "namespace"));
    if (!is_object_name(namespace) || !is_object_name(name))
        return fail_with(EXIT_USAGE, "why: \"%s\" is not NAMESPACE/POD, or a POD with -n NAMESPACE", operand);
    json_put_text(request, "namespace", namespace);
    json_put_text(request, "name", name);
    ExitCode code = ask_agent_once(options, request, &reply);
    if (code)
        return code;
    (options->json ? print_json : print_why)(reply);
    return json_flag(reply, "bad") ? EXIT_BAD_NEWS : EXIT_FINE;
}

static void print_event(void *user, const cJSON *event)
{
    if (*(const bool *)user)
        print_json(event);
    else
        print_line("%.23sZ  %-20s %s%s%s", json_text(event, "time"), json_text(event, "type"),
                   json_text(event, "object"), json_at(event, "object") ? ": " : "",
                   json_text(event, "message"));
    fflush(stdout);
}

static ExitCode run_events(const Options *options)
{
    autojson cJSON *request = request_for("events", options);
    bool json = options->json, follow = options->flag[FLAG_FOLLOW];
    json_put_flag(request, "follow", follow);
    ExitCode code = ask_agent(options, request, print_event, &json);
    return code || !follow || ferror(stdout) ? code : fail_with(EXIT_COULD_NOT_ASK, "the agent hung up");
}

const Command COMMAND_STATUS = {
    .name = "status",
    .operands = "",
    .summary = "On a node: show the kubelet's state, as the agent sees it",
    .details = "Answers also while the API is down. Exits 1 unless the kubelet is Healthy.\n",
    .examples = "lifeboat status\nlifeboat status -o json | jq .kubelet.state\n",
    .flags = TAKES(SOCKET) | TAKES(OUTPUT),
    .run = run_status,
};

const Command COMMAND_PODS = {
    .name = "pods",
    .operands = "",
    .summary = "On a node: list its pods and recently deleted ones, with a verdict each",
    .details = "`lifeboat why` explains a verdict.\n",
    .examples = "lifeboat pods\nlifeboat pods -n olm -o json\n",
    .flags = TAKES(SOCKET) | TAKES(OUTPUT) | TAKES(NAMESPACE),
    .run = run_pods,
};

const Command COMMAND_WHY = {
    .name = "why",
    .operands = "NAMESPACE/POD",
    .summary = "On a node: explain how a pod ended, or why it is stuck",
    .details = "Prints a verdict, a timeline of signals and exits, and what to do next. Exits 1 for a bad "
               "verdict.\n",
    .examples = "lifeboat why shop/web-5d9c7\nlifeboat why -n shop web-5d9c7 -o json | jq .verdict\n",
    .flags = TAKES(SOCKET) | TAKES(OUTPUT) | TAKES(NAMESPACE),
    .min_operands = 1,
    .max_operands = 1,
    .run = run_why,
};

const Command COMMAND_EVENTS = {
    .name = "events",
    .operands = "",
    .summary = "On a node: show what the agent has seen and done",
    .details = "The last 256 events, oldest first. With -o json, each is an object on a line of its own.\n",
    .examples = "lifeboat events\nlifeboat events -f\n",
    .flags = TAKES(SOCKET) | TAKES(OUTPUT) | TAKES(FOLLOW),
    .run = run_events,
};
