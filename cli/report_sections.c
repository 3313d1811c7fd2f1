#include "cli/report_sections.h"

static Table begin_section(const char *header)
{
    Table table = {.indent = "  "};
    table_header(&table, header);
    return table;
}

static void end_section(Table *table, const char *title)
{
    if (table->count > table->columns) {
        print_line("%s", "");
        print_line("%s", title);
        table_print(table);
    }
    table_free(table);
}

void print_protected_pods(const ProtectedPod *pods, size_t count)
{
    Table table = begin_section("POD\tAS\tHELD");
    for (size_t i = 0; i < count; i++) {
        table_cell(&table, "%s/%s", pods[i].ref.namespace, pods[i].ref.name);
        table_cell(&table, "%s", pods[i].protection);
        table_cell(&table, "%s", pods[i].hold.message);
    }
    end_section(&table, "Protected pods");
}

void print_pending_stops(const PendingStop *stops, size_t count)
{
    Table table = begin_section("POD\tHELD");
    for (size_t i = 0; i < count; i++) {
        if (!*stops[i].hold.name)
            continue;
        table_cell(&table, "%s/%s", stops[i].order.ref.namespace, stops[i].order.ref.name);
        table_cell(&table, "%s", stops[i].hold.message);
    }
    end_section(&table, "Deleted pods that run on until they are replaced");
}

void print_stops(const char *title, const StopStatus *stops, size_t count)
{
    Table table = begin_section("POD\tSTATE\tDETAIL");
    for (size_t i = 0; i < count; i++) {
        table_cell(&table, "%s/%s", stops[i].ref.namespace, stops[i].ref.name);
        table_cell(&table, "%s", stops[i].state);
        table_cell(&table, "%s", stops[i].message);
    }
    end_section(&table, title);
}

void print_endings(const EndingStatus *endings, size_t count)
{
    Table table = begin_section("WHEN\tPOD\tCONTAINER\tVERDICT\tDETAIL");
    for (size_t i = 0; i < count; i++) {
        table_cell(&table, "%s", time_ago(endings[i].time).text);
        table_cell(&table, "%s/%s", endings[i].namespace, endings[i].name);
        table_cell(&table, "%s", endings[i].container);
        table_cell(&table, "%s", endings[i].verdict);
        table_cell(&table, "%s", endings[i].summary);
    }
    end_section(&table, "Recent endings");
}

void print_hook_results(const HookStatus *hooks, size_t count)
{
    Table table = begin_section("WHEN\tEVENT\tHOOK\tRESULT");
    for (size_t i = 0; i < count; i++) {
        table_cell(&table, "%s", time_ago(hooks[i].time).text);
        table_cell(&table, "%s", hooks[i].event);
        table_cell(&table, "%s", hooks[i].hook);
        table_cell(&table, "%s", hooks[i].result);
    }
    end_section(&table, "Hook results");
}

void add_runtime_fact(Table *table, const RuntimeStatus *runtime)
{
    autofree char *state =
        xformat("%s%s", RUNTIME_STATE_NAMES[runtime->state], runtime->lost ? ", lost" : "");
    table_fact(table, "Runtime", *runtime->evidence ? state : "", runtime->evidence);
}
