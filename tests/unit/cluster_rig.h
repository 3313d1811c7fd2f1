/* A controller core that watches nodes n0, n1 ... on virtual time. All of them renew and send heartbeats
 * until told not to. */
#pragma once

#include "controller/failover/core/step.h"
#include "tests/unit/support.h"

typedef struct {
    bool renews, heartbeats;
    Heartbeat heartbeat;
    PortAnswer port; /* what a probe finds, once rig_open_ports has given the nodes addresses */
    ActionId probe;  /* the serial is 0 unless one is under way */
    Millis probe_ends_at;
    PortAnswer probe_finds;
    unsigned probes;
    RepairOrder repair; /* as stored in its report */
} RigNode;

typedef struct {
    Rules rules;
    Effects effects;
    Cluster cluster;
    Millis now;
    RigNode nodes[5];
    size_t node_count;
    Preflight workload; /* what each pod's preflight finds, at once; with no depth, none is answered */
    ActionId asked;     /* the last action of a failover; nothing answers it */
    char events[500];   /* their reasons */
} Rig;

/* For `workload`: a Deployment that wants one pod, and has room for it. */
#define LONE_DEPLOYMENT                                                                                      \
    ((Preflight){.depth = PREFLIGHT_ROOM,                                                                    \
                 .parent = {"apps/v1", "Deployment", "web", "parent"},                                       \
                 .desired = 1,                                                                               \
                 .has_room = true})

/* Ends at 20 s, just after each node has renewed and beaten. The core is a standby, with the admission
 * policy. */
void rig_start(Rig *rig, size_t node_count);
void rig_free(Rig *rig);
void rig_pass(Rig *rig, Millis duration);

void rig_open_ports(Rig *rig);

Node *rig_node(Rig *rig, int index);
void rig_set_node(Rig *rig, int index, NodeFacts facts);
void rig_silence(Rig *rig, int index);
void rig_report(Rig *rig, int index, KubeletState state,
                bool lost); /* a stopped kubelet also stops renewing */

/* An opted-in pod of the ReplicaSet "owner", or a new state of it. The rest is JSON for json_of. */
Pod *rig_pod(Rig *rig, const char *uid, int node, const char *more_metadata, const char *more_spec);
