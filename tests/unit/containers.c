#include "tests/unit/containers.h"

#include "common/base/text.h"
#include "common/io/file.h"
#include "tests/unit/support.h"

#include <fcntl.h>
#include <ftw.h>
#include <sched.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static int ready_pipe = -1, children[32];
static size_t child_count;
static char tops[2][512]; /* our folder in the hierarchies of memory and pids, which v2 has as one */

static bool is_v2(void)
{
    return access(CGROUP_ROOT "/cgroup.controllers", F_OK) == 0;
}

static void choose_tops(void)
{
    autobuf Buf own = {0};
    struct stat namespace;
    assert_int_equal(file_read_at(AT_FDCWD, "/proc/self/cgroup", 1 << 16, &own), 0);
    assert_int_equal(stat("/proc/self/ns/pid", &namespace), 0);
    autofree char *name = xformat("lifeboat-test-%lu-%d", (unsigned long)namespace.st_ino, getpid());
    const char *memory = strstr(own.data, ":memory:");
    if (is_v2() || !memory) {
        FORMAT(tops[0], CGROUP_ROOT "/%s", name);
        return;
    }
    memory += strlen(":memory:");
    FORMAT(tops[0], CGROUP_ROOT "/memory%.*s/%s", (int)strcspn(memory, "\n"), memory, name);
    FORMAT(tops[1], CGROUP_ROOT "/pids/%s", name);
}

static void write_in(const char *folder, const char *file, const char *text)
{
    autofree char *path = xformat("%s/%s", folder, file);
    int r = file_write_at(AT_FDCWD, path, text);
    if (r < 0)
        fail_msg("%s: %s", path, strerror(-r));
}

static void join(const char *top, const char *cgroup, int pid)
{
    autofree char *path = xformat("%s/%s/", top, cgroup), *number = xformat("%d", pid);
    for (char *slash = path + strlen(top); (slash = strchr(slash, '/')); *slash++ = '/') {
        *slash = '\0';
        mkdir(path, 0755);
        if (is_v2() && slash[1])
            write_in(path, "cgroup.subtree_control", "+memory +pids");
    }
    write_in(path, "cgroup.procs", number);
}

static int start(const char *cgroup, void (*body)(void), unsigned long flags)
{
    int go[2] = {-1, -1}, ready[2] = {-1, -1};
    char byte = 0;
    if (!*tops[0])
        choose_tops();
    if (is_v2())
        write_in(CGROUP_ROOT, "cgroup.subtree_control", "+memory +pids");
    assert_true(pipe(go) == 0 && pipe(ready) == 0 && child_count < COUNT(children));
    int pid = (int)syscall(SYS_clone, flags | SIGCHLD, NULL, NULL, NULL, NULL);
    assert_true(pid >= 0);
    if (pid == 0) {
        ready_pipe = ready[1];
        close(go[1]);
        if (read(go[0], &byte, 1) == 1)
            body();
        _exit(0);
    }
    children[child_count++] = pid;
    close(ready[1]);
    for (size_t i = 0; i < COUNT(tops) && *tops[i]; i++)
        join(tops[i], cgroup, pid);
    assert_true(write(go[1], &byte, 1) == 1 && read(ready[0], &byte, 1) == 1);
    close(go[0]);
    close(go[1]);
    close(ready[0]);
    return pid;
}

int container_start(const char *cgroup, void (*body)(void))
{
    return start(cgroup, body, CLONE_NEWPID);
}

int container_start_sharing_pids(const char *cgroup, void (*body)(void))
{
    return start(cgroup, body, 0);
}

void container_ready(void)
{
    if (write(ready_pipe, "", 1) != 1)
        _exit(1);
}

void container_limit_memory(const char *cgroup, const char *bytes)
{
    autofree char *folder = xformat("%s/%s", tops[0], cgroup),
                  *swap = xformat("%s/%s", folder, is_v2() ? "memory.swap.max" : "memory.swappiness");
    write_in(folder, is_v2() ? "memory.max" : "memory.limit_in_bytes", bytes);
    (void)file_write_at(AT_FDCWD, swap, "0");
}

static int remove_cgroup(const char *path, const struct stat *status, int type, struct FTW *place)
{
    for (int tries = 0; type == FTW_DP && rmdir(path) < 0 && errno == EBUSY && tries < 1000; tries++)
        usleep(10000);
    return 0;
}

int containers_remove(void **state)
{
    while (child_count > 0) {
        int pid = children[--child_count];
        if (waitpid(pid, NULL, WNOHANG) == 0 && kill(pid, SIGKILL) == 0)
            waitpid(pid, NULL, 0);
    }
    for (size_t i = 0; i < COUNT(tops) && *tops[i]; i++)
        nftw(tops[i], remove_cgroup, 16, FTW_DEPTH | FTW_PHYS);
    memset(tops, 0, sizeof tops);
    return 0;
}
