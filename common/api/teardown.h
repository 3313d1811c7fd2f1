/* A teardown is the agent doing a dead kubelet's work for one stateful pod: it stops the pod, releases its
 * volumes, and proves both. This is the controller's order for one, and the agent's answer. */
#pragma once

#include "common/api/stop_order.h"

#define MAX_TEARDOWNS 64 /* on one node */
#define MAX_POD_VOLUMES 16

/* A PersistentVolume of a CSI driver. */
typedef struct {
    char name[NAME_SIZE], driver[LABEL_SIZE], handle[513];
    bool block;
} Volume;

typedef struct {
    StopOrder stop;
    int64_t id; /* differs from that of any earlier order for the pod */
    char boot_id[UID_SIZE];
    bool release; /* until it is set, the agent only checks that it could */
    Volume *volumes;
    size_t volume_count;
} TeardownOrder;

typedef enum {
    TEARDOWN_CHECKING,
    TEARDOWN_STOOD_DOWN,
    TEARDOWN_BLOCKED, /* the check failed, and nothing has been stopped */
    TEARDOWN_RELEASABLE,
    TEARDOWN_STOPPING,
    TEARDOWN_RELEASING,
    TEARDOWN_FAILED,
    TEARDOWN_RELEASED,
    TEARDOWN_STATE_COUNT,
} TeardownState;

typedef struct {
    PodRef ref;
    int64_t id; /* of the order */
    TeardownState state;
    char message[513];
} TeardownStatus;

extern const char *const TEARDOWN_STATE_NAMES[TEARDOWN_STATE_COUNT];
extern const Field TEARDOWN_ORDER_FIELDS[], TEARDOWN_STATUS_FIELDS[];

TeardownOrder teardown_order_copy(const TeardownOrder *order);
void teardown_order_free(TeardownOrder *order);
bool teardown_order_has_volumes(const TeardownOrder *order, const Volume *volumes, size_t count);

const TeardownStatus *teardown_status_of(const TeardownStatus *list, size_t count,
                                         const char *uid); /* or NULL */
