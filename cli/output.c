#include "cli/output.h"

#include "cli/yaml_output.h"
#include "common/io/log.h"
#include "common/io/loop.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

static bool as_yaml, with_headers = true;

void output_configure(bool yaml, bool headers)
{
    as_yaml = yaml;
    with_headers = headers;
}

__attribute__((format(printf, 1, 0))) static char *escaped(const char *format, va_list args)
{
    char text[4096];
    Buf safe = {0};
    vsnprintf(text, sizeof text, format, args);
    text_escape(&safe, text, strlen(text));
    return buf_take(&safe);
}

void table_cell(Table *table, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    autofree char *text = escaped(format, args);
    va_end(args);
    APPEND(table->cells, table->count)->text = xstrdup(*text ? text : "-");
}

void table_tone(Table *table, Tone tone)
{
    table->cells[table->count - 1].tone = tone;
}

void table_header(Table *table, const char *names)
{
    autofree char *copy = xstrdup(names);
    table->starts_with_header = true;
    for (char *rest = copy, *name; (name = strsep(&rest, "\t")); table->columns++)
        table_cell(table, "%s", name);
}

static size_t width_of(const char *text)
{
    size_t width = 0;
    for (; *text; text++)
        width += (*text & 0xc0) != 0x80;
    return width;
}

static bool wants_colour(void)
{
    const char *off = getenv("NO_COLOR"), *terminal = getenv("TERM");
    return isatty(STDOUT_FILENO) && !(off && *off) && terminal && !streq(terminal, "dumb");
}

void table_print(Table *table)
{
    static const char *const colours[] = {[TONE_GOOD] = "\033[32m", [TONE_BAD] = "\033[31m"};
    size_t *widths = table->widths, first = table->starts_with_header && !with_headers ? table->columns : 0;
    bool colour = wants_colour();
    assert(table->columns > 0 && table->columns <= MAX_COLUMNS && table->count % table->columns == 0);
    for (size_t i = first; i < table->count; i++)
        widths[i % table->columns] = MAX(widths[i % table->columns], width_of(table->cells[i].text));
    for (size_t i = first; i < table->count; i++) {
        const Cell *cell = &table->cells[i];
        size_t column = i % table->columns;
        bool painted = colour && cell->tone, last = column == table->columns - 1;
        printf("%s%s%s%s%*s", column == 0 && table->indent ? table->indent : "",
               painted ? colours[cell->tone] : "", cell->text, painted ? "\033[0m" : "",
               last ? 0 : (int)(widths[column] - width_of(cell->text)) + 2, last ? "\n" : "");
    }
    table_free(table);
}

void table_print_list(Table *table, const char *things)
{
    if (table->count > table->columns)
        table_print(table);
    else
        log_info("no %s found", things);
    table_free(table);
}

void table_free(Table *table)
{
    for (size_t i = 0; i < table->count; i++)
        free(table->cells[i].text);
    free(TAKE(table->cells));
    table->count = 0;
    table->starts_with_header = false;
}

void print_line(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    autofree char *text = escaped(format, args);
    va_end(args);
    puts(text);
}

static void escape_strings(cJSON *json)
{
    if (cJSON_IsString(json)) {
        Buf safe = {0};
        text_escape(&safe, json->valuestring, strlen(json->valuestring));
        free(json->valuestring);
        json->valuestring = buf_take(&safe);
    }
    for (cJSON *child = json->child; child; child = child->next)
        escape_strings(child);
}

void print_json(const cJSON *json)
{
    autojson cJSON *safe = json_copy(json);
    escape_strings(safe);
    autofree char *text = as_yaml ? NULL : json_print(safe);
    if (text)
        puts(text);
    else
        yaml_write(stdout, safe);
}

ShortText time_ago(int64_t wall_time)
{
    ShortText out = {""};
    if (wall_time)
        FORMAT(out.text, "%s ago", duration_text(MAX(wall_clock() - wall_time, 0)).text);
    return out;
}

ShortText time_of_day(int64_t wall_time)
{
    ShortText out, stamp = timestamp_text(wall_time);
    FORMAT(out.text, "%.10s %.8s", stamp.text, stamp.text + strlen("2026-03-01T"));
    return out;
}

void table_fact(Table *table, const char *label, const char *value, const char *detail)
{
    if (!*value)
        return;
    table_cell(table, "%s", label);
    table_cell(table, "%s%s%s", value, *detail ? ": " : "", detail);
}
