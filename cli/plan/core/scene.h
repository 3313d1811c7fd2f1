/* The cluster as a controller would see it some time after one node's loss. Each object is noted as the
 * controller's watches would note it, and the evidence is then set to what that loss would leave. */
#pragma once

#include "controller/model/core/effects.h"

#define SCENE_TIME MINUTES(2)

typedef enum {
    SCENARIO_KUBELET_DIES,
    SCENARIO_POWER_LOSS,
    SCENARIO_COUNT,
} Scenario;

/* `rules` must outlive the cluster. */
void scene_init(Cluster *cluster, const Rules *rules);

/* Nodes first. */
void scene_note_node(Cluster *cluster, const cJSON *object, int64_t wall_time);
void scene_note_report(Cluster *cluster, const cJSON *object);

void scene_stage(Cluster *cluster, Node *node, Scenario scenario);
