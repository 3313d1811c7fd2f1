/* When to patch a catalog pod's drain marks, and when to try again. */
#pragma once

#include "common/api/request.h"
#include "controller/model/core/cluster.h"

typedef struct {
    PodRef pod;
    char version[VERSION_SIZE]; /* that was patched */
    bool annotates, adopts, under_way, refused;
    unsigned failures;
    Millis retry_at; /* after a mere conflict, a new version of the pod need not wait for it */
} MarkAttempt;

typedef struct {
    Map attempts; /* of MarkAttempt, by the pod's UID */
    size_t under_way;
} MarkAttempts;

typedef enum {
    MARK_OUTDATED, /* the pod has changed or gone */
    MARK_DONE,
    MARK_FAILED,
    MARK_FAILED_AGAIN,
} MarkOutcome;

/* The patch to send for this pod now, and its attempt in `out`. NULL if there is none. */
cJSON *mark_begin(MarkAttempts *all, const Cluster *cluster, const PodFacts *pod, MarkAttempt **out,
                  Millis now);
MarkOutcome mark_end(MarkAttempts *all, MarkAttempt *attempt, const KubeReply *reply, bool dry_run,
                     Millis now);

void mark_forget_gone_pods(MarkAttempts *all, const Cluster *cluster);
