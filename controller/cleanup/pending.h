/* One attempt at one action of a CleanupPolicy: a chain of requests, each made from the reply before it. */
#pragma once

#include "common/kube/client.h"
#include "controller/cleanup/core/policy.h"

typedef struct PendingPolicyAction PendingPolicyAction;

struct PendingPolicyAction {
    Kube *kube;
    const Policy *policy;
    PolicyAction *action;
    bool dry_run;
    void (*ended)(void *user, PolicyActionState state); /* never from within pending_start */
    void *user;

    Error message;
    size_t changes; /* objects written */
    Millis retry_after;
    bool found_workload; /* although the watch has it as gone */

    KubeCall *call;
    char *path;   /* of the target */
    cJSON *patch; /* that waits for a check */
    cJSON *queue; /* services to check, or a page of objects */
    char *next_page;
    const char *verb; /* of the request under way */
    char resource[NAME_SIZE], refused_namespace[LABEL_SIZE];
    size_t failures;
    KubeDone *once_confirmed;
};

/* The caller fills the first group of fields. */
void pending_start_webhook(PendingPolicyAction *pending);
void pending_start_cleanup(PendingPolicyAction *pending);
void pending_clear(PendingPolicyAction *pending); /* at any stage */

/* The rest is for the two above. Every request about a target is made as the policy's ServiceAccount. */
void pending_send(PendingPolicyAction *pending, const char *verb, KubeRequest request, KubeDone *next);
void pending_look(PendingPolicyAction *pending, const char *path,
                  KubeDone *next); /* a read as the controller itself */
void pending_end(PendingPolicyAction *pending, PolicyActionState state, const char *format, ...) PRINTF(3);
void pending_explain(PendingPolicyAction *pending,
                     const KubeReply *reply); /* puts a failure into `message` */

/* If the request failed, ends the task and returns true. A missing target counts as done. */
bool pending_ends_on(PendingPolicyAction *pending, const KubeReply *reply);
