#include "agent/kubelet/runtime_monitor.h"

#include "agent/host/kubelet_setup.h"
#include "agent/saved_state.h"
#include "common/io/grpc.h"
#include "common/io/worker.h"

struct RuntimeMonitor {
    Agent *agent;
    int setup_of; /* the pid of the kubelet whose setup we have, or 0 */
    Worker *worker;
    GrpcCall *call;
    Millis timeout; /* of a question that waits for the socket to be found, or 0 */
};

typedef struct {
    int pid;
    KubeletSetup setup;
} SetupRead;

static void note_answer(const RuntimeMonitor *monitor, Probe probe, const char *text)
{
    RuntimeWatch *watch = &monitor->agent->core.runtime;
    bool first = probe == PROBE_OK && !watch->has_answered;
    runtime_watch_note_answer(watch, probe, text);
    if (first)
        saved_state_write_setup(monitor->agent);
    agent_wake(monitor->agent);
}

/* An error of its own is an answer too, but does not show that this is a runtime's socket. */
static void on_status(void *user, const GrpcReply *reply)
{
    RuntimeMonitor *monitor = user;
    bool alive =
        reply->result == 0 || (reply->result == -EREMOTEIO && monitor->agent->core.runtime.has_answered);
    monitor->call = NULL;
    note_answer(monitor,
                alive                            ? PROBE_OK
                : reply->result == -ECONNREFUSED ? PROBE_REFUSED
                                                 : PROBE_FAILED,
                reply->result ? reply->error.text : "it answers");
}

static void call_status(RuntimeMonitor *monitor)
{
    Agent *agent = monitor->agent;
    GrpcRequest request = {
        .socket = agent->core.runtime_socket, .method = CRI_METHOD("Status"), .timeout = monitor->timeout};
    monitor->timeout = 0;
    if (*request.socket)
        monitor->call = grpc_call(agent->local, &request, on_status, monitor);
    else
        note_answer(monitor, PROBE_NONE, "its socket has not been found; set runtimeSocket");
}

static void read_setup(void *data)
{
    SetupRead *read = data;
    kubelet_setup_read(read->pid, &read->setup);
}

static void on_setup(void *user, void *data)
{
    RuntimeMonitor *monitor = user;
    const SetupRead *read = data;
    Agent *agent = monitor->agent;
    const char *socket =
        *agent->settings.runtime_socket ? agent->settings.runtime_socket : read->setup.runtime_socket;
    monitor->worker = NULL;
    /* A kubelet that has exited meanwhile had no flags to read. */
    if (read->pid == agent->core.kubelet.kubelet.pid) {
        agent->core.runtime.has_answered &= streq(socket, agent->core.runtime_socket);
        COPY(agent->core.runtime_socket, socket);
        COPY(agent->kubelet_folder, read->setup.folder);
        monitor->setup_of = read->pid;
        saved_state_write_setup(agent);
    }
    if (monitor->timeout)
        call_status(monitor);
}

void runtime_monitor_ask(RuntimeMonitor *monitor, Millis timeout)
{
    const AgentCore *core = &monitor->agent->core;
    int pid = core->kubelet.kubelet.pid;
    if (!monitor->worker && (!*core->runtime_socket || (pid && pid != monitor->setup_of))) {
        SetupRead *read = NEW(SetupRead);
        read->pid = pid;
        monitor->worker = worker_start(&(WorkerSpec){read_setup, on_setup, free, read, monitor});
    }
    monitor->timeout = timeout;
    if (*core->runtime_socket || !monitor->worker)
        call_status(monitor);
}

RuntimeMonitor *runtime_monitor_new(Agent *agent)
{
    RuntimeMonitor *monitor = NEW(RuntimeMonitor);
    monitor->agent = agent;
    return monitor;
}

void runtime_monitor_free(RuntimeMonitor *monitor)
{
    if (!monitor)
        return;
    worker_abandon(monitor->worker);
    grpc_cancel(monitor->call);
    free(monitor);
}
