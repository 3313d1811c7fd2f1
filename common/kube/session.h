/* Keeps the server's address and our credentials current, and puts them on each transfer. */
#pragma once

#include "common/io/http.h"
#include "common/io/loop.h"
#include "common/kube/kubeconfig.h"

/* The first of these that applies is used: `path`, $KUBECONFIG, the pod's service account, then the first of
 * `defaults` that exists, or ~/.kube/config if there are none. The strings must outlive the session. */
typedef struct {
    const char *path;
    const char *context;
    const char *defaults[3];
    const char *impersonation; /* header lines in place of the kubeconfig's, or NULL */
    Millis timeout;            /* for a request that names none, or 0 */
    bool wait;                 /* for a default that does not exist yet, or is broken */
    bool interactive; /* a person's command: plugins may ask questions, and the proxy variables apply */
} KubeSource;

typedef struct Session Session;

/* `changed` runs when session_ready may have a new answer. */
int session_new(const KubeSource *source, Callback *changed, void *user, Session **out, Error *error);
void session_free(Session *session);

/* Has whatever was rotated reloaded for later requests. 0 if a request can start, -EINPROGRESS if that is
 * about to be known. */
int session_ready(Session *session, Error *error);

/* What a transfer borrows until it is released. */
typedef struct {
    struct curl_slist *headers, *resolve, *connect_to;
} SessionLoan;

/* Prepares the transfer. Add to `loan->headers`, then set CURLOPT_HTTPHEADER. */
void session_prepare(Session *session, const char *path, HttpTransfer *transfer, SessionLoan *loan);
void session_impersonate(const Session *session,
                         SessionLoan *loan); /* as the source or the kubeconfig says */
void session_return(SessionLoan *loan);
void session_refused(Session *session); /* after a 401 */

const Kubeconfig *session_config(const Session *session); /* NULL while it waits for one */
