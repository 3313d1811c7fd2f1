/* When a kubelet counts as lost, from what its node can see. */
#pragma once

#include "agent/core/systemd_view.h"
#include "common/api/names.h"

typedef struct {
    Millis stopped_after; /* down, with no start pending */
    Millis crashed_after; /* since the first exit */
    Millis hung_after;    /* healthz silent */
    Millis stable_after;  /* up for this long, a kubelet has left its crash loop */
} KubeletRules;

extern const KubeletRules DEFAULT_KUBELET_RULES;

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
    Probe probe;       /* the last */
    bool has_answered; /* this process, since this agent started */
    Millis answering_since, silent_since;
    Millis down_since, first_exit_at;
    unsigned exits; /* since it was last stable */
    bool crash_looping;
    bool killed; /* by the agent, for being hung; until the next process */
} Kubelet;

typedef struct {
    KubeletState state;
    bool lost;
    bool may_stop_pods; /* it is lost, and has no process or a hung one */
    bool has_process;
    const char *evidence; /* a constant */
    Millis recheck_at;    /* when time alone could change this */
} KubeletView;

/* `unit_is_right` is a presumption, from the unit's name, until a process proves or disproves it. */
void kubelet_init(Kubelet *kubelet, bool unit_is_right);
void kubelet_note_process(Kubelet *kubelet, int pid, bool in_unit, Millis now);
void kubelet_note_kill(Kubelet *kubelet);
void kubelet_note_exit(Kubelet *kubelet, Millis now);
void kubelet_note_unit(Kubelet *kubelet, UnitState unit);
void kubelet_note_probe(Kubelet *kubelet, Probe probe, Millis now);

/* Nobody probed for a while, so a silence that was running proves nothing and starts again. */
void kubelet_note_blind_spell(Kubelet *kubelet);

/* Call it after notes, and at `recheck_at`. */
KubeletView kubelet_verdict(Kubelet *kubelet, const KubeletRules *rules, Millis now);
