#pragma once

#include "cli/command.h"

#include <stdio.h>

/* `program` is "lifeboat" or "kubectl lifeboat". */
void print_overview(FILE *out, const char *program);
void print_help(const Command *command, const char *program);
