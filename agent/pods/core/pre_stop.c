#include "agent/pods/core/pre_stop.h"

#include "common/base/buf.h"

void pre_stop_free(PreStop *hook)
{
    for (size_t i = 0; i < hook->word_count; i++)
        free(hook->words[i]);
    free(hook->words);
    free(hook->url);
}

/* By number or by name. Returns 0 if there is none. */
static int64_t port_of(const cJSON *request, const char *ports_text)
{
    autojson cJSON *ports = json_parse(ports_text, strlen(ports_text));
    const char *name = json_text(request, "port");
    return json_int(request, "port", json_int(json_find(ports, "name", name), "containerPort", 0));
}

/* libcurl would look a name up in a way that can block the agent. */
static bool is_address(const char *host)
{
    const char *digits = strchr(host, ':') ? "0123456789abcdefABCDEF:." : "0123456789.";
    return streq(host, "localhost") || (*host && !host[strspn(host, digits)]);
}

static void add_path(Buf *url, const char *path)
{
    buf_printf(url, "%s", *path == '/' ? "" : "/");
    for (const unsigned char *c = (const unsigned char *)path; *c; c++)
        buf_printf(url, *c > ' ' && *c < 0x7f ? "%c" : "%%%02X", *c);
}

static int parse_request(const cJSON *request, const char *ports, const char *pod_ip, PreStop *out,
                         Error *error)
{
    const char *host = *json_text(request, "host") ? json_text(request, "host") : pod_ip;
    int64_t port = port_of(request, ports);
    if (!is_address(host))
        return error_set(error, -EINVAL,
                         *host ? "its host is a name, and the agent looks none up"
                               : "the pod's address is not known");
    if (port < 1 || port > UINT16_MAX)
        return error_set(error, -EINVAL, "the container has no such port");
    Buf url = {0};
    buf_printf(&url, strchr(host, ':') ? "%s://[%s]:%d" : "%s://%s:%d",
               streq(json_text(request, "scheme"), "HTTPS") ? "https" : "http", host, (int)port);
    add_path(&url, json_text(request, "path"));
    out->url = buf_take(&url);
    JSON_EACH (header, request, "httpHeaders") {
        char *line = *APPEND(out->words, out->word_count) =
            xformat("%s: %s", json_text(header, "name"), json_text(header, "value"));
        if (strpbrk(line, "\r\n"))
            return error_set(error, -EINVAL, "one of its headers has a line break");
    }
    return 0;
}

int pre_stop_parse(const char *handler, const char *ports, const char *pod_ip, PreStop *out, Error *error)
{
    autojson cJSON *hook = json_parse(handler, strlen(handler));
    *out = (PreStop){.kind = json_at(hook, "httpGet") ? PRE_STOP_HTTP
                             : json_at(hook, "sleep") ? PRE_STOP_SLEEP
                                                      : PRE_STOP_EXEC,
                     .sleep = SECONDS(MIN(MAX(json_int(hook, "sleep.seconds", 0), 0), INT32_MAX))};
    if (out->kind == PRE_STOP_HTTP)
        return parse_request(json_at(hook, "httpGet"), ports, pod_ip, out, error);
    JSON_EACH (word, hook, "exec.command")
        *APPEND(out->words, out->word_count) = xstrdup(json_text(word, ""));
    return out->word_count || out->kind == PRE_STOP_SLEEP
               ? 0
               : error_set(error, -EINVAL, "it is no exec, httpGet or sleep");
}

void pre_stop_drop_tls(PreStop *hook)
{
    autofree char *secure = hook->url;
    size_t kept = 0;
    hook->url = xformat("http%s", strchr(secure, ':'));
    for (size_t i = 0; i < hook->word_count; i++)
        if (strncasecmp(hook->words[i], "Authorization:", strlen("Authorization:")) == 0)
            free(hook->words[i]);
        else
            hook->words[kept++] = hook->words[i];
    hook->word_count = kept;
}
