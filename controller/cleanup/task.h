/* One attempt at one action of a CleanupPolicy: a chain of requests, each made from the reply before it. */
#pragma once

#include "common/kube/client.h"
#include "controller/cleanup/core/policy.h"

typedef struct Task Task;

struct Task {
    Kube *kube;
    const Policy *policy;
    Chore *chore;
    bool dry_run;
    void (*ended)(void *user, ChoreState state); /* never from within task_start */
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
void task_start_webhook(Task *task);
void task_start_cleanup(Task *task);
void task_clear(Task *task); /* at any stage */

/* The rest is for the two above. Every request about a target is made as the policy's ServiceAccount. */
void task_send(Task *task, const char *verb, KubeRequest request, KubeDone *next);
void task_look(Task *task, const char *path, KubeDone *next); /* a read as the controller itself */
void task_end(Task *task, ChoreState state, const char *format, ...) PRINTF(3);
void task_explain(Task *task, const KubeReply *reply); /* puts a failure into `message` */

/* If the request failed, ends the task and returns true. A missing target counts as done. */
bool task_ends_on(Task *task, const KubeReply *reply);
