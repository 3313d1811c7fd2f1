#include "cli/commands.h"
#include "cli/help.h"
#include "common/base/text.h"
#include "common/base/version.h"

#include <signal.h>

static const Command *nearest_command(const char *name)
{
    const Command *best = COMMANDS[0];
    for (const Command *const *command = COMMANDS; *command; command++)
        if (edit_distance(name, (*command)->name) < edit_distance(name, best->name))
            best = *command;
    return best;
}

/* As with kubectl, flags may stand before the command. Returns its index, or 0. */
static int find_command(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        if (argv[i][0] != '-')
            return i;
        for (FlagId id = 0; id < FLAG_COUNT; id++) {
            const char *name = after_prefix(argv[i], "--");
            bool by_letter = FLAGS[id].letter && argv[i][1] == FLAGS[id].letter && !argv[i][2];
            if (FLAGS[id].value && (by_letter || (name && streq(name, FLAGS[id].name)))) {
                i++;
                break;
            }
        }
    }
    return 0;
}

static ExitCode run(const char *program, int argc, char **argv, bool help)
{
    const Command *command = nearest_command(argv[0]);
    AUTO(options_free) Options options = {0};
    Error error;
    if (!streq(command->name, argv[0]))
        return fail_with(EXIT_USAGE, "unknown command \"%s\"; the nearest is \"%s\"", argv[0], command->name);
    if (!help && options_parse(command, argc, argv, &options, &error) < 0)
        return fail_with(EXIT_USAGE, "%s: %s; see `%s %s --help`", command->name, error.text, program,
                         command->name);
    if (!help && !options.help)
        return command->run(&options);
    print_help(command, program);
    return EXIT_FINE;
}

static ExitCode dispatch(int argc, char **argv)
{
    const char *program = ends_with(argv[0], "kubectl-lifeboat") ? "kubectl lifeboat" : "lifeboat";
    if (argc < 2) {
        print_overview(stderr, program);
        return EXIT_USAGE;
    }
    if (streq(argv[1], "--version") || streq(argv[1], "version")) {
        printf("lifeboat %s\n", LIFEBOAT_VERSION);
        return EXIT_FINE;
    }
    if (streq(argv[1], "--help") || streq(argv[1], "-h") || streq(argv[1], "help")) {
        if (argc > 2)
            return run(program, argc - 2, argv + 2, true);
        print_overview(stdout, program);
        return EXIT_FINE;
    }
    int at = find_command(argc, argv);
    if (at == 0)
        return fail_with(EXIT_USAGE, "%s needs a command; see `%s --help`", argv[1], program);
    char *name = argv[at];
    memmove(argv + 2, argv + 1, (size_t)(at - 1) * sizeof *argv);
    argv[1] = name;
    return run(program, argc - 1, argv + 1, false);
}

int main(int argc, char **argv)
{
    signal(SIGPIPE, SIG_IGN); /* TLS writes to dead connections raise it */
    json_setup();
    ExitCode code = dispatch(argc, argv);
    if ((fflush(stdout) != 0 || ferror(stdout)) && errno != EPIPE)
        return fail_with(EXIT_COULD_NOT_ASK, "cannot write the output: %s", strerror(errno));
    return code;
}
