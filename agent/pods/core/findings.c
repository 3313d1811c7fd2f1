#include "agent/pods/core/findings.h"

#include "agent/pods/core/pod_trigger.h"

enum {
    MAX_FINDINGS = 16,
    MAX_MOMENTS = 12,
    HEARTBEAT_BURST = 3
};
#define HEARTBEAT_GAP SECONDS(15)
#define AFTER_A_CHANGE SECONDS(1)
#define WHILE_OPEN SECONDS(5)
#define WHILE_LISTED SECONDS(30)
#define KEEP_BAD_FOR MINUTES(60)
#define KEEP_OTHERS_FOR MINUTES(10)

enum {
    NOT_LISTED,
    NOTABLE,
    ENDED_BADLY,
    AILING,
    STUCK
};

Millis findings_step(Findings *findings, bool changed, Millis now, AgentCommands *out, bool *report_changed)
{
    if (changed)
        findings->due_at = MIN(findings->due_at, now + AFTER_A_CHANGE);
    if (now >= findings->due_at) {
        findings->due_at = NEVER;
        commands_add(out, DO_EXAMINE_PODS, NULL);
    }
    if (findings->has_news && pace_allows(&findings->pace, HEARTBEAT_GAP, HEARTBEAT_BURST, now)) {
        pace_count(&findings->pace, HEARTBEAT_GAP, now);
        findings->has_news = false;
        *report_changed = true;
    }
    return findings->has_news ? MIN(findings->due_at, now + SECONDS(1)) : findings->due_at;
}

static Millis last_news(const PodRecord *pod)
{
    Millis last = pod->gone_at != NEVER             ? pod->gone_at
                  : pod->terminating_since != NEVER ? pod->terminating_since
                                                    : pod->first_seen_at;
    for (size_t i = 0; i < pod->container_count; i++)
        if (pod->containers[i].exit_at != NEVER)
            last = MAX(last, pod->containers[i].exit_at);
    return last;
}

static bool has_unusual_trigger(const PodRecord *pod)
{
    return pod_trigger(pod) > TRIGGER_DELETED;
}

static int rank_of(const Examined *examined, Millis now)
{
    const PodRecord *pod = examined->pod;
    Millis age = now - last_news(pod);
    if (examined->finding.bad && !examined->settled && !pod->finished)
        return pod->terminating_since != NEVER ? STUCK : AILING;
    if (examined->finding.bad)
        return pod->in_api && pod->terminating_since != NEVER ? STUCK
               : pod->in_api && !pod->finished                ? AILING
               : age < KEEP_BAD_FOR                           ? ENDED_BADLY
                                                              : NOT_LISTED;
    return (examined->finding.advice || has_unusual_trigger(pod)) && age < KEEP_OTHERS_FOR ? NOTABLE
                                                                                           : NOT_LISTED;
}

/* The order must not change by itself, or the same pods would be news again and again. */
static int most_telling_first(const void *left, const void *right)
{
    const Examined *a = left, *b = right;
    Millis first = a->rank >= AILING ? a->pod->first_seen_at : last_news(a->pod),
           second = b->rank >= AILING ? b->pod->first_seen_at : last_news(b->pod);
    return a->rank != b->rank ? b->rank - a->rank
           : first != second  ? (first < second) - (first > second)
                              : strcmp(a->pod->key, b->pod->key);
}

static void keep_last_moments(PodFinding *finding)
{
    size_t surplus = finding->moment_count > MAX_MOMENTS ? finding->moment_count - MAX_MOMENTS : 0;
    finding->moment_count -= surplus;
    memmove(finding->timeline, finding->timeline + surplus, finding->moment_count * sizeof(Moment));
}

void findings_note(Findings *findings, Examined *pods, size_t count, const char *sensor, int64_t lost_events,
                   Clocks clocks)
{
    uint32_t digest = 0;
    findings_free(findings);
    for (size_t i = 0; i < count; i++) {
        pods[i].rank = rank_of(&pods[i], clocks.now);
        if (pods[i].rank || !pods[i].settled)
            findings->due_at =
                MIN(findings->due_at,
                    clocks.now + (pods[i].settled || pods[i].finding.bad ? WHILE_LISTED : WHILE_OPEN));
    }
    if (count > 1)
        qsort(pods, count, sizeof *pods, most_telling_first);
    for (size_t i = 0; i < MIN(count, MAX_FINDINGS) && pods[i].rank; i++) {
        PodFinding *finding = APPEND(findings->items, findings->count);
        *finding = pod_explanation(pods[i].pod, &pods[i].finding, clocks.wall - clocks.now, clocks.now);
        keep_last_moments(finding);
        COPY(finding->sensor, sensor);
        finding->lost_events = lost_events;
        autofree char *gist =
            xformat("%s %s %s %d", finding->ref.uid, finding->verdict, finding->trigger, finding->gone);
        digest += finding->bad || has_unusual_trigger(pods[i].pod) ? text_hash(gist) : 0;
    }
    findings->has_news |= digest != findings->digest;
    findings->digest = digest;
}

void findings_free(Findings *findings)
{
    for (size_t i = 0; i < findings->count; i++)
        pod_finding_free(&findings->items[i]);
    free(TAKE(findings->items));
    findings->count = 0;
}
