#include "common/io/process.h"

#include "common/base/text.h"
#include "common/io/file.h"
#include "common/io/loop.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

struct Process {
    pid_t pid;
    bool own_group;
    int pipe;
    Io reader;
    ev_child child;
    Timer deadline;
    Millis started_at;
    Buf output;
    size_t max_output;
    ProcessDone *done;
    void *user;
};

static bool read_some(Process *process)
{
    char chunk[4096];
    ssize_t length = read(process->pipe, chunk, sizeof chunk);
    if (length > 0)
        buf_add(&process->output, chunk, MIN((size_t)length, process->max_output - process->output.length));
    else if (length == 0 || errno != EAGAIN)
        io_stop(&process->reader);
    return length > 0;
}

static void on_output(void *user, int events)
{
    read_some(user);
}

static void release(Process *process)
{
    io_stop(&process->reader);
    ev_child_stop(EV_DEFAULT, &process->child);
    timer_stop(&process->deadline);
    close(process->pipe);
    buf_free(&process->output);
    free(process);
}

static void finish(Process *process, ProcessResult *result)
{
    while (process->output.length < process->max_output && read_some(process))
        continue;
    result->output = &process->output;
    process->done(process->user, result);
    release(process);
}

static void on_exit_status(struct ev_loop *loop, ev_child *child, int events)
{
    ProcessResult result = {.ok = child->rstatus == 0};
    if (WIFSIGNALED(child->rstatus))
        FORMAT(result.outcome, "was killed by %s", signal_text(WTERMSIG(child->rstatus)).text);
    else
        FORMAT(result.outcome, "exited with code %d", WEXITSTATUS(child->rstatus));
    finish(child->data, &result);
}

static void kill_process(const Process *process)
{
    /* Once libev has reaped it, the pid may be somebody else's. */
    if (!ev_is_pending(&process->child))
        kill(process->own_group ? -process->pid : process->pid, SIGKILL);
}

/* This does not wait for the exit, which a process in D state would never make. */
static void on_deadline(void *user)
{
    Process *process = user;
    ProcessResult result = {0};
    FORMAT(result.outcome, "timed out after %s", duration_text(monotonic_clock() - process->started_at).text);
    kill_process(process);
    finish(process, &result);
}

static int spawn(const ProcessSpec *spec, int input, int output, pid_t *pid)
{
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    sigset_t none, all;

    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
                                              (input >= 0 ? POSIX_SPAWN_SETPGROUP : 0));
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
    if (input >= 0) {
        posix_spawn_file_actions_adddup2(&files, input, STDIN_FILENO);
        posix_spawn_file_actions_adddup2(&files, output, STDERR_FILENO);
    }
    int r = posix_spawnp(pid, spec->argv[0], &files, &attributes, spec->argv, spec->environment);
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&attributes);
    return -r;
}

int process_start(const ProcessSpec *spec, ProcessDone *done, void *user, Process **out)
{
    struct ev_loop *loop = EV_DEFAULT; /* it must catch SIGCHLD before there is a child */
    int ends[2];
    pid_t pid;
    autoclose int input = spec->input ? file_in_memory(spec->input, strlen(spec->input)) : -1;
    if (spec->input && input < 0)
        return input;
    if (pipe2(ends, O_CLOEXEC) < 0)
        return -errno;
    int r = spawn(spec, input, ends[1], &pid);
    close(ends[1]);
    if (r < 0) {
        close(ends[0]);
        return r;
    }
    fcntl(ends[0], F_SETFL, O_NONBLOCK);

    /* The agent's shelter from the OOM killer is not for its children. */
    char score[LABEL_SIZE];
    FORMAT(score, "/proc/%d/oom_score_adj", pid);
    (void)file_write_at(AT_FDCWD, score, "0");

    Process *process = NEW(Process);
    *process = (Process){.pid = pid,
                         .own_group = input >= 0,
                         .pipe = ends[0],
                         .started_at = monotonic_clock(),
                         .max_output = spec->max_output,
                         .done = done,
                         .user = user};
    io_init(&process->reader, on_output, process);
    io_watch(&process->reader, process->pipe, EV_READ);
    ev_child_init(&process->child, on_exit_status, pid, 0);
    process->child.data = process;
    ev_child_start(loop, &process->child);
    timer_init(&process->deadline, on_deadline, process);
    timer_after(&process->deadline, spec->timeout);
    *out = process;
    return 0;
}

void process_cancel(Process *process)
{
    if (!process)
        return;
    kill_process(process);
    release(process);
}
