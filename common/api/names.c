#include "common/api/names.h"

const char *const KUBELET_STATE_NAMES[KUBELET_STATE_COUNT] = {
    [KUBELET_UNKNOWN] = "Unknown",           [KUBELET_HEALTHY] = "Healthy",
    [KUBELET_RESTARTING] = "Restarting",     [KUBELET_STOPPED] = "Stopped",
    [KUBELET_UNRESPONSIVE] = "Unresponsive",
};
