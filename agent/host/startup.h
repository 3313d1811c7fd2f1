/* What the agent needs of its host, once, when it starts. */
#pragma once

#include "common/base/buf.h"

/* Makes the socket's folder, and opens the lock file in it. */
int open_run_dir(const char *socket, char **dir, int *lock, Error *error);

/* One agent works on a node, and another waits here and says why. False if it was told to stop meanwhile. */
bool wait_for_lock(int lock);

/* Locks memory and lowers the OOM score, so that what kills the kubelet spares the agent. */
void prepare_for_starvation(void);

void read_boot_id(char out[UID_SIZE]);

/* From a kubelet's client certificate, as PEM, or else the host's name, as the kubelet takes it. */
void guess_node_name(const Buf *certificate, char out[NAME_SIZE]);
