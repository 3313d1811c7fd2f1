/* The controller's order to restart a hung kubelet or runtime, and what became of it. */
#pragma once

#include "common/api/codec.h"

typedef enum {
    REPAIR_NOTHING,
    REPAIR_KUBELET,
    REPAIR_RUNTIME,
    REPAIR_TARGET_COUNT,
} RepairTarget;

/* It stays in the report for a while after its target is withdrawn, so that every leader knows the count. */
typedef struct {
    int64_t attempts; /* 0 if there has been no order lately */
    int64_t id;       /* the agent carries each out once */
    RepairTarget target;
} RepairOrder;

typedef enum {
    REPAIR_RESTARTING,
    REPAIR_REFUSED,
    REPAIR_FAILED,
    REPAIR_REPAIRED,
    REPAIR_STATE_COUNT,
} RepairState;

typedef struct {
    int64_t id; /* 0 if there has been no order */
    RepairTarget target;
    RepairState state;
    char message[257];
} RepairStatus;

extern const char *const REPAIR_TARGET_NAMES[REPAIR_TARGET_COUNT],
    *const REPAIR_STATE_NAMES[REPAIR_STATE_COUNT];
extern const Field REPAIR_ORDER_FIELDS[], REPAIR_STATUS_FIELDS[];
