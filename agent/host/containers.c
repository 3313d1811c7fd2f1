#include "agent/host/containers.h"

#include "agent/host/oci_bundle.h"
#include "agent/host/proc.h"

typedef struct {
    RunningContainer container;
    bool sandbox;
    bool listed; /* by the current read */
} Known;

static Known *learn(const Member *member)
{
    Known *known = NEW(Known);
    Bundle bundle;
    ProcStat stat;
    COPY(known->container.id, member->container);
    if (bundle_read(member->container, &bundle)) {
        known->sandbox = bundle.sandbox;
        known->container.stop_signal = bundle.stop_signal;
        COPY(known->container.name, bundle.name);
    } else {
        known->container.maybe_sandbox = proc_stat(member->pid, &stat) == 0 && streq(stat.comm, "pause");
    }
    return known;
}

static void add_container(PodCgroup *cgroup, const Member *member)
{
    Known *known = map_get(&cgroup->known, member->container);
    if (!known)
        map_put(&cgroup->known, member->container, known = learn(member));
    if (!known->sandbox && !known->listed)
        *APPEND(cgroup->processes.containers, cgroup->processes.container_count) = known->container;
    known->listed = true;
}

void pod_cgroup_read(PodCgroup *cgroup, const char *cgroup_root, const char *key)
{
    census_free(&cgroup->census);
    free(cgroup->processes.containers);
    if (!cgroup->folder)
        cgroup->folder = cgroup_find_pod(cgroup_root, key);
    if (cgroup->folder && cgroup_census(cgroup_root, cgroup->folder, key, &cgroup->census) < 0)
        free(TAKE(cgroup->folder));
    cgroup->processes = (PodProcesses){.cgroup_found = cgroup->folder, .count = cgroup->census.count};
    MAP_EACH (Known, known, &cgroup->known)
        known->listed = false;
    for (size_t i = 0; i < cgroup->census.count; i++)
        if (*cgroup->census.members[i].container)
            add_container(cgroup, &cgroup->census.members[i]);
}

bool pod_cgroup_has_container(const PodCgroup *cgroup, const char *id)
{
    const Known *known = map_get(&cgroup->known, id);
    return known && !known->sandbox && !known->container.maybe_sandbox;
}

void pod_cgroup_free(PodCgroup *cgroup)
{
    free(cgroup->folder);
    census_free(&cgroup->census);
    free(cgroup->processes.containers);
    map_clear(&cgroup->known, free);
}
