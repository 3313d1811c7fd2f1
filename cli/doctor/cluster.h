/* What Lifeboat needs of the cluster. */
#pragma once

#include "common/kube/client.h"

/* False if the API server could not be asked. */
bool doctor_check_cluster(cJSON *checks, Kube *kube);

/* Only the credentials and their rights. */
void doctor_check_sign_in(cJSON *checks, Kube *kube);
