/* Man pages and shell completion, written from the tables that --help reads. */
#pragma once

#include "cli/commands.h"

#include <stdio.h>

/* NOLINTBEGIN(bugprone-macro-parentheses): they declare the name */
#define EACH_COMMAND(name) for (const Command *const *at_ = COMMANDS, *name = *at_; name; name = *++at_)
#define EACH_FLAG(name, command)                                                                             \
    for (const Flag *name = FLAGS; name < FLAGS + FLAG_COUNT; name++)                                        \
        if ((command)->flags & 1U << (name - FLAGS))
/* NOLINTEND(bugprone-macro-parentheses) */

void write_overview_page(FILE *out);
void write_command_page(FILE *out, const Command *command);
void write_bash(FILE *out);
void write_zsh(FILE *out);
void write_fish(FILE *out);
