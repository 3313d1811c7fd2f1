#include "agent/host/namespaces.h"

#include "common/base/map.h"
#include "common/base/text.h"
#include "common/io/file.h"

#include <dirent.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>

#define PF_KTHREAD 0x00200000U

int namespace_enter(int pid, Error *error)
{
    autofree char *path = xformat("/proc/%d/ns/mnt", pid);
    autoclose int namespace = open(path, O_RDONLY | O_CLOEXEC);
    /* A thread can change its mount namespace only once it has a root of its own. */
    if (namespace < 0 || unshare(CLONE_FS) < 0 || setns(namespace, CLONE_NEWNS) < 0)
        return error_set(error, -errno, "cannot enter the mount namespace of process %d: %s", pid,
                         strerror(errno));
    return 0;
}

int namespace_check_privileges(Error *error)
{
    int r = namespace_enter(1, error);
    /* The empty path names nothing, so only a filter of system calls refuses this for another reason. */
    if (r == 0 && umount2("", 0) < 0 && errno != ENOENT)
        return error_set(error, -errno, "cannot unmount: %s", strerror(errno));
    return r;
}

/* It asks no file server, which may be the one that hangs. */
static int stat_cached(int folder, const char *path, struct statx *out)
{
    return statx(folder, path, AT_STATX_DONT_SYNC | AT_NO_AUTOMOUNT, STATX_TYPE | STATX_INO | STATX_MNT_ID,
                 out) < 0
               ? -errno
               : 0;
}

/* A process sees only the mounts below its own root, so that is part of its view. */
static int open_new_view(int pid, Map *seen, FILE **mounts)
{
    autofree char *namespace_path = xformat("/proc/%d/ns/mnt", pid),
                  *root_path = xformat("/proc/%d/root", pid),
                  *mounts_path = xformat("/proc/%d/mountinfo", pid);
    struct statx namespace, root;
    int r = stat_cached(AT_FDCWD, namespace_path, &namespace);
    if (r < 0 || (r = stat_cached(AT_FDCWD, root_path, &root)) < 0)
        return r;
    autofree char *view =
        xformat("%llu %u:%u %llu", namespace.stx_ino, root.stx_dev_major, root.stx_dev_minor, root.stx_ino);
    if (map_get(seen, view))
        return 0;
    *mounts = fopen(mounts_path, "re");
    if (!*mounts)
        return -errno;
    map_put(seen, view, seen);
    return 0;
}

/* Returns 0 for a kernel thread, or a process that has gone. */
static int read_process(int pid, Map *seen, HostProcess *out)
{
    autobuf Buf cgroup = {0};
    ProcStat stat;
    CgroupPlace place;
    int r = proc_stat(pid, &stat);
    if (r < 0 || stat.flags & PF_KTHREAD || (r = proc_read(pid, "cgroup", &cgroup)) < 0)
        return r == -ENOENT || r == -ESRCH ? 0 : r;
    *out = (HostProcess){.pid = pid};
    COPY(out->command, stat.comm);
    COPY(out->pod, proc_parse_place(buf_text(&cgroup), &place) ? place.pod : "");
    r = open_new_view(pid, seen, &out->mounts);
    /* One that is exiting has no view. */
    return r == 0 || r == -ENOENT || r == -ESRCH || r == -EINVAL ? 1 : r;
}

int host_each_process(int (*each)(void *user, HostProcess *process, Error *error), void *user, Error *error)
{
    DIR *proc = opendir("/proc");
    Map seen = {0};
    int r = proc ? 0 : error_set(error, -errno, "/proc: %s", strerror(errno));
    for (const struct dirent *entry; proc && r >= 0 && (entry = readdir(proc));) {
        HostProcess process = {0};
        int64_t pid;
        r = parse_integer(entry->d_name, &pid) < 0 ? 0 : read_process((int)pid, &seen, &process);
        if (r < 0)
            error_set(error, r, "cannot look at process %s: %s", entry->d_name, strerror(-r));
        else if (r > 0)
            r = each(user, &process, error);
        if (process.mounts)
            (void)fclose(process.mounts);
    }
    if (proc)
        closedir(proc);
    map_clear(&seen, NULL);
    return MIN(r, 0);
}

bool process_has_open(int pid, bool (*matches)(const void *user, const struct statx *file), const void *user)
{
    autofree char *path = xformat("/proc/%d/fd", pid);
    DIR *descriptors = opendir(path);
    struct statx file;
    if (!descriptors)
        return false;
    bool found = stat_cached(dirfd(descriptors), "../cwd", &file) == 0 && matches(user, &file);
    for (const struct dirent *entry; !found && (entry = readdir(descriptors));)
        found = stat_cached(dirfd(descriptors), entry->d_name, &file) == 0 && matches(user, &file);
    closedir(descriptors);
    return found;
}
