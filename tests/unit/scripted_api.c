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
