#include "common/api/request.h"

#include "common/base/text.h"

bool kube_refused(const KubeReply *reply)
{
    return reply->status == 400 || reply->status == 403 || reply->status == 422 ||
           (reply->status && !kube_ok(reply) && strstr(json_text(reply->body, "message"), " webhook \""));
}

static void add_parameter(Buf *out, const char *name, const char *value)
{
    if (!value || !*value)
        return;
    buf_printf(out, "%s=", name);
    url_encode(out, value);
    buf_add(out, "&", 1);
}

Trim query_trim(const KubeQuery *query)
{
    /* Whoever follows metadata alone may want its managed fields. */
    return query->whole ? TRIM_UNUSED : query->metadata_only ? TRIM_SIZE : TRIM_BOTH;
}

void query_path(const KubeQuery *query, Buf *out)
{
    buf_printf(out, "%s?", query->path);
    add_parameter(out, "labelSelector", query->label_selector);
    add_parameter(out, "fieldSelector", query->field_selector);
}

KubeRequest query_page(const KubeQuery *query, const char *next, Buf *path)
{
    query_path(query, path);
    add_parameter(path, "continue", next);
    add_parameter(path, "resourceVersion", query->from_cache && !*next ? "0" : NULL);
    buf_printf(path, "limit=%d", query->page_size ? query->page_size : 100);
    return (KubeRequest){
        .path = path->data,
        .accept =
            query->metadata_only ? "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1" : NULL,
        .timeout = SECONDS(30),
        .shape = SHAPE_LIST,
        .trim = query_trim(query),
    };
}
