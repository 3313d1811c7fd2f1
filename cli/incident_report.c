#include "cli/incident_report.h"

#include "cli/report_sections.h"
#include "common/io/loop.h"

Millis incident_duration(const Incident *incident)
{
    return MAX((incident->end ? incident->end : wall_clock()) - incident->start, 0);
}

static void print_summary(const char *name, const Incident *incident)
{
    Table table = {.columns = 2};
    autofree char *start = xformat("%s UTC", time_of_day(incident->start).text),
                  *end = incident->end
                             ? xformat("%s UTC, after %s, by %s", time_of_day(incident->end).text,
                                       duration_text(incident_duration(incident)).text, incident->ended_by)
                             : xformat("not yet, after %s", duration_text(incident_duration(incident)).text);
    table_fact(&table, "Incident", name, "");
    table_fact(&table, "Node", incident->node, "");
    table_fact(&table, "Start", start, "");
    table_fact(&table, "End", end, "");
    table_fact(&table, "Loss", incident->loss.name, incident->loss.message);
    add_cause_facts(&table, &incident->cause);
    table_fact(&table, "Outcome", incident->outcome, "");
    table_print(&table);
}

static void print_pods(const Incident *incident)
{
    Table table = begin_section("POD\tAS\tOUTCOME\tUNAVAILABLE\tREPLACED BY");
    for (size_t i = 0; i < incident->pod_count; i++) {
        const IncidentPod *pod = &incident->pods[i];
        table_cell(&table, "%s/%s", pod->ref.namespace, pod->ref.name);
        table_cell(&table, "%s", pod->protection);
        table_cell(&table, "%s", POD_OUTCOME_NAMES[pod->outcome]);
        table_cell(&table, "%s%s", duration_text(incident_pod_unavailable(pod, wall_clock())).text,
                   pod->unavailable_since ? " so far" : "");
        table_cell(&table, "%s%s%s", pod->replacement, *pod->replacement ? " on " : "",
                   pod->replacement_node);
    }
    end_section(&table, "Pods");
    if (incident->omitted_pods)
        print_line("  and %lld more", (long long)incident->omitted_pods);
}

static void add_entry(Table *table, const IncidentEntry *entry)
{
    table_cell(table, "%s", entry->reason);
    table_cell(table, "%s%s%s", entry->pod, *entry->pod ? ": " : "", entry->message);
}

static void print_holds(const Incident *incident)
{
    Table table = begin_section("FROM (UTC)\tFOR\tHOLD\tDETAIL");
    for (size_t i = 0; i < incident->hold_count; i++) {
        const IncidentHold *hold = &incident->holds[i];
        table_cell(&table, "%s", time_of_day(hold->first.time).text);
        table_cell(&table, "%s%s",
                   duration_text(MAX((hold->until ? hold->until : wall_clock()) - hold->first.time, 0)).text,
                   hold->until ? "" : " so far");
        add_entry(&table, &hold->first);
    }
    end_section(&table, "Holds");
}

void print_incident(const char *name, const Incident *incident)
{
    Table table = begin_section("TIME (UTC)\tWHAT\tDETAIL");
    print_summary(name, incident);
    print_pods(incident);
    print_holds(incident);
    for (size_t i = 0; i < incident->entry_count; i++) {
        table_cell(&table, "%s", time_of_day(incident->timeline[i].time).text);
        add_entry(&table, &incident->timeline[i]);
    }
    end_section(&table, "Timeline");
    if (incident->omitted_entries)
        print_line("  and %lld more, from the middle", (long long)incident->omitted_entries);
}
