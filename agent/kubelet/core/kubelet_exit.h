/* How the kubelet's process ended, and who had a hand in that. */
#pragma once

#include "agent/core/signals.h"
#include "common/api/report_status.h"

typedef struct {
    int64_t wall_time; /* 0 if there was no exit yet */
    bool known;        /* whether wait_status is */
    int wait_status;
    bool oom_killed;
    SignalRecord signal; /* that killed it, or that it exited after */
} KubeletExit;

/* `event` is NULL if the exit was not traced. */
KubeletExit kubelet_exit_of(const struct trace_event *event, const SignalRecord *last_signal, Millis now,
                            int64_t wall_time);
ExitStatus kubelet_exit_status(const KubeletExit *exit);
