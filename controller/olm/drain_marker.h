/* Puts the drain marks on catalog pods. */
#pragma once

#include "controller/context.h"

typedef struct Marker Marker;

Marker *marker_new(Controller *controller);
void marker_free(Marker *marker);
void marker_step(Marker *marker, Millis now);
