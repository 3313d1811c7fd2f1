/* Why a pod is where it is: the verdicts of `lifeboat why`. */
#pragma once

#include "agent/pods/core/container_ending.h"

/* A look at the node as it is now. */
typedef struct {
    bool traced; /* eBPF is on, so a signal that we have no record of was not sent */
    Millis traced_since;
    bool kubelet_healthy;
    Millis kubelet_healthy_since;
    bool runtime_in_doubt;
    bool api_is_live; /* so that what it has not told has not happened */
    bool sandbox_runs;
    size_t processes; /* in the pod's containers, the sandbox left out */
    char stuck[160];  /* a process in D state or frozen, and where it waits, or "" */
    char mount[256];  /* one of the pod's volumes that is still mounted, or "" */
} Inspection;

Finding pod_finding(const PodRecord *pod, const Inspection *inspection, Millis now);
