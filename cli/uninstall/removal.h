/* lifeboat uninstall: the record that its steps keep, and their writes. */
#pragma once

#include "common/kube/client.h"

/* Of a write that meets a conflict. */
enum {
    REMOVAL_ATTEMPTS = 5
};

typedef struct {
    Kube *kube;
    bool dry_run, quiet;
    bool close_webhooks; /* whatever is known of their workloads */
    bool must_be_complete;
    Error refusal;      /* of a write, for want of a right; or "" */
    cJSON *done, *left; /* arrays of {object, message} */
} Removal;

void removal_done(Removal *removal, const char *object, const char *what); /* "remove the taint" */
void removal_left(Removal *removal, const char *object, const char *format, ...) PRINTF(3);

bool removal_write(Removal *removal, KubeRequest request, KubeReply *reply); /* the reply has no body */
bool removal_patch(Removal *removal, const char *path, const char *type, const cJSON *patch,
                   KubeReply *reply);
