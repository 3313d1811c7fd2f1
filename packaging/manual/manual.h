/* Man pages, written from the tables that --help reads. */
#pragma once

#include "cli/commands.h"

#include <stdio.h>

void write_overview_page(FILE *out);
void write_command_page(FILE *out, const Command *command);
