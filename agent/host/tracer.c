#include "agent/host/tracer.h"

#include "agent/host/proc.h"
#include "common/io/loop.h"

#include "trace.skel.h"

#include <bpf/bpf.h>
#include <stdio.h>
#include <sys/stat.h>

/* libbpf would go on for as long as events keep coming, and the loop has other work. */
enum {
    EVENTS_AT_A_TIME = 1024
};

struct Tracer {
    struct trace_bpf *skeleton;
    struct ring_buffer *ring;
    Io io;
    int budget;
    bool draining;
    TraceHandler *handler;
    void *user;
};

static int on_sample(void *user, void *data, size_t size)
{
    Tracer *tracer = user;
    struct trace_event event;
    char path[TRACE_CGROUP_DEPTH * TRACE_CGROUP_NAME_SIZE + 1], *end = path;
    assert(size == sizeof event);
    memcpy(&event, data, sizeof event);
    for (int level = TRACE_CGROUP_DEPTH - 1; level >= 0; level--) {
        *end++ = '/';
        end = mempcpy(end, event.cgroup[level], strnlen(event.cgroup[level], TRACE_CGROUP_NAME_SIZE - 1));
    }
    *end = '\0';
    tracer->handler(tracer->user, &event, path);
    return --tracer->budget > 0 ? 0 : -EAGAIN;
}

void tracer_drain(Tracer *tracer)
{
    if (!tracer || tracer->draining)
        return;
    tracer->budget = EVENTS_AT_A_TIME;
    tracer->draining = true;
    (void)ring_buffer__consume(tracer->ring);
    tracer->draining = false;
}

static void on_readable(void *user, int events)
{
    tracer_drain(user);
}

__attribute__((format(printf, 2, 0))) static int print_libbpf(enum libbpf_print_level level,
                                                              const char *format, va_list args)
{
    return level == LIBBPF_WARN && getenv("LIFEBOAT_DEBUG_BPF") ? vfprintf(stderr, format, args) : 0;
}

static int load(Tracer *tracer, Error *error)
{
    struct stat namespace;
    if (stat("/proc/self/ns/pid", &namespace) < 0)
        return error_set(error, -errno, "/proc/self/ns/pid: %s", strerror(errno));
    libbpf_set_print(print_libbpf);
    if (!(tracer->skeleton = trace_bpf__open()))
        return error_set(error, -errno, "cannot open the BPF programs: %s", strerror(errno));
    tracer->skeleton->rodata->pid_namespace = (__u32) namespace.st_ino;
    int r = trace_bpf__load(tracer->skeleton);
    if (r < 0)
        return error_set(error, r, "cannot load the BPF programs: %s (%s)", strerror(-r),
                         r == -EPERM ? "they need CAP_BPF and CAP_PERFMON, and the bpf system call"
                                     : "they need a kernel with BTF and ring buffers");
    if ((r = trace_bpf__attach(tracer->skeleton)) < 0)
        return error_set(error, r, "cannot attach the BPF programs: %s", strerror(-r));
    if (!(tracer->ring =
              ring_buffer__new(bpf_map__fd(tracer->skeleton->maps.events), on_sample, tracer, NULL)))
        return error_set(error, -errno, "cannot map the BPF ring buffer: %s", strerror(errno));
    return 0;
}

int tracer_new(TraceHandler *handler, void *user, Tracer **out, Error *error)
{
    Tracer *tracer = NEW(Tracer);
    tracer->handler = handler;
    tracer->user = user;
    io_init(&tracer->io, on_readable, tracer);
    int r = load(tracer, error); /* NOLINT(clang-analyzer-unix.Malloc): libbpf frees the skeleton */
    if (r < 0) {
        tracer_free(tracer);
        return r;
    }
    io_watch(&tracer->io, bpf_map__fd(tracer->skeleton->maps.events), EV_READ);
    *out = tracer;
    return 0;
}

void tracer_free(Tracer *tracer)
{
    if (!tracer)
        return;
    io_stop(&tracer->io);
    ring_buffer__free(tracer->ring);
    trace_bpf__destroy(tracer->skeleton);
    free(tracer);
}

int tracer_follow(Tracer *tracer, int pid, Error *error)
{
    ProcStat stat;
    __u32 key = (__u32)pid;
    if (!tracer)
        return 0;
    int map = bpf_map__fd(tracer->skeleton->maps.followed),
        r = bpf_map_update_elem(map, &key, &(__u8){1}, BPF_ANY);
    if (r < 0)
        return error_set(error, r, "%s",
                         r == -E2BIG ? "too many processes are followed already" : strerror(-r));
    /* The kernel drops an entry at the exit. If that was before we made it, it would stay for the next pid.
     */
    if (proc_stat(pid, &stat) == -ESRCH)
        bpf_map_delete_elem(map, &key);
    return 0;
}

uint64_t tracer_lost_events(const Tracer *tracer)
{
    return tracer ? tracer->skeleton->bss->lost_events : 0;
}
