/* Finds a volume's CSI driver as the kubelet does, and has it unpublish and unstage the volume. */
#pragma once

#include "agent/host/volumes.h"
#include "agent/volumes/core/teardown_task.h"
#include "common/io/grpc.h"

typedef struct {
    char socket[SOCKET_PATH_SIZE];
    bool stages;
} CsiDriver;

/* The pointers must hold until the call ends. */
typedef struct {
    TeardownTask task; /* TASK_FIND_DRIVER fills in `driver`; TASK_UNPUBLISH and TASK_UNSTAGE use it */
    const PodVolumes *pod;
    const PodVolume *volume;
    const cJSON *registry;
    CsiDriver *driver;
    void (*done)(void *user,
                 const char *problem); /* from the loop, with NULL on success; the call is freed by then */
    void *user;
} CsiRequest;

typedef struct CsiCall CsiCall;

CsiCall *csi_call(HttpPool *pool, const CsiRequest *request);
void csi_cancel(CsiCall *call); /* `done` does not run */
