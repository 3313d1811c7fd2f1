#include "agent/host/volume_scan.h"

#include "agent/host/disks.h"
#include "common/base/text.h"

Scan scan_of(const PodVolumes *pod)
{
    Scan scan = {.pod = pod};
    for (size_t i = 0; i < pod->count; i++) {
        const PodVolume *volume = &pod->volumes[i];
        scan.volumes[i] =
            (ScannedVolume){volume, *volume->identity.disk && !disk_is_there(&volume->identity)};
    }
    return scan;
}

void scan_free(Scan *scan)
{
    for (size_t i = 0; i < COUNT(scan->volumes); i++)
        free(scan->volumes[i].neighbours);
}

typedef struct {
    Scan *scan;
    int (*mount)(Scan *scan, const SeenMount *seen, Error *error);
    int (*process)(Scan *scan, const HostProcess *process, Error *error);
} Visitor;

static MountRole note_mount(ScannedVolume *scanned, const HostProcess *process, const Mount *mount)
{
    const VolumeIdentity *identity = &scanned->volume->identity;
    MountRole role = (*process->pod ? mount_role_in_pod : mount_role)(mount, scanned->volume);
    if (!role && *identity->type && !identity->major && !mount->major && mount->minor == identity->minor)
        *APPEND(scanned->neighbours, scanned->neighbour_count) = mount->id;
    return role == MOUNT_FOREIGN && scanned->disk_is_gone ? MOUNT_UNRELATED : role;
}

static int visit_mounts(void *user, HostProcess *process, Error *error)
{
    const Visitor *visitor = user;
    Scan *scan = visitor->scan;
    autofree char *line = NULL;
    size_t size = 0;
    int r = 0;
    while (r == 0 && process->mounts && getline(&line, &size, process->mounts) > 0) {
        char *text = line;
        Mount mount;
        if (mount_next(&text, &mount) <= 0)
            return error_set(error, -EBADMSG, "cannot parse the mounts of process %d", process->pid);
        for (size_t i = 0; r == 0 && i < scan->pod->count; i++)
            r = visitor->mount(
                scan, &(SeenMount){process, &mount, i, note_mount(&scan->volumes[i], process, &mount)},
                error);
    }
    if (r == 0 && process->mounts && !feof(process->mounts))
        return error_set(error, -EIO, "cannot read the mounts of process %d", process->pid);
    return r;
}

int scan_mounts(Scan *scan, int (*each)(Scan *scan, const SeenMount *seen, Error *error), Error *error)
{
    return host_each_process(visit_mounts, &(Visitor){.scan = scan, .mount = each}, error);
}

static int visit_process(void *user, HostProcess *process, Error *error)
{
    const Visitor *visitor = user;
    return visitor->process(visitor->scan, process, error);
}

int scan_processes(Scan *scan, int (*each)(Scan *scan, const HostProcess *process, Error *error),
                   Error *error)
{
    return host_each_process(visit_process, &(Visitor){.scan = scan, .process = each}, error);
}

/* Before Linux 5.8 a file does not tell its mount, and any file of the superblock counts. */
static bool is_of_volume(const void *user, const struct statx *file)
{
    const ScannedVolume *scanned = user;
    const VolumeIdentity *identity = &scanned->volume->identity;
    if (scanned->volume->volume.block)
        return S_ISBLK(file->stx_mode) && file->stx_rdev_major == identity->major &&
               file->stx_rdev_minor == identity->minor;
    if (file->stx_dev_major != identity->major || file->stx_dev_minor != identity->minor)
        return false;
    for (size_t i = 0; i < scanned->neighbour_count && file->stx_mask & STATX_MNT_ID; i++)
        if (file->stx_mnt_id == (uint64_t)scanned->neighbours[i])
            return false;
    return true;
}

int scan_refuse_open_files(const Scan *scan, const HostProcess *process, Error *error)
{
    for (size_t i = 0; i < scan->pod->count; i++) {
        const ScannedVolume *scanned = &scan->volumes[i];
        if (!scanned->disk_is_gone && process_has_open(process->pid, is_of_volume, scanned))
            return held_by(process, scanned->volume, scanned->volume->volume.block ? "open" : "in use", "",
                           error);
    }
    return 0;
}

int held_by(const HostProcess *process, const PodVolume *volume, const char *how, const char *where,
            Error *error)
{
    return error_set(error, -EBUSY, "process %d (%s) has volume %.100s %s%.250s", process->pid,
                     process->command, volume->volume.name, how, where);
}
