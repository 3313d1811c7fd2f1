/* Undoes what Lifeboat has done to pods that still run: releases, and diverted traffic. */
#pragma once

#include "cli/uninstall/removal.h"

void uninstall_pods(Removal *removal);
