#include "common/kube/whoami.h"

cJSON *whoami_question(void)
{
    cJSON *review = cJSON_CreateObject();
    json_put_text(review, "apiVersion", "authentication.k8s.io/v1");
    json_put_text(review, "kind", "SelfSubjectReview");
    return review;
}

const char *whoami_name(const KubeReply *reply)
{
    return json_text(reply->body, "status.userInfo.username");
}
