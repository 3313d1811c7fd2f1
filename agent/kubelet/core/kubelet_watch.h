/* When to look at the kubelet, and when to announce its loss and its return. kubelet_state.h has the verdict.
 */
#pragma once

#include "agent/core/commands.h"
#include "agent/kubelet/core/kubelet_exit.h"
#include "agent/kubelet/core/kubelet_state.h"

typedef struct {
    Kubelet kubelet;
    KubeletView view;
    int64_t since; /* when the view's state began, by the wall clock */
    bool loss_announced;
    KubeletSaved on_disk;

    Millis look_at, looked_at;
    bool exit_watched;  /* its exit would wake us, so the process need not be looked for */
    Millis searched_at; /* LONG_AGO unless that was since the last step */
    bool probe_waits;   /* healthz has answered, and we know of no process yet */
    char probe_text[LABEL_SIZE];

    SignalRecord last_signal;
    KubeletExit last_exit;
    int exited_pid;
    bool exit_announced, exit_reported;
    uint64_t exits;
} KubeletWatch;

void kubelet_watch_init(KubeletWatch *watch, bool unit_is_right, Clocks clocks);

/* The answer to DO_FIND_KUBELET. Note a process, or an exit, first. */
void kubelet_watch_note_search(KubeletWatch *watch, Millis now);
void kubelet_watch_note_process(KubeletWatch *watch, int pid, bool in_unit, bool exit_watched, Millis now);
void kubelet_watch_note_probe(KubeletWatch *watch, Probe probe, const char *text, Millis now);
void kubelet_watch_note_unit(KubeletWatch *watch, UnitState unit);
void kubelet_watch_note_signal(KubeletWatch *watch, const struct trace_event *event);

/* `event` is NULL if the exit was not traced. systemd may then tell its wait status later. */
void kubelet_watch_note_exit(KubeletWatch *watch, const struct trace_event *event, Clocks clocks);
void kubelet_watch_note_wait_status(KubeletWatch *watch, int pid, int wait_status);

void kubelet_watch_look_soon(KubeletWatch *watch);

/* Starts a look if one is due. Returns false if the step must wait for the search that it has asked for. */
bool kubelet_watch_look(KubeletWatch *watch, Millis now, AgentCommands *out);

/* Whether no kubelet can have started unnoticed. */
bool kubelet_watch_is_current(const KubeletWatch *watch, Millis now);

/* Takes the verdict, and announces what is new. Returns true if the report has changed. */
bool kubelet_watch_judge(KubeletWatch *watch, const KubeletRules *rules, bool shutting_down, Clocks clocks,
                         AgentCommands *out);

/* Returns when to look next. `often` is for a node on the fast heartbeat. */
Millis kubelet_watch_end_step(KubeletWatch *watch, bool often);
