/* Writes every page and script into the current folder. */
#include "cli/completion.h"
#include "packaging/manual/manual.h"

static bool write_file(const char *name, void (*write)(FILE *out), const Command *command)
{
    FILE *out = fopen(name, "we");
    if (out && command)
        write_command_page(out, command);
    else if (out)
        write(out);
    if (out && fclose(out) == 0)
        return true;
    perror(name);
    return false;
}

int main(void)
{
    bool ok = write_file("lifeboat.1", write_overview_page, NULL) &&
              write_file("lifeboat.bash", write_bash, NULL) && write_file("_lifeboat", write_zsh, NULL) &&
              write_file("lifeboat.fish", write_fish, NULL);
    EACH_COMMAND (command) {
        autofree char *name = xformat("lifeboat-%s.1", command->name);
        ok = ok && write_file(name, NULL, command);
    }
    return !ok;
}
