/* What the API and the kernel have told of each pod on this node. It is bounded, and outlives the pods. */
#pragma once

#include "agent/core/cgroup_path.h"
#include "bpf/events.h"
#include "common/base/json.h"
#include "common/base/map.h"

#define HISTORY_MAX_GONE 256      /* pods that are not, or no longer, in the API */
#define HISTORY_MAX_CONTAINERS 32 /* of one pod */

typedef struct {
    Millis at; /* NEVER if there was none */
    int signal;
    enum trace_disposition disposition;
    int sender_pid;
    char sender[4 * TRACE_COMM_SIZE]; /* escaped */
} SignalRecord;

/* One run of a container. */
typedef struct {
    char id[CONTAINER_ID_SIZE];
    char name[LABEL_SIZE]; /* "" for the sandbox, and until we learn it */
    int stop_signal;       /* 0 if unknown */
    bool running;          /* by the API */
    bool replaced;         /* by a later run */
    SignalRecord stop, kill;
    bool stop_never_taken; /* it was still pending at the end */
    Millis oom_at, exit_at;
    int wait_status;
    bool exit_traced; /* or else the API told us */
    bool stop_is_news, end_announced, followed, bundle_read;
} Container;

typedef struct {
    char key[UID_SIZE]; /* as in its cgroup's name */
    char uid[UID_SIZE], namespace[LABEL_SIZE];
    char ip[ADDRESS_SIZE];
    char *name;       /* NULL until known */
    char *finalizers; /* joined by commas, or NULL */
    bool in_api, finished, restarts, shares_pids, protected;
    Millis first_seen_at, terminating_since, gone_at;
    Millis grace;
    Millis event_at; /* of the last Event about its endings */
    bool released;   /* only finalizers keep it in the API */
    Container *containers;
    size_t container_count;
} PodRecord;

typedef struct {
    Map pods; /* of PodRecord, by key, oldest first */
} PodHistory;

void history_free(PodHistory *history);
PodRecord *history_note_pod(PodHistory *history, const cJSON *pod, Millis now);
void history_note_pod_gone(PodHistory *history, const char *uid, Millis now);

/* These create what they do not find. A Container moves when its pod gains another. */
PodRecord *history_pod(PodHistory *history, const char *key, Millis now);
Container *history_container(PodRecord *pod, const char *id);

/* Returns true if the event was the container's stop signal. */
bool history_note_trace(const PodRecord *pod, Container *container, const struct trace_event *event);

SignalRecord signal_record_of(const struct trace_event *event);

/* The latest pod of that name, or NULL. */
PodRecord *history_find(const PodHistory *history, const char *namespace, const char *name);
