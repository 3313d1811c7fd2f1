/* lifeboat completion, written from the tables that --help reads. */
#include "cli/completion.h"

#include "cli/commands.h"

/* Follows the program's name. It is the same in all three shells. */
#define LIST_NODES " nodes --no-headers --request-timeout 2s 2>/dev/null | cut -d ' ' -f 1"

static bool takes_node(const Command *command)
{
    return strstr(command->operands, "NODE");
}

static bool takes_file(const Flag *flag)
{
    return flag->value && (streq(flag->value, "FILE") || streq(flag->value, "PATH"));
}

/* Inside single quotes, in any of the three shells. */
static void write_quoted(FILE *out, const char *text)
{
    for (const char *c = text; *c; c++)
        if (*c == '\'')
            fputs("'\\''", out);
        else
            fputc(*c, out);
}

static void write_bash_values(FILE *out)
{
    fputs("    case ${COMP_WORDS[COMP_CWORD - 1]} in\n", out);
    for (const Flag *flag = FLAGS; flag < FLAGS + FLAG_COUNT; flag++) {
        if (!flag->value)
            continue;
        fprintf(out, "    --%s", flag->name);
        if (flag->letter)
            fprintf(out, " | -%c", flag->letter);
        fprintf(out, ") %s ;;\n",
                flag == &FLAGS[FLAG_OUTPUT] ? "words='table wide json yaml' nodes="
                : takes_file(flag)          ? "compopt -o default; words= nodes="
                : flag == &FLAGS[FLAG_NODE] ? "words= nodes=yes"
                                            : "words= nodes=");
    }
    fputs("    esac\n", out);
}

void write_bash(FILE *out)
{
    fputs("# shellcheck shell=bash\n_lifeboat() {\n    local word nodes= words='--help --version", out);
    EACH_COMMAND (command)
        fprintf(out, " %s", command->name);
    fputs("'\n    for word in \"${COMP_WORDS[@]:1:COMP_CWORD-1}\"; do\n        case $word in\n", out);
    EACH_COMMAND (command) {
        fprintf(out, "        %s) %swords='--help", command->name, takes_node(command) ? "nodes=yes " : "");
        EACH_FLAG (flag, command)
            fprintf(out, " --%s", flag->name);
        fputs("' && break ;;\n", out);
    }
    fputs("        esac\n    done\n", out);
    write_bash_values(out);
    fputs("    [[ ! $nodes || ${COMP_WORDS[COMP_CWORD]} == -* ]] || words=$(\"${COMP_WORDS[0]}\"" LIST_NODES
          ")\n",
          out);
    fputs("    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"${COMP_WORDS[COMP_CWORD]}\")\n}\n"
          "complete -F _lifeboat lifeboat kubectl-lifeboat\n",
          out);
}

static void write_zsh_flag(FILE *out, const Flag *flag)
{
    if (flag->letter)
        fprintf(out, " \\\n        {-%c,--%s}'[", flag->letter, flag->name);
    else
        fprintf(out, " \\\n        '--%s[", flag->name);
    write_quoted(out, flag->help);
    fputc(']', out);
    if (flag->value)
        fprintf(out, ":%s:%s", flag->value,
                flag == &FLAGS[FLAG_OUTPUT] ? "(table wide json yaml)"
                : takes_file(flag)          ? "_files"
                : flag == &FLAGS[FLAG_NODE] ? "_lifeboat_nodes"
                                            : " ");
    fputc('\'', out);
}

void write_zsh(FILE *out)
{
    fputs("#compdef lifeboat kubectl-lifeboat\nlocal program=$words[1]\n"
          "_lifeboat_nodes() { compadd -- $($program" LIST_NODES ") }\nlocal -a subcommands=(\n",
          out);
    EACH_COMMAND (command) {
        fprintf(out, "    '%s:", command->name);
        write_quoted(out, command->summary);
        fputs("'\n", out);
    }
    fputs(")\nif ((CURRENT == 2)); then\n    _describe command subcommands\n    return\nfi\n"
          "shift words\n((CURRENT--))\ncase $words[1] in\n",
          out);
    EACH_COMMAND (command) {
        fprintf(out, "%s)\n    _arguments '--help[Show help]' '*: :%s'", command->name,
                takes_node(command) ? "_lifeboat_nodes" : " ");
        EACH_FLAG (flag, command)
            write_zsh_flag(out, flag);
        fputs(" ;;\n", out);
    }
    fputs("esac\n", out);
}

static void write_fish_flag(FILE *out, const Command *command, const Flag *flag)
{
    fprintf(out, "complete -c lifeboat -n '__fish_seen_subcommand_from %s' -l %s", command->name, flag->name);
    if (flag->letter)
        fprintf(out, " -s %c", flag->letter);
    if (flag->value)
        fputs(flag == &FLAGS[FLAG_OUTPUT] ? " -xa 'table wide json yaml'"
              : takes_file(flag)          ? " -rF"
                                          : " -x",
              out);
    fputs(" -d '", out);
    write_quoted(out, flag->help);
    fputs("'\n", out);
}

void write_fish(FILE *out)
{
    fputs("complete -c lifeboat -f -l help -d 'Show help'\n", out);
    EACH_COMMAND (command) {
        fprintf(out, "complete -c lifeboat -n __fish_use_subcommand -a %s -d '", command->name);
        write_quoted(out, command->summary);
        fputs("'\n", out);
        if (takes_node(command))
            fprintf(out,
                    "complete -c lifeboat -n '__fish_seen_subcommand_from %s' -a \"(lifeboat" LIST_NODES
                    ")\"\n",
                    command->name);
        EACH_FLAG (flag, command)
            write_fish_flag(out, command, flag);
    }
}

static ExitCode run_completion(const Options *options)
{
    static const char *const shells[] = {"bash", "zsh", "fish"};
    static void (*const writers[])(FILE * out) = {write_bash, write_zsh, write_fish};
    int shell = LOOKUP(shells, options->operands[0], -1);
    if (shell < 0)
        return fail_with(EXIT_USAGE, "completion: \"%s\" is not bash, zsh or fish", options->operands[0]);
    writers[shell](stdout);
    return EXIT_FINE;
}

const Command COMMAND_COMPLETION = {
    .name = "completion",
    .operands = "bash|zsh|fish",
    .summary = "Print a shell's completion script",
    .details = "It completes commands, flags and the names of nodes. The packages install it for you.\n",
    .examples = "source <(lifeboat completion bash)\nlifeboat completion zsh >\"${fpath[1]}/_lifeboat\"\n"
                "lifeboat completion fish | source\n",
    .min_operands = 1,
    .max_operands = 1,
    .run = run_completion,
};
