/* A handed-over pod: one whose owner is made to start another, while this one serves on. All that is needed
 * to finish or undo that is stored on the pod, so that any leader can do either. Users know it as a release.
 */
#pragma once

#include "common/api/pod.h"

/* The grace period of a pod that is deleted only so that its owner replaces it. Its token lasts as long. The
 * odd number tells it from anyone else's. */
#define LINGERING_GRACE SECONDS(86413)

typedef struct {
    char pod_uid[UID_SIZE]; /* so that a copy of the pod is not taken for handed over */
    OwnerRef owner;         /* which makes the replacement */
    OwnerRef parent;        /* the owner's owner, which controls the pod meanwhile; the uid is "" for none */
    int64_t ready_needed;   /* the pod may go once this many of the owner's pods are available */
    char template_hash[LABEL_SIZE]; /* the label that Lifeboat 0.2.0 took off instead, or "" */
} HandOver;

/* NULL unless the pod is handed over. The caller frees it. */
HandOver *handover_read(const cJSON *pod);

/* Each of these returns a strategic merge patch, which applies only to the pod of that UID and version. */

cJSON *handover_patch(const HandOver *handover, const char *version);

/* OLM counts a catalog's pods by this label. `catalog` is its value, or NULL to take it off. */
cJSON *catalog_label_patch(const char *uid, const char *version, const char *catalog);

/* Sets the mark that lets the agent stop a pod which is not deleted. */
cJSON *stop_mark_patch(const char *uid, const char *version);

/* Removes every mark, and restores what a hand-over changed. `handover` may be NULL. */
cJSON *give_back_patch(const char *uid, const char *version, const HandOver *handover,
                       const OwnerRef *controller);
