#include "common/kube/client.h"

#include "common/base/text.h"

#include <sys/queue.h>

#define DEFAULT_TIMEOUT SECONDS(10)
#define MAX_RETRY_AFTER SECONDS(60)
enum {
    MAX_RUNNING = 12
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
    Millis timeout, deadline;
    Timer timer;
    Buf received;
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
    Millis writes_until;
};

static void call_free(KubeCall *call)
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
    buf_free(&call->received);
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

static void on_deadline(void *user)
{
    KubeCall *call = user;
    KubeReply reply = {.timed_out = true};
    if (!may_write(call)) {
        fail(call, "not the leader");
    } else if (monotonic_clock() < call->deadline) {
        arm(call);
    } else {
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
                  (int)MIN(strcspn(buf_text(&call->received), "\r\n"), 120), buf_text(&call->received));
    curl_easy_getinfo(call->transfer.easy, CURLINFO_RETRY_AFTER, &seconds);
    reply->retry_after = SECONDS(MIN(MAX(seconds, 0), MAX_RETRY_AFTER / 1000));
    if (reply->status == 401)
        session_refused(call->kube->session);
    /* Callers act on these, so they must come from the API server and not from a proxy's error page. */
    if ((reply->status == 404 || reply->status == 409) && !*message &&
        !after_prefix(buf_text(&call->received), "404 page not found"))
        reply->status = 0;
}

static void on_done(HttpTransfer *transfer, CURLcode result)
{
    KubeCall *call = (KubeCall *)transfer;
    KubeReply reply = {.status = http_status(transfer)};
    if (call->too_large || result == CURLE_FILESIZE_EXCEEDED) {
        fail(call, call->opened ? "a watch event is over the limit of 4 MiB"
                                : "the reply is over the limit of 32 MiB");
        return;
    }
    if (result != CURLE_OK) {
        fail(call, http_problem(transfer, result));
        return;
    }
    reply.body = json_parse(buf_text(&call->received), call->received.length);
    if (!kube_ok(&reply)) {
        explain_status(call, &reply);
    } else if (call->line ? call->received.length > 0 : !cJSON_IsObject(reply.body)) {
        error_set(&reply.error, 0, "the reply is not whole JSON; is a proxy answering? It begins: %.60s",
                  buf_text(&call->received));
        reply.status = 0;
    }
    finish(call, &reply);
}

static void on_progress(HttpTransfer *transfer)
{
    KubeCall *call = (KubeCall *)transfer;
    Buf *received = &call->received;
    size_t used = 0;
    if (http_status(transfer) != 200)
        return;
    call->deadline = monotonic_clock() + call->timeout;
    call->delivering = true;
    if (!call->opened)
        call->line(call->user, NULL, 0);
    call->opened = true;
    for (const char *end; !call->cancelled && used < received->length &&
                          (end = memchr(received->data + used, '\n', received->length - used));) {
        size_t length = (size_t)(end - received->data) - used;
        call->line(call->user, received->data + used, length);
        used += length + 1;
    }
    call->delivering = false;
    buf_drop(received, used);
    if (received->length == 0)
        buf_free(received);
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
    call->too_large = call->received.length + length > (call->line ? KUBE_MAX_LINE : KUBE_MAX_REPLY);
    if (call->too_large)
        return 0;
    buf_add(&call->received, data, length);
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
    const char *impersonate = call->impersonate ? call->impersonate : kube_config(kube)->impersonate;
    TAILQ_REMOVE(&kube->waiting, call, link);
    TAILQ_INSERT_TAIL(&kube->running, call, link);
    kube->normal_running += call->lane == LANE_NORMAL;

    session_prepare(kube->session, call->path, &call->transfer, &call->loan);
    CURL *easy = call->transfer.easy;
    add_header(call, "Accept", call->accept);
    if (impersonate)
        add_header(call, "Impersonate-User", impersonate);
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
    curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, call->method);
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, call->loan.headers);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, call);
    http_start(kube->pools[call->lane], &call->transfer);
}

static KubeCall *next_to_start(const Kube *kube)
{
    KubeCall *call = TAILQ_FIRST(&kube->waiting); /* those of the other lanes stand in front */
    return call && (call->lane != LANE_NORMAL || kube->normal_running < MAX_RUNNING) ? call : NULL;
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
}

static void on_session_changed(void *user)
{
    Kube *kube = user;
    timer_within(&kube->dispatch, 0);
}

KubeCall *kube_stream(Kube *kube, const KubeRequest *request, KubeLine *line, KubeDone *done, void *user)
{
    KubeCall *call = NEW(KubeCall);
    const char *dry_run = !request->dry_run ? "" : strchr(request->path, '?') ? "&dryRun=All" : "?dryRun=All";
    autojson cJSON *body = json_copy(request->body);
    *call = (KubeCall){
        .transfer = {.done = on_done, .progress = on_progress},
        .kube = kube,
        .lane = line              ? LANE_STREAM
                : request->urgent ? LANE_URGENT
                                  : LANE_NORMAL,
        .method = xstrdup(request->method ? request->method : "GET"),
        .path = xformat("%s%s", request->path, dry_run),
        .impersonate = request->impersonate ? xstrdup(request->impersonate) : NULL,
        .content_type = request->content_type ? request->content_type : "application/json",
        .accept = request->accept ? request->accept : "application/json",
        .timeout = request->timeout ? request->timeout : DEFAULT_TIMEOUT,
        .line = line,
        .done = done,
        .user = user,
    };
    /* A DELETE with a body takes its options from there and ignores the query. */
    if (body && request->dry_run && streq(call->method, "DELETE"))
        cJSON_AddItemToArray(json_put_array(body, "dryRun"), cJSON_CreateString("All"));
    call->body = body ? json_print(body) : NULL;
    call->guarded = !request->urgent && !streq(call->method, "GET");
    call->deadline = monotonic_clock() + call->timeout;
    timer_init(&call->timer, on_deadline, call);
    arm(call);
    if (call->lane == LANE_NORMAL)
        TAILQ_INSERT_TAIL(&kube->waiting, call, link);
    else
        TAILQ_INSERT_HEAD(&kube->waiting, call, link);
    timer_within(&kube->dispatch, 0);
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

bool kube_call(Kube *kube, const KubeRequest *request, KubeReply *reply)
{
    Waiter waiter = {.reply = reply};
    Error ignored;
    /* A person who is signing in through a plugin should not race the request's timeout. */
    while (session_ready(kube->session, &ignored) == -EINPROGRESS)
        ev_run(EV_DEFAULT, EVRUN_ONCE);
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
