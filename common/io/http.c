#include "common/io/http.h"

#include "common/base/version.h"
#include "common/io/loop.h"

#include <netinet/in.h>
#include <netinet/tcp.h>

/* A silent peer is probed after 4 s and given up after 7 s. That outlasts a 5 s cut, and leaves time to
 * reconnect before the controller counts an agent as overdue. */
enum {
    KEEPALIVE_IDLE_S = 4,
    KEEPALIVE_INTERVAL_S = 1,
    DEAD_PEER_MS = 7000
};

struct HttpPool {
    CURLM *multi;
    Timer timer;
    HttpTransfer *progressed;
};

typedef struct {
    Io io;
    HttpPool *pool;
} Socket;

static void unlink_progressed(HttpTransfer *transfer)
{
    HttpTransfer **link = &transfer->pool->progressed;
    while (*link && *link != transfer)
        link = &(*link)->next_progressed;
    if (*link)
        *link = transfer->next_progressed;
    transfer->progressed = false;
}

static void leave_pool(HttpTransfer *transfer)
{
    unlink_progressed(transfer);
    curl_multi_remove_handle(transfer->pool->multi, transfer->easy);
    transfer->pool = NULL;
}

/* Callbacks run only here, after libcurl has returned, so that they are free to start and end transfers. */
static void drive(HttpPool *pool, curl_socket_t fd, int events)
{
    int count;
    curl_multi_socket_action(pool->multi, fd, events, &count);
    while (pool->progressed) {
        HttpTransfer *transfer = pool->progressed;
        unlink_progressed(transfer);
        transfer->progress(transfer);
    }
    for (const CURLMsg *message; (message = curl_multi_info_read(pool->multi, &count));) {
        char *owner;
        CURLcode result = message->data.result;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &owner);
        HttpTransfer *transfer = (void *)owner;
        leave_pool(transfer);
        transfer->done(transfer, result);
    }
}

static void on_ready(void *user, int events)
{
    const Socket *socket = user;
    drive(socket->pool, socket->io.watcher.fd,
          (events & EV_READ ? CURL_CSELECT_IN : 0) | (events & EV_WRITE ? CURL_CSELECT_OUT : 0));
}

static void on_timeout(void *user)
{
    drive(user, CURL_SOCKET_TIMEOUT, 0);
}

static int watch_socket(CURL *easy, curl_socket_t fd, int what, void *user, void *assigned)
{
    HttpPool *pool = user;
    Socket *socket = assigned;
    if (what == CURL_POLL_REMOVE) {
        if (socket)
            io_stop(&socket->io);
        free(socket);
        return 0;
    }
    if (!socket) {
        socket = NEW(Socket);
        socket->pool = pool;
        io_init(&socket->io, on_ready, socket);
        curl_multi_assign(pool->multi, fd, socket);
    }
    io_watch(&socket->io, fd, (what & CURL_POLL_IN ? EV_READ : 0) | (what & CURL_POLL_OUT ? EV_WRITE : 0));
    return 0;
}

static int set_timeout(CURLM *multi, long delay_ms, void *user)
{
    HttpPool *pool = user;
    if (delay_ms < 0)
        timer_stop(&pool->timer);
    else
        timer_after(&pool->timer, delay_ms);
    return 0;
}

HttpPool *http_pool_new(void)
{
    HttpPool *pool = NEW(HttpPool);
    timer_init(&pool->timer, on_timeout, pool);
    pool->multi = curl_multi_init();
    assert(pool->multi);
    curl_multi_setopt(pool->multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
    curl_multi_setopt(pool->multi, CURLMOPT_SOCKETDATA, pool);
    curl_multi_setopt(pool->multi, CURLMOPT_TIMERFUNCTION, set_timeout);
    curl_multi_setopt(pool->multi, CURLMOPT_TIMERDATA, pool);
    /* The default follows the number of running transfers, and so drops warm connections after each burst. */
    curl_multi_setopt(pool->multi, CURLMOPT_MAXCONNECTS, (long)HTTP_MAX_CONNECTIONS);
    return pool;
}

void http_pool_free(HttpPool *pool)
{
    if (!pool)
        return;
    curl_multi_cleanup(pool->multi);
    timer_stop(&pool->timer);
    free(pool);
}

static int tune_socket(void *user, curl_socket_t fd, curlsocktype purpose)
{
    setsockopt(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, &(int){DEAD_PEER_MS}, sizeof(int));
    return CURL_SOCKOPT_OK;
}

static curl_socket_t open_socket(void *user, curlsocktype purpose, struct curl_sockaddr *address)
{
    HttpTransfer *transfer = user;
    return transfer->socket = socket(address->family, address->socktype | SOCK_CLOEXEC,
                                     address->protocol); /* not for hooks */
}

void http_prepare(HttpTransfer *transfer, const char *url)
{
    autofree char *user_agent = xformat("lifeboat/%s", LIFEBOAT_VERSION);
    CURL *easy = transfer->easy = curl_easy_init();
    assert(easy);
    transfer->problem[0] = '\0';
    transfer->socket = -1;
    curl_easy_setopt(easy, CURLOPT_URL, url);
    curl_easy_setopt(easy, CURLOPT_PRIVATE, transfer);
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, transfer->problem);
    curl_easy_setopt(easy, CURLOPT_USERAGENT, user_agent);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_PROXY, "");
    /* Over HTTP/2, an open watch keeps a dead connection in use, and every retry joins it. */
    curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPIDLE, (long)KEEPALIVE_IDLE_S);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPINTVL, (long)KEEPALIVE_INTERVAL_S);
    curl_easy_setopt(easy, CURLOPT_OPENSOCKETFUNCTION, open_socket);
    curl_easy_setopt(easy, CURLOPT_OPENSOCKETDATA, transfer);
    curl_easy_setopt(easy, CURLOPT_SOCKOPTFUNCTION, tune_socket);
}

void http_start(HttpPool *pool, HttpTransfer *transfer)
{
    transfer->pool = pool;
    CURLMcode result = curl_multi_add_handle(pool->multi, transfer->easy);
    assert(result == CURLM_OK);
}

void http_progressed(HttpTransfer *transfer)
{
    if (transfer->progressed)
        return;
    transfer->progressed = true;
    transfer->next_progressed = transfer->pool->progressed;
    transfer->pool->progressed = transfer;
}

void http_release(HttpTransfer *transfer)
{
    if (transfer->pool)
        leave_pool(transfer);
    curl_easy_cleanup(TAKE(transfer->easy));
}

size_t http_discard(char *data, size_t size, size_t length, void *user)
{
    return length;
}

int http_status(const HttpTransfer *transfer)
{
    long status = 0;
    curl_easy_getinfo(transfer->easy, CURLINFO_RESPONSE_CODE, &status);
    return (int)status;
}

const char *http_problem(const HttpTransfer *transfer, CURLcode result)
{
    return *transfer->problem ? transfer->problem : curl_easy_strerror(result);
}

/* Some versions of libcurl tell of a connection only once TLS is up, so this asks the kernel. */
bool http_is_connected(const HttpTransfer *transfer)
{
    struct sockaddr_storage peer;
    return transfer->socket < 0 ||
           getpeername(transfer->socket, (struct sockaddr *)&peer, &(socklen_t){sizeof peer}) == 0;
}
