/* Looks for why a kubelet fails: in its journal, on its disk, and in its certificate. This can block. */
#pragma once

#include "agent/kubelet/core/diagnosis.h"

typedef struct {
    char unit[NAME_SIZE], folder[NAME_SIZE], boot_id[UID_SIZE];
    bool has_exited; /* otherwise only the certificate is read */
} ClueRequest;

void clues_find(const ClueRequest *request, Clues *out);
