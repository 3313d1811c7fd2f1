#include "common/kube/list.h"

bool kube_list(Kube *kube, const KubeQuery *query, void (*each)(void *user, const cJSON *object), void *user,
               KubeReply *reply)
{
    autofree char *next = xstrdup("");
    do {
        autobuf Buf path = {0};
        KubeRequest request = query_page(query, next, &path);
        bool ok = kube_call(kube, &request, reply);
        autojson cJSON *page = TAKE(reply->body);
        if (!ok)
            return false;
        JSON_EACH (object, page, "items")
            each(user, object);
        free(next);
        next = xstrdup(json_text(page, "metadata.continue"));
    } while (*next);
    return true;
}

static void keep(void *array, const cJSON *object)
{
    cJSON_AddItemToArray(array, json_copy(object));
}

bool kube_list_into(Kube *kube, const KubeQuery *query, cJSON *array, KubeReply *reply)
{
    return kube_list(kube, query, keep, array, reply);
}
