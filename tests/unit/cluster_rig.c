#include "tests/unit/cluster_rig.h"

#include "controller/failover/core/node/probes.h"

static const char *const NAMES[] = {"n0", "n1", "n2", "n3", "n4"};

static void act(void *user, const Action *action)
{
    Rig *rig = user;
    if (action->id.kind == ACTION_PROBE) {
        RigNode *node = &rig->nodes[action->id.node[1] - '0'];
        node->probe = action->id;
        node->probe_finds = node->port;
        node->probe_ends_at = rig->now + (node->port == PORT_SILENT ? PORT_TIMEOUT : 0);
        node->probes++;
    } else if (!action->spec) {
        rig->asked = action->id;
    }
}

static void explain(void *user, const Notice *notice)
{
    Rig *rig = user;
    size_t length = strlen(rig->events);
    format_text(rig->events + length, sizeof rig->events - length, "%s ", notice->reason);
}

static void send_heartbeat(Rig *rig, size_t index)
{
    rig->nodes[index].heartbeat.sequence = rig->now + 1;
    cluster_note_report(&rig->cluster, NAMES[index], &rig->nodes[index].heartbeat,
                        1 + rig->nodes[index].repair.id,
                        &(ReportSpec){.period = SECONDS(2), .repair = rig->nodes[index].repair}, rig->now);
}

static void step(Rig *rig)
{
    rig->workload.began_at = rig->workload.ended_at = rig->now;
    MAP_EACH (Pod, pod, &rig->cluster.pods)
        if (rig->workload.depth) {
            preflight_free(pod->preflight);
            pod->preflight = preflight_copy(&rig->workload);
        }
    failover_step(&rig->cluster, rig->now);
}

void rig_pass(Rig *rig, Millis duration)
{
    char stamp[UID_SIZE];
    for (Millis end = rig->now + duration; rig->now < end;) {
        rig->now += 100;
        FORMAT(stamp, "%lld", (long long)rig->now);
        cluster_note_contact(&rig->cluster, rig->now);
        for (size_t i = 0; i < rig->node_count; i++) {
            if (rig->nodes[i].renews && rig->now % SECONDS(10) == 0)
                cluster_note_lease(&rig->cluster, NAMES[i], stamp, rig->now);
            if (rig->nodes[i].heartbeats && rig->now % SECONDS(2) == 0)
                send_heartbeat(rig, i);
            if (rig->nodes[i].probe.serial && rig->now >= rig->nodes[i].probe_ends_at) {
                probes_note(&rig->cluster, &rig->nodes[i].probe, rig->nodes[i].probe_finds, rig->now);
                rig->nodes[i].probe.serial = 0;
            }
        }
        step(rig);
    }
}

void rig_start(Rig *rig, size_t node_count)
{
    *rig = (Rig){.rules = DEFAULT_RULES, .effects = {act, explain, rig}, .node_count = node_count};
    cluster_init(&rig->cluster, &rig->rules, &rig->effects);
    cluster_note_watching(&rig->cluster, true, 0);
    cluster_note_admission(&rig->cluster, true, 0);
    for (size_t i = 0; i < node_count; i++) {
        rig->nodes[i] = (RigNode){.renews = true, .heartbeats = true, .heartbeat.state = KUBELET_HEALTHY};
        rig_set_node(rig, (int)i, (NodeFacts){.ready = READY_TRUE});
    }
    rig_pass(rig, SECONDS(20));
}

void rig_free(Rig *rig)
{
    cluster_free(&rig->cluster);
}

void rig_open_ports(Rig *rig)
{
    for (size_t i = 0; i < rig->node_count; i++) {
        rig->nodes[i].port = PORT_ACCEPTED;
        rig_set_node(rig, (int)i, (NodeFacts){.ready = READY_TRUE, .kubelet_address = "192.0.2.1:10250"});
    }
}

Node *rig_node(Rig *rig, int index)
{
    return map_get(&rig->cluster.nodes, NAMES[index]);
}

void rig_set_node(Rig *rig, int index, NodeFacts facts)
{
    cluster_note_node(&rig->cluster, NAMES[index], &facts, rig->now);
}

void rig_silence(Rig *rig, int index)
{
    rig->nodes[index].renews = rig->nodes[index].heartbeats = false;
}

void rig_report(Rig *rig, int index, KubeletState state, bool lost)
{
    rig->nodes[index].renews = state != KUBELET_STOPPED;
    rig->nodes[index].heartbeat.state = state;
    rig->nodes[index].heartbeat.lost = lost;
    rig->now += 100;
    send_heartbeat(rig, (size_t)index);
    step(rig);
}

Pod *rig_pod(Rig *rig, const char *uid, int node, const char *more_metadata, const char *more_spec)
{
    PodFacts facts;
    autojson cJSON *pod =
        json_of("{'metadata': {%s 'uid': '%s', 'labels': {'" FAILOVER_LABEL "': 'true'}, 'ownerReferences': "
                "[{'apiVersion': 'apps/v1', 'kind': 'ReplicaSet', 'uid': 'owner', 'controller': true}]},"
                " 'spec': {%s 'nodeName': '%s'}}",
                more_metadata, uid, more_spec, NAMES[node]);
    pod_facts_read(pod, &facts);
    cluster_note_pod(&rig->cluster, 1, &facts, rig->now);
    step(rig);
    return map_get(&rig->cluster.pods, uid);
}
