/* Asynchronous requests to the Kubernetes API. Callers know what is safe to repeat, so it retries only a
 * command's request that got 429. After any 429 it starts no ordinary request until Retry-After has passed.
 */
#pragma once

#include "common/api/request.h"
#include "common/kube/session.h"

#define KUBE_MAX_REPLY ((size_t)32 << 20)
#define KUBE_MAX_LINE ((size_t)4 << 20) /* of one event or item, once it is trimmed */

typedef struct Kube Kube;
typedef struct KubeCall KubeCall;

/* Runs once, from the loop and never from within kube_send. The call is freed after it. */
typedef void KubeDone(void *user, KubeReply *reply);

/* Gets each event of a watch, and first NULL when the server has accepted it; or each item of a list, which
 * the reply then lacks. It may cancel the call. */
typedef void KubeLine(void *user, const char *line, size_t length);

int kube_new(const KubeSource *source, Kube **out, Error *error);
void kube_free(Kube *kube); /* cancels every call */
void kube_free_pointer(Kube **kube);

KubeCall *kube_send(Kube *kube, const KubeRequest *request, KubeDone *done, void *user);
/* For SHAPE_EVENTS or SHAPE_LIST. `timeout` bounds each silence, and not the whole. */
KubeCall *kube_stream(Kube *kube, const KubeRequest *request, KubeLine *line, KubeDone *done, void *user);
void kube_cancel(KubeCall *call); /* `done` does not run */

/* No write starts after this moment, and one that is under way then is given up. The default is NEVER. */
void kube_allow_writes_until(Kube *kube, Millis moment);

const Kubeconfig *kube_config(const Kube *kube); /* NULL while it waits for one */

/* The same, but it looks for one now, and says why there is none. */
const Kubeconfig *kube_poll_config(Kube *kube, Error *error);

/* For commands: a person who is signing in through a plugin should not race a request's timeout. */
void kube_await_credentials(Kube *kube);

/* For commands: runs the loop until the answer is there. The caller frees `reply->body`. Returns kube_ok. */
bool kube_call(Kube *kube, const KubeRequest *request, KubeReply *reply);
/* The same for a read: the object, which the caller frees, or NULL. `reply` has no body. */
cJSON *kube_get(Kube *kube, const char *path, KubeReply *reply);
