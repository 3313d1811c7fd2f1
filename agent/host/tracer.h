/* Loads the BPF programs and delivers their events. Every function but tracer_new accepts NULL, for a node
 * without them. */
#pragma once

#include "bpf/events.h"
#include "common/base/base.h"

typedef struct Tracer Tracer;

/* `cgroup` is the end of the process's cgroup path. */
typedef void TraceHandler(void *user, const struct trace_event *event, const char *cgroup);

int tracer_new(TraceHandler *handler, void *user, Tracer **out, Error *error);
void tracer_free(Tracer *tracer);

/* Also reports this process, although it is no container's pid 1. That ends with its exit. */
int tracer_follow(Tracer *tracer, int pid, Error *error);

/* Delivers what is waiting now. */
void tracer_drain(Tracer *tracer);

uint64_t tracer_lost_events(const Tracer *tracer);
