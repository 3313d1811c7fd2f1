/* Asynchronous gRPC calls over a Unix socket. Each has a connection of its own, so none waits for another. */
#pragma once

#include "common/io/http.h"

#include <protobuf-c/protobuf-c.h>

#define GRPC_MAX_REPLY ((size_t)512 << 10)

typedef struct {
    const char *socket;
    const char *method;                      /* /PACKAGE.SERVICE/METHOD */
    const ProtobufCMessage *request;         /* NULL for one without fields */
    const ProtobufCMessageDescriptor *reply; /* NULL if its fields do not matter */
    Millis timeout;                          /* the server is told of it too */
} GrpcRequest;

typedef struct {
    /* 0, -ECONNREFUSED if nobody listens, -ETIMEDOUT, -EREMOTEIO if the server reports a failure, or another.
     */
    int result;
    const void *message; /* of the request's `reply` type; it holds during the callback */
    Error error;
} GrpcReply;

typedef struct GrpcCall GrpcCall;

/* Runs once, from the loop. The call is freed after it. */
typedef void GrpcDone(void *user, const GrpcReply *reply);

GrpcCall *grpc_call(HttpPool *pool, const GrpcRequest *request, GrpcDone *done, void *user);
void grpc_cancel(GrpcCall *call); /* `done` does not run */
