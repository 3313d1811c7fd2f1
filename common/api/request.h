/* A request to the Kubernetes API and its reply, as plain data. common/kube/client.h sends them. */
#pragma once

#include "common/base/buf.h"
#include "common/base/json.h"
#include "common/base/sieve.h"

#define MERGE_PATCH "application/merge-patch+json"
#define JSON_PATCH "application/json-patch+json"
#define STRATEGIC_PATCH "application/strategic-merge-patch+json"

typedef struct {
    const char *method; /* GET if NULL */
    const char *path;   /* with its query */
    const cJSON *body;
    const char *content_type; /* a constant; JSON if NULL */
    const char *accept;       /* a constant; JSON if NULL */
    const char *impersonate;  /* a user name */
    Millis
        timeout; /* from now, queueing included; 10 s if 0. The client adds to it while the server is slow. */
    Shape shape; /* of the reply */
    Trim trim;
    bool tell_timeout;   /* so that the server does not carry the request out long after we have given up */
    bool by_any_replica; /* past the write guard */
    bool urgent;         /* on a connection of its own, ahead of the queue and past the write guard */
    bool dry_run;        /* the server checks the write and stores nothing */
} KubeRequest;

typedef struct {
    int status;         /* 0 if no whole, valid answer came */
    cJSON *body;        /* the callback may TAKE it */
    Millis retry_after; /* from a 429, or 0 */
    Millis took;        /* from when it left the queue */
    bool timed_out;
    bool late;   /* it was read after its deadline, so this process may have been frozen meanwhile */
    Error error; /* unless kube_ok */
} KubeReply;

static inline bool kube_ok(const KubeReply *reply)
{
    return reply->status >= 200 && reply->status < 300;
}

/* Whether authorization, admission or validation said no. A webhook that is down says no too. */
bool kube_refused(const KubeReply *reply);

typedef struct {
    const char *path;                            /* of the collection, without a query */
    const char *label_selector, *field_selector; /* optional */
    bool metadata_only;
    bool whole;      /* no object is cut to size: for kinds that tenants cannot write, and for commands */
    bool from_cache; /* the API server's, which is indexed by node, but may be behind and is not paged */
    int page_size;   /* 100 if 0 */
} KubeQuery;

Trim query_trim(const KubeQuery *query);

/* The path with its selectors, ending in ? or &. */
void query_path(const KubeQuery *query, Buf *out);

/* The request for a page. `next` is "" or the last page's metadata.continue. It borrows `path`. */
KubeRequest query_page(const KubeQuery *query, const char *next, Buf *path);

/* What a core that works through several requests wants next: a list if `list.path` is set, or else
 * `request`. Its strings and body belong to the core, and hold until it is asked again. */
typedef struct {
    KubeQuery list;
    KubeRequest request;
} KubeStep;
