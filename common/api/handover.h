/* A released pod: one that its ReplicaSet has let go of, and that serves on until it has been replaced. All
 * that is needed to finish or undo the release is stored on the pod, so that any leader can do either. */
#pragma once

#include "common/api/pod.h"

/* Each ReplicaSet of a Deployment selects on this label, and Services do not. */
#define TEMPLATE_HASH_LABEL "pod-template-hash"

typedef struct {
    char pod_uid[UID_SIZE];         /* so that a copy of the pod is not taken for released */
    char template_hash[LABEL_SIZE]; /* the label that was removed */
    OwnerRef replica_set, deployment;
    int64_t
        ready_needed; /* the pod may go once this many of the Deployment's pods are Ready on healthy nodes */
} Release;

/* NULL unless the pod is released. The caller frees it. */
Release *release_read(const cJSON *pod);

/* Strategic merge patches, which apply only to the pod of that UID and version. */
cJSON *release_patch(const Release *release, const char *pod_version);
cJSON *release_undo_patch(const Release *release, const char *pod_version);
