#include "agent/kubelet/core/kubelet_exit.h"

#include <signal.h>
#include <sys/wait.h>

/* systemd's default for how long a unit may take to stop. */
#define SIGNAL_EXPLAINS_FOR SECONDS(90)

KubeletExit kubelet_exit_of(const struct trace_event *event, const SignalRecord *last_signal, Millis now,
                            int64_t wall_time)
{
    KubeletExit exit = {.wall_time = wall_time, .signal.at = NEVER};
    if (!event)
        return exit;
    exit.known = true;
    exit.wait_status = (int)event->wait_status;
    exit.oom_killed = event->oom_killed;
    bool related = WIFSIGNALED(exit.wait_status) ? WTERMSIG(exit.wait_status) == last_signal->signal
                                                 : last_signal->signal != SIGKILL;
    if (related && now - last_signal->at <= SIGNAL_EXPLAINS_FOR)
        exit.signal = *last_signal;
    return exit;
}

ExitStatus kubelet_exit_status(const KubeletExit *exit)
{
    ExitStatus status = {.time = exit->wall_time, .code = NO_EXIT_CODE, .oom_killed = exit->oom_killed};
    autobuf Buf summary = {0};
    buf_printf(&summary, "the kubelet %s", exit->known ? exit_text(exit->wait_status).text : "exited");
    if (exit->known && WIFSIGNALED(exit->wait_status))
        COPY(status.signal, signal_text(WTERMSIG(exit->wait_status)).text);
    else if (exit->known)
        status.code = WEXITSTATUS(exit->wait_status);

    if (exit->oom_killed) {
        buf_printf(&summary, " from the OOM killer");
    } else if (exit->signal.at != NEVER) {
        if (!WIFSIGNALED(exit->wait_status))
            buf_printf(&summary, " after %s", signal_text(exit->signal.signal).text);
        buf_printf(&summary, " from %s (pid %d)", exit->signal.sender, exit->signal.sender_pid);
        COPY(status.sender.signal, signal_text(exit->signal.signal).text);
        COPY(status.sender.command, exit->signal.sender);
        status.sender.pid = exit->signal.sender_pid;
    }
    COPY(status.summary, buf_text(&summary));
    return status;
}
