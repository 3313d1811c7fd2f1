#include "agent/host/cgroup.h"

#include "agent/host/proc.h"
#include "common/base/text.h"
#include "common/io/file.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#define MAX_PROCS_FILE ((size_t)8 << 20)
enum {
    SEARCH_DEPTH = 5,
    WALK_DEPTH = 32
};

static void close_dir(DIR **dir)
{
    if (*dir)
        closedir(*dir);
}

static const char *next_subfolder(DIR *dir)
{
    for (const struct dirent *entry; dir && (entry = readdir(dir));)
        if (entry->d_type == DT_DIR && !streq(entry->d_name, ".") && !streq(entry->d_name, ".."))
            return entry->d_name;
    return NULL;
}

/* It looks neither among services and users nor inside a pod, where a container chooses the names. */
static char *search(const char *folder, const char *key, int depth)
{
    AUTO(close_dir) DIR *dir = depth > 0 ? opendir(folder) : NULL;
    for (const char *name; (name = next_subfolder(dir));) {
        autofree char *path = xformat("%s/%s", folder, name);
        CgroupPlace place;
        if (place_of_cgroup(path, &place)) {
            if (streq(place.pod, key) && !place.stray)
                return TAKE(path);
            continue;
        }
        char *found =
            streq(name, "system.slice") || streq(name, "user.slice") ? NULL : search(path, key, depth - 1);
        if (found)
            return found;
    }
    return NULL;
}

static bool has_file(const char *folder, const char *name)
{
    autofree char *path = xformat("%s/%s", folder, name);
    return access(path, F_OK) == 0;
}

static char *top_of(const char *root)
{
    const char *hierarchy = has_file(root, "cgroup.controllers")  ? ""
                            : has_file(root, "pids/cgroup.procs") ? "/pids"
                                                                  : "/memory";
    return xformat("%s%s", root, hierarchy);
}

int cgroup_version(const char *root, Error *error)
{
    autofree char *top = top_of(root), *path = xformat("%s/cgroup.procs", top);
    if (access(path, R_OK) < 0)
        return error_set(error, -errno, "there is no hierarchy at %s, so no pod can be stopped", root);
    return streq(top, root) ? 2 : 1;
}

char *cgroup_find_pod(const char *root, const char *key)
{
    autofree char *top = top_of(root);
    return search(top, key, SEARCH_DEPTH);
}

static int count_members(const char *folder, int depth, Census *census)
{
    AUTO(close_dir) DIR *dir = opendir(folder);
    autobuf Buf text = {0};
    CgroupPlace place = {.monitor = false};
    int r = !dir                 ? -errno
            : depth > WALK_DEPTH ? -ELOOP
                                 : file_read_at(dirfd(dir), "cgroup.procs", MAX_PROCS_FILE, &text);
    /* A container's cgroup goes when it is empty. A threaded one lists its processes in its parent. */
    if (depth > 0 && (r == -ENOENT || r == -ENODEV || r == -EOPNOTSUPP))
        return 0;
    if (r < 0)
        return r;
    place_of_cgroup(folder, &place);
    for (char *rest = text.data, *line; (line = strsep(&rest, "\n")) && *line;) {
        Member *member = APPEND(census->members, census->count);
        member->pid =
            (int)strtol(line, NULL, 10); /* 0 for one outside our pid namespace, which still counts */
        member->monitor = place.monitor;
        COPY(member->container, place.container);
    }
    for (const char *name; r == 0 && (name = next_subfolder(dir));) {
        autofree char *path = xformat("%s/%s", folder, name);
        r = count_members(path, depth + 1, census);
    }
    return r;
}

static int by_pid(const void *a, const void *b)
{
    return ((const Member *)a)->pid - ((const Member *)b)->pid;
}

/* They are in the runtime's own cgroup under v1, and beside it under v2. */
static int count_strays(const char *folder, const char *key, int depth, Census *census)
{
    AUTO(close_dir) DIR *dir = depth > 0 ? opendir(folder) : NULL;
    int r = 0;
    for (const char *name; r == 0 && (name = next_subfolder(dir));) {
        autofree char *path = xformat("%s/%s", folder, name);
        CgroupPlace place;
        if (!place_of_cgroup(path, &place))
            r = count_strays(path, key, depth - 1, census);
        else if (place.stray && streq(place.pod, key))
            r = count_members(path, 1, census);
    }
    return r;
}

int cgroup_census(const char *root, const char *pod_dir, const char *key, Census *out)
{
    Census census = {0};
    autofree char *top = top_of(root), *services = xformat("%s/system.slice", top);
    int r = count_members(pod_dir, 0, &census);
    if (r == 0 && !census.count) {
        r = count_strays(services, key, 2, &census);
        census.of_strays = census.count;
    }
    if (r < 0) {
        census_free(&census);
        return r;
    }
    if (census.count)
        qsort(census.members, census.count, sizeof(Member), by_pid);
    *out = census;
    return 0;
}

void census_free(Census *census)
{
    free(census->members);
    *census = (Census){0};
}

static bool is_member(const Census *census, const char *container, int pid)
{
    const Member *member =
        bsearch(&(Member){.pid = pid}, census->members, census->count, sizeof(Member), by_pid);
    return member && streq(member->container, container);
}

int census_main_process(const Census *census, const char *container)
{
    int64_t oldest = INT64_MAX;
    int found = 0;
    for (size_t i = 0; i < census->count; i++) {
        const Member *member = &census->members[i];
        ProcStat stat;
        if (streq(member->container, container) && proc_stat(member->pid, &stat) == 0 &&
            stat.started < oldest && !is_member(census, container, stat.parent)) {
            oldest = stat.started;
            found = member->pid;
        }
    }
    return found;
}

/* The pidfd comes first. If the pid is reused after that, the signal goes to the dead process, and so to
 * nobody. */
int cgroup_signal(const char *key, int pid, int signal)
{
    autobuf Buf text = {0};
    CgroupPlace place;
    autoclose int pidfd = pid > 1 ? pidfd_of(pid) : -ESRCH;
    if (pidfd < 0)
        return pidfd;
    if (proc_read(pid, "cgroup", &text) < 0 || !proc_parse_place(buf_text(&text), &place) ||
        !streq(place.pod, key))
        return -ESRCH;
    return pidfd_signal(pidfd, signal);
}

static int write_control(const char *folder, const char *name, const char *value)
{
    autofree char *path = xformat("%s/%s", folder, name);
    return file_write_at(AT_FDCWD, path, value);
}

int cgroup_kill(const char *pod_dir, const char *key, const Census *census)
{
    bool monitored = false;
    int result = 0;
    for (size_t i = 0; i < census->count; i++)
        monitored |= census->members[i].monitor;
    if (!monitored && !census->of_strays && write_control(pod_dir, "cgroup.kill", "1") == 0)
        return 0;

    AUTO(close_dir) DIR *dir = opendir(pod_dir);
    for (const char *name; (name = next_subfolder(dir));) {
        autofree char *path = xformat("%s/%s", pod_dir, name);
        CgroupPlace place;
        if (place_of_cgroup(path, &place) && !place.monitor && write_control(path, "cgroup.kill", "1") < 0)
            (void)write_control(path, "pids.max", "0"); /* so that nothing forks faster than we kill */
    }
    for (size_t i = 0; i < census->count; i++) {
        int r = census->members[i].monitor ? 0 : cgroup_signal(key, census->members[i].pid, SIGKILL);
        if (r < 0 && r != -ESRCH)
            result = r;
    }
    return result;
}

bool cgroup_is_frozen(const char *root, const char *key, int pid)
{
    autofree char *top = xformat("%s/freezer", root), *pod_dir = search(top, key, SEARCH_DEPTH);
    AUTO(close_dir) DIR *dir = pod_dir ? opendir(pod_dir) : NULL;
    autobuf Buf own = {0};
    if (!dir || proc_read(pid, "cgroup", &own) < 0)
        return false;
    for (const char *name; (name = next_subfolder(dir));) {
        autofree char *path = xformat("%s/freezer.state", name);
        autobuf Buf state = {0};
        if (strstr(buf_text(&own), name) && file_read_at(dirfd(dir), path, LABEL_SIZE, &state) == 0)
            return !after_prefix(buf_text(&state), "THAWED");
    }
    return false;
}
