#include "common/kube/client.h"

#include "common/base/text.h"

#include <sys/queue.h>

#define DEFAULT_TIMEOUT SECONDS(10)
#define COMMAND_TIMEOUT SECONDS(25) /* a command has no earlier reply to learn from */
#define MAX_RETRY_AFTER SECONDS(60)
enum {
    COMMAND_RETRIES = 10,
};

typedef enum {
    LANE_URGENT,
    LANE_NORMAL,
    LANE_STREAM,
    LANE_COUNT
} Lane;

struct KubeCall {
    HttpTransfer transfer; /* first, so that the pool's callbacks can cast it */
    SessionLoan loan;
    Kube *kube;
    TAILQ_ENTRY(KubeCall) link;
    Lane lane;
    char *method, *path, *body, *impersonate;
    const char *content_type, *accept;
    Millis timeout, started_at, deadline;
    Timer timer;
    Sieve received;
    int retries;
    bool guarded, too_large, opened, delivering, cancelled;
    KubeLine *line;
    KubeDone *done;
    void *user;
};

struct Kube {
    Session *session;
    HttpPool *pools[LANE_COUNT];
    TAILQ_HEAD(, KubeCall) waiting, running;
    int normal_running;
    Timer dispatch;
    Millis writes_until, quiet_until;
    Patience patience[LANE_COUNT][2]; /* for writes and for reads */
    bool interactive;
    Millis timeout; /* for a request that names none */
};

static Patience *patience_of(const KubeCall *call)
{
    return &call->kube->patience[call->lane][streq(call->method, "GET")];
}

/* Takes it out of its queue, and ends its transfer. */
static void call_detach(KubeCall *call)
{
    Kube *kube = call->kube;
    if (call->transfer.easy) {
        TAILQ_REMOVE(&kube->running, call, link);
        kube->normal_running -= call->lane == LANE_NORMAL;
    } else {
        TAILQ_REMOVE(&kube->waiting, call, link);
    }
    if (!TAILQ_EMPTY(&kube->waiting))
        timer_within(&kube->dispatch, 0);
    timer_stop(&call->timer);
    http_release(&call->transfer);
    session_return(&call->loan);
    sieve_free(&call->received);
}

static void call_free(KubeCall *call)
{
    call_detach(call);
    free(call->method);
    free(call->path);
    free(call->body);
    free(call->impersonate);
    free(call);
}

static void finish(KubeCall *call, KubeReply *reply)
{
    KubeDone *done = call->done;
    void *user = call->user;
    call_free(call);
    done(user, reply);
    cJSON_Delete(reply->body);
}

static void fail(KubeCall *call, const char *problem)
{
    KubeReply reply = {0};
    error_set(&reply.error, 0, "%s", problem);
    finish(call, &reply);
}

static bool may_write(const KubeCall *call)
{
    return !call->guarded || monotonic_clock() < call->kube->writes_until;
}

static void arm(KubeCall *call)
{
    timer_at(&call->timer, call->guarded ? MIN(call->deadline, call->kube->writes_until) : call->deadline);
}

static void enqueue(KubeCall *call)
{
    Kube *kube = call->kube;
    call->deadline =
        MAX(monotonic_clock(), call->lane == LANE_NORMAL ? kube->quiet_until : 0) + call->timeout;
    arm(call);
    if (call->lane == LANE_NORMAL)
        TAILQ_INSERT_TAIL(&kube->waiting, call, link);
    else
        TAILQ_INSERT_HEAD(&kube->waiting, call, link);
    timer_within(&kube->dispatch, 0);
}

/* Whether the server took the connection. If so it is slow, and not out of reach. */
static bool was_reached(const KubeCall *call)
{
    return call->transfer.easy && !call->opened && http_is_connected(&call->transfer);
}

static void on_deadline(void *user)
{
    KubeCall *call = user;
    KubeReply reply = {.timed_out = true};
    if (!may_write(call)) {
        fail(call, "not the leader");
    } else if (monotonic_clock() < call->deadline) {
        arm(call);
    } else {
        if (was_reached(call))
            patience_note_timeout(patience_of(call));
        error_set(&reply.error, 0, "no answer from the API server within %s",
                  duration_text(call->timeout).text);
        finish(call, &reply);
    }
}

static void explain_status(const KubeCall *call, KubeReply *reply)
{
    const char *message = json_text(reply->body, "message");
    curl_off_t seconds = 0;
    if (*message)
        error_set(&reply->error, 0, "%s (HTTP %d)", message, reply->status);
    else
        error_set(&reply->error, 0, "HTTP %d: %.*s", reply->status,
                  (int)MIN(strcspn(buf_text(&call->received.rest), "\r\n"), 120),
                  buf_text(&call->received.rest));
    curl_easy_getinfo(call->transfer.easy, CURLINFO_RETRY_AFTER, &seconds);
    reply->retry_after = SECONDS(MIN(MAX(seconds, reply->status == 429), MAX_RETRY_AFTER / 1000));
    /* Another identity has a queue of its own, Events have a limit of their own, and a webhook or a
     * disruption budget speaks for one object. An incident must delay nothing. */
    if (reply->status == 429 && !call->impersonate && !ends_with(call->path, "/events") &&
        !strstr(call->path, "/eviction") && !strstr(call->path, "/nodeincidents") &&
        !strstr(message, " webhook \""))
        call->kube->quiet_until = MAX(call->kube->quiet_until, monotonic_clock() + reply->retry_after);
    if (reply->status == 401)
        session_refused(call->kube->session);
    /* Callers act on these, so they must come from the API server and not from a proxy's error page. */
    if ((reply->status == 404 || reply->status == 409) && !*message &&
        !after_prefix(buf_text(&call->received.rest), "404 page not found"))
        reply->status = 0;
}

static void retry(KubeCall *call)
{
    call_detach(call);
    call->transfer = (HttpTransfer){.done = call->transfer.done, .progress = call->transfer.progress};
    call->loan = (SessionLoan){0};
    call->retries++;
    enqueue(call);
}

static void note_latency(const KubeCall *call, KubeReply *reply)
{
    curl_off_t sent_after = 0, answered_after = 0;
    curl_easy_getinfo(call->transfer.easy, CURLINFO_PRETRANSFER_TIME_T, &sent_after);
    curl_easy_getinfo(call->transfer.easy, CURLINFO_STARTTRANSFER_TIME_T, &answered_after);
    reply->late = monotonic_clock() > call->deadline;
    /* For a write, libcurl's "start of the transfer" can be that of our own body. */
    reply->took = call->line ? (answered_after - sent_after) / 1000
                             : monotonic_clock() - call->started_at - sent_after / 1000;
    if (!reply->late)
        patience_note_reply(patience_of(call), reply->took);
}

static void on_done(HttpTransfer *transfer, CURLcode result)
{
    KubeCall *call = (KubeCall *)transfer;
    const Buf *text = &call->received.rest;
    KubeReply reply = {.status = http_status(transfer)};
    if (call->too_large || result == CURLE_FILESIZE_EXCEEDED) {
        fail(call,
             call->line ? "an object is over the limit of 4 MiB" : "the reply is over the limit of 32 MiB");
        return;
    }
    /* libcurl tries only five idle connections, and the server may have closed more. */
    if (result == CURLE_SEND_ERROR && !call->retries && !reply.status) {
        retry(call);
        return;
    }
    if (result != CURLE_OK) {
        fail(call, http_problem(transfer, result));
        return;
    }
    note_latency(call, &reply);
    reply.body = json_parse(buf_text(text), text->length);
    if (!kube_ok(&reply)) {
        explain_status(call, &reply);
    } else if (call->lane == LANE_STREAM ? text->length > 0 : !cJSON_IsObject(reply.body)) {
        error_set(&reply.error, 0, "the reply is not whole JSON; is a proxy answering? It begins: %.60s",
                  buf_text(text));
        reply.status = 0;
    }
    if (reply.status == 429 && call->kube->interactive && call->retries < COMMAND_RETRIES) {
        cJSON_Delete(reply.body);
        retry(call);
    } else {
        finish(call, &reply);
    }
}

static void on_progress(HttpTransfer *transfer)
{
    KubeCall *call = (KubeCall *)transfer;
    autobuf Buf lines = call->received.lines;
    call->received.lines = (Buf){0};
    if (http_status(transfer) != 200)
        return;
    call->deadline = monotonic_clock() + call->timeout;
    call->delivering = true;
    if (!call->opened && call->lane == LANE_STREAM)
        call->line(call->user, NULL, 0);
    call->opened = true;
    for (size_t used = 0, length; !call->cancelled && used < lines.length; used += length + 1) {
        length = (size_t)((char *)memchr(lines.data + used, '\n', lines.length - used) - lines.data) - used;
        call->line(call->user, lines.data + used, length);
    }
    call->delivering = false;
    if (call->received.rest.length == 0)
        buf_free(&call->received.rest);
    if (call->cancelled)
        call_free(call);
}

static size_t on_header(char *data, size_t size, size_t length, void *user)
{
    KubeCall *call = user;
    if (length <= 2) /* the blank line at their end */
        http_progressed(&call->transfer);
    return length;
}

static size_t on_body(char *data, size_t size, size_t length, void *user)
{
    KubeCall *call = user;
    Sieve *received = &call->received;
    if ((received->trim || call->line) && http_status(&call->transfer) / 100 == 2)
        sieve_feed(received, data, length);
    else
        buf_add(&received->rest, data, length);
    call->too_large = received->rest.length > (call->line ? KUBE_MAX_LINE : KUBE_MAX_REPLY);
    if (call->too_large)
        return 0;
    if (call->line)
        http_progressed(&call->transfer);
    return length;
}

static void add_header(KubeCall *call, const char *name, const char *value)
{
    autofree char *header = xformat("%s: %s", name, value);
    call->loan.headers = curl_slist_append(call->loan.headers, header);
}

static void start(KubeCall *call)
{
    Kube *kube = call->kube;

    TAILQ_REMOVE(&kube->waiting, call, link);
    TAILQ_INSERT_TAIL(&kube->running, call, link);
    kube->normal_running += call->lane == LANE_NORMAL;
    call->started_at = monotonic_clock();

    session_prepare(kube->session, call->path, &call->transfer, &call->loan);
    CURL *easy = call->transfer.easy;
    add_header(call, "Accept", call->accept);
    if (call->impersonate)
        add_header(call, "Impersonate-User", call->impersonate);
    else
        session_impersonate(kube->session, &call->loan);
    if (call->body) {
        add_header(call, "Content-Type", call->content_type);
        add_header(call, "Expect", "");
        curl_easy_setopt(easy, CURLOPT_POSTFIELDS, call->body);
    }
    if (call->line) {
        curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, on_header);
        curl_easy_setopt(easy, CURLOPT_HEADERDATA, call);
    }
    /* After a freeze libcurl may run before our own timer does. It must not send a write that is too late. */
    if (call->guarded && kube->writes_until < NEVER)
        curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS, (long)MAX(kube->writes_until - monotonic_clock(), 1));
    if (!call->line)
        curl_easy_setopt(easy, CURLOPT_MAXFILESIZE, (long)KUBE_MAX_REPLY);
    curl_easy_setopt(easy, CURLOPT_FRESH_CONNECT, (long)(call->retries > 0));
    curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, call->method);
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, call->loan.headers);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, call);
    http_start(kube->pools[call->lane], &call->transfer);
}

static KubeCall *next_to_start(const Kube *kube)
{
    KubeCall *call = TAILQ_FIRST(&kube->waiting); /* those of the other lanes stand in front */
    bool room = kube->normal_running < HTTP_MAX_CONNECTIONS && monotonic_clock() >= kube->quiet_until;
    return call && (call->lane != LANE_NORMAL || room) ? call : NULL;
}

static void dispatch(void *user)
{
    Kube *kube = user;
    Error error;
    int ready = next_to_start(kube) ? session_ready(kube->session, &error) : -EINPROGRESS;
    for (KubeCall *call; ready != -EINPROGRESS && (call = next_to_start(kube));) {
        if (ready < 0 || !may_write(call)) {
            fail(call, ready < 0 ? error.text : "not the leader");
            return; /* its callback may queue another, and the loop should turn first */
        }
        start(call);
    }
    if (!TAILQ_EMPTY(&kube->waiting) && monotonic_clock() < kube->quiet_until)
        timer_within(&kube->dispatch, kube->quiet_until - monotonic_clock());
}

static void on_session_changed(void *user)
{
    Kube *kube = user;
    timer_within(&kube->dispatch, 0);
}

static char *path_of(const KubeRequest *request, Millis timeout)
{
    Buf path = {0};
    buf_printf(&path, "%s", request->path);
    if (request->dry_run)
        buf_printf(&path, "%cdryRun=All", strchr(path.data, '?') ? '&' : '?');
    if (request->tell_timeout)
        buf_printf(&path, "%ctimeout=%lldms", strchr(path.data, '?') ? '&' : '?', (long long)timeout);
    return buf_take(&path);
}

KubeCall *kube_stream(Kube *kube, const KubeRequest *request, KubeLine *line, KubeDone *done, void *user)
{
    KubeCall *call = NEW(KubeCall);
    autojson cJSON *body = json_copy(request->body);
    *call = (KubeCall){
        .transfer = {.done = on_done, .progress = on_progress},
        .kube = kube,
        .lane = request->shape == SHAPE_EVENTS ? LANE_STREAM
                : request->urgent              ? LANE_URGENT
                                               : LANE_NORMAL,
        .method = xstrdup(request->method ? request->method : "GET"),
        .impersonate = request->impersonate ? xstrdup(request->impersonate) : NULL,
        .content_type = request->content_type ? request->content_type : "application/json",
        .accept = request->accept ? request->accept : "application/json",
        .timeout = request->timeout ? request->timeout : kube->timeout,
        .received = {.shape = request->shape,
                     .trim = request->trim,
                     .split = line && request->shape == SHAPE_LIST},
        .line = line,
        .done = done,
        .user = user,
    };
    call->timeout += patience_extra(patience_of(call));
    call->path = path_of(request, call->timeout);
    /* A DELETE with a body takes its options from there and ignores the query. */
    if (body && request->dry_run && streq(call->method, "DELETE"))
        cJSON_AddItemToArray(json_put_array(body, "dryRun"), cJSON_CreateString("All"));
    call->body = body ? json_print(body) : NULL;
    call->guarded = !request->urgent && !request->by_any_replica && !streq(call->method, "GET");
    timer_init(&call->timer, on_deadline, call);
    enqueue(call);
    return call;
}

KubeCall *kube_send(Kube *kube, const KubeRequest *request, KubeDone *done, void *user)
{
    return kube_stream(kube, request, NULL, done, user);
}

void kube_cancel(KubeCall *call)
{
    if (call && call->delivering)
        call->cancelled = true;
    else if (call)
        call_free(call);
}

void kube_allow_writes_until(Kube *kube, Millis moment)
{
    bool sooner = moment < kube->writes_until;
    KubeCall *call;
    kube->writes_until = moment;
    if (sooner)
        TAILQ_FOREACH (call, &kube->running, link)
            arm(call);
}

const Kubeconfig *kube_config(const Kube *kube)
{
    return session_config(kube->session);
}

const Kubeconfig *kube_poll_config(Kube *kube, Error *error)
{
    if (!kube_config(kube))
        (void)session_ready(kube->session, error);
    return kube_config(kube);
}

typedef struct {
    bool done;
    KubeReply *reply;
} Waiter;

static void on_awaited(void *user, KubeReply *reply)
{
    Waiter *waiter = user;
    *waiter->reply = *reply;
    reply->body = NULL;
    waiter->done = true;
}

void kube_await_credentials(Kube *kube)
{
    Error ignored;
    while (session_ready(kube->session, &ignored) == -EINPROGRESS)
        ev_run(EV_DEFAULT, EVRUN_ONCE);
}

bool kube_call(Kube *kube, const KubeRequest *request, KubeReply *reply)
{
    Waiter waiter = {.reply = reply};
    kube_await_credentials(kube);
    kube_send(kube, request, on_awaited, &waiter);
    loop_until(&waiter.done);
    return kube_ok(reply);
}

cJSON *kube_get(Kube *kube, const char *path, KubeReply *reply)
{
    bool ok = kube_call(kube, &(KubeRequest){.path = path}, reply);
    autojson cJSON *body = TAKE(reply->body);
    return ok ? TAKE(body) : NULL;
}

int kube_new(const KubeSource *source, Kube **out, Error *error)
{
    autofree Kube *kube = NEW(Kube);
    int r = session_new(source, on_session_changed, kube, &kube->session, error);
    if (r < 0)
        return r;
    for (Lane lane = 0; lane < LANE_COUNT; lane++)
        kube->pools[lane] = http_pool_new();
    TAILQ_INIT(&kube->waiting);
    TAILQ_INIT(&kube->running);
    timer_init(&kube->dispatch, dispatch, kube);
    kube->writes_until = NEVER;
    kube->interactive = source->interactive;
    kube->timeout = source->timeout       ? source->timeout
                    : source->interactive ? COMMAND_TIMEOUT
                                          : DEFAULT_TIMEOUT;
    *out = TAKE(kube);
    return 0;
}

void kube_free(Kube *kube)
{
    if (!kube)
        return;
    for (KubeCall *call; (call = TAILQ_FIRST(&kube->waiting)) || (call = TAILQ_FIRST(&kube->running));)
        call_free(call); /* NOLINT(clang-analyzer-unix.Malloc): that also unlinks it */
    for (Lane lane = 0; lane < LANE_COUNT; lane++)
        http_pool_free(kube->pools[lane]);
    timer_stop(&kube->dispatch);
    session_free(kube->session);
    free(kube);
}

void kube_free_pointer(Kube **kube)
{
    kube_free(*kube);
}
