/* The failover's metrics and the controller's readiness. `user` is the Controller. */
#pragma once

void telemetry_collect(void *user);
const char *telemetry_unready(void *user);
