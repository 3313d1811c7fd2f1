/* A server of one request for each connection, which no client can slow down or fill up. */
#pragma once

#include "common/base/base.h"

#define SERVER_MAX_CLIENTS 32
#define SERVER_MAX_REQUEST ((size_t)4096)
#define SERVER_MAX_BACKLOG ((size_t)256 << 10) /* of broadcasts that a follower has not read */
#define SERVER_PATIENCE SECONDS(5)             /* to send a request, and again to read the reply */

typedef struct Server Server;
typedef struct ServerClient ServerClient;

/* Answers with server_send. `request` is NULL if it was too long. Returns true to keep the client as a
 * follower, and false to hang up after the reply. */
typedef bool ServerHandler(void *user, ServerClient *client, const char *request);

/* Takes the listening descriptor. A request ends with `terminator`. */
Server *server_new(int listener, const char *terminator, ServerHandler *handler, void *user);
void server_free(Server *server);
void server_send(ServerClient *client, const char *text);
void server_broadcast(Server *server, const char *text); /* to the followers */
