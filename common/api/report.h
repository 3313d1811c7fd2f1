/* A whole NodeReport: reading one, and the bodies of the requests that write one. */
#pragma once

#include "common/api/report_status.h"

typedef struct {
    char name[NAME_SIZE];
    int64_t generation;
    ReportSpec spec;
    ReportStatus status;
} NodeReport;

void report_read(const cJSON *object, NodeReport *out); /* NULL reads as an empty report */
void report_free(NodeReport *report);

/* A new report, which is deleted together with its Node. */
cJSON *report_create_body(const char *node, const char *node_uid, const ReportSpec *spec);

/* JSON patches. A spec replaces only the given generation: the resourceVersion would not do as a
 * precondition, because every heartbeat changes it. */
cJSON *report_spec_patch(const ReportSpec *spec, int64_t generation);
cJSON *report_status_patch(const ReportStatus *status);

/* For `lifeboat nodes -o json`: the name, the spec and the status in one object, unknown fields included. */
cJSON *report_flatten(const cJSON *object);

/* By the controller's verdict. */
bool report_agent_is_silent(const NodeReport *report);
