/* The failover's metrics and the controller's readiness. `user` is the Controller. */
#pragma once

void controller_collect_metrics(void *user);
const char *controller_unready(void *user);
