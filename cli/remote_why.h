/* `lifeboat why` through the API: from the agent's findings in its NodeReport, or else from the pod alone. */
#pragma once

#include "common/kube/client.h"

/* On failure it has said why. `refusal` is what this machine's own agent has said of the pod, or "". */
ExitCode ask_cluster_why(Kube *kube, const char *namespace, const char *name, const char *refusal,
                         cJSON **out);
