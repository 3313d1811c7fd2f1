/* What systemd and logind say of the kubelet's unit and of a shutdown, and the lock that delays one. */
#pragma once

#include "agent/core/systemd_view.h"
#include "common/io/loop.h"

typedef struct Systemd Systemd;

Systemd *systemd_new(const char *unit, bool wants_lock, Callback *changed, void *user);
void systemd_free(Systemd *systemd);
const SystemdView *systemd_view(const Systemd *systemd);

/* Asks again, although signals should have told us everything. */
void systemd_refresh(Systemd *systemd);

/* Lets a shutdown go on. The lock is taken again if that is called off. */
void systemd_release_lock(Systemd *systemd);

typedef void ExitKnown(void *user, int pid, int wait_status);

/* How the unit's main process last ended, as a wait status. `done` does not run if systemd does not say. */
void systemd_ask_exit(Systemd *systemd, int pid, ExitKnown *done, void *user);

typedef void RestartFailed(void *user, const char *why);

/* Restarts a unit only if it is active, and has no other job queued, such as a stop. `failed` may run at
 * once. */
void systemd_try_restart(Systemd *systemd, const char *unit, RestartFailed *failed, void *user);
