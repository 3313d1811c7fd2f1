#include "agent/host/containers.h"

#include "agent/host/oci_bundle.h"
#include "agent/host/proc.h"
#include "common/base/text.h"

#include <signal.h>

const RunningContainer *pod_containers_find(const PodContainers *running, const char *id)
{
    for (size_t i = 0; i < running->count; i++)
        if (streq(running->entries[i].id, id))
            return &running->entries[i];
    return NULL;
}

static void add_container(PodContainers *running, const Member *member, const cJSON *containers)
{
    Bundle bundle = {.sandbox = false};
    ProcStat stat;
    const cJSON *listed = json_find(containers, "id", member->container);
    if (!bundle_read(member->container, &bundle))
        bundle.sandbox = !listed && proc_stat(member->pid, &stat) == 0 && streq(stat.comm, "pause");
    if (bundle.sandbox)
        return;
    if (!listed) /* it was restarted, and the API was never told */
        listed = json_find(containers, "name", bundle.name);

    RunningContainer *entry = APPEND(running->entries, running->count);
    int wanted = signal_parse(json_text(listed, "stopSignal"));
    COPY(entry->id, member->container);
    entry->stop_signal = wanted ? wanted : bundle.stop_signal ? bundle.stop_signal : SIGTERM;
    entry->sidecar = json_flag(listed, "sidecar");
    for (const cJSON *other = json_first(containers, ""); other && other != listed; other = other->next)
        entry->rank++;
}

void pod_containers_read(const char *cgroup_root, const char *key, const cJSON *containers,
                         PodContainers *out)
{
    *out = (PodContainers){.folder = cgroup_find_pod(cgroup_root, key)};
    if (out->folder && cgroup_census(out->folder, &out->census) < 0)
        free(TAKE(out->folder));
    for (size_t i = 0; i < out->census.count; i++) {
        const Member *member = &out->census.members[i];
        if (*member->container && (i == 0 || !streq(member->container, member[-1].container)))
            add_container(out, member, containers); /* a container's processes stand together */
    }
}

void pod_containers_free(PodContainers *running)
{
    free(running->folder);
    census_free(&running->census);
    free(running->entries);
}
