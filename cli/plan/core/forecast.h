/* What the controller's own cores would do with each pod of a lost node. */
#pragma once

#include "cli/plan/core/scene.h"

typedef enum {
    PROSPECT_MOVES,
    PROSPECT_HELD,
    PROSPECT_STAYS,
    PROSPECT_UNPROTECTED,
    PROSPECT_COUNT,
} ProspectKind;

extern const char *const PROSPECT_NAMES[PROSPECT_COUNT];

typedef struct {
    ProspectKind kind;
    int order;          /* from 1, for a pod that moves */
    const char *action; /* the same: Release, ForceDelete or ReleaseVolumes; otherwise "" */
    HoldText why;       /* without a hold, only the message is set */
} Prospect;

typedef struct {
    const cJSON *object;
    Pod *pod;
    Prospect prospect;
} PodForecast;

/* Makes the preflight that the action asks for. The caller frees the result. */
typedef Preflight *RunPreflight(void *user, const Cluster *cluster, const Action *action);

/* `pods` are all of the node's, and are noted in the cluster. Returns how the controller would see the loss.
 */
Loss forecast(Cluster *cluster, Node *node, Scenario scenario, PodForecast *pods, size_t count,
              RunPreflight *preflight, void *user);
