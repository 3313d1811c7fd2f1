/* When to survey a pod, and for how long the result may be acted on. */
#pragma once

#include "controller/model/core/effects.h"

void surveys_step(Cluster *cluster, Millis now);

/* The caller leaves the survey's times to this. */
void surveys_note(Cluster *cluster, const ActionId *id, const Survey *survey, Millis now);

/* Whether the survey that the pod's plan rests on, if any, was recent enough at that moment. */
bool survey_is_current(const Cluster *cluster, const Pod *pod, Millis moment);

/* A pod of this owner is about to be deleted for the room that its survey found. No other survey for room
 * counts until the replacement has been placed, because that one could find the same room. */
void surveys_take_room(Cluster *cluster, const char *owner_uid, Millis now);
