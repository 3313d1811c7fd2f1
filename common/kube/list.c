#include "common/kube/list.h"

#include "common/kube/chain.h"

typedef struct {
    KubeQuery query;
    void (*each)(void *user, const cJSON *object);
    void *user;
    KubeReply *reply;
} Listing;

static bool list_once(void *core, const KubeReply *last, KubeStep *out)
{
    Listing *listing = core;
    out->list = listing->query;
    if (last) {
        *listing->reply = *last;
        listing->reply->body = NULL;
    }
    return !last;
}

static void pass_on(void *core, const cJSON *object)
{
    const Listing *listing = core;
    listing->each(listing->user, object);
}

bool kube_list(Kube *kube, const KubeQuery *query, void (*each)(void *user, const cJSON *object), void *user,
               KubeReply *reply)
{
    Listing listing = {.query = *query, .each = each, .user = user, .reply = reply};
    listing.query.whole = true;
    chain_run(kube, (ChainSpec){.next = list_once, .listed = pass_on, .core = &listing});
    return kube_ok(reply);
}

static void keep(void *array, const cJSON *object)
{
    cJSON_AddItemToArray(array, json_copy(object));
}

bool kube_list_into(Kube *kube, const KubeQuery *query, cJSON *array, KubeReply *reply)
{
    return kube_list(kube, query, keep, array, reply);
}
