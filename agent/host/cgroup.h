/* The processes of a pod, through its cgroup, under v1, hybrid and v2. */
#pragma once

#include "agent/pods/core/cgroup_path.h"

typedef struct {
    int pid;
    char container[CONTAINER_ID_SIZE]; /* "" if it is in none */
    bool monitor;
} Member;

typedef struct {
    Member *members; /* in the order of their pids */
    size_t count;
    bool of_strays; /* see CgroupPlace */
} Census;

/* 1 or 2, or an error if this process can read no hierarchy under the mount `root`. */
int cgroup_version(const char *root, Error *error);

/* The folder of a pod's cgroup under the mount `root`, or NULL. The caller frees it. */
char *cgroup_find_pod(const char *root, const char *key);

/* Fails unless it could read every part, so that an empty census means an empty cgroup. If the pod's folder
 * is empty, it looks for the pod's strays. */
int cgroup_census(const char *root, const char *pod_dir, const char *key, Census *out);
void census_free(Census *census);

/* The process that the runtime started for a container: the oldest whose parent is outside it. 0 if none. */
int census_main_process(const Census *census, const char *container);

/* Signals a process only if it is in that pod, however its pid is reused meanwhile. */
int cgroup_signal(const char *key, int pid, int signal);

/* SIGKILL to all that is in a pod but its monitors, which record the exits and then leave by themselves.
 * Under v1 that takes one call for each generation of a fork storm. */
int cgroup_kill(const char *pod_dir, const char *key, const Census *census);

/* Whether a process is in a cgroup that the v1 freezer holds, where it outlives SIGKILL. */
bool cgroup_is_frozen(const char *root, const char *key, int pid);
