/* The order of a policy's actions: which starts when, when one is called off, and what its end means. */
#pragma once

#include "controller/cleanup/core/pending_action.h"

/* Whether the attempt under way must be given up, because its reason has gone. `acting` is false on a
 * standby, and while the controller is blind. */
bool sequence_must_cancel(const PendingPolicyAction *pending, bool acting, Millis now);

/* Starts the action that is due, if any. */
bool sequence_start(PendingPolicyAction *pending, Policy *policy, const Map *policies, const Cluster *cluster,
                    Millis now);

typedef struct {
    const char *reason; /* of the Event to raise, or NULL */
    bool warning;
    char message[800];
    bool counts; /* as an attempt that failed or changed something */
} ActionNews;

/* Once `pending->next` is NULL: passes the outcome on to the action. */
ActionNews sequence_finish(const PendingPolicyAction *pending, Millis now);

/* Whether a webhook stays open with no policy to close it, once `successor` (or none) replaces the action's.
 */
bool sequence_abandons(const PolicyAction *action, const Policy *successor);
