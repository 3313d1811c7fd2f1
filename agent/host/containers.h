/* The containers of a pod that have a process now, and how to stop each. */
#pragma once

#include "agent/host/cgroup.h"
#include "common/base/json.h"

typedef struct {
    char id[CONTAINER_ID_SIZE];
    int stop_signal;
    bool sidecar;
    int rank; /* in the order of starting */
} RosterEntry;

typedef struct {
    char *folder; /* NULL if the pod's cgroup cannot be found or read */
    Census census;
    RosterEntry *entries; /* without the sandbox */
    size_t count;
} Roster;

/* `containers` is the list of a stop order, or NULL. */
void roster_take(const char *cgroup_root, const char *key, const cJSON *containers, Roster *out);
void roster_free(Roster *roster);
const RosterEntry *roster_find(const Roster *roster, const char *id);
