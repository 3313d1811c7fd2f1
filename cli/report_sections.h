/* The lists of a NodeReport as titled tables, for `nodes NODE` and `status`. An empty list prints nothing. */
#pragma once

#include "cli/output.h"
#include "common/api/report_status.h"

Table begin_section(const char *header);
void end_section(Table *table, const char *title);

void print_protected_pods(const ProtectedPod *pods, size_t count);
void print_pending_stops(const PendingStop *stops, size_t count);
void print_stops(const char *title, const StopStatus *stops, size_t count);
void print_stranded_pods(const StrandedPod *pods, size_t count);
void print_teardowns(const TeardownStatus *teardowns, size_t count);
void print_endings(const EndingStatus *endings, size_t count);
void print_hook_results(const HookStatus *hooks, size_t count);

void add_cause_facts(Table *table, const Diagnosis *cause);
void add_runtime_fact(Table *table, const RuntimeStatus *runtime);
void add_repair_fact(Table *table, const RepairStatus *repair);
