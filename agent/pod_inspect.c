#include "agent/pod_inspect.h"

#include "agent/core/pod_ending.h"
#include "agent/core/pod_timeline.h"
#include "agent/core/status.h"
#include "agent/host/containers.h"
#include "agent/host/proc.h"

#include <dirent.h>

/* The loop does nothing else meanwhile, so a pod of thousands of threads is only sampled. */
enum {
    MAX_THREADS_READ = 512
};

/* Any thread can be the one that is stuck, with the others long gone. */
static void find_stuck_thread(int pid, int *budget, Inspection *out)
{
    autofree char *folder = xformat("/proc/%d/task", pid);
    DIR *tasks = opendir(folder);
    for (const struct dirent *entry; tasks && !*out->stuck && *budget > 0 && (entry = readdir(tasks));
         --*budget) {
        autobuf Buf channel = {0};
        char comm[4 * sizeof(((ProcStat *)0)->comm)];
        ProcStat stat;
        int64_t thread;
        if (parse_integer(entry->d_name, &thread) < 0 || proc_stat((int)thread, &stat) < 0 ||
            stat.state != 'D')
            continue;
        (void)proc_read((int)thread, "wchan", &channel);
        ESCAPE(comm, stat.comm);
        FORMAT(out->stuck, "process %d (%s) is in D state, waiting in %.60s", pid, comm,
               channel.length > 1 ? channel.data : "the kernel");
    }
    if (tasks)
        closedir(tasks);
}

static void inspect_processes(const Agent *agent, const PodRecord *pod, Inspection *out)
{
    AUTO(pod_cgroup_free) PodCgroup running = {0};
    int budget = MAX_THREADS_READ;
    pod_cgroup_read(&running, agent->settings.cgroup_root, pod->key);
    for (size_t i = 0; i < running.census.count; i++) {
        const Member *member = &running.census.members[i];
        if (!pod_cgroup_has_container(&running, member->container))
            continue;
        out->processes++;
        if (*out->stuck || budget <= 0 || pod->terminating_since == NEVER)
            continue;
        find_stuck_thread(member->pid, &budget, out);
        if (*out->stuck && cgroup_is_frozen(agent->settings.cgroup_root, pod->key, member->pid))
            format_text(out->stuck + strlen(out->stuck), sizeof out->stuck - strlen(out->stuck),
                        " (its cgroup is frozen)");
    }
    /* Without a cgroup to look at, the API's word is all that there is. */
    for (size_t i = 0; !running.folder && pod->in_api && i < pod->container_count; i++)
        out->processes += pod->containers[i].running && pod->containers[i].exit_at == NEVER;
}

static bool plainly_runs(const PodRecord *pod)
{
    for (size_t i = 0; pod->terminating_since == NEVER && i < pod->container_count; i++)
        if (pod->containers[i].running && pod->containers[i].exit_at == NEVER)
            return true;
    return false;
}

static bool plainly_ended(const PodRecord *pod)
{
    for (size_t i = 0; i < pod->container_count; i++)
        if (*pod->containers[i].name && pod->containers[i].exit_at == NEVER)
            return false;
    return !pod->in_api && monotonic_clock() - pod->gone_at > MINUTES(1);
}

/* `mounts` is the text of pid 1's mountinfo: reading that touches no mount, so a hung one cannot hang us. */
static Finding examine(const Agent *agent, const PodRecord *pod, const char *mounts, bool thoroughly)
{
    Inspection inspection = {.traced = agent->tracer,
                             .traced_since = MAX(agent->started_at, agent->events_lost_at),
                             .kubelet_healthy = agent->core.kubelet.view.state == KUBELET_HEALTHY};
    char mount[sizeof inspection.mount];
    if (!thoroughly && (plainly_runs(pod) || plainly_ended(pod)))
        inspection.processes = plainly_runs(pod);
    else
        inspect_processes(agent, pod, &inspection);
    if (pod->terminating_since != NEVER && strstr(mounts, pod->key) &&
        proc_parse_pod_mount(mounts, pod->key, mount, sizeof mount))
        ESCAPE(inspection.mount, mount);
    return pod_finding(pod, &inspection, monotonic_clock());
}

static cJSON *describe_pod(const PodRecord *pod, const Finding *finding)
{
    cJSON *json = cJSON_CreateObject();
    json_put_text(json, "namespace", pod->namespace);
    json_put_text(json, "name", pod->name);
    json_put_text(json, "uid", *pod->uid ? pod->uid : pod->key);
    json_put_flag(json, "protected", pod->protected);
    json_put_flag(json, "gone", pod->gone_at != NEVER);
    json_put_text(json, "verdict", ENDINGS[finding->ending].name);
    json_put_flag(json, "bad", finding->bad);
    json_put_text(json, "summary", finding->summary);
    return json;
}

cJSON *describe_pods(const Agent *agent, const char *namespace)
{
    cJSON *reply = cJSON_CreateObject(), *list = json_put_array(reply, "pods");
    autobuf Buf mounts = {0};
    (void)proc_read(1, "mountinfo", &mounts);
    MAP_EACH (const PodRecord, pod, &agent->core.history.pods)
        if (pod->name && (!*namespace || streq(namespace, pod->namespace))) {
            Finding finding = examine(agent, pod, buf_text(&mounts), false);
            cJSON_AddItemToArray(list, describe_pod(pod, &finding));
        }
    return reply;
}

cJSON *explain_why(const Agent *agent, const char *namespace, const char *name)
{
    autobuf Buf mounts = {0};
    tracer_drain(agent->tracer);
    const PodRecord *pod = history_find(&agent->core.history, namespace, name);
    if (!pod)
        return NULL;
    (void)proc_read(1, "mountinfo", &mounts);
    Finding finding = examine(agent, pod, buf_text(&mounts), true);
    cJSON *reply = describe_pod(pod, &finding);
    json_put_text(reply, "advice", ENDINGS[finding.ending].advice);
    json_put(reply, "timeline", pod_timeline(pod, wall_time_of(0)));
    json_put_text(reply, "sensor", agent_sensor(&agent->core));
    json_put_int(reply, "lostEvents", (int64_t)tracer_lost_events(agent->tracer));
    return reply;
}
