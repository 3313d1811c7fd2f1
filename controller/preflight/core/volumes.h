/* Follows each volume of a stateful pod from its claim to its driver. It finds out whether an agent could
 * release them, and what they ask of the next node. */
#pragma once

#include "common/api/request.h"
#include "controller/model/core/preflight_result.h"

typedef struct {
    cJSON *placements; /* an array: for each volume with a node affinity, what pod_selects_node takes */
    cJSON *drivers;    /* an array of names */
} VolumeNeeds;

typedef struct VolumeSearch VolumeSearch;

VolumeSearch *volume_search_new(const cJSON *pod);
void volume_search_free(VolumeSearch *search);

/* As in a ChainSpec. It fills in the result's volumes, `unreleasable` and `has_local_data`, or has it fail.
 */
bool volume_search_next(VolumeSearch *search, const KubeReply *last, KubeStep *out, Preflight *result);

const VolumeNeeds *volume_search_needs(const VolumeSearch *search);
