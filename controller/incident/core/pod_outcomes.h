/* What becomes of each pod in an incident, and for how long it is unavailable: neither it nor its replacement
 * is Ready, on a node that can be reached. Those that return a bool tell whether the incident has changed. */
#pragma once

#include "common/api/incident.h"
#include "controller/model/core/cluster.h"

bool pod_outcomes_add(Incident *incident,
                      const IncidentPod *pod); /* unless it is there, or there is no room */
bool pod_outcomes_add_pods(Incident *incident, const Cluster *cluster, const Node *node, int64_t since);

typedef struct {
    const Cluster *cluster;
    const Node *lost; /* NULL once the node is back or deleted */
    Map *taken;
    int64_t wall_time;
    Millis known_since; /* a pod that was first seen later is new; NEVER if that cannot be told */
} OutcomeContext;

bool pod_outcomes_follow(Incident *incident, const OutcomeContext *context);

/* Returns false if that pod counts as a replacement already. */
bool pod_outcomes_claim(Map *taken, const char *namespace, const char *name);

bool pod_outcomes_are_settled(const Incident *incident);
const char *pod_outcomes_outcome(const Incident *incident);
