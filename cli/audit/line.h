/* One record of an API server's audit log, as it is or as a managed cluster exports it. No I/O: any bytes go
 * in, and a verdict comes out. */
#pragma once

#include "controller/cleanup/core/workload.h"

#define AUDIT_MAX_LINE ((size_t)4 << 20)

typedef enum {
    AUDIT_BLANK, /* or an entry of another of a managed cluster's logs */
    AUDIT_BROKEN,
    AUDIT_OTHER,  /* a record of anything else, of a refusal, or of a stage before the last */
    AUDIT_CHANGE, /* a workload was created or deleted */
} AuditLine;

typedef struct {
    WorkloadRef workload;
    bool deleted;
    int64_t time;                 /* when the request came, since the epoch */
    uint32_t request;             /* a hash of its auditID */
    char user[2 * NAME_SIZE];     /* who signed in */
    char acted_as[2 * NAME_SIZE]; /* "" unless that one impersonated another */
    char pod[NAME_SIZE];          /* "" unless the user's token was bound to one */
} AuditChange;

/* The line has no newline, and need not end in a NUL. Text before the record, such as a node's name, is
 * skipped. */
AuditLine audit_parse_line(const char *line, size_t length, AuditChange *out);

/* Whether a pod of that user has the name that the workload would give its own. */
bool pod_appears_to_belong(const WorkloadRef *workload, const char *user, const char *pod);
