#include "agent/kubelet/core/diagnosis.h"

#include "common/base/text.h"

#include <signal.h>

#define LOOK_IN_TROUBLE SECONDS(2)
#define LOOK_WHEN_LOST SECONDS(10)
#define LOOK_WHEN_WELL MINUTES(10)
/* A kubelet's last words come a moment before its exit. */
#define LAST_WORDS_WITHIN SECONDS(5)

void clue_search_step(ClueSearch *search, const KubeletWatch *kubelet, bool cut_off, Millis now,
                      AgentCommands *out)
{
    KubeletState state = kubelet->view.state;
    bool ailing = state != KUBELET_HEALTHY && state != KUBELET_UNKNOWN;
    Millis interval = ailing && !kubelet->view.lost ? LOOK_IN_TROUBLE
                      : ailing || cut_off           ? LOOK_WHEN_LOST
                                                    : LOOK_WHEN_WELL;
    if (search->asking || (now < search->asked_at + interval && search->asked_about == kubelet->kubelet.pid))
        return;
    search->asking = true;
    search->asked_at = now;
    search->asked_about = kubelet->kubelet.pid;
    commands_add(out, DO_FIND_CLUES, NULL);
}

void clue_search_note(ClueSearch *search, const Clues *found)
{
    search->asking = false;
    if (found)
        search->found = *found;
}

static bool has_any(const char *text, const char *const *words)
{
    while (*words && !strcasestr(text, *words))
        words++;
    return *words;
}

/* klog begins a line like "E0301 12:00:05.123456 812 run.go:72] ". Only the start of a message counts,
 * because the rest can quote a pod. */
const char *kubelet_fatal_message(const char *line)
{
    static const char *const last_words[] = {"\"command failed\"",
                                             "\"Failed to run kubelet\"",
                                             "\"Failed to start ContainerManager\"",
                                             "\"Failed to start cAdvisor\"",
                                             "\"Failed to initialize internal modules\"",
                                             "\"Failed to listen and serve\""};
    if (after_prefix(line, "panic: ") || after_prefix(line, "fatal error: ") || after_prefix(line, "Error: "))
        return line;
    const char *message =
        (*line == 'E' || *line == 'F') && strspn(line + 1, "0123456789") == 4 ? strstr(line, "] ") : NULL;
    for (size_t i = 0; message && i < COUNT(last_words); i++)
        if (*line == 'F' || after_prefix(message + 2, last_words[i]))
            return message + 2;
    return NULL;
}

bool kubelet_lacks_credentials(const char *message)
{
    return has_any(message, (const char *[]){"bootstrap", "certificate", NULL});
}

bool kubelet_tells_of_expiry(const char *line)
{
    return strstr(line, "client certificate") && strstr(line, " is expired: ");
}

const char *kubelet_lacks_room_at(const char *message)
{
    const char *path = strstr(message, " /");
    if (!has_any(message, (const char *[]){"no space left on device", "disk quota exceeded", NULL}) ||
        strstr(message, "inotify"))
        return NULL; /* the limit on inotify's watches gives the same error */
    return path ? path + 1 : "";
}

static DiagnosisKind kind_of_error(const char *message)
{
    static const char *const of_runtime[] = {"validate service connection", "CRI v1",
                                             "unable to determine runtime API", "remote runtime", NULL};
    static const char *const of_config[] = {"kubelet config",
                                            "kubelet flag",
                                            "unknown flag",
                                            "feature gate",
                                            "invalid configuration",
                                            "misconfiguration",
                                            "kubeconfig",
                                            "swap on",
                                            "client CA file",
                                            "logging configuration",
                                            NULL};
    return kubelet_tells_of_expiry(message) ? DIAGNOSIS_CERTIFICATE_EXPIRED
           : has_any(message, of_config)    ? DIAGNOSIS_BAD_CONFIG
           : has_any(message, of_runtime)   ? DIAGNOSIS_RUNTIME_DOWN
                                            : DIAGNOSIS_UNKNOWN;
}

static Diagnosis by_error(const Clues *clues, bool expired)
{
    if (kubelet_lacks_room_at(clues->error))
        return diagnosis_of(DIAGNOSIS_DISK_FULL, "%s is full: %s",
                            *clues->full_disk ? clues->full_disk : "a file system", clues->error);
    if (expired && kubelet_lacks_credentials(clues->error))
        return diagnosis_of_certificate(clues->certificate_expires);
    return diagnosis_of(kind_of_error(clues->error), "%s", clues->error);
}

static Diagnosis of_hang(const KubeletWatch *kubelet)
{
    const SignalRecord *last = &kubelet->last_signal;
    if (last->at != NEVER && last->signal == SIGSTOP)
        return diagnosis_of(DIAGNOSIS_HUNG,
                            "the kubelet (pid %d) got SIGSTOP from %s (pid %d), and does not answer",
                            kubelet->kubelet.pid, last->sender, last->sender_pid);
    return diagnosis_of(DIAGNOSIS_HUNG, "the kubelet (pid %d) runs, but does not answer on healthz: %s",
                        kubelet->kubelet.pid, kubelet->probe_text);
}

/* Unknown unless someone else ended it. */
static DiagnosisKind kind_of_exit(const ExitStatus *exit, const Kubelet *kubelet, KubeletState state)
{
    bool asked_by_systemd = streq(exit->sender.signal, "SIGTERM") && exit->sender.pid == 1;
    bool left_quietly =
        exit->code == 0 || streq(exit->signal, "SIGTERM") || (exit->code == NO_EXIT_CODE && !*exit->signal);
    if (exit->oom_killed)
        return DIAGNOSIS_OUT_OF_MEMORY;
    if (asked_by_systemd || (!*exit->sender.signal && left_quietly)) /* a restart begins so too */
        return state == KUBELET_STOPPED ? DIAGNOSIS_STOPPED : DIAGNOSIS_UNKNOWN;
    if (kubelet->killed)
        return DIAGNOSIS_HUNG;
    return *exit->sender.signal || streq(exit->signal, "SIGKILL") ? DIAGNOSIS_KILLED : DIAGNOSIS_UNKNOWN;
}

static Diagnosis of_exit(const KubeletWatch *kubelet, const RuntimeStatus *runtime, const Clues *clues,
                         bool expired, Clocks clocks)
{
    int64_t since = clocks.wall - (clocks.now - kubelet->kubelet.first_exit_at) - LAST_WORDS_WITHIN;
    bool exited = kubelet->exits && kubelet->last_exit.wall_time >= since;
    ExitStatus exit = kubelet_exit_status(&kubelet->last_exit);
    DiagnosisKind kind =
        exited ? kind_of_exit(&exit, &kubelet->kubelet, kubelet->view.state) : DIAGNOSIS_UNKNOWN;
    bool gave_up = *clues->error && (clues->error_is_last || (exited && clues->error_at >= since));
    bool ended_by_other =
        kind && (*exit.sender.signal || *exit.signal) && exit.time > clues->error_at + SECONDS(1);
    if (gave_up && !ended_by_other)
        return by_error(clues, expired);
    if (kind)
        return diagnosis_of(kind, "%s%s", exit.summary,
                            *exit.sender.signal || exit.oom_killed ? "" : "; the sender was not traced");
    if (*clues->full_disk)
        return diagnosis_of(DIAGNOSIS_DISK_FULL, "%s is full", clues->full_disk);
    if (runtime->lost)
        return diagnosis_of(DIAGNOSIS_RUNTIME_DOWN, "%s", runtime->evidence);
    return expired ? diagnosis_of_certificate(clues->certificate_expires)
                   : diagnosis_of(DIAGNOSIS_UNKNOWN, "%s", exited ? exit.summary : kubelet->view.evidence);
}

Diagnosis diagnose(const KubeletWatch *kubelet, const RuntimeStatus *runtime, const Clues *clues,
                   Clocks clocks)
{
    bool expired = clues->certificate_expires && clues->certificate_expires <= clocks.wall;
    if (kubelet->view.lost)
        return kubelet->view.state == KUBELET_UNRESPONSIVE
                   ? of_hang(kubelet)
                   : of_exit(kubelet, runtime, clues, expired, clocks);
    if (runtime->lost)
        return diagnosis_of(DIAGNOSIS_RUNTIME_DOWN, "%s", runtime->evidence);
    return expired ? diagnosis_of_certificate(clues->certificate_expires) : (Diagnosis){""};
}
