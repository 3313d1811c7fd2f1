/* Keeps one incident up to date with the controller's picture of the cluster. It only reads that, and decides
 * nothing. */
#pragma once

#include "controller/incident/core/outcome_context.h"
#include "controller/model/core/effects.h"

typedef struct {
    Incident incident;
    Millis known_since;    /* when this replica began it, or took it over */
    Millis ended_at;       /* when it first saw the node back or deleted, or NEVER */
    Millis boot_id_due_at; /* until then a new boot id may follow its return; or 0 */
    Millis settled_since;  /* no pod has been waited for since then; or NEVER */
    Millis progress_at;
    size_t progress; /* the most so far; see pod_outcomes_progress */
    Millis list_at;  /* the unprotected pods */
    unsigned lists;
    bool taken_over;
    bool was_silent, rebooted;
    bool changed; /* the caller clears it */
} TrackedIncident;

TrackedIncident tracked_begin(const Node *node, Instant at);
TrackedIncident tracked_take_over(Incident *stored, Millis now); /* takes what that owns */

void tracked_follow(TrackedIncident *tracked, const Cluster *cluster, Claims *claims, Instant at);

/* Only just after a step of the failover: a plan's details do not outlast the next answer from the API. */
void tracked_follow_holds(TrackedIncident *tracked, const Cluster *cluster, int64_t wall_time);

/* Returns false if the notice is about nothing in this incident. */
bool tracked_hear(TrackedIncident *tracked, const Cluster *cluster, const Notice *notice, int64_t wall_time);

/* Adds what a later incident of the same loss has. */
void tracked_absorb(TrackedIncident *tracked, const TrackedIncident *later);
/* Its node is lost again, and has only one incident at a time. */
void tracked_cut_short(TrackedIncident *tracked, int64_t wall_time);
