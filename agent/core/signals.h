/* A signal and an exit, as the kernel tells of them, for the kubelet and for containers alike. */
#pragma once

#include "bpf/events.h"
#include "common/base/text.h"

typedef struct {
    Millis at; /* NEVER if there was none */
    int signal;
    enum trace_disposition disposition;
    int sender_pid;
    char sender[4 * TRACE_COMM_SIZE]; /* escaped */
} SignalRecord;

SignalRecord signal_record_of(const struct trace_event *event);

ShortText exit_text(int wait_status); /* "exited with code 3", "died of SIGKILL" */
