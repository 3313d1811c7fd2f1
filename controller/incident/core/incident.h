/* Keeps one incident up to date with the controller's picture of the cluster. It only reads that, and decides
 * nothing. */
#pragma once

#include "common/api/incident.h"
#include "controller/model/core/effects.h"

typedef struct {
    Millis now;
    int64_t wall;
} Instant;

typedef struct {
    Incident incident;
    Millis known_since; /* when this replica began it, or took it over */
    Millis ended_at;    /* when it first saw the node back, or NEVER */
    bool taken_over;
    bool changed; /* the caller clears it */
} TrackedIncident;

TrackedIncident tracked_begin(const Node *node, Instant at);
TrackedIncident tracked_take_over(Incident *stored, Millis now); /* takes what that owns */

/* `taken` has the names of the pods that already count as some pod's replacement, as NAMESPACE/NAME. */
void tracked_follow(TrackedIncident *tracked, const Cluster *cluster, Map *taken, Instant at);
void tracked_claim_replacements(const TrackedIncident *tracked, Map *taken);

/* Returns false if the notice is about nothing in this incident. */
bool tracked_hear(TrackedIncident *tracked, const Notice *notice, int64_t wall_time);

/* Adds what a later incident of the same loss has. */
void tracked_absorb(TrackedIncident *tracked, const TrackedIncident *later);
void tracked_finish(TrackedIncident *tracked, int64_t wall_time);
