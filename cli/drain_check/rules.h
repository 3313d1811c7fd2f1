/* Whether a pod blocks `kubectl drain` or the cluster autoscaler. docs/drains.md has the rules as tables. */
#pragma once

#include "common/base/json.h"

typedef enum {
    DRAIN_FINE,
    DRAIN_SKIPPED,
    DRAIN_WAITS,
    DRAIN_BLOCKS,
    DRAIN_RESULT_COUNT,
} DrainResult;

extern const char *const DRAIN_RESULT_NAMES[DRAIN_RESULT_COUNT];

typedef struct {
    DrainResult result;
    const char *reason; /* one word, for scripts */
    const char *fix;    /* "" unless it blocks */
    char why[2 * NAME_SIZE];
} DrainVerdict;

typedef struct {
    const cJSON *pod;
    const cJSON *budgets; /* an array of the PodDisruptionBudgets in its namespace */
    bool owner_missing;   /* its controller is of a kind in replicating_collection, and does not exist */
    int64_t now;          /* since the epoch */
    bool ignore_daemonsets, delete_emptydir_data, force, disable_eviction; /* kubectl's flags */
    bool unselected;                                                       /* by its --pod-selector */
    Millis skip_wait_after;                                                /* another of those, or 0 */
} DrainCase;

DrainVerdict kubectl_verdict(const DrainCase *drain);
DrainVerdict autoscaler_verdict(const DrainCase *drain);

/* The path of the owner's collection, or NULL for a kind that the autoscaler does not know. The caller frees
 * it. */
char *replicating_collection(const cJSON *owner, const char *namespace);
