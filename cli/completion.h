/* The completion scripts, which the packages install too. */
#pragma once

#include <stdio.h>

void write_bash(FILE *out);
void write_zsh(FILE *out);
void write_fish(FILE *out);
