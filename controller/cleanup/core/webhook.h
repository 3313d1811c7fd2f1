/* Opening and restoring an admission webhook configuration. Each is one JSON patch, which changes the failure
 * policies together with the annotation that saves them, and applies only to the version that was read. */
#pragma once

#include "common/base/json.h"

#define WEBHOOKS_API "/apis/admissionregistration.k8s.io/v1"
#define SAVED_POLICIES_ANNOTATION "lifeboat.dev/failure-policies"

/* The plural of Validating- or MutatingWebhookConfiguration, and NULL for any other kind. */
const char *webhook_resource(const char *kind);

bool webhook_is_opened(const cJSON *configuration); /* by Lifeboat */

/* NULL if every webhook is open already. */
cJSON *webhook_open_patch(const cJSON *configuration);

/* `*out` is NULL if Lifeboat has not opened it. Fails if someone has broken the annotation. */
int webhook_restore_patch(const cJSON *configuration, cJSON **out, Error *error);

/* The `clientConfig.service` of each webhook that would be opened, or closed, as a new array. */
cJSON *webhook_services_to_open(const cJSON *configuration);
cJSON *webhook_services_to_close(const cJSON *configuration);

/* The path that lists the first EndpointSlices of such a Service. The caller frees it. */
char *service_slices_path(const cJSON *service);
/* From the list of a Service's EndpointSlices. Without any, as for an ExternalName, nothing is known. An
 * endpoint on a node in doubt does not count: ready is only what its kubelet last said. */
typedef bool NodeDoubt(const void *user, const char *node);
bool service_is_alive(const cJSON *slices, NodeDoubt *is_in_doubt, const void *user);
bool service_is_dead(const cJSON *slices, NodeDoubt *is_in_doubt, const void *user);
