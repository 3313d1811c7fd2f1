/* Real processes in real cgroups, laid out as a runtime would, for tests that have no runtime. Needs root. */
#pragma once

#include "common/base/base.h"

#define CGROUP_ROOT "/sys/fs/cgroup"

/* Runs `body` as pid 1 of a new pid namespace in that cgroup, and waits for its container_ready. */
int container_start(const char *cgroup, void (*body)(void));

/* The same in our own pid namespace, as with hostPID. */
int container_start_sharing_pids(const char *cgroup, void (*body)(void));

void container_ready(void);
void container_limit_memory(const char *cgroup, const char *bytes);

/* Kills and reaps every container, and removes their cgroups. Has the signature of a cmocka teardown. */
int containers_remove(void **state);
