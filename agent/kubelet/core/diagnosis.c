#include "agent/kubelet/core/diagnosis.h"

#include "common/base/text.h"

#include <signal.h>

#define LOOK_IN_TROUBLE SECONDS(2)
#define LOOK_WHEN_LOST SECONDS(10)
#define LOOK_WHEN_WELL MINUTES(10)
/* Neither has a timer of its own: each goes with the next look at the kubelet. */
#define LOOK_AT_DISK 27500
#define LOOK_AT_BAD_DISK 7500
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
    /* Only its unit tells of a kubelet that failed before we could find it. */
    bool has_news = search->asked_about != kubelet->kubelet.pid || search->asked_in != kubelet->kubelet.unit;
    bool thorough = now >= search->thorough_at + interval || has_news;
    const DiskReading *disk = &search->found.disk;
    Millis disk_interval = disk->full || disk->read_only ? LOOK_AT_BAD_DISK : LOOK_AT_DISK;
    if (search->asking || (!thorough && now < search->asked_at + disk_interval))
        return;
    search->asking = true;
    search->thorough = thorough;
    search->asked_at = now;
    search->thorough_at = thorough ? now : search->thorough_at;
    search->asked_about = kubelet->kubelet.pid;
    search->asked_in = kubelet->kubelet.unit;
    commands_add(out, DO_FIND_CLUES, NULL);
}

/* A slow disk may have answered at any time since the question. */
void clue_search_note(ClueSearch *search, const Clues *found)
{
    search->asking = false;
    if (!found)
        return;
    if (search->thorough)
        search->found = *found;
    search->found.unit = search->asked_in;
    search->found.disk = found->disk;
    search->found.disk.read_at = search->asked_at;
}

static bool has_any(const char *text, const char *const *words)
{
    while (*words && !strcasestr(text, *words))
        words++;
    return *words;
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

/* `words` may be "". They are shortened so that their end fits. */
static Diagnosis quoting(DiagnosisKind kind, const char *finding, const char *words)
{
    autobuf Buf text = {0};
    size_t size = sizeof(((Diagnosis *)0)->evidence);
    buf_printf(&text, *words ? "%.220s%s" : "%s%s", finding, *finding && *words ? "; its last words: " : "");
    add_shortened(&text, words, size - MIN(size, text.length + 1));
    return diagnosis_of(kind, "%s", buf_text(&text));
}

static Diagnosis of_disk(DiagnosisKind kind, const DiskReading *disk, const char *how, const char *words)
{
    autofree char *finding = xformat("%s %s", *disk->name ? disk->name : "a file system", how);
    return quoting(kind, finding, words);
}

static Diagnosis of_expiry(const Clues *clues, const char *words)
{
    return quoting(DIAGNOSIS_CERTIFICATE_EXPIRED,
                   diagnosis_of_certificate(clues->certificate_expires).evidence, words);
}

/* By what the words themselves say. An error that may not have been fatal counts only if the disk bears it
 * out. */
static Diagnosis by_words(const Clues *clues, bool expired)
{
    const char *words = clues->words.text;
    const DiskReading *disk = &clues->named_disk;
    bool fatal = clues->words.kind == WORDS_FATAL;
    if (kubelet_lacks_room_at(words) && (fatal || disk->full))
        return of_disk(DIAGNOSIS_DISK_FULL, disk, disk->full ? "is full" : "had no room", words);
    if (fatal && expired && kubelet_lacks_credentials(words))
        return of_expiry(clues, words);
    return diagnosis_of(fatal ? kind_of_error(words) : DIAGNOSIS_UNKNOWN, "%s", words);
}

/* By what else is wrong with the node. */
static Diagnosis by_circumstances(const RuntimeStatus *runtime, const Clues *clues, bool expired,
                                  const char *words, Millis now)
{
    bool disk_is_known = disk_reading_is_current(&clues->disk, now);
    if (disk_is_known && clues->disk.read_only)
        return of_disk(DIAGNOSIS_DISK_READ_ONLY, &clues->disk, "is read-only", words);
    if (disk_is_known && clues->disk.full)
        return of_disk(DIAGNOSIS_DISK_FULL, &clues->disk, "is full", words);
    if (runtime->lost)
        return quoting(DIAGNOSIS_RUNTIME_DOWN, runtime->evidence, words);
    return expired ? of_expiry(clues, words) : (Diagnosis){""};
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
    const LastWords *words = &clues->words;
    bool words_fit = words->kind && (words->is_last || words->at >= since);
    /* A kubelet that fails at once can come and go unseen. */
    bool of_later_run = exited && words->kind >= WORDS_ERRORS && words->at > exit.time + SECONDS(1);
    bool ended_by_other = kind && (*exit.sender.signal || *exit.signal) && exit.time > words->at + SECONDS(1);
    bool gave_up = words_fit && ((words->kind == WORDS_FATAL && !ended_by_other) || of_later_run);
    if (kind && !gave_up)
        return diagnosis_of(kind, "%s%s", exit.summary,
                            *exit.sender.signal || exit.oom_killed ? "" : "; the sender was not traced");
    const char *quote = words_fit ? words->text : "";
    Diagnosis found = words_fit ? by_words(clues, expired) : (Diagnosis){""};
    if (!diagnosis_is_known(&found))
        found = by_circumstances(runtime, clues, expired, quote, clocks.now);
    if (diagnosis_is_known(&found))
        return found;
    bool failed = exited && !of_later_run && !*exit.sender.signal && (exit.code > 0 || *exit.signal);
    bool crashed = gave_up || (words_fit && (failed || clues->unit == UNIT_RETRYING));
    return quoting(crashed ? DIAGNOSIS_CRASHED : DIAGNOSIS_UNKNOWN,
                   failed || (exited && !crashed) ? exit.summary
                   : crashed                      ? "the kubelet exited"
                                                  : kubelet->view.evidence,
                   quote);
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
