/* Searches for a node that could take a pod's replacement once the pod is gone. It lists the pods that the
 * pod's topology rules select, and then the pods of one node after another. It keeps counts, and no pod. */
#pragma once

#include "common/api/request.h"
#include "controller/model/core/cluster.h"
#include "controller/preflight/core/volumes.h"

typedef struct RoomSearch RoomSearch;

/* It takes over `pod`, and borrows `needs`, which may be NULL. One search tries only so many nodes, and
 * `turn` shifts which. */
RoomSearch *room_search_new(const Cluster *cluster, cJSON *pod, const VolumeNeeds *needs, uint64_t turn);
void room_search_free(RoomSearch *search);

/* As in a ChainSpec, but `last` is NULL, a success or a 404. At the end it fills in `has_room` and `problem`.
 */
bool room_search_next(RoomSearch *search, const KubeReply *last, KubeStep *out, Preflight *result);
void room_search_listed(RoomSearch *search, const cJSON *pod);
