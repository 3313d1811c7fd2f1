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
} Story;

Story story_begin(const Node *node, Instant at);
Story story_take_over(Incident *stored, Millis now); /* takes what that owns */

/* `taken` has the names of the pods that already count as some pod's replacement, as NAMESPACE/NAME. */
void story_follow(Story *story, const Cluster *cluster, Map *taken, Instant at);
void story_claim_replacements(const Story *story, Map *taken);

/* Returns false if the notice is about nothing in this story. */
bool story_hear(Story *story, const Notice *notice, int64_t wall_time);

/* Adds what a later story of the same loss has. */
void story_absorb(Story *story, const Story *later);
void story_finish(Story *story, int64_t wall_time);
