/* Connects to a kubelet's port, and hangs up at once. core/probes.h says when. */
#pragma once

#include "controller/context.h"

typedef struct Prober Prober;

Prober *prober_new(Controller *controller);
void prober_free(Prober *prober);
void prober_act(Prober *prober, const Action *action);
