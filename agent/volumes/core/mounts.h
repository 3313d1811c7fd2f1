/* What a mount has to do with a volume of a pod. A mount namespace may show the kubelet's folder anywhere, so
 * paths are matched by their ends. */
#pragma once

#include "common/api/teardown.h"

/* A line of /proc/PID/mountinfo. The strings point into its text. */
typedef struct {
    int64_t id, major, minor;
    const char *root, *point, *type, *source;
    bool shared, slave;
} Mount;

/* Parses the next line in place. Returns 1, 0 at the end, or -EBADMSG. */
int mount_next(char **text, Mount *out);

/* What a volume is made of on this node. It can be learnt only while the volume is mounted. */
typedef struct {
    char type[LABEL_SIZE]; /* of the file system; "" until it is known, and "block" for a raw device */
    int64_t major, minor;  /* of the superblock, or of the raw device */
    char root[NAME_SIZE], source[512];
    char disk[LABEL_SIZE]; /* the kernel's name of the block device, or "" if there is none */
    int64_t disk_sequence; /* tells it from a later device of that name; 0 before Linux 5.15 */
    bool has_bdi;          /* without a disk: /sys/class/bdi shows its superblock, as for NFS and FUSE */
} VolumeIdentity;

/* The paths are below the kubelet's folder, and begin with a slash. */
typedef struct {
    Volume volume;
    char published[512], staged[512];
    char bound[512]; /* the folder of the pod's subPath mounts, or the kubelet's own link to a raw device */
    VolumeIdentity identity;
} PodVolume;

typedef struct {
    char pod_uid[UID_SIZE];
    char folder[NAME_SIZE];      /* the kubelet's, as it names it to drivers */
    char real_folder[NAME_SIZE]; /* without symlinks; the inspection finds it */
    int kubelet_pid;             /* or 0 */
    PodVolume volumes[MAX_POD_VOLUMES];
    size_t count;
} PodVolumes;

/* `handle_hash` is the SHA-256 of the handle, in hex. */
PodVolume pod_volume_of(const Volume *volume, const char *pod_uid, const char *handle_hash);

typedef enum {
    MOUNT_UNRELATED,
    MOUNT_PUBLISHED,
    MOUNT_STAGED,
    MOUNT_BOUND, /* by the kubelet itself */
    MOUNT_OF_OTHER_POD,
    MOUNT_FOREIGN,
} MountRole;

MountRole mount_role(const Mount *mount, const PodVolume *volume);

/* For a mount in a pod's namespace, whose path proves nothing: a pod can give a mount any path. */
MountRole mount_role_in_pod(const Mount *mount, const PodVolume *volume);

/* Takes the identity from the mount at which a file system is published or staged. */
void volume_identify(PodVolume *volume, const Mount *mount, MountRole role);
