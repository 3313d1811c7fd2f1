#include "agent/pods/container_stopper.h"

#include "agent/pods/core/pre_stop.h"
#include "agent/proto/cri.pb-c.h"
#include "common/io/grpc.h"

#define LOOKUP_TIMEOUT SECONDS(5)
#define OVERRAN "it did not end within the grace period"

/* One hook, or one StopContainer. */
typedef struct {
    HttpTransfer transfer; /* first, so that the pool's callback can cast it */
    struct curl_slist *headers;
    GrpcCall *call;
    Timer sleep;
    ContainerStopper *stopper;
    PodRef pod;
    char container[CONTAINER_ID_SIZE];
    PreStop hook;
    Millis deadline;
    bool in_hook;
    bool got_plain_http; /* in place of TLS */
} ContainerCall;

struct ContainerStopper {
    Agent *agent;
    Map calls; /* of ContainerCall, by the container's id */
    HookFailed *hook_failed;
    void *user;
};

static void call_free(void *value)
{
    ContainerCall *call = value;
    if (!call)
        return;
    http_release(&call->transfer);
    curl_slist_free_all(call->headers);
    grpc_cancel(call->call);
    timer_stop(&call->sleep);
    pre_stop_free(&call->hook);
    free(call);
}

static void note_phase(ContainerCall *call, ContainerPhase phase)
{
    Agent *agent = call->stopper->agent;
    call->in_hook = phase == CONTAINER_IN_HOOK;
    stops_note_container(&agent->core.stops, call->pod.uid, call->container, phase, monotonic_clock());
    agent_wake(agent);
}

/* As with the kubelet, a hook that fails does not hold the stop up. */
static void end_hook(ContainerCall *call, const char *problem)
{
    if (problem)
        call->stopper->hook_failed(call->stopper->user, &call->pod, problem);
    note_phase(call, CONTAINER_HOOK_OVER);
}

static void call_runtime(ContainerCall *call, GrpcRequest request, GrpcDone *done)
{
    const Agent *agent = call->stopper->agent;
    request.socket = agent->core.runtime_socket;
    call->call = grpc_call(agent->local, &request, done, call);
}

static Millis time_left(const ContainerCall *call)
{
    return MAX(call->deadline - monotonic_clock(), 1);
}

static int64_t whole_seconds(Millis duration)
{
    return MAX((duration + 999) / 1000, 1);
}

/* The runtime's own error can quote the command, so it is left out. */
static void on_executed(void *user, const GrpcReply *reply)
{
    ContainerCall *call = user;
    const Cri__ExecSyncResponse *response = reply->message;
    autofree char *ending = xformat("it exited with code %d", response ? response->exit_code : 0);
    call->call = NULL;
    if (response || reply->result == -EMSGSIZE)
        end_hook(call, response && response->exit_code ? ending : NULL);
    else
        end_hook(call, reply->result == -ETIMEDOUT ? OVERRAN : "the runtime could not run its command");
}

static void start_command(ContainerCall *call)
{
    Cri__ExecSyncRequest request = CRI__EXEC_SYNC_REQUEST__INIT;
    request.container_id = call->container;
    request.cmd = call->hook.words;
    request.n_cmd = call->hook.word_count;
    request.timeout = whole_seconds(time_left(call));
    call_runtime(call,
                 (GrpcRequest){.method = CRI_METHOD("ExecSync"),
                               .request = &request.base,
                               .reply = &cri__exec_sync_response__descriptor,
                               .timeout = time_left(call)},
                 on_executed);
}

/* libcurl's error does not tell a plain HTTP server from a broken TLS one, but its trace has the header of
 * each TLS record, which is five bytes long. */
static int on_trace(CURL *easy, curl_infotype type, char *data, size_t length, void *user)
{
    ContainerCall *call = user;
    call->got_plain_http |= type == CURLINFO_SSL_DATA_IN && length == 5 && memcmp(data, "HTTP/", 5) == 0;
    return 0;
}

static void start_request(ContainerCall *call);

/* As the kubelet does, we take any status for success, and ask a server that speaks no TLS again without it.
 */
static void on_response(HttpTransfer *transfer, CURLcode code)
{
    ContainerCall *call = (ContainerCall *)transfer;
    if (code == CURLE_SSL_CONNECT_ERROR && call->got_plain_http) {
        http_release(transfer);
        curl_slist_free_all(TAKE(call->headers));
        pre_stop_drop_tls(&call->hook);
        start_request(call);
        return;
    }
    end_hook(call, code == CURLE_OK                   ? NULL
                   : code == CURLE_OPERATION_TIMEDOUT ? OVERRAN
                                                      : curl_easy_strerror(code));
}

static void start_request(ContainerCall *call)
{
    for (size_t i = 0; i < call->hook.word_count; i++)
        call->headers = curl_slist_append(call->headers, call->hook.words[i]);
    call->transfer.done = on_response;
    http_prepare(&call->transfer, call->hook.url);
    CURL *easy = call->transfer.easy;
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, call->headers);
    curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS, (long)time_left(call));
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, http_discard);
    curl_easy_setopt(easy, CURLOPT_FORBID_REUSE, 1L);
    curl_easy_setopt(easy, CURLOPT_DEBUGFUNCTION, on_trace);
    curl_easy_setopt(easy, CURLOPT_DEBUGDATA, call);
    curl_easy_setopt(easy, CURLOPT_VERBOSE, 1L);
    /* The kubelet does not check a pod's certificate either. */
    curl_easy_setopt(easy, CURLOPT_SSL_VERIFYPEER, 0L);
    curl_easy_setopt(easy, CURLOPT_SSL_VERIFYHOST, 0L);
    http_start(call->stopper->agent->local, &call->transfer);
}

static void on_slept(void *user)
{
    end_hook(user, NULL);
}

static const char *annotation(const Cri__ContainerStatus *status, const char *key)
{
    for (size_t i = 0; status && i < status->n_annotations; i++)
        if (streq(status->annotations[i]->key, key))
            return status->annotations[i]->value;
    return "";
}

static const char *pod_ip(const AgentCore *core, const char *uid)
{
    const PodRecord *record = map_get(&core->history.pods, uid);
    const Stop *stop = map_get(&core->stops.by_uid, uid);
    return record && *record->ip ? record->ip : stop ? stop->order.ip : "";
}

static void start_hook(ContainerCall *call, const Cri__ContainerStatus *status)
{
    Error error;
    if (pre_stop_parse(annotation(status, PRE_STOP_ANNOTATION), annotation(status, PORTS_ANNOTATION),
                       pod_ip(&call->stopper->agent->core, call->pod.uid), &call->hook, &error) < 0) {
        end_hook(call, error.text);
        return;
    }
    note_phase(call, CONTAINER_IN_HOOK);
    if (call->hook.kind == PRE_STOP_EXEC)
        start_command(call);
    else if (call->hook.kind == PRE_STOP_HTTP)
        start_request(call);
    else
        timer_after(&call->sleep, MIN(call->hook.sleep, time_left(call)));
}

static void on_looked_up(void *user, const GrpcReply *reply)
{
    ContainerCall *call = user;
    const Cri__ContainerStatusResponse *response = reply->message;
    call->call = NULL;
    if (response && *annotation(response->status, PRE_STOP_ANNOTATION))
        start_hook(call, response->status);
    else
        note_phase(call, response ? CONTAINER_HOOK_OVER : CONTAINER_RUNTIME_FAILED);
}

static void on_stopped(void *user, const GrpcReply *reply)
{
    ContainerCall *call = user;
    call->call = NULL;
    note_phase(call, reply->result == 0 ? CONTAINER_SIGNALLED : CONTAINER_RUNTIME_FAILED);
}

static void withdraw(ContainerStopper *stopper, const char *container, const char *why)
{
    ContainerCall *call = map_remove(&stopper->calls, container);
    if (call && call->in_hook)
        stopper->hook_failed(stopper->user, &call->pod, why);
    call_free(call);
}

void container_stopper_start(ContainerStopper *stopper, const AgentCommand *command)
{
    ContainerCall *call = NEW(ContainerCall);
    *call = (ContainerCall){
        .stopper = stopper, .pod = command->pod, .deadline = monotonic_clock() + command->timeout};
    COPY(call->container, command->container);
    timer_init(&call->sleep, on_slept, call);
    withdraw(stopper, call->container, OVERRAN);
    map_put(&stopper->calls, call->container, call);

    if (command->kind == DO_RUN_PRE_STOP) {
        Cri__ContainerStatusRequest request = CRI__CONTAINER_STATUS_REQUEST__INIT;
        request.container_id = call->container;
        call_runtime(call,
                     (GrpcRequest){.method = CRI_METHOD("ContainerStatus"),
                                   .request = &request.base,
                                   .reply = &cri__container_status_response__descriptor,
                                   .timeout = LOOKUP_TIMEOUT},
                     on_looked_up);
        return;
    }
    Cri__StopContainerRequest request = CRI__STOP_CONTAINER_REQUEST__INIT;
    request.container_id = call->container;
    request.timeout = whole_seconds(time_left(call));
    call_runtime(call,
                 (GrpcRequest){.method = CRI_METHOD("StopContainer"),
                               .request = &request.base,
                               .timeout = time_left(call)},
                 on_stopped);
    note_phase(call, CONTAINER_RUNTIME_ASKED);
}

void container_stopper_forget_withdrawn(ContainerStopper *stopper)
{
    MAP_EACH (const ContainerCall, call, &stopper->calls)
        if (!stops_await(&stopper->agent->core.stops, call->pod.uid, call->container))
            withdraw(stopper, call->container, "it was given up before it had ended");
}

ContainerStopper *container_stopper_new(Agent *agent, HookFailed *hook_failed, void *user)
{
    ContainerStopper *stopper = NEW(ContainerStopper);
    *stopper = (ContainerStopper){.agent = agent, .hook_failed = hook_failed, .user = user};
    return stopper;
}

void container_stopper_free(ContainerStopper *stopper)
{
    if (stopper)
        map_clear(&stopper->calls, call_free);
    free(stopper);
}
