/* Paged lists. A parsed page takes eight times its size, so nothing holds more than one. */
#pragma once

#include "common/kube/client.h"

typedef struct {
    const char *path;                            /* of the collection, without a query */
    const char *label_selector, *field_selector; /* optional */
    bool metadata_only;
    int page_size; /* 100 if 0 */
} KubeQuery;

/* The path with its selectors, ending in ? or &. */
void query_path(const KubeQuery *query, Buf *out);

/* The request for a page. `next` is "" or the last page's metadata.continue. It borrows `path`. */
KubeRequest query_page(const KubeQuery *query, const char *next, Buf *path);

/* For commands: runs the loop until `each` has seen every object. Returns kube_ok; `reply` has no body. */
bool kube_list(Kube *kube, const KubeQuery *query, void (*each)(void *user, const cJSON *object), void *user,
               KubeReply *reply);
/* The same, for a list that is known to be short: it appends each object to `array`. */
bool kube_list_into(Kube *kube, const KubeQuery *query, cJSON *array, KubeReply *reply);
