/* Names the cause of a loss, from how the kubelet ended and from what the node shows. Without evidence it is
 * Unknown. */
#pragma once

#include "agent/kubelet/core/health_checks.h"
#include "agent/kubelet/core/kubelet_watch.h"
#include "agent/kubelet/core/last_words.h"

/* What host/clues.h finds. */
typedef struct {
    LastWords words;
    UnitState unit; /* the kubelet's, when those were read */
    DiskReading disk;
    DiskReading named_disk;      /* where the last words say that there was no room */
    int64_t certificate_expires; /* by the wall clock, or 0 */
} Clues;

typedef struct {
    Clues found;
    bool asking;
    bool thorough; /* otherwise only the disk is read */
    Millis asked_at, thorough_at;
    int asked_about; /* the kubelet's pid then */
    UnitState asked_in;
} ClueSearch;

#define CLUES_NOT_ASKED ((ClueSearch){.asked_at = LONG_AGO, .thorough_at = LONG_AGO})

/* Asks for DO_FIND_CLUES when that is due. `cut_off` is whether heartbeats fail. */
void clue_search_step(ClueSearch *search, const KubeletWatch *kubelet, bool cut_off, Millis now,
                      AgentCommands *out);
void clue_search_note(ClueSearch *search, const Clues *found); /* NULL if it could not look */

Diagnosis diagnose(const KubeletWatch *kubelet, const RuntimeStatus *runtime, const Clues *clues,
                   Clocks clocks);
