/* Hooks as files: which there are, and whether one is safe to run as root. Both read the disk, so they can
 * block. */
#pragma once

#include "common/base/json.h"

/* Adds their names, in order. A folder that does not exist has none. */
int hooks_list(const char *folder, cJSON *names, Error *error);

/* Only root may be able to change the file, or the way to it. `resolved` has room for PATH_MAX. */
int hook_check(const char *path, char *resolved, Error *error);
