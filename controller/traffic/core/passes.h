/* When a node's pods are marked, and when the marks are removed. The report says `trafficDiverted` from
 * before the first mark until after the last is gone, so that any leader knows to look for them. */
#pragma once

#include "controller/traffic/core/diversion.h"

typedef enum {
    PASS_NONE,
    PASS_DIVERT,
    PASS_RESTORE,
} PassKind;

/* A zeroed one is ready. It lasts for as long as the report says `trafficDiverted`. */
typedef struct {
    PassKind last;
    Millis repeat_at;
    bool failure_explained, diversion_explained;
} PassHistory;

PassKind pass_due(const Cluster *cluster, const Node *node, const PassHistory *history, Millis now);
void pass_ended(const Cluster *cluster, Node *node, PassHistory *history, PassKind kind,
                const DiversionResult *result, Millis now);
