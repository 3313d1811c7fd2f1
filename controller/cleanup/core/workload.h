/* Deployments, DaemonSets and StatefulSets: which pods are theirs, and whether they are up. */
#pragma once

#include "common/api/cleanup_policy.h"
#include "controller/model/core/cluster.h"

typedef enum {
    WORKLOAD_DEPLOYMENT,
    WORKLOAD_DAEMONSET,
    WORKLOAD_STATEFULSET,
    WORKLOAD_KIND_COUNT,
} WorkloadKind;

extern const char *const WORKLOAD_KINDS[WORKLOAD_KIND_COUNT];     /* "Deployment" */
extern const char *const WORKLOAD_RESOURCES[WORKLOAD_KIND_COUNT]; /* "deployments" */

typedef struct {
    WorkloadKind kind;
    char namespace[LABEL_SIZE], name[NAME_SIZE];
} WorkloadRef;

/* The name is "" if the target has a selector or a package in its place. */
int workload_ref_of(const PolicyTarget *target, WorkloadRef *out, Error *error);

/* The path of its collection, and the labelSelector for its pods. The caller frees both. */
char *workload_collection(const WorkloadRef *ref);
char *workload_pod_selector(const cJSON *workload);

/* Selectors may overlap, so this goes by the pod's controller. */
bool workload_owns(const WorkloadRef *ref, const cJSON *pod);

/* Whether it is the workload's pod, Ready and not terminating. Its node may still be lost. */
bool workload_pod_serves(const WorkloadRef *ref, const cJSON *pod);

/* A pod of a workload that is placed and unfinished. */
typedef struct {
    bool ready, terminating;
    char node[];
} WorkloadPod;

WorkloadPod *workload_pod_read(const WorkloadRef *ref, const cJSON *pod); /* NULL for any other pod */

typedef enum {
    PRESENCE_UNKNOWN, /* the controller cannot see it */
    PRESENCE_UP,
    PRESENCE_DOUBTFUL, /* its pods are on nodes in trouble, which the controller has not given up on */
    PRESENCE_DOWN,
    PRESENCE_REMAINS, /* it is deleted, but its pods still run, or it may live on under another name */
    PRESENCE_GONE,
} Presence;

/* UP, DOUBTFUL or DOWN, from a map of WorkloadPod. */
Presence workload_presence(const Cluster *cluster, const Map *pods);

/* Whether any of them may still be at work, although the workload is deleted. */
bool workload_lingers(const Cluster *cluster, const Map *pods);
