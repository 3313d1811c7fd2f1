#include "agent/core/pod_timeline.h"

#include "agent/core/pod_ending.h"

typedef struct {
    Millis at;
    size_t order; /* keeps the sort stable */
    const char *container;
    char what[200];
} Moment;

typedef struct {
    Moment *moments;
    size_t count;
} Timeline;

#define ADD(timeline, when, name, ...)                                                                       \
    do {                                                                                                     \
        if ((when) != NEVER) {                                                                               \
            Moment *moment_ = APPEND((timeline)->moments, (timeline)->count);                                \
            *moment_ = (Moment){.at = (when), .order = (timeline)->count, .container = (name)};              \
            FORMAT(moment_->what, __VA_ARGS__);                                                              \
        }                                                                                                    \
    } while (0)

static void add_container(Timeline *timeline, const Container *c)
{
    char pid[24] = "";
    if (c->stop.sender_pid)
        FORMAT(pid, " (pid %d)", c->stop.sender_pid);
    ADD(timeline, c->stop.at, c->name, "%s from %s%s: %s", signal_text(c->stop.signal).text, c->stop.sender,
        pid, disposition_text(c));
    ADD(timeline, c->kill.at, c->name, "SIGKILL from %s (pid %d)", c->kill.sender, c->kill.sender_pid);
    ADD(timeline, c->oom_at, c->name, "the OOM killer took a process");
    ADD(timeline, c->exit_at, c->name, "%s%s", exit_text(c->wait_status).text,
        c->exit_traced ? "" : ", as the API told us then");
}

static int earliest_first(const void *left, const void *right)
{
    const Moment *a = left, *b = right;
    return a->at != b->at ? (a->at > b->at) - (a->at < b->at) : (int)a->order - (int)b->order;
}

cJSON *pod_timeline(const PodRecord *pod, int64_t wall_offset)
{
    Timeline timeline = {0};
    cJSON *list = cJSON_CreateArray();
    ADD(&timeline, pod->first_seen_at, "", "first seen by the agent");
    ADD(&timeline, pod->terminating_since, "", "deleted in the API; its grace period is %s",
        duration_text(pod->grace).text);
    for (size_t i = 0; i < pod->container_count; i++)
        if (*pod->containers[i].name)
            add_container(&timeline, &pod->containers[i]);
    ADD(&timeline, pod->gone_at, "", "gone from the API");
    if (timeline.count > 1)
        qsort(timeline.moments, timeline.count, sizeof(Moment), earliest_first);
    for (size_t i = 0; i < timeline.count; i++) {
        cJSON *entry = json_append_object(list);
        json_put_text(entry, "time", timestamp_text(timeline.moments[i].at + wall_offset).text);
        json_put_nonempty(entry, "container", timeline.moments[i].container);
        json_put_text(entry, "what", timeline.moments[i].what);
    }
    free(timeline.moments);
    return list;
}
