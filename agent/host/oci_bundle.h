/* What a container's OCI bundle says of it. That needs neither the runtime nor the API to answer. */
#pragma once

#include "common/base/json.h"

typedef struct {
    bool sandbox;
    char name[LABEL_SIZE], namespace[LABEL_SIZE], pod[NAME_SIZE];
    int stop_signal; /* 0 if it names none: CRI-O records the image's, and containerd does not */
} Bundle;

void bundle_parse(const cJSON *config, Bundle *out);
bool bundle_read(const char *container_id, Bundle *out);

/* The socket of the runtime that has bundles on this node, or "". */
const char *bundle_owner_socket(void);
