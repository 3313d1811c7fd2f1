#include "packaging/manual/manual.h"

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
                flag == &FLAGS[FLAG_OUTPUT] ? "words='table wide json yaml'"
                : takes_file(flag)          ? "compopt -o default; words="
                                            : "words=");
    }
    fputs("    esac\n", out);
}

void write_bash(FILE *out)
{
    fputs("# shellcheck shell=bash\n_lifeboat() {\n    local word words='--help --version", out);
    EACH_COMMAND (command)
        fprintf(out, " %s", command->name);
    fputs("'\n    for word in \"${COMP_WORDS[@]:1:COMP_CWORD-1}\"; do\n        case $word in\n", out);
    EACH_COMMAND (command) {
        fprintf(out, "        %s) words='--help", command->name);
        EACH_FLAG (flag, command)
            fprintf(out, " --%s", flag->name);
        fputs("' && break ;;\n", out);
    }
    fputs("        esac\n    done\n", out);
    write_bash_values(out);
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
                                            : " ");
    fputc('\'', out);
}

void write_zsh(FILE *out)
{
    fputs("#compdef lifeboat kubectl-lifeboat\nlocal -a subcommands=(\n", out);
    EACH_COMMAND (command) {
        fprintf(out, "    '%s:", command->name);
        write_quoted(out, command->summary);
        fputs("'\n", out);
    }
    fputs(")\nif ((CURRENT == 2)); then\n    _describe command subcommands\n    return\nfi\n"
          "shift words\n((CURRENT--))\ncase $words[1] in\n",
          out);
    EACH_COMMAND (command) {
        fprintf(out, "%s)\n    _arguments '--help[Show help]' '*: : '", command->name);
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
        EACH_FLAG (flag, command)
            write_fish_flag(out, command, flag);
    }
}
