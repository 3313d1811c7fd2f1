/* A pool of HTTP/1.1 connections: libcurl's multi interface on the loop. */
#pragma once

#include "common/base/base.h"

#include <curl/curl.h>

/* That a pool keeps open: enough for the controller's failovers, reports and preflights at their limits. */
#define HTTP_MAX_CONNECTIONS 68

typedef struct HttpPool HttpPool;

/* Lives in the caller's own struct. Set options on `easy` between http_prepare and http_start. */
typedef struct HttpTransfer {
    CURL *easy;
    HttpPool *pool;
    char problem[CURL_ERROR_SIZE];
    /* The transfer has left the pool, and this may release it. */
    void (*done)(struct HttpTransfer *transfer, CURLcode result);
    /* Optional: runs outside libcurl, after the write callback has called http_progressed. */
    void (*progress)(struct HttpTransfer *transfer);
    struct HttpTransfer *next_progressed;
    bool progressed;
    int socket; /* that it opened, or -1 if it uses an older connection */
} HttpTransfer;

HttpPool *http_pool_new(void);
void http_pool_free(HttpPool *pool); /* release its transfers first */

void http_prepare(HttpTransfer *transfer, const char *url);
void http_start(HttpPool *pool, HttpTransfer *transfer);
void http_progressed(HttpTransfer *transfer);
void http_release(HttpTransfer *transfer); /* at any stage; an unfinished one loses its connection */

/* A write callback for a body that does not matter. */
size_t http_discard(char *data, size_t size, size_t length, void *user);

bool http_is_connected(const HttpTransfer *transfer);
int http_status(const HttpTransfer *transfer);
const char *http_problem(const HttpTransfer *transfer, CURLcode result);
