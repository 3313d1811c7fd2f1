/* A look at each process of the node, and at what each of its mounts is to each volume of a pod. */
#pragma once

#include "agent/host/namespaces.h"

typedef struct {
    const PodVolume *volume;
    bool disk_is_gone;   /* so that its numbers may be another's */
    int64_t *neighbours; /* the IDs of mounts that share its superblock, but are not of the volume */
    size_t neighbour_count;
} ScannedVolume;

typedef struct {
    const PodVolumes *pod;
    ScannedVolume volumes[MAX_POD_VOLUMES];
    PodVolume *found; /* for the caller's use */
} Scan;

typedef struct {
    const HostProcess *process;
    const Mount *mount;
    size_t index; /* of the volume */
    MountRole role;
} SeenMount;

Scan scan_of(const PodVolumes *pod);
void scan_free(Scan *scan);

/* Each ends with the first call that fails. */
int scan_mounts(Scan *scan, int (*each)(Scan *scan, const SeenMount *seen, Error *error), Error *error);
int scan_processes(Scan *scan, int (*each)(Scan *scan, const HostProcess *process, Error *error),
                   Error *error);

/* Fails if the process has a file of a volume open, or its raw device. It needs a scan_mounts before it. */
int scan_refuse_open_files(const Scan *scan, const HostProcess *process, Error *error);

int held_by(const HostProcess *process, const PodVolume *volume, const char *how, const char *where,
            Error *error);
