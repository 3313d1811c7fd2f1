/* The containers of a pod as the runtime lists them. gVisor and Kata run all of them inside one sandbox, so
 * the host's cgroups show none. */
#pragma once

#include "agent/context.h"
#include "common/io/grpc.h"

/* A zeroed one is ready. It must not move. */
typedef struct {
    GrpcCall *call;
    RuntimeListing listing;
    Millis listed_at; /* when the last call ended */
    RunningContainer *containers;
    size_t count;
} HiddenContainers;

/* Adds the runtime's last answer to what the cgroups show, and asks for a newer one. It never waits. */
void hidden_containers_add(HiddenContainers *hidden, const Agent *agent, const char *pod_uid,
                           PodProcesses *out);
void hidden_containers_free(HiddenContainers *hidden);
