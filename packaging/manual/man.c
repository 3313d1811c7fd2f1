#include "common/base/version.h"
#include "packaging/manual/manual.h"

#include <ctype.h>

/* Whole lines of plain text, none of which roff may take for a request. */
static void write_text(FILE *out, const char *text)
{
    for (const char *c = text; *c; c++) {
        if ((c == text || c[-1] == '\n') && (*c == '.' || *c == '\''))
            fputs("\\&", out);
        if (*c == '-' || *c == '\\')
            fputs(*c == '-' ? "\\-" : "\\e", out);
        else
            fputc(*c, out);
    }
    if (*text && text[strlen(text) - 1] != '\n')
        fputc('\n', out);
}

static void write_title(FILE *out, const char *name, const char *summary)
{
    fputs(".TH ", out);
    for (const char *c = name; *c; c++)
        fputc(toupper((unsigned char)*c), out);
    fprintf(out, " 1 \"\" \"Lifeboat %s\"\n.SH NAME\n%s \\- ", LIFEBOAT_VERSION, name);
    write_text(out, summary);
}

void write_overview_page(FILE *out)
{
    write_title(out, "lifeboat", "get pods off a node whose kubelet is gone");
    fputs(".SH SYNOPSIS\n.B lifeboat\n.I COMMAND\n[FLAGS]\n.br\n.B kubectl lifeboat\n.I COMMAND\n[FLAGS]\n"
          ".SH DESCRIPTION\nAn agent on each node watches the kubelet.\n"
          "When one is lost, a controller taints the node and has its protected pods replaced elsewhere.\n"
          ".SH COMMANDS\n",
          out);
    EACH_COMMAND (command) {
        fprintf(out, ".TP\n.BR lifeboat\\-%s (1)\n", command->name);
        write_text(out, command->summary);
    }
    fputs(".SH ENVIRONMENT\n.TP\n.B KUBECONFIG\nKubeconfig files, separated by colons.\n"
          ".TP\n.B NO_COLOR\nSwitches colours off.\n"
          ".SH FILES\n.TP\n.I /etc/lifeboat/agent.yaml\nThe agent's settings, if any.\n"
          ".TP\n.I /etc/lifeboat/hooks.d/EVENT/\nPrograms that the agent runs.\n"
          ".TP\n.I /run/lifeboat/agent.sock\nThe agent's socket.\n"
          ".SH EXIT STATUS\n0 fine, 1 the answer is bad news, 2 wrong usage or config, 3 could not ask.\n",
          out);
}

void write_command_page(FILE *out, const Command *command)
{
    autofree char *name = xformat("lifeboat-%s", command->name);
    write_title(out, name, command->summary);
    fprintf(out, ".SH SYNOPSIS\n.B lifeboat %s\n", command->name);
    write_text(out, command->operands);
    fputs("[FLAGS]\n.SH DESCRIPTION\n", out);
    write_text(out, command->details);
    fputs(".SH OPTIONS\n", out);
    EACH_FLAG (flag, command) {
        autofree char *usage =
            xformat("--%s%s%s", flag->name, flag->value ? " " : "", flag->value ? flag->value : "");
        fputs(".TP\n.B ", out);
        if (flag->letter)
            fprintf(out, "\\-%c, ", flag->letter);
        write_text(out, usage);
        write_text(out, flag->help);
    }
    fputs(".SH EXAMPLES\n.nf\n", out);
    write_text(out, command->examples);
    fputs(".fi\n.SH SEE ALSO\n.BR lifeboat (1)\n", out);
}
