#include "tests/unit/scripted_api.h"

static const cJSON *list_answer(const cJSON *answers, const KubeQuery *query)
{
    const char *selector = query->field_selector ? query->field_selector : query->label_selector;
    autofree char *key = xformat("%s?%s", query->path, selector ? selector : "");
    return json_member(answers, json_member(answers, key) ? key : query->path);
}

cJSON *run_scripted(ChainSpec chain, const cJSON *answers)
{
    cJSON *writes = cJSON_CreateObject();
    KubeReply reply;
    KubeStep step = {0};
    for (const KubeReply *last = NULL; chain.next(chain.core, last, &step);
         last = &reply, step = (KubeStep){0}) {
        const char *method = step.request.method;
        autofree char *key =
            xformat("%s %s", method ? method : "GET", step.list.path ? "" : step.request.path);
        const cJSON *answer = step.list.path ? list_answer(answers, &step.list) : json_member(answers, key);
        reply = (KubeReply){.status =
                                (int)json_int(answer, "code", answer || method || step.list.path ? 200 : 404),
                            .body = (cJSON *)answer};
        COPY(reply.error.text, json_text(answer, "message"));
        if (method)
            cJSON_AddItemToObject(writes, key, json_copy(step.request.body));
        JSON_EACH (object, cJSON_IsArray(answer) ? answer : NULL, "")
            chain.listed(chain.core, object);
    }
    return writes;
}

static void merge_members(cJSON *object, const cJSON *patch)
{
    JSON_EACH (member, patch, "") {
        cJSON_DeleteItemFromObjectCaseSensitive(object, member->string);
        if (!cJSON_IsNull(member))
            cJSON_AddItemToObject(object, member->string, json_copy(member));
    }
}

void apply_pod_patch(cJSON *pod, const cJSON *patch)
{
    static const char *const maps[] = {"metadata.labels", "metadata.annotations"};
    for (size_t i = 0; i < COUNT(maps); i++)
        merge_members(json_at(pod, maps[i]) ? (cJSON *)json_at(pod, maps[i]) : json_put_object(pod, maps[i]),
                      json_at(patch, maps[i]));
    cJSON *references = (cJSON *)json_at(pod, "metadata.ownerReferences");
    references = references ? references : json_put_array(pod, "metadata.ownerReferences");
    JSON_EACH (reference, patch, "metadata.ownerReferences") {
        cJSON *stored = (cJSON *)json_find(references, "uid", json_text(reference, "uid"));
        if (json_at(reference, "$patch"))
            cJSON_Delete(cJSON_DetachItemViaPointer(references, stored));
        else
            merge_members(stored ? stored : json_append_object(references), reference);
    }
}
