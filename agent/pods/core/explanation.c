#include "agent/pods/core/explanation.h"

#include "agent/pods/core/pod_trigger.h"

#include <stdarg.h>
#include <stdio.h>

/* Keeps the timeline in order. Of two moments at one time, the one that is added first stays first. */
PRINTF(4) static void add(PodFinding *out, Millis at, const char *container, const char *format, ...)
{
    char what[2 * sizeof out->timeline->what];
    va_list args;
    if (at == NEVER)
        return;
    va_start(args, format);
    vsnprintf(what, sizeof what, format, args);
    va_end(args);
    Moment *slot = APPEND(out->timeline, out->moment_count);
    for (; slot > out->timeline && slot[-1].time > at; slot--)
        *slot = slot[-1];
    slot->time = at;
    COPY(slot->container, container);
    ESCAPE(slot->what, what);
}

static void add_container(PodFinding *out, const Container *c)
{
    char pid[24] = "";
    if (c->stop.sender_pid)
        FORMAT(pid, " (pid %d)", c->stop.sender_pid);
    add(out, c->stop.at, c->name, "%s from %s%s: %s", signal_text(c->stop.signal).text, c->stop.sender, pid,
        disposition_text(c));
    add(out, c->kill.at, c->name, "SIGKILL from %s (pid %d)", c->kill.sender, c->kill.sender_pid);
    add(out, c->oom_at, c->name, "the OOM killer took a process");
    add(out, c->exit_at, c->name, "%s%s", exit_text(c->wait_status).text,
        c->exit_traced ? "" : ", as the API told us then");
}

/* Of a container's last run that has ended. */
static void add_children(PodFinding *out, const PodRecord *pod, const Container *c)
{
    for (const Container *other = pod->containers; other < pod->containers + pod->container_count; other++)
        if (streq(other->name, c->name) && other->exit_at != NEVER && other->exit_at > c->exit_at)
            return;
    for (size_t i = 0; i < c->orphan_count && out->child_count < MAX_KILLED_CHILDREN; i++) {
        KilledChild *child = APPEND(out->children, out->child_count);
        child->pid = c->orphans[i].pid;
        COPY(child->container, c->name);
        ESCAPE(child->command, c->orphans[i].command);
    }
}

PodFinding pod_explanation(const PodRecord *pod, const Finding *finding, int64_t wall_offset, Millis now)
{
    PodFinding out = {.protected = pod->protected,
                      .gone = pod->gone_at != NEVER,
                      .bad = finding->bad,
                      .pre_stop = pod_pre_stop(pod),
                      .observed = now + wall_offset};
    COPY(out.ref.namespace, pod->namespace);
    COPY(out.ref.name, pod->name);
    COPY(out.ref.uid, *pod->uid ? pod->uid : pod->key);
    COPY(out.verdict, ENDINGS[finding->ending].name);
    ESCAPE(out.summary, finding->summary);
    COPY(out.advice, finding_advice(finding));
    COPY(out.trigger, TRIGGER_NAMES[pod_trigger(pod)]);

    add(&out, pod->first_seen_at, "", "first seen by the agent");
    add(&out, pod->terminating_since, "", "deleted in the API; its grace period is %s",
        duration_text(pod->grace).text);
    for (size_t i = 0; i < pod->container_count; i++)
        if (*pod->containers[i].name) {
            add_container(&out, &pod->containers[i]);
            add_children(&out, pod, &pod->containers[i]);
        }
    add(&out, pod->gone_at, "", "gone from the API");
    for (size_t i = 0; i < out.moment_count; i++)
        out.timeline[i].time += wall_offset;
    return out;
}
