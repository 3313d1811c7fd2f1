#include "common/api/repair.h"

const char *const REPAIR_TARGET_NAMES[REPAIR_TARGET_COUNT] = {
    [REPAIR_NOTHING] = "", [REPAIR_KUBELET] = "kubelet", [REPAIR_RUNTIME] = "runtime"};

const char *const REPAIR_STATE_NAMES[REPAIR_STATE_COUNT] = {[REPAIR_RESTARTING] = "Restarting",
                                                            [REPAIR_REFUSED] = "Refused",
                                                            [REPAIR_FAILED] = "Failed",
                                                            [REPAIR_REPAIRED] = "Repaired"};

const Field REPAIR_ORDER_FIELDS[] = {
    {"attempts", FIELD_INT, AT(RepairOrder, attempts)},
    {"order", FIELD_INT, AT(RepairOrder, id)},
    {"target", FIELD_ENUM, AT(RepairOrder, target), .names = REPAIR_TARGET_NAMES,
     .name_count = REPAIR_TARGET_COUNT},
    {0},
};

const Field REPAIR_STATUS_FIELDS[] = {
    {"order", FIELD_INT, AT(RepairStatus, id)},
    {"target", FIELD_ENUM, AT(RepairStatus, target), .names = REPAIR_TARGET_NAMES,
     .name_count = REPAIR_TARGET_COUNT},
    {"state", FIELD_ENUM, AT(RepairStatus, state), .names = REPAIR_STATE_NAMES,
     .name_count = REPAIR_STATE_COUNT},
    {"message", FIELD_TEXT, AT(RepairStatus, message)},
    {0},
};
