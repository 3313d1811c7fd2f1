#include "common/io/server.h"

#include "common/base/buf.h"
#include "common/io/loop.h"

#include <sys/socket.h>
#include <unistd.h>

typedef enum {
    CLIENT_FREE,
    CLIENT_ASKING,
    CLIENT_ANSWERED,
    CLIENT_FOLLOWING
} ClientState;

struct ServerClient {
    Server *server;
    ClientState state;
    int fd;
    Io io;
    Timer patience;
    Millis accepted_at;
    Buf in, out;
};

struct Server {
    int listener;
    Io io;
    Timer resume;
    const char *terminator;
    ServerHandler *handler;
    void *user;
    ServerClient clients[SERVER_MAX_CLIENTS];
};

static void hang_up(void *user)
{
    ServerClient *client = user;
    if (client->state == CLIENT_FREE)
        return;
    io_stop(&client->io);
    timer_stop(&client->patience);
    close(client->fd);
    buf_free(&client->in);
    buf_free(&client->out);
    client->state = CLIENT_FREE;
}

static void flush(ServerClient *client)
{
    ssize_t sent = send(client->fd, client->out.data, client->out.length, MSG_NOSIGNAL);
    if (sent > 0)
        buf_drop(&client->out, (size_t)sent);
    if ((sent < 0 && errno != EAGAIN) || (client->out.length == 0 && client->state == CLIENT_ANSWERED)) {
        hang_up(client);
    } else if (client->out.length == 0) {
        buf_free(&client->out);
        timer_stop(&client->patience);
        io_watch(&client->io, client->fd, EV_READ); /* to see it leave */
    } else {
        timer_within(&client->patience, SERVER_PATIENCE);
        io_watch(&client->io, client->fd, EV_WRITE);
    }
}

static void answer(ServerClient *client, const char *request)
{
    const Server *server = client->server;
    client->state = server->handler(server->user, client, request) ? CLIENT_FOLLOWING : CLIENT_ANSWERED;
    timer_stop(&client->patience);
    flush(client);
}

static void receive(ServerClient *client)
{
    char chunk[SERVER_MAX_REQUEST + 1];
    ssize_t length = recv(client->fd, chunk, sizeof chunk, 0);
    if (length < 0 && errno == EAGAIN)
        return;
    if (length <= 0 || client->state != CLIENT_ASKING) {
        hang_up(client);
        return;
    }
    buf_add(&client->in, chunk, (size_t)length);
    char *end = strstr(client->in.data, client->server->terminator);
    if (end)
        *end = '\0';
    if (client->in.length > SERVER_MAX_REQUEST)
        answer(client, NULL);
    else if (end)
        answer(client, client->in.data);
}

static void on_client(void *user, int events)
{
    if (events & EV_WRITE)
        flush(user);
    else
        receive(user);
}

/* With no slot free, the oldest client makes room, a follower last. So idle clients lock nobody out. */
static ServerClient *free_slot(Server *server)
{
    ServerClient *victim = server->clients;
    for (ServerClient *client = server->clients; client < server->clients + SERVER_MAX_CLIENTS; client++) {
        if (client->state == CLIENT_FREE)
            return client;
        bool follows = client->state == CLIENT_FOLLOWING, victim_follows = victim->state == CLIENT_FOLLOWING;
        if (follows == victim_follows ? client->accepted_at < victim->accepted_at : victim_follows)
            victim = client;
    }
    hang_up(victim);
    return victim;
}

static void on_listener(void *user, int events)
{
    Server *server = user;
    int fd = accept4(server->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd < 0) {
        if (errno != EAGAIN && errno != ECONNABORTED) { /* out of descriptors, say: do not spin */
            io_stop(&server->io);
            timer_after(&server->resume, SECONDS(1));
        }
        return;
    }
    ServerClient *client = free_slot(server);
    *client =
        (ServerClient){.server = server, .state = CLIENT_ASKING, .fd = fd, .accepted_at = monotonic_clock()};
    io_init(&client->io, on_client, client);
    io_watch(&client->io, fd, EV_READ);
    timer_init(&client->patience, hang_up, client);
    timer_after(&client->patience, SERVER_PATIENCE);
}

static void start_accepting(void *user)
{
    Server *server = user;
    io_watch(&server->io, server->listener, EV_READ);
}

Server *server_new(int listener, const char *terminator, ServerHandler *handler, void *user)
{
    Server *server = NEW(Server);
    server->listener = listener;
    server->terminator = terminator;
    server->handler = handler;
    server->user = user;
    io_init(&server->io, on_listener, server);
    timer_init(&server->resume, start_accepting, server);
    start_accepting(server);
    return server;
}

void server_free(Server *server)
{
    if (!server)
        return;
    for (size_t i = 0; i < SERVER_MAX_CLIENTS; i++)
        hang_up(&server->clients[i]);
    io_stop(&server->io);
    timer_stop(&server->resume);
    close(server->listener);
    free(server);
}

void server_send(ServerClient *client, const char *text)
{
    buf_add(&client->out, text, strlen(text));
}

void server_broadcast(Server *server, const char *text)
{
    for (ServerClient *client = server->clients; client < server->clients + SERVER_MAX_CLIENTS; client++) {
        if (client->state != CLIENT_FOLLOWING)
            continue;
        server_send(client, text);
        if (client->out.length > SERVER_MAX_BACKLOG)
            hang_up(client);
        else
            flush(client);
    }
}
