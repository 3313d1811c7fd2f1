/* Feeds the input, a line at a time, to a real watch as list pages and events. The linker swaps the client
 * for the fake below. */
#include "common/base/map.h"
#include "common/kube/watch.h"
#include "tests/fuzz/fuzz.h"

static struct {
    KubeLine *line;
    KubeDone *done;
    void *user;
} call;

KubeCall *__wrap_kube_stream(Kube *kube, const KubeRequest *request, KubeLine *line, KubeDone *done,
                             void *user);
KubeCall *__wrap_kube_send(Kube *kube, const KubeRequest *request, KubeDone *done, void *user);
void __wrap_kube_cancel(KubeCall *cancelled);

KubeCall *__wrap_kube_stream(Kube *kube, const KubeRequest *request, KubeLine *line, KubeDone *done,
                             void *user)
{
    assert(!call.done && !strpbrk(request->path, " \r\n"));
    call.line = line;
    call.done = done;
    call.user = user;
    return (KubeCall *)&call;
}

KubeCall *__wrap_kube_send(Kube *kube, const KubeRequest *request, KubeDone *done, void *user)
{
    return __wrap_kube_stream(kube, request, NULL, done, user);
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

void fuzz_watch(const char *data, size_t size)
{
    Map uids = {0};
    Watch *watch = watch_new(
        NULL,
        &(WatchSpec){.query = {"/things"}, .updated = on_updated, .removed = on_removed, .user = &uids});
    for (const char *line = data; call.done && line < data + size; line += strcspn(line, "\n") + 1) {
        if (call.line) {
            call.line(call.user, line, strcspn(line, "\n"));
            continue;
        }
        autojson cJSON *page = json_parse(line, strcspn(line, "\n"));
        TAKE(call.done)(call.user, &(KubeReply){.status = 200, .body = page});
    }
    watch_free(watch);
    map_clear(&uids, NULL);
}
