/* lifeboat why */
#include "cli/ask.h"
#include "cli/commands.h"
#include "cli/output.h"

#include <stdio.h>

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
    autojson cJSON *request = agent_request("why", options);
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
