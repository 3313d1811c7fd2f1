#include "agent/host/volumes.h"

#include "agent/host/disks.h"
#include "agent/host/namespaces.h"
#include "common/base/text.h"
#include "common/io/file.h"

#include <fcntl.h>
#include <glob.h>
#include <openssl/sha.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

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

/* A look at each process of the node, and at what each of its mounts is to each volume. */
typedef struct Scan Scan;
struct Scan {
    const PodVolumes *pod;
    int (*process)(Scan *scan, const HostProcess *process, Error *error); /* either may be NULL */
    int (*mount)(Scan *scan, const HostProcess *process, const Mount *mount, size_t volume, Error *error);
    PodVolume *found;                        /* for the identities */
    bool shares_superblock[MAX_POD_VOLUMES]; /* with a mount that is not of the volume */
    bool disk_is_gone[MAX_POD_VOLUMES];      /* so that its numbers may be another's */
};

static int scan_process(void *user, HostProcess *process, Error *error)
{
    Scan *scan = user;
    Mount mount;
    int r = scan->process ? scan->process(scan, process, error) : 0;
    for (int more; r == 0 && scan->mount && (more = mount_next(&process->mounts, &mount));) {
        if (more < 0)
            return error_set(error, more, "cannot parse the mounts of process %d", process->pid);
        for (size_t i = 0; r == 0 && i < scan->pod->count; i++)
            r = scan->mount(scan, process, &mount, i, error);
    }
    return r;
}

static int scan_node(Scan *scan, Error *error)
{
    for (size_t i = 0; i < scan->pod->count; i++) {
        const VolumeIdentity *identity = &scan->pod->volumes[i].identity;
        scan->disk_is_gone[i] = *identity->disk && !disk_is_there(identity);
    }
    return host_each_process(scan_process, scan, error);
}

static MountRole role_in(const Scan *scan, const Mount *mount, size_t index)
{
    MountRole role = mount_role(mount, &scan->pod->volumes[index]);
    return role == MOUNT_FOREIGN && scan->disk_is_gone[index] ? MOUNT_UNRELATED : role;
}

static bool is_in_pod(const Scan *scan, const HostProcess *process)
{
    return streq(process->pod, scan->pod->pod_uid);
}

static int held_by(const HostProcess *process, const PodVolume *volume, const char *how, const char *where,
                   Error *error)
{
    return error_set(error, -EBUSY, "process %d (%s) has volume %.100s %s%.250s", process->pid,
                     process->command, volume->volume.name, how, where);
}

/* Only the node's own namespaces count: a pod can give a mount any path. */
static int identify_mount(Scan *scan, const HostProcess *process, const Mount *mount, size_t index,
                          Error *error)
{
    PodVolume *volume = &scan->found[index];
    if (!*process->pod && !volume->volume.block && (process->pid == 1 || mount->shared))
        volume_identify(volume, mount, mount_role(mount, volume));
    return 0;
}

static void identify_device(const PodVolumes *pod, PodVolume *volume)
{
    autofree char *path = xformat("%s%s", pod->folder, volume->published);
    struct stat device;
    if (stat(path, &device) == 0 && S_ISBLK(device.st_mode))
        volume->identity =
            (VolumeIdentity){.type = "block", .major = major(device.st_rdev), .minor = minor(device.st_rdev)};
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
    if (volume->volume.block || (!identity->major && !*identity->disk))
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
    int r = scan_node(&(Scan){.pod = pod, .mount = identify_mount, .found = found}, error);
    for (size_t i = 0; r == 0 && i < pod->count; i++) {
        const char *problem =
            kubelet_disagrees(pod, &found[i]) ? "has another driver or handle in the kubelet's files" : NULL;
        if (found[i].volume.block)
            identify_device(pod, &found[i]);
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
static int refuse_open_files(Scan *scan, const HostProcess *process, Error *error)
{
    for (size_t i = 0;
         i < scan->pod->count && !is_in_pod(scan, process) && process->pid != scan->pod->kubelet_pid; i++) {
        const PodVolume *volume = &scan->pod->volumes[i];
        if (!volume->volume.block && volume->identity.major && !scan->disk_is_gone[i] &&
            process_has_open(process->pid, volume->identity.major, volume->identity.minor, true))
            return held_by(process, volume, "in use", "", error);
    }
    return 0;
}

/* The pod's own mounts go with its processes, and a copy of the kubelet's goes with that, unless it is
 * private. */
static int refuse_lasting_mount(Scan *scan, const HostProcess *process, const Mount *mount, size_t index,
                                Error *error)
{
    const PodVolume *volume = &scan->pod->volumes[index];
    MountRole role = is_in_pod(scan, process) ? MOUNT_UNRELATED : role_in(scan, mount, index);
    if (role == MOUNT_OF_OTHER_POD)
        return error_set(error, -EBUSY, "another pod on this node shares volume %.100s, at %.300s",
                         volume->volume.name, mount->point);
    if (role == MOUNT_FOREIGN || (role && process->pid != 1 && !mount->shared && !mount->slave))
        return held_by(process, volume, "in its mount namespace, at ", mount->point, error);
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
    r = scan_node(&(Scan){.pod = pod, .mount = refuse_lasting_mount}, error);
    return r < 0 ? r : scan_node(&(Scan){.pod = pod, .process = refuse_open_files}, error);
}

static int refuse_pod_process(Scan *scan, const HostProcess *process, Error *error)
{
    return is_in_pod(scan, process) ? error_set(error, -EBUSY, "process %d (%s) of the pod is still there",
                                                process->pid, process->command)
                                    : 0;
}

/* In pid 1's namespace, or in the one that the kubelet and the runtime have to themselves. */
static int unmount_bound(Scan *scan, const HostProcess *process, const Mount *mount, size_t index,
                         Error *error)
{
    if (*process->pod || !(process->pid == 1 || mount->shared) ||
        mount_role(mount, &scan->pod->volumes[index]) != MOUNT_BOUND)
        return 0;
    int r = namespace_enter(process->pid, error);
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

int volumes_unbind(const PodVolumes *pod, Error *error)
{
    int r = namespace_enter(1, error);
    if (r < 0 || (r = scan_node(&(Scan){.pod = pod, .process = refuse_pod_process}, error)) < 0 ||
        (r = refuse_loops(pod, true, error)) < 0)
        return r;
    return scan_node(&(Scan){.pod = pod, .mount = unmount_bound}, error);
}

static int refuse_any_user(Scan *scan, const HostProcess *process, Error *error)
{
    for (size_t i = 0; i < scan->pod->count; i++) {
        const PodVolume *volume = &scan->pod->volumes[i];
        if (volume->volume.block && !scan->disk_is_gone[i] &&
            process_has_open(process->pid, volume->identity.major, volume->identity.minor, false))
            return held_by(process, volume, "open", "", error);
    }
    return refuse_pod_process(scan, process, error);
}

static int refuse_any_mount(Scan *scan, const HostProcess *process, const Mount *mount, size_t index,
                            Error *error)
{
    const PodVolume *volume = &scan->pod->volumes[index];
    if (role_in(scan, mount, index))
        return held_by(process, volume, "still mounted, at ", mount->point, error);
    scan->shares_superblock[index] |= !volume->identity.major && !*volume->identity.disk && !mount->major &&
                                      mount->minor == volume->identity.minor;
    return 0;
}

/* The scan misses a namespace without a process, and a mount that was detached lazily. The superblock does
 * not. */
int volumes_prove(const PodVolumes *pod, Error *error)
{
    Scan scan = {.pod = pod, .process = refuse_any_user, .mount = refuse_any_mount};
    int r = namespace_enter(1, error);
    if (r < 0 || (r = scan_node(&scan, error)) < 0)
        return r;
    for (size_t i = 0; i < pod->count; i++) {
        const char *use = scan.shares_superblock[i] ? NULL : disk_use(&pod->volumes[i].identity);
        if (use)
            return error_set(error, -EBUSY, "no process shows a mount of volume %.100s, but %s",
                             pod->volumes[i].volume.name, use);
    }
    return refuse_loops(pod, false, error);
}
