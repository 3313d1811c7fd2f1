/* One attempt at one action of a CleanupPolicy: a chain of requests, each made from the reply before it.
 * This is what the links of a chain share. fail_open.c and once_deleted.c have the chains. */
#pragma once

#include "common/api/request.h"
#include "controller/cleanup/core/policy.h"

typedef struct PendingPolicyAction PendingPolicyAction;

/* A link: it either makes the next request, or ends the attempt. */
typedef void ReplyHandler(PendingPolicyAction *pending, KubeReply *reply);

struct PendingPolicyAction {
    Policy *policy;
    PolicyAction *action; /* NULL while nothing is under way */
    Aim aim;              /* that the action had at the start */
    bool dry_run;

    KubeRequest request; /* to be sent next */
    char *request_path;
    ReplyHandler *next; /* NULL once the attempt has ended */

    PolicyActionState outcome;
    Error message;
    size_t changes; /* objects written */
    Millis retry_after;
    bool found_workload; /* although the watch has it as gone */

    char *path;   /* of the target */
    cJSON *patch; /* that waits for a check */
    cJSON *queue; /* services to check, or a page of objects */
    char *next_page;
    const char *verb; /* of the request under way */
    char resource[NAME_SIZE], refused_namespace[LABEL_SIZE];
    size_t failures;
    ReplyHandler *once_confirmed;
};

void pending_clear(PendingPolicyAction *pending); /* at any stage */

/* Every request about a target is made as the policy's ServiceAccount. Other reads are the controller's own.
 */
void pending_send(PendingPolicyAction *pending, const char *verb, KubeRequest request, ReplyHandler *next);
void pending_look(PendingPolicyAction *pending, const char *path, ReplyHandler *next);
void pending_end(PendingPolicyAction *pending, PolicyActionState state, const char *format, ...) PRINTF(3);

/* Puts a failure into `message`. */
void pending_explain(PendingPolicyAction *pending, const KubeReply *reply);

/* If the request failed, ends the attempt and returns true. A missing target counts as done. */
bool pending_ends_on(PendingPolicyAction *pending, const KubeReply *reply);
