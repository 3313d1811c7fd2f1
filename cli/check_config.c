/* lifeboat check-config */
#include "agent/settings.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "controller/settings.h"

static ExitCode run_check_config(const Options *options)
{
    const char *daemon = options->operands[0], *file = options->operands[1],
               *path = streq(file, "-") ? "/dev/stdin" : file;
    AUTO(controller_settings_free) ControllerSettings controller = {0};
    AgentSettings agent;
    Error error;
    if (!streq(daemon, "agent") && !streq(daemon, "controller"))
        return fail_with(EXIT_USAGE, "check-config: \"%s\" is neither agent nor controller", daemon);
    int r = streq(daemon, "agent") ? agent_settings_load(path, &agent, &error)
                                   : controller_settings_load(path, &controller, &error);

    autojson cJSON *result = cJSON_CreateObject();
    json_put_flag(result, "valid", r >= 0);
    json_put_nonempty(result, "error", r < 0 ? error.text : "");
    if (options->json)
        print_json(result);
    else if (r >= 0)
        print_line("%s is a valid config for the %s.", path, daemon);
    return r < 0 ? fail_with(EXIT_USAGE, "%s", error.text) : EXIT_FINE;
}

const Command COMMAND_CHECK_CONFIG = {
    .name = "check-config",
    .operands = "agent|controller FILE",
    .summary = "Check a daemon's config file before a rollout",
    .details =
        "Reads the file as that daemon would, and starts nothing. A mistake gives its line, and exit code "
        "2.\n"
        "The FILE - is standard input. A socketGroup that is given by name must exist on this machine.\n",
    .examples = "lifeboat check-config controller packaging/kubernetes/controller/controller.yaml\n",
    .flags = TAKES(OUTPUT),
    .min_operands = 2,
    .max_operands = 2,
    .run = run_check_config,
};
