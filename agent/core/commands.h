/* What a step asks of the world. agent.c does it on the node, and the simulation in its model. */
#pragma once

#include "agent/volumes/core/teardown_task.h"
#include "common/api/agent_status.h"

/* The time of a step. Only `now` is ever decided by. */
typedef struct {
    Millis now;
    int64_t wall; /* milliseconds since the epoch */
} Clocks;

typedef enum {
    HOOK_KUBELET_LOST,
    HOOK_KUBELET_BACK,
    HOOK_SHUTDOWN,
    HOOK_AGENT_STOP,
    HOOK_POD_SIGTERM,
    HOOK_EVENT_COUNT
} HookEvent;

/* Each names the fields that it uses, and the note that answers it. */
typedef enum {
    DO_FIND_KUBELET,   /* kubelet_watch_note_search */
    DO_PROBE_HEALTHZ,  /* kubelet_watch_note_probe; unless a probe is under way */
    DO_ASK_RUNTIME,    /* timeout; runtime_watch_note_answer */
    DO_FIND_CLUES,     /* agent_note_clues */
    DO_EXAMINE_PODS,   /* findings_note */
    DO_SEND_HEARTBEAT, /* timeout; agent_note_heartbeat_reply */
    DO_READ_POD,       /* pod; stops_note_read */
    DO_LIST_PROCESSES, /* pod; stops_note_processes */
    DO_RUN_PRE_STOP,   /* pod, container, timeout; stops_note_container */
    DO_STOP_CONTAINER, /* the same, through the runtime */
    DO_SIGNAL,         /* pod, container, signal; stops_note_container, if it was sent */
    DO_KILL,           /* pod */
    DO_KILL_KUBELET,   /* kubelet_note_kill */
    DO_VOLUME_TASK,    /* pod, task, volume, serial; teardowns_note_task */
    DO_RESTART,        /* target; repair_note_failure, if it fails */
    DO_RUN_HOOKS,      /* hook, signalled; for a shutdown or a stop, shutdown_note_hooks_ended */
    DO_LOG,            /* warning, reason, message, and pod if it is about one */
    DO_RAISE_EVENT,    /* pod, warning, reason, message */
    DO_SAVE_KUBELET,
    DO_SAVE_STOPS,
    DO_SAVE_REPAIR,
    DO_RELEASE_LOCK, /* logind's, so that a shutdown goes on */
    DO_EXIT,
} AgentCommandKind;

typedef struct {
    AgentCommandKind kind;
    PodRef pod;
    union {
        struct {
            Millis timeout;
            char container[CONTAINER_ID_SIZE];
            int signal;
        };
        struct {
            TeardownTask task;
            size_t volume; /* of the order's */
            uint64_t serial;
        };
        RepairTarget target;
        struct {
            HookEvent hook;
            SignalledPod signalled;
        };
        struct {
            bool warning;
            const char *reason; /* a constant */
            char message[700];
        };
    };
} AgentCommand;

/* To be carried out in this order. */
typedef struct {
    AgentCommand *items;
    size_t count;
} AgentCommands;

void commands_free(AgentCommands *commands);

/* `pod` may be NULL. The result holds until the next command is added. */
AgentCommand *commands_add(AgentCommands *commands, AgentCommandKind kind, const PodRef *pod);

/* DO_LOG or DO_RAISE_EVENT. */
void commands_tell(AgentCommands *commands, AgentCommandKind kind, const PodRef *pod, bool warning,
                   const char *reason, const char *format, ...) PRINTF(6);
