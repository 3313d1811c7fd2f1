#include "agent/core/pod_ending.h"

#include <signal.h>
#include <sys/wait.h>

/* The kubelet needs a moment to act, the kernel to kill, and volumes to be unmounted. */
#define KUBELET_SLACK SECONDS(3)
#define KILL_SLACK SECONDS(2)
#define UNMOUNT_SLACK SECONDS(5)
/* A main process that fails this soon after the OOM killer took one of its children fails because of that. */
#define OOM_AFTERMATH SECONDS(5)

const EndingText ENDINGS[ENDING_COUNT] = {
    [ENDING_RUNNING] = {"Running", "Nothing to do."},
    [ENDING_TERMINATING] = {"Terminating", "Wait for the grace period to end, then ask again."},
    [ENDING_EXITED_CLEANLY] = {"ExitedCleanly", "Nothing to do."},
    [ENDING_FAILED_DURING_SHUTDOWN] = {"FailedDuringShutdown",
                                       "Read the end of the container's log. Cleanup often fails because its "
                                       "RBAC or a peer was removed first."},
    [ENDING_KILLED_AFTER_GRACE] = {"KilledAfterGrace",
                                   "Make it shut down faster, or raise terminationGracePeriodSeconds."},
    [ENDING_IGNORED_SIGTERM] = {"IgnoredSigterm",
                                "Handle the signal in the main process, `exec` the program from its shell "
                                "script, or run it under an init such as tini."},
    [ENDING_KILLED_WITHOUT_SIGTERM] = {"KilledWithoutSigterm",
                                       "Find out why the sender killed it. It had no chance to clean up."},
    [ENDING_OOM_KILLED] =
        {"OOMKilled", "Raise its memory limit or make it use less. `journalctl -k` has the kernel's report."},
    [ENDING_NEVER_SIGNALLED] =
        {"NeverSignalled",
         "Check the kubelet with `lifeboat status`, then the container runtime, then any preStop hook."},
    [ENDING_UNKILLABLE] = {"Unkillable", "Restore the storage that it waits for, or thaw its cgroup. If "
                                         "neither can be done, reboot the node."},
    [ENDING_HELD_BY_FINALIZER] = {"HeldByFinalizer", "Check the controller that owns the finalizer. Remove "
                                                     "it by hand only if that controller is gone for good."},
    [ENDING_HELD_BY_MOUNT] =
        {"HeldByMount",
         "Find what keeps the mount busy, or restore its server. The kubelet's log has the unmount error."},
};

#define FINDING(kind, is_bad, ...)                                                                           \
    ({                                                                                                       \
        Finding finding_ = {(kind), (is_bad), ""};                                                           \
        FORMAT(finding_.summary, __VA_ARGS__);                                                               \
        finding_;                                                                                            \
    })

ShortText exit_text(int wait_status)
{
    ShortText out;
    if (WIFSIGNALED(wait_status))
        FORMAT(out.text, "died of %s", signal_text(WTERMSIG(wait_status)).text);
    else
        FORMAT(out.text, "exited with code %d", WEXITSTATUS(wait_status));
    return out;
}

/* A process that reads its signals from a signalfd has them blocked too, but does not leave them pending. */
static bool stop_was_ignored(const Container *c)
{
    return c->stop.disposition == TRACE_IGNORED || c->stop.disposition == TRACE_NO_HANDLER ||
           (c->stop.disposition == TRACE_BLOCKED && c->stop_never_taken);
}

const char *disposition_text(const Container *c)
{
    static const char *const texts[] = {[TRACE_DEFAULT] = "left to its default action",
                                        [TRACE_HANDLED] = "handled",
                                        [TRACE_IGNORED] = "ignored",
                                        [TRACE_NO_HANDLER] = "ignored, because pid 1 has no handler for it",
                                        [TRACE_BLOCKED] = "blocked",
                                        [TRACE_UNSEEN] = "not traced"};
    bool taken_later = c->stop.disposition == TRACE_BLOCKED && c->exit_at != NEVER && !c->stop_never_taken;
    return taken_later ? "blocked, and taken later" : texts[MIN(c->stop.disposition, TRACE_UNSEEN)];
}

static Finding killed(const PodRecord *pod, const Container *c)
{
    const char *killer = c->kill.at != NEVER ? c->kill.sender : "an unknown sender";
    if (!c->exit_traced)
        return FINDING(
            pod->terminating_since != NEVER ? ENDING_KILLED_AFTER_GRACE : ENDING_KILLED_WITHOUT_SIGTERM, true,
            "container %s was killed; its signals were not traced, so this verdict is inferred from the API",
            c->name);
    if (c->stop.at == NEVER)
        return FINDING(ENDING_KILLED_WITHOUT_SIGTERM, true,
                       "container %s got SIGKILL from %s, and no stop signal before it", c->name, killer);
    return FINDING(stop_was_ignored(c) ? ENDING_IGNORED_SIGTERM : ENDING_KILLED_AFTER_GRACE, true,
                   "container %s got %s (%s), and SIGKILL from %s %s later", c->name,
                   signal_text(c->stop.signal).text, disposition_text(c), killer,
                   duration_text(MIN(c->kill.at, c->exit_at) - c->stop.at).text);
}

Finding container_ending(const PodRecord *pod, const Container *c)
{
    int status = c->wait_status, stop = c->stop.at != NEVER ? c->stop.signal : c->exit_traced ? 0 : SIGTERM;
    if (status != 0 && c->oom_at != NEVER && c->exit_at - c->oom_at <= OOM_AFTERMATH)
        return FINDING(ENDING_OOM_KILLED, true, "container %s ran out of memory and %s", c->name,
                       exit_text(status).text);
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL)
        return killed(pod, c);
    /* Shells and the JVM exit with 128 + N after signal N. */
    bool clean =
        status == 0 || (stop && (WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status) - 128) == stop);
    Ending ending = clean ? ENDING_EXITED_CLEANLY : ENDING_FAILED_DURING_SHUTDOWN;
    if (c->stop.at != NEVER)
        return FINDING(ending, !clean, "container %s %s, %s after %s", c->name, exit_text(status).text,
                       duration_text(c->exit_at - c->stop.at).text, signal_text(stop).text);
    return FINDING(ending, !clean && pod->terminating_since != NEVER, "container %s %s%s", c->name,
                   exit_text(status).text, c->exit_traced ? " by itself, with no stop signal" : "");
}

typedef struct {
    Finding worst, latest;   /* ENDING_RUNNING if nothing has ended; `worst` leaves earlier runs out */
    const Container *oldest; /* of those that have not exited: the first to be signalled, if any was */
    Millis last_exit_at;
    Millis killed_at;
} Survey;

static Survey survey(const PodRecord *pod)
{
    Survey s = {.last_exit_at = LONG_AGO, .killed_at = NEVER};
    for (const Container *c = pod->containers; c && c < pod->containers + pod->container_count; c++) {
        if (!*c->name)
            continue;
        if (!c->replaced)
            s.killed_at = MIN(s.killed_at, c->kill.at);
        if (c->exit_at == NEVER) {
            if (!c->replaced && (!s.oldest || c->stop.at < s.oldest->stop.at))
                s.oldest = c;
            continue;
        }
        Finding finding = container_ending(pod, c);
        if (c->exit_at >= s.last_exit_at)
            s.latest = finding;
        s.last_exit_at = MAX(s.last_exit_at, c->exit_at);
        if (!c->replaced && finding.ending >= s.worst.ending)
            s.worst = finding;
    }
    return s;
}

static Finding still_running(const PodRecord *pod, const Survey *s, const Inspection *now_seen, Millis now)
{
    const Container *c = s->oldest;
    bool signalled = c && c->stop.at != NEVER;
    /* A forced deletion leaves no grace period, unless someone has then begun to stop the pod properly. */
    Millis deadline =
        signalled ? c->stop.at + pod->grace : pod->terminating_since + (pod->in_api ? pod->grace : 0);
    bool overdue = now > deadline + KUBELET_SLACK;
    if (*now_seen->stuck && (overdue || now > s->killed_at + KILL_SLACK))
        return FINDING(ENDING_UNKILLABLE, true, "%s, and no signal can end it there", now_seen->stuck);
    if (!overdue && signalled)
        return FINDING(ENDING_TERMINATING, false,
                       "container %s got %s (%s), and has %s of its grace period left", c->name,
                       signal_text(c->stop.signal).text, disposition_text(c),
                       duration_text(MAX(deadline - now, 0)).text);
    if (!overdue)
        return FINDING(ENDING_TERMINATING, false, "the pod was deleted, and has %s of its grace period left",
                       duration_text(MAX(deadline - now, 0)).text);
    const char *culprit = now_seen->kubelet_healthy ? "the kubelet is healthy, so suspect the runtime"
                                                    : "the kubelet is not healthy";
    if (signalled)
        return FINDING(stop_was_ignored(c) ? ENDING_IGNORED_SIGTERM : ENDING_NEVER_SIGNALLED, true,
                       "container %s got %s (%s), but no SIGKILL has followed its grace period; %s", c->name,
                       signal_text(c->stop.signal).text, disposition_text(c), culprit);
    bool certain = now_seen->traced && pod->terminating_since > now_seen->traced_since + KUBELET_SLACK;
    return FINDING(ENDING_NEVER_SIGNALLED, true, "the pod was deleted %s ago and still runs, %s; %s",
                   duration_text(now - pod->terminating_since).text,
                   certain ? "and no signal was sent to it"
                           : "and no SIGKILL has ended it (its signals were not traced)",
                   culprit);
}

static Finding not_deleted(const PodRecord *pod, const Survey *s, const Inspection *now_seen)
{
    bool failed_unasked = s->worst.ending == ENDING_FAILED_DURING_SHUTDOWN && !s->worst.bad;
    bool will_restart =
        pod->restarts && !pod->finished && (failed_unasked || s->worst.ending == ENDING_EXITED_CLEANLY);
    if (now_seen->processes == 0 && !s->oldest && s->worst.ending && !will_restart)
        return s->worst;
    if (s->latest.ending)
        return FINDING(ENDING_RUNNING, false, "the pod has not been deleted; earlier, %s", s->latest.summary);
    return FINDING(ENDING_RUNNING, false, "%s",
                   now_seen->processes ? "the pod runs, and has not been deleted"
                                       : "the pod has not been deleted, and has no process yet");
}

Finding pod_finding(const PodRecord *pod, const Inspection *now_seen, Millis now)
{
    Survey s = survey(pod);
    if (pod->terminating_since == NEVER)
        return not_deleted(pod, &s, now_seen);
    if (now_seen->processes > 0)
        return still_running(pod, &s, now_seen, now);
    bool unmount_overdue = *now_seen->mount && now_seen->kubelet_healthy &&
                           now > MAX(s.last_exit_at, pod->terminating_since) + UNMOUNT_SLACK;
    if (pod->in_api && pod->finalizers && (pod->released || !unmount_overdue))
        return FINDING(ENDING_HELD_BY_FINALIZER, true,
                       "its containers have ended, but it still has the finalizer %s", pod->finalizers);
    if (unmount_overdue)
        return FINDING(ENDING_HELD_BY_MOUNT, true, "its containers have ended, but %s is still mounted",
                       now_seen->mount);
    if (pod->in_api && !now_seen->kubelet_healthy && s.worst.ending)
        return FINDING(s.worst.ending, s.worst.bad, "%s; the pod stays in the API until the kubelet is back",
                       s.worst.summary);
    if (s.worst.ending)
        return s.worst;
    if (pod->in_api)
        return FINDING(ENDING_TERMINATING, false, "%s",
                       "the pod has no process, and waits for the kubelet to remove it");
    return FINDING(ENDING_EXITED_CLEANLY, false, "%s",
                   s.oldest ? "the pod is gone, but how its containers ended was not traced"
                            : "the pod is gone, and none of its containers ever ran");
}
