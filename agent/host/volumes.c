#include "agent/host/volumes.h"

#include "agent/host/disks.h"
#include "agent/host/volume_scan.h"
#include "common/base/text.h"
#include "common/io/file.h"

#include <fcntl.h>
#include <glob.h>
#include <openssl/sha.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

void pod_volumes_init(PodVolumes *pod, const TeardownOrder *order)
{
    *pod = (PodVolumes){.count = order->volume_count};
    COPY(pod->pod_uid, order->stop.ref.uid);
    for (size_t i = 0; i < order->volume_count; i++) {
        const Volume *volume = &order->volumes[i];
        unsigned char digest[SHA256_DIGEST_LENGTH];
        autobuf Buf hex = {0};
        SHA256((const unsigned char *)volume->handle, strlen(volume->handle), digest);
        for (size_t j = 0; j < sizeof digest; j++)
            buf_printf(&hex, "%02x", digest[j]);
        pod->volumes[i] = pod_volume_of(volume, pod->pod_uid, hex.data);
    }
}

static bool is_in_pod(const Scan *scan, const HostProcess *process)
{
    return streq(process->pod, scan->pod->pod_uid);
}

/* In pid 1's namespace, or in the one that the kubelet and the runtime have to themselves. */
static bool is_nodes_own(const SeenMount *seen)
{
    return !*seen->process->pod && (seen->process->pid == 1 || seen->mount->shared);
}

static char *path_to(const SeenMount *seen)
{
    return xformat("/proc/%d/root%s", seen->process->pid, seen->mount->point);
}

static void identify_device(const char *path, PodVolume *volume)
{
    struct stat device;
    if (stat(path, &device) == 0 && S_ISBLK(device.st_mode))
        volume->identity =
            (VolumeIdentity){.type = "block", .major = major(device.st_rdev), .minor = minor(device.st_rdev)};
}

static int identify_mount(Scan *scan, const SeenMount *seen, Error *error)
{
    PodVolume *volume = &scan->found[seen->index];
    if (is_nodes_own(seen) && !volume->volume.block) {
        volume_identify(volume, seen->mount, seen->role);
    } else if (is_nodes_own(seen) && seen->role == MOUNT_PUBLISHED) {
        autofree char *path = path_to(seen);
        identify_device(path, volume);
    }
    return 0;
}

/* The kubelet keeps the driver and the handle that it has used, until it has unpublished the volume. */
static bool kubelet_disagrees(const PodVolumes *pod, const PodVolume *placed)
{
    const Volume *volume = &placed->volume;
    const char *beside = volume->block ? placed->bound : placed->published;
    int length = (int)(strlen(beside) - strlen(volume->block ? pod->pod_uid : "mount") -
                       (volume->block ? strlen("dev/") : 0));
    autofree char *path =
        xformat("%s%.*s%svol_data.json", pod->folder, length, beside, volume->block ? "data/" : "");
    autobuf Buf text = {0};
    if (file_read_at(AT_FDCWD, path, 1 << 16, &text) == -ENOENT)
        return false;
    autojson cJSON *data = json_parse(buf_text(&text), text.length);
    return !streq(json_text(data, "driverName"), volume->driver) ||
           !streq(json_text(data, "volumeHandle"), volume->handle);
}

/* Whatever is to show later that a disk is no longer in use must show now that it is. */
static const char *why_unprovable(const PodVolume *volume)
{
    const VolumeIdentity *identity = &volume->identity;
    if (volume->volume.block)
        return disk_has_holders(identity) ? "has another device built on it, as by LVM" : NULL;
    if (!identity->major && !*identity->disk)
        return NULL;
    if (identity->major && !streq(identity->root, "/"))
        return "is a folder on a disk that stays mounted";
    return disk_use(identity) ? NULL : "is on a disk of which the kernel does not show whether it is in use";
}

static int identify(PodVolumes *pod, Error *error)
{
    autofree PodVolume *found = memcpy(xmalloc(sizeof pod->volumes), pod->volumes, sizeof pod->volumes);
    for (size_t i = 0; i < pod->count; i++)
        found[i].identity = (VolumeIdentity){.type = ""};
    AUTO(scan_free) Scan scan = scan_of(pod);
    scan.found = found;
    int r = scan_mounts(&scan, identify_mount, error);
    for (size_t i = 0; r == 0 && i < pod->count; i++) {
        const char *problem =
            kubelet_disagrees(pod, &found[i]) ? "has another driver or handle in the kubelet's files" : NULL;
        autofree char *published = xformat("%s%s", pod->folder, found[i].published);
        if (found[i].volume.block) /* a driver may make a device node, and no mount */
            identify_device(published, &found[i]);
        if (!problem && *found[i].identity.type) {
            disk_identify(&found[i].identity);
            problem = why_unprovable(&found[i]);
        } else if (!problem && !*pod->volumes[i].identity.type) {
            problem = "is not mounted where the kubelet would have it, so its release could not be proved";
        }
        if (problem)
            r = error_set(error, -ENOTSUP, "volume %.100s %s", found[i].volume.name, problem);
        else if (*found[i].identity.type)
            pod->volumes[i].identity = found[i].identity;
    }
    return r;
}

/* A hung kubelet is killed before anything is unmounted. */
static int refuse_outside_user(Scan *scan, const HostProcess *process, Error *error)
{
    return is_in_pod(scan, process) || process->pid == scan->pod->kubelet_pid
               ? 0
               : scan_refuse_open_files(scan, process, error);
}

/* The pod's own mounts go with its processes, and a copy of the kubelet's goes with that, unless it is
 * private. */
static int refuse_lasting_mount(Scan *scan, const SeenMount *seen, Error *error)
{
    const PodVolume *volume = &scan->pod->volumes[seen->index];
    const Mount *mount = seen->mount;
    MountRole role = is_in_pod(scan, seen->process) ? MOUNT_UNRELATED : seen->role;
    if (role == MOUNT_OF_OTHER_POD)
        return error_set(error, -EBUSY, "another pod on this node shares volume %.100s, at %.300s",
                         volume->volume.name, mount->point);
    if (role == MOUNT_FOREIGN || (role && seen->process->pid != 1 && !mount->shared && !mount->slave))
        return held_by(seen->process, volume, "in its mount namespace, at ", mount->point, error);
    return 0;
}

static void list_registry(PodVolumes *pod, cJSON *names)
{
    autofree char *real = realpath(pod->folder, NULL),
                  *pattern = xformat("%s/plugins_registry/*", pod->folder);
    AUTO(globfree) glob_t found = {0};
    COPY(pod->real_folder, real ? real : pod->folder);
    (void)glob(pattern, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        cJSON_AddItemToArray(names, cJSON_CreateString(found.gl_pathv[i]));
}

int volumes_inspect(PodVolumes *pod, cJSON *registry, Error *error)
{
    int r = namespace_enter(1, error);
    if (r < 0 || (r = identify(pod, error)) < 0)
        return r;
    list_registry(pod, registry);
    AUTO(scan_free) Scan scan = scan_of(pod);
    r = scan_mounts(&scan, refuse_lasting_mount, error);
    return r < 0 ? r : scan_processes(&scan, refuse_outside_user, error);
}

static int refuse_pod_process(Scan *scan, const HostProcess *process, Error *error)
{
    return is_in_pod(scan, process) ? error_set(error, -EBUSY, "process %d (%s) of the pod is still there",
                                                process->pid, process->command)
                                    : 0;
}

/* A mount that outlives the release unseen must have nothing left to write back. */
static void flush(const SeenMount *seen)
{
    autofree char *path = path_to(seen);
    autoclose int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder >= 0)
        (void)syncfs(folder);
}

static int undo_kubelet_mount(Scan *scan, const SeenMount *seen, Error *error)
{
    const Mount *mount = seen->mount;
    if (is_nodes_own(seen) && seen->role == MOUNT_PUBLISHED)
        flush(seen);
    if (!is_nodes_own(seen) || seen->role != MOUNT_BOUND)
        return 0;
    int r = namespace_enter(seen->process->pid, error);
    if (r == 0 && umount2(mount->point, UMOUNT_NOFOLLOW) < 0 && errno != EINVAL && errno != ENOENT)
        return error_set(error, -errno, "cannot unmount %.300s: %s", mount->point, strerror(errno));
    return r < 0 ? r : namespace_enter(1, error);
}

/* The kubelet keeps a loop device on a raw volume, so that the device cannot vanish under the pod. */
static int refuse_loops(const PodVolumes *pod, bool detach, Error *error)
{
    for (size_t i = 0; i < pod->count; i++)
        if (pod->volumes[i].volume.block && disk_loops_on(pod->volumes[i].bound, detach))
            return error_set(error, -EBUSY, "the kubelet's loop device on volume %.100s is still there",
                             pod->volumes[i].volume.name);
    return 0;
}

/* Before Linux 5.8 an unmount can make the list of mounts skip a line. The next round finds that one. */
int volumes_unbind(const PodVolumes *pod, Error *error)
{
    int r = namespace_enter(1, error);
    AUTO(scan_free) Scan scan = scan_of(pod);
    if (r < 0 || (r = scan_processes(&scan, refuse_pod_process, error)) < 0 ||
        (r = refuse_loops(pod, true, error)) < 0)
        return r;
    return scan_mounts(&scan, undo_kubelet_mount, error);
}

static int refuse_any_mount(Scan *scan, const SeenMount *seen, Error *error)
{
    return seen->role ? held_by(seen->process, &scan->pod->volumes[seen->index], "still mounted, at ",
                                seen->mount->point, error)
                      : 0;
}

static int refuse_all_but_staged(Scan *scan, const SeenMount *seen, Error *error)
{
    return seen->role == MOUNT_STAGED ? 0 : refuse_any_mount(scan, seen, error);
}

int volumes_confirm(const PodVolumes *pod, Error *error)
{
    int r = namespace_enter(1, error);
    AUTO(scan_free) Scan scan = scan_of(pod);
    return r < 0 ? r : scan_mounts(&scan, refuse_all_but_staged, error);
}

static int refuse_any_user(Scan *scan, const HostProcess *process, Error *error)
{
    int r = refuse_pod_process(scan, process, error);
    return r < 0 ? r : scan_refuse_open_files(scan, process, error);
}

/* The scan misses a namespace without a process, and a mount that was detached lazily. The superblock does
 * not. */
int volumes_prove(const PodVolumes *pod, Error *error)
{
    int r = namespace_enter(1, error);
    AUTO(scan_free) Scan scan = scan_of(pod);
    if (r < 0 || (r = scan_mounts(&scan, refuse_any_mount, error)) < 0 ||
        (r = scan_processes(&scan, refuse_any_user, error)) < 0)
        return r;
    for (size_t i = 0; i < pod->count; i++) {
        const VolumeIdentity *identity = &pod->volumes[i].identity;
        bool shares_superblock = scan.volumes[i].neighbour_count && !*identity->disk;
        const char *use = shares_superblock ? NULL : disk_use(identity);
        if (use)
            return error_set(error, -EBUSY, "no process shows a mount of volume %.100s, but %s",
                             pod->volumes[i].volume.name, use);
    }
    return refuse_loops(pod, false, error);
}
