#include "agent/host/healthz.h"

#include "common/io/http.h"

struct Healthz {
    HttpTransfer transfer; /* first, so that the pool's callback can cast it */
    HttpPool *pool;
    const char *url;
    char result[LABEL_SIZE];
    void (*done)(void *user, Probe result);
    void *user;
};

static void on_done(HttpTransfer *transfer, CURLcode code)
{
    Healthz *healthz = (Healthz *)transfer;
    bool ok = code == CURLE_OK && http_status(transfer) == 200;
    if (code == CURLE_OK && !ok)
        FORMAT(healthz->result, "HTTP %d", http_status(transfer));
    else
        COPY(healthz->result, ok ? "ok" : curl_easy_strerror(code));
    healthz->done(healthz->user, ok                              ? PROBE_OK
                                 : code == CURLE_COULDNT_CONNECT ? PROBE_REFUSED
                                                                 : PROBE_FAILED);
}

void healthz_ask(Healthz *healthz)
{
    HttpTransfer *transfer = &healthz->transfer;
    if (transfer->pool)
        return;
    if (!transfer->easy) {
        http_prepare(transfer, healthz->url);
        curl_easy_setopt(transfer->easy, CURLOPT_TIMEOUT_MS, (long)PROBE_TIMEOUT);
        curl_easy_setopt(transfer->easy, CURLOPT_WRITEFUNCTION, http_discard);
    }
    http_start(healthz->pool, transfer);
}

void healthz_cancel(Healthz *healthz)
{
    http_release(&healthz->transfer);
}

const char *healthz_last_result(const Healthz *healthz)
{
    return healthz->result;
}

Healthz *healthz_new(const char *url, void (*done)(void *user, Probe result), void *user)
{
    Healthz *healthz = NEW(Healthz);
    *healthz = (Healthz){.transfer = {.done = on_done},
                         .pool = http_pool_new(),
                         .url = url,
                         .result = "not asked yet",
                         .done = done,
                         .user = user};
    return healthz;
}

void healthz_free(Healthz *healthz)
{
    if (!healthz)
        return;
    healthz_cancel(healthz);
    http_pool_free(healthz->pool);
    free(healthz);
}
