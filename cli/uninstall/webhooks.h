/* Closes the webhooks that Lifeboat opened, but never onto a workload that is down. */
#pragma once

#include "cli/uninstall/removal.h"

void uninstall_webhooks(Removal *removal);
