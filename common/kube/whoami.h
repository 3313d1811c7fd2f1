/* Asking the API server who it takes us for, with a POST. It answers from Kubernetes 1.28 on. */
#pragma once

#include "common/api/request.h"

#define WHOAMI_PATH "/apis/authentication.k8s.io/v1/selfsubjectreviews"

cJSON *whoami_question(void);

/* "" if the reply does not tell. */
const char *whoami_name(const KubeReply *reply);
