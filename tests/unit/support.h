/* What every unit test includes. */
#pragma once

#include "common/base/json.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

/* Parses JSON that is written with single quotes, which C strings hold more readably. */
cJSON *json_of(const char *format, ...) PRINTF(1);

#define assert_contains(text, part) check_contains((text), (part), __FILE__, __LINE__)
void check_contains(const char *text, const char *part, const char *file, int line);

/* A folder that is removed when the test program exits. */
const char *scratch_dir(void);

/* Writes a file there, with the folders on its way. The path holds until the program exits. */
const char *scratch_file(const char *name, const char *contents);
