/* How a container ended, and why a pod is where it is: the verdicts of `lifeboat why`. */
#pragma once

#include "agent/core/pod_history.h"
#include "common/base/text.h"

/* The endings, from ENDING_EXITED_CLEANLY to ENDING_OOM_KILLED, stand in order of how bad they are. */
typedef enum {
    ENDING_RUNNING,
    ENDING_TERMINATING,
    ENDING_EXITED_CLEANLY,
    ENDING_FAILED_DURING_SHUTDOWN,
    ENDING_KILLED_AFTER_GRACE,
    ENDING_IGNORED_SIGTERM,
    ENDING_KILLED_WITHOUT_SIGTERM,
    ENDING_OOM_KILLED,
    ENDING_NEVER_SIGNALLED,
    ENDING_UNKILLABLE,
    ENDING_HELD_BY_FINALIZER,
    ENDING_HELD_BY_MOUNT,
    ENDING_COUNT,
} Ending;

typedef struct {
    const char *name, *advice;
} EndingText;

extern const EndingText ENDINGS[ENDING_COUNT];

typedef struct {
    Ending ending;
    bool bad;
    char summary[480];
} Finding;

/* A look at the node as it is now. */
typedef struct {
    bool traced; /* eBPF is on, so a signal that we have no record of was not sent */
    Millis traced_since;
    bool kubelet_healthy;
    size_t processes; /* in the pod's containers, the sandbox left out */
    char stuck[160];  /* a process in D state or frozen, and where it waits, or "" */
    char mount[256];  /* one of the pod's volumes that is still mounted, or "" */
} Inspection;

Finding container_ending(const PodRecord *pod, const Container *container); /* of one that has exited */
Finding pod_finding(const PodRecord *pod, const Inspection *inspection, Millis now);

ShortText exit_text(int wait_status);                     /* "exited with code 3", "died of SIGKILL" */
const char *disposition_text(const Container *container); /* of its stop signal: "handled" */
