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
    const Map *policies; /* every Policy, because they can share a webhook */
    const Cluster *cluster;

    KubeRequest request; /* to be sent next */
    char *request_path;
    ReplyHandler *next; /* NULL once the attempt has ended */

    PolicyActionState outcome;
    Error message;
    size_t changes; /* objects written */
    Millis retry_after;
    bool absent;         /* the target */
    bool found_workload; /* although the watch has it as gone */

    char *path;     /* of the target */
    cJSON *patch;   /* that waits for a check */
    cJSON *queue;   /* services to check, or a page of objects */
    cJSON *targets; /* the webhook configurations that are still to be dealt with */
    cJSON *review;  /* of a right */
    char *next_page;
    const char *verb; /* of the request under way */
    char resource[NAME_SIZE], reviewed_name[NAME_SIZE], refused_namespace[LABEL_SIZE];
    size_t failures;
    ReplyHandler *once_confirmed;
    const char *const *verbs; /* that are still to be reviewed */
};

void pending_clear(PendingPolicyAction *pending); /* at any stage */

/* Every request about a target is made as the policy's ServiceAccount. Other reads are the controller's own.
 */
void pending_send(PendingPolicyAction *pending, const char *verb, KubeRequest request, ReplyHandler *next);
void pending_look(PendingPolicyAction *pending, KubeRequest request, ReplyHandler *next);
void pending_end(PendingPolicyAction *pending, PolicyActionState state, const char *format, ...) PRINTF(3);

/* Puts a failure into `message`. */
void pending_explain(PendingPolicyAction *pending, const KubeReply *reply);

/* For a target that is not there. That is a mistake while the workload is up, and stays one after. Otherwise
 * there is nothing left to do. */
void pending_end_absent(PendingPolicyAction *pending, const char *what);

/* Call it after pending_end. The outcome stands only if the policy's account has each of `verbs`, which end
 * with a NULL, for `reviewed_name`. */
void pending_end_by_rights(PendingPolicyAction *pending, const char *const *verbs);

/* If the request failed, ends the attempt and returns true. */
bool pending_ends_on(PendingPolicyAction *pending, const KubeReply *reply);
