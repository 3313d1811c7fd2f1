/* lifeboat events */
#include "cli/ask.h"
#include "cli/commands.h"
#include "cli/output.h"

#include <stdio.h>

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
    autojson cJSON *request = agent_request("events", options);
    bool json = options->json, follow = options->flag[FLAG_FOLLOW];
    json_put_flag(request, "follow", follow);
    ExitCode code = ask_agent(options, request, print_event, &json);
    return code || !follow || ferror(stdout) ? code : fail_with(EXIT_COULD_NOT_ASK, "the agent hung up");
}

const Command COMMAND_EVENTS = {
    .name = "events",
    .operands = "",
    .summary = "On a node: show what the agent has seen and done",
    .details = "The last 256 events, oldest first. With -o json, each is an object on a line of its own.\n",
    .examples = "lifeboat events\nlifeboat events -f\n",
    .flags = TAKES(SOCKET) | TAKES(OUTPUT) | TAKES(FOLLOW),
    .run = run_events,
};
