#include "cli/command.h"

#include "common/api/names.h"
#include "common/base/text.h"
#include "common/io/log.h"

#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>

const Flag FLAGS[FLAG_COUNT] = {
    [FLAG_KUBECONFIG] = {"kubeconfig", 0, "FILE", "Sign in with this kubeconfig"},
    [FLAG_CONTEXT] = {"context", 0, "NAME", "Use this context of the kubeconfig"},
    [FLAG_NAMESPACE] = {"namespace", 'n', "NAME", "Only this namespace; commands about nodes ignore it"},
    [FLAG_CONFIG] = {"config", 0, "FILE", "Read settings from this file"},
    [FLAG_NODE_NAME] = {"node-name", 0, "NAME", "The name of this node in the cluster"},
    [FLAG_SOCKET] = {"socket", 0, "PATH", "The agent's socket, instead of " AGENT_SOCKET},
    [FLAG_OUTPUT] = {"output", 'o', "FORMAT", "table or json"},
    [FLAG_FOLLOW] = {"follow", 'f', NULL, "Keep printing events as they happen"},
    [FLAG_DRY_RUN] = {"dry-run", 0, NULL, "Say what would be done, and do none of it"},
    [FLAG_AUDIT_LOG] = {"audit-log", 0, "FILE", "Read API audit logs instead of asking the cluster"},
    [FLAG_IGNORE_DAEMONSETS] = {"ignore-daemonsets", 0, NULL, "Judge a drain that skips DaemonSet pods"},
    [FLAG_DELETE_EMPTYDIR_DATA] = {"delete-emptydir-data", 0, NULL,
                                   "Judge a drain that may lose emptyDir data"},
    [FLAG_DRAIN_FORCE] = {"force", 0, NULL, "Judge a drain that removes pods without a controller"},
};

enum {
    LONG_ONLY = 256,
    OPERAND = 1
};

static int flag_value(FlagId id)
{
    return FLAGS[id].letter ? FLAGS[id].letter : LONG_ONLY + (int)id;
}

static int take_flag(Options *options, int found, const char *value, Error *error)
{
    FlagId id = 0;
    while (id < FLAG_COUNT - 1 && flag_value(id) != found)
        id++;
    if (FLAGS[id].value && (!*value || after_prefix(value, "--")))
        return error_set(error, -EINVAL, "--%s needs a %s", FLAGS[id].name, FLAGS[id].value);
    if (id == FLAG_OUTPUT && !streq(value, "json") && !streq(value, "table"))
        return error_set(error, -EINVAL, "--output: \"%s\" is neither table nor json", value);
    if (id == FLAG_OUTPUT)
        options->json = streq(value, "json");
    if (id == FLAG_AUDIT_LOG)
        *APPEND(options->operands, options->operand_count) = value;
    options->flag[id] = value;
    return 0;
}

static int check_operands(const Command *command, const Options *options, Error *error)
{
    if (options->help)
        return 0;
    if (options->operand_count < command->min_operands)
        return error_set(error, -EINVAL, "%s is missing", command->operands);
    if (options->operand_count > command->max_operands)
        return error_set(error, -EINVAL, "unexpected argument \"%s\"",
                         options->operands[command->max_operands]);
    return 0;
}

int options_parse(const Command *command, int argc, char **argv, Options *out, Error *error)
{
    struct option table[FLAG_COUNT + 2] = {{"help", no_argument, NULL, 'h'}}, *next = table + 1;
    autobuf Buf letters = {0};
    *out = (Options){0};
    buf_printf(&letters, "-:h");
    for (FlagId id = 0; id < FLAG_COUNT; id++) {
        if (!(command->flags & 1U << id))
            continue;
        *next++ = (struct option){FLAGS[id].name, FLAGS[id].value ? required_argument : no_argument, NULL,
                                  flag_value(id)};
        if (FLAGS[id].letter)
            buf_printf(&letters, "%c%s", FLAGS[id].letter, FLAGS[id].value ? ":" : "");
    }

    optind = 0;
    for (int found, at = 1; (found = getopt_long(argc, argv, letters.data, table, NULL)) != -1; at = optind) {
        const char *value = optarg ? optarg : "";
        if (found == '?' || found == ':')
            return error_set(error, -EINVAL, found == '?' ? "unknown flag %s" : "%s needs a value", argv[at]);
        if (found == 'h')
            out->help = true;
        else if (found == OPERAND)
            *APPEND(out->operands, out->operand_count) = value;
        else if (take_flag(out, found, value + (found < LONG_ONLY && *value == '='), error) < 0) /* -o=json */
            return -EINVAL;
    }
    while (optind < argc)
        *APPEND(out->operands, out->operand_count) = argv[optind++];
    return check_operands(command, out, error);
}

void options_free(Options *options)
{
    free(options->operands);
}

ExitCode fail_with(ExitCode code, const char *format, ...)
{
    char message[900];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    log_error("%s", message);
    return code;
}

ExitCode connect_to_cluster(const Options *options, Kube **out)
{
    KubeSource source = {
        .path = options->flag[FLAG_KUBECONFIG], .context = options->flag[FLAG_CONTEXT], .interactive = true};
    Error error;
    return kube_new(&source, out, &error) < 0 ? fail_with(EXIT_USAGE, "%s", error.text) : EXIT_FINE;
}
