/* Names the cause of a loss, from how the kubelet ended and from what the node shows. Without evidence it is
 * Unknown. */
#pragma once

#include "agent/kubelet/core/kubelet_watch.h"

/* What host/clues.h finds. The times are by the wall clock. */
typedef struct {
    char error[360]; /* the line with which a kubelet last gave up, or "" */
    int64_t error_at;
    bool error_is_last;          /* no later kubelet has logged anything */
    char full_disk[160];         /* the file system that has no room for the kubelet, or "" */
    int64_t certificate_expires; /* or 0 */
} Clues;

typedef struct {
    Clues found;
    bool asking;
    Millis asked_at;
    int asked_about; /* the kubelet's pid then */
} ClueSearch;

/* Asks for DO_FIND_CLUES when that is due. `cut_off` is whether heartbeats fail. */
void clue_search_step(ClueSearch *search, const KubeletWatch *kubelet, bool cut_off, Millis now,
                      AgentCommands *out);
void clue_search_note(ClueSearch *search, const Clues *found); /* NULL if it could not look */

/* The message in a line of the kubelet's log, if the kubelet exits after it. Otherwise NULL. */
const char *kubelet_fatal_message(const char *line);

/* Whether a fatal message may only be the consequence of an earlier one that kubelet_tells_of_expiry. */
bool kubelet_lacks_credentials(const char *message);
bool kubelet_tells_of_expiry(const char *line);

/* For a message that tells of a full disk: the path that it names, or "" for none. Otherwise NULL. */
const char *kubelet_lacks_room_at(const char *message);

Diagnosis diagnose(const KubeletWatch *kubelet, const RuntimeStatus *runtime, const Clues *clues,
                   Clocks clocks);
