/* lifeboat doctor: the list of findings that each check adds to. */
#pragma once

#include "common/api/request.h"
#include "common/base/text.h"

/* From good to bad. */
typedef enum {
    CHECK_OK,
    CHECK_SKIPPED,
    CHECK_UNKNOWN, /* it matters, and could not be seen */
    CHECK_WARNING, /* Lifeboat works, but slower or with less evidence */
    CHECK_FAILED,
} CheckResult;

/* `checks` is a JSON array. `fix` is NULL only where there is nothing to mend. */
void doctor_note(cJSON *checks, const char *name, CheckResult result, const char *fix, const char *format,
                 ...) PRINTF(5);

/* For a check whose read has failed. */
void doctor_note_unread(cJSON *checks, const char *name, const KubeReply *reply);

/* What stands before the name of the first of some nodes: "3 nodes, among them ", or nothing for one. */
ShortText doctor_among(size_t nodes);

#define FIX_UNREAD "run doctor again, as an administrator"
#define FIX_STATEFUL                                                                                         \
    "add the component stateful to your overlay, and for host agents the drop-in stateful.conf"
#define FIX_APPLY "apply the manifests again: kubectl apply -k packaging/kubernetes, or your overlay"
