/* lifeboat pods */
#include "cli/ask.h"
#include "cli/commands.h"
#include "cli/output.h"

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
    table_print_list(&table, "pods");
}

static ExitCode run_pods(const Options *options)
{
    autojson cJSON *request = agent_request("pods", options);
    autojson cJSON *reply = NULL;
    ExitCode code = ask_agent_once(options, request, &reply);
    if (!code)
        (options->json ? print_json : print_pods)(reply);
    return code;
}

const Command COMMAND_PODS = {
    .name = "pods",
    .operands = "",
    .summary = "On a node: list its pods and recently deleted ones, with a verdict each",
    .details = "`lifeboat why` explains a verdict.\n",
    .examples = "lifeboat pods\nlifeboat pods -n olm -o json\n",
    .flags = TAKES(SOCKET) | TAKES_TABLE | TAKES(NAMESPACE),
    .run = run_pods,
};
