/* Feeds the input, a line at a time, to a real watch as list pages and events. The linker swaps the client
 * for the fake below. */
#include "common/base/map.h"
#include "common/kube/watch.h"
#include "tests/fuzz/fuzz.h"

static struct {
    Sieve sieve;
    KubeLine *line;
    KubeDone *done;
    void *user;
} call;

KubeCall *__wrap_kube_stream(Kube *kube, const KubeRequest *request, KubeLine *line, KubeDone *done,
                             void *user);
void __wrap_kube_cancel(KubeCall *cancelled);

KubeCall *__wrap_kube_stream(Kube *kube, const KubeRequest *request, KubeLine *line, KubeDone *done,
                             void *user)
{
    assert(!call.done && !strpbrk(request->path, " \r\n"));
    sieve_free(&call.sieve);
    call.sieve =
        (Sieve){.shape = request->shape, .trim = request->trim, .split = request->shape == SHAPE_LIST};
    call.line = line;
    call.done = done;
    call.user = user;
    return (KubeCall *)&call;
}

void __wrap_kube_cancel(KubeCall *cancelled)
{
    if (cancelled)
        call.done = NULL;
}

static void on_updated(void *user, const cJSON *object)
{
    const char *uid = json_text(object, "metadata.uid");
    if (!map_get(user, uid))
        map_put(user, uid, user);
}

static void on_removed(void *user, const ObjectId *id)
{
    assert(map_get(user, id->uid)); /* nothing goes that never came */
}

/* One page, or one event. */
static void deliver(const char *text)
{
    sieve_feed(&call.sieve, text, strlen(text));
    autobuf Buf lines = call.sieve.lines;
    call.sieve.lines = (Buf){0};
    for (const char *line = buf_text(&lines); *line && call.done; line += strcspn(line, "\n") + 1)
        call.line(call.user, line, strcspn(line, "\n"));
    autojson cJSON *page = json_parse(buf_text(&call.sieve.rest), call.sieve.rest.length);
    if (call.done && call.sieve.shape == SHAPE_LIST)
        TAKE(call.done)(call.user, &(KubeReply){.status = 200, .body = page});
}

void fuzz_watch(const char *data, size_t size)
{
    Map uids = {0};
    Watch *watch = watch_new(
        NULL,
        &(WatchSpec){.query = {"/things"}, .updated = on_updated, .removed = on_removed, .user = &uids});
    for (const char *line = data; call.done && line < data + size; line += strcspn(line, "\n") + 1) {
        autofree char *text = xformat("%.*s\n", (int)strcspn(line, "\n"), line);
        deliver(text);
    }
    watch_free(watch);
    sieve_free(&call.sieve);
    map_clear(&uids, NULL);
}
