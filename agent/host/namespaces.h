/* Looks at the node as pid 1 sees it, and into each of its mount namespaces. All of this can block, and is
 * for a worker's thread. It needs the privileges of the component stateful. */
#pragma once

#include "agent/host/proc.h"
#include "agent/volumes/core/mounts.h"

#include <stdio.h>
#include <sys/stat.h>

/* Moves the calling thread, for good, into the mount namespace of that process. */
int namespace_enter(int pid, Error *error);

/* Whether this process may do all that a release takes. It moves the thread too. */
int namespace_check_privileges(Error *error);

typedef struct {
    int pid;
    char command[16];
    char pod[UID_SIZE]; /* "" if it is in none */
    FILE *mounts; /* its mountinfo, which can be of any size; NULL if an earlier process has the same view */
} HostProcess;

/* Calls `each` for every process, pid 1 first, until that fails. It fails too if one cannot be read. */
int host_each_process(int (*each)(void *user, HostProcess *process, Error *error), void *user, Error *error);

/* Whether `matches` holds for the working folder of the process, or for a file that it has open. */
bool process_has_open(int pid, bool (*matches)(const void *user, const struct statx *file), const void *user);
