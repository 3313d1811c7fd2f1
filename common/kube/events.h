/* Explains something with a log line and a Kubernetes Event (safety rule 10). */
#pragma once

#include "common/api/pod.h"
#include "common/kube/client.h"

typedef struct {
    const char *api_version, *kind, *namespace, *name, *uid; /* `namespace` is NULL or "" if there is none */
} Subject;

Subject pod_subject(const PodRef *pod);

typedef struct Recorder Recorder;

Recorder *recorder_new(Kube *kube, const char *component, const char *host);
void recorder_free(Recorder *recorder);

/* Events queue up while the API is away. Past 1,000, new ones are only logged. */
void recorder_event(Recorder *recorder, const Subject *subject, bool warning, const char *reason,
                    const char *format, ...) PRINTF(5);

bool recorder_is_idle(const Recorder *recorder);
