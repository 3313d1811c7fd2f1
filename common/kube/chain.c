#include "common/kube/chain.h"

struct Chain {
    Kube *kube;
    ChainSpec spec;
    KubeStep step;
    KubeCall *call;
    Timer start;
};

static void on_reply(void *user, KubeReply *reply);

static void on_item(void *user, const char *line, size_t length)
{
    const Chain *chain = user;
    autojson cJSON *object = json_parse(line, length);
    if (object)
        chain->spec.listed(chain->spec.core, object);
}

static void send_step(Chain *chain, const char *page)
{
    autobuf Buf path = {0};
    KubeRequest request =
        chain->step.list.path ? query_page(&chain->step.list, page, &path) : chain->step.request;
    chain->call = kube_stream(chain->kube, &request, chain->step.list.path ? on_item : NULL, on_reply, chain);
}

static void advance(Chain *chain, const KubeReply *last)
{
    ChainSpec spec = chain->spec;
    chain->step = (KubeStep){0};
    if (spec.next(spec.core, last, &chain->step)) {
        send_step(chain, "");
        return;
    }
    chain_cancel(chain);
    spec.done(spec.user);
}

static void on_reply(void *user, KubeReply *reply)
{
    Chain *chain = user;
    const cJSON *page = chain->step.list.path && kube_ok(reply) ? reply->body : NULL;
    chain->call = NULL;

    if (*json_text(page, "metadata.continue"))
        send_step(chain, json_text(page, "metadata.continue"));
    else
        advance(chain, reply);
}

static void begin(void *chain)
{
    advance(chain, NULL);
}

Chain *chain_start(Kube *kube, const ChainSpec *spec)
{
    Chain *chain = NEW(Chain);
    *chain = (Chain){.kube = kube, .spec = *spec};
    timer_init(&chain->start, begin, chain);
    timer_after(&chain->start, 0);
    return chain;
}

void chain_cancel(Chain *chain)
{
    if (!chain)
        return;
    timer_stop(&chain->start);
    kube_cancel(chain->call);
    free(chain);
}

static void set_flag(void *flag)
{
    *(bool *)flag = true;
}

void chain_run(Kube *kube, ChainSpec spec)
{
    bool done = false;
    spec.done = set_flag;
    spec.user = &done;
    kube_await_credentials(kube);
    chain_start(kube, &spec);
    loop_until(&done);
}
