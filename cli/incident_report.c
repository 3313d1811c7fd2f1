#include "cli/incident_report.h"

#include "cli/report_sections.h"
#include "common/io/loop.h"

Millis incident_duration(const Incident *incident)
{
    return MAX((incident_awaits_node(incident) ? wall_clock() : incident->end) - incident->start, 0);
}

static bool is_releasing(const Incident *incident)
{
    for (size_t i = 0; i < incident->hold_count; i++) {
        Hold hold = TERM(HOLDS, incident->holds[i].first.reason);
        if (!incident->holds[i].until && (hold == HOLD_RELEASING_VOLUMES || hold == HOLD_RELEASE_FAILED))
            return true;
    }
    return false;
}

const char *incident_advice(const Incident *incident)
{
    const char *found = ABSENCES[TERM(ABSENCES, incident->returned_from)].advice;
    return found ? found : loss_advice(incident_loss(incident), &incident->cause, is_releasing(incident));
}

int64_t incident_stuck_pods(const Incident *incident)
{
    return (int64_t)incident->unprotected_count + MIN(incident->omitted_unprotected, INT32_MAX);
}

static void add_end(Table *table, const Incident *incident)
{
    Millis lasted = incident->end ? MAX(incident->end - incident->start, 0) : incident_duration(incident);
    autofree char *end = incident->end ? xformat("%s UTC, after %s, by %s", time_of_day(incident->end).text,
                                                 duration_text(lasted).text, incident->ended_by)
                                       : xformat("not yet, after %s", duration_text(lasted).text);
    table_fact(table, "End", end,
               incident_awaits_node(incident) ? INCIDENT_ENDS[TERM(INCIDENT_ENDS, incident->ended_by)].meaning
                                              : "");
}

static void print_summary(const char *name, const Incident *incident)
{
    Table table = {.columns = 2};
    autofree char *start = xformat("%s UTC", time_of_day(incident->start).text);
    table_fact(&table, "Incident", name, "");
    table_fact(&table, "Node", incident->node, "");
    table_fact(&table, "Start", start, "");
    add_end(&table, incident);
    table_fact(&table, LOSSES[incident_loss(incident)].planned ? "Planned" : "Loss", incident->loss.name,
               incident->loss.message);
    table_fact(&table, "Cause", incident->cause.name, incident->cause.evidence);
    table_fact(&table, "Back from", incident->returned_from,
               ABSENCES[TERM(ABSENCES, incident->returned_from)].meaning);
    table_fact(&table, "What to do", incident_advice(incident), "");
    table_fact(&table, "Outcome", incident->outcome,
               incident_stuck_pods(incident) ? "unprotected pods were stuck on the node, and do not count"
                                             : "");
    table_print(&table);
}

static void print_pods(const Incident *incident)
{
    Table table = begin_section("POD\tAS\tOUTCOME\tUNAVAILABLE\tREPLACED BY\tPROOF");
    for (size_t i = 0; i < incident->pod_count; i++) {
        const IncidentPod *pod = &incident->pods[i];
        table_cell(&table, "%s/%s", pod->ref.namespace, pod->ref.name);
        table_cell(&table, "%s", pod->protection);
        table_cell(&table, "%s", POD_OUTCOME_NAMES[pod->outcome]);
        table_cell(&table, "%s%s%s", pod->unavailable_at_most ? "up to " : "",
                   duration_text(incident_pod_unavailable(pod, wall_clock())).text,
                   pod->unavailable_since ? " so far" : "");
        table_cell(&table, "%s%s%s", pod->replacement, *pod->replacement ? " on " : "",
                   pod->replacement_node);
        table_cell(&table, "%s", pod->proof);
    }
    end_section(&table, "Pods");
    if (incident->omitted_pods)
        print_line("  and %lld more", (long long)incident->omitted_pods);
}

static Table *row_about(Table *table, const IncidentPod *pod)
{
    table_cell(table, "%s/%s", pod->ref.namespace, pod->ref.name);
    return table;
}

static void print_notes(const Incident *incident)
{
    Table table = begin_section("POD\tNOTE");
    bool back = TERM(INCIDENT_ENDS, incident->ended_by) == END_RECOVERY;
    for (size_t i = 0; i < incident->pod_count; i++) {
        const IncidentPod *pod = &incident->pods[i];
        PodNote note = TERM(POD_NOTES, pod->note);
        if (*pod->note)
            table_cell(row_about(&table, pod), "%s", note ? POD_NOTES[note].meaning : pod->note);
        if (pod->replacement_failures)
            table_cell(row_about(&table, pod), "its replacement was Ready, and then failed (times: %lld)",
                       (long long)pod->replacement_failures);
        if (pod->may_still_run)
            table_cell(row_about(&table, pod), "nothing proved that the old process had ended, so it may %s",
                       back ? "have run on while the node was away" : "still run");
        if (*pod->host_folder && (pod->outcome == POD_DELETED || pod->outcome == POD_REPLACED))
            table_cell(row_about(&table, pod), "what it wrote to the hostPath %s stays on %s",
                       pod->host_folder, incident->node);
    }
    end_section(&table, "Notes");
}

static void print_unprotected(const Incident *incident)
{
    if (!incident_stuck_pods(incident))
        return;
    print_line("%s", "");
    print_line("Unprotected pods that were stuck there");
    for (size_t i = 0; i < incident->unprotected_count; i++)
        print_line("  %s/%s", incident->unprotected[i].namespace, incident->unprotected[i].name);
    if (incident->omitted_unprotected)
        print_line("  and %lld more", (long long)incident->omitted_unprotected);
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
    print_notes(incident);
    print_unprotected(incident);
    print_holds(incident);
    for (size_t i = 0; i < incident->entry_count; i++) {
        table_cell(&table, "%s", time_of_day(incident->timeline[i].time).text);
        add_entry(&table, &incident->timeline[i]);
    }
    end_section(&table, "Timeline");
    if (incident->omitted_entries)
        print_line("  and %lld more, from the middle", (long long)incident->omitted_entries);
}
