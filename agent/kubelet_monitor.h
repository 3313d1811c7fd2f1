/* Watches the kubelet: feeds the core with what eBPF, pidfd, /proc, systemd and healthz say, and spreads its
 * verdict. */
#pragma once

#include "agent/agent.h"

Sentry *sentry_new(Agent *agent);
void sentry_free(Sentry *sentry);

bool sentry_note_trace(Sentry *sentry,
                       const struct trace_event *event); /* false if it is not about the kubelet */
void sentry_note_systemd(Sentry *sentry);

/* Reads the evidence again, now. */
void sentry_look(Sentry *sentry);

const KubeletView *sentry_view(const Sentry *sentry);
cJSON *sentry_describe(const Sentry *sentry); /* as at .kubelet in the report */
