/* What the BPF programs tell the agent. */
#pragma once

#include <linux/types.h>

#define TRACE_MAX_FOLLOWED 1024
#define TRACE_COMM_SIZE 16
#define TRACE_MAX_CHILDREN 4      /* of one container */
#define TRACE_CGROUP_DEPTH 5      /* QoS class, pod, container, and two that the container made itself */
#define TRACE_CGROUP_NAME_SIZE 96 /* cri-containerd-ID.scope has 85 */

enum trace_kind {
    TRACE_SIGNAL,       /* to the kubelet or to a container's main process */
    TRACE_EXIT,         /* of one of those */
    TRACE_OOM_OTHER,    /* the OOM killer took some other process */
    TRACE_CHILD_KILLED, /* by the kernel, because its container's pid 1 has exited; `sender` is its own name
                         */
};

/* What the target had arranged for a signal when it was sent. */
enum trace_disposition {
    TRACE_DEFAULT,
    TRACE_HANDLED,
    TRACE_IGNORED,    /* with SIG_IGN */
    TRACE_NO_HANDLER, /* which a container's pid 1 needs, or the kernel drops the signal */
    TRACE_BLOCKED,
    TRACE_UNSEEN, /* never from the kernel: the agent sent it without eBPF */
};

/* Pids are those of the agent's own namespace, and 0 for a process outside it. */
struct trace_event {
    __u64 time_ns; /* CLOCK_MONOTONIC */
    __u64 pending; /* signals that the process has not taken: bit N - 1 for signal N */
    __u32 pid, sender_pid;
    __u32 wait_status;
    __u8 kind, signal, disposition;
    __u8 oom_killed;
    __u8 from_kernel, from_inside;
    char sender[TRACE_COMM_SIZE];
    char cgroup[TRACE_CGROUP_DEPTH][TRACE_CGROUP_NAME_SIZE]; /* innermost first */
};
