/* Tables, JSON and YAML on standard output. Whatever goes through here is escaped. */
#pragma once

#include "common/base/json.h"
#include "common/base/text.h"

/* Whether print_json writes YAML, and whether a table has its header. */
void output_configure(bool yaml, bool headers);

#define MAX_COLUMNS 16

typedef enum {
    TONE_PLAIN,
    TONE_GOOD,
    TONE_BAD
} Tone;

typedef struct {
    char *text;
    Tone tone;
} Cell;

typedef struct {
    size_t columns;
    const char *indent; /* optional */
    Cell *cells;
    size_t count;
    bool starts_with_header;
    size_t widths[MAX_COLUMNS]; /* so far, so that rows which are printed later line up */
} Table;

/* Cells fill the table row by row. An empty one shows as "-". */
void table_cell(Table *table, const char *format, ...) PRINTF(2);
void table_tone(Table *table, Tone tone); /* of the last cell; only on a terminal without NO_COLOR */
void table_header(Table *table, const char *names); /* separated by tabs; sets the number of columns */
void table_print(Table *table);                     /* and empties it */
void table_free(Table *table);

/* For a table with a header: prints it, or says on standard error that there are no such `things`. */
void table_print_list(Table *table, const char *things);

/* A row "LABEL  VALUE: DETAIL" of a table with two columns, unless the value is empty. */
void table_fact(Table *table, const char *label, const char *value, const char *detail);

void print_line(const char *format, ...) PRINTF(1);
void print_json(const cJSON *json);

/* "3m20s ago" by this machine's clock, or "" for the time 0. */
ShortText time_ago(int64_t wall_time);

/* "2026-03-01 12:00:05", in UTC. */
ShortText time_of_day(int64_t wall_time);
