/* Makes one Survey, a request at a time:
 *
 *     a stateful pod's volumes, as volumes.h says; the pod's owner, that one's Deployment, the workload's
 * pods; for SURVEY_ROOM then a dry run of the replacement, the pod itself, and the search of room.h */
#pragma once

#include "common/api/request.h"
#include "controller/model/core/effects.h"

typedef struct Surveyor Surveyor;

Surveyor *surveyor_new(const Cluster *cluster, const Action *action);
void surveyor_free(Surveyor *surveyor);

/* For a ChainSpec. */
bool surveyor_next(void *surveyor, const KubeReply *last, KubeStep *out);
void surveyor_listed(void *surveyor, const cJSON *pod);

const Survey *surveyor_result(const Surveyor *surveyor);
