/* When a kubelet counts as lost, from what its node can see. Nothing in this folder does I/O or reads a
 * clock. */
#pragma once

#include "common/api/names.h"
#include "common/base/base.h"

typedef struct {
    Millis stopped_after; /* down, with no start pending */
    Millis crashed_after; /* since the first exit */
    Millis hung_after;    /* healthz silent */
    Millis stable_after;  /* up for this long, a kubelet has left its crash loop */
} KubeletRules;

extern const KubeletRules DEFAULT_KUBELET_RULES;

typedef enum {
    UNIT_UNKNOWN, /* no systemd to ask, or no such unit */
    UNIT_ACTIVE,
    UNIT_STARTING, /* or a start is queued */
    UNIT_RETRYING, /* systemd is waiting to restart it */
    UNIT_DOWN,     /* or told to stop, with no start pending */
} UnitState;

typedef enum {
    PROBE_NONE,
    PROBE_OK,
    PROBE_REFUSED,
    PROBE_FAILED
} Probe;

#define PROBE_TIMEOUT SECONDS(2)

/* What is worth keeping across a restart of the agent. */
typedef struct {
    bool seen;          /* a kubelet has run since this boot */
    bool unit_is_right; /* it ran in the unit that we watch */
    bool healthz_works; /* it has answered where we ask */
    int answered_pid;   /* the process that last answered */
} KubeletSaved;

typedef struct {
    KubeletSaved saved;
    int pid; /* 0 if there is no process */
    Millis found_at;
    UnitState unit;
    Probe probe; /* the last */
    Millis answering_since, silent_since;
    Millis down_since, first_exit_at;
    unsigned exits; /* since it was last stable */
    bool crash_looping;
} Kubelet;

typedef struct {
    KubeletState state;
    bool lost;
    bool may_stop_pods;   /* lost, and not even trying: only then may pods be stopped in its place */
    const char *evidence; /* a constant */
    Millis recheck_at;    /* when time alone could change this */
} KubeletView;

/* `unit_is_right` is a presumption, from the unit's name, until a process proves or disproves it. */
void kubelet_init(Kubelet *kubelet, bool unit_is_right);
void kubelet_note_process(Kubelet *kubelet, int pid, bool in_unit, Millis now);
void kubelet_note_exit(Kubelet *kubelet, Millis now);
void kubelet_note_unit(Kubelet *kubelet, UnitState unit);
void kubelet_note_probe(Kubelet *kubelet, Probe probe, Millis now);

/* Call it after each note, and at `recheck_at`. */
KubeletView kubelet_verdict(Kubelet *kubelet, const KubeletRules *rules, Millis now);
