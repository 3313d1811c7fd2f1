#include "tests/sim/world.h"

World world;

Machine *machine_named(const char *name)
{
    return &world.machines[name[1] - '0'];
}

SimPod *pod_with_uid(const char *uid)
{
    return &world.pods[strtol(uid + 1, NULL, 10)];
}

/* As labels_pack would, from keys and values that end with a NULL. A key with the value NULL is left out. */
static char *pack(const char *const *pairs)
{
    char *packed = xcalloc(1, 160), *end = packed;
    for (; *pairs; pairs += 2)
        if (pairs[1])
            end = stpcpy(stpcpy(end, pairs[0]) + 1, pairs[1]) + 1;
    return packed;
}

NodeFacts facts_of_node(const Machine *machine, const NodeObject *node)
{
    NodeFacts facts = {.ready = node->ready,
                       .unschedulable = node->unschedulable,
                       .paused = node->paused,
                       .marks = node->marks,
                       .marked_for = node->marked_for,
                       .labels = pack((const char *[]){"zone", machine->zone ? "b" : "a", NULL})};
    COPY(facts.uid, machine->name);
    COPY(facts.kubelet_address, machine->name);
    FORMAT(facts.version, "%lld", (long long)node->version);
    facts.boot_id[0] = (char)('A' + node->boot);
    if (node->marks.taint) {
        cJSON *taint = json_append_object(facts.taints = cJSON_CreateArray());
        json_put_text(taint, "key", LOST_TAINT);
        json_put_text(taint, "effect", "NoSchedule");
    }
    if (node->marks.taint && node->volume_in_use)
        facts.volumes_in_use =
            cJSON_CreateStringArray((const char *[]){"kubernetes.io/csi/driver^handle"}, 1);
    facts.fence = node->marks.fence ? xstrdup(node->fence) : NULL;
    return facts;
}

TeardownStatus status_of_teardown(const SimTeardown *teardown)
{
    TeardownStatus status = {.id = teardown->id, .state = teardown->state};
    COPY(status.ref.uid, teardown->pod ? teardown->pod->uid : "");
    return status;
}

static void describe_owner(const SimPod *pod, PodFacts *facts)
{
    const Workload *workload = pod->workload;
    bool catalog = workload->kind == KIND_CATALOG || workload->kind == KIND_IMPOSTOR;
    OwnerRef *owner = catalog ? &facts->catalog : &facts->controller;
    COPY(owner->api_version, catalog ? "operators.coreos.com/v1alpha1" : "apps/v1");
    COPY(owner->kind, catalog                                                   ? "CatalogSource"
                      : workload->kind == KIND_STATEFUL_SET || is_database(pod) ? "StatefulSet"
                                                                                : "ReplicaSet");
    COPY(owner->name, workload->name);
    COPY(owner->uid, workload->uid);
    const char *source = workload->kind == KIND_IMPOSTOR ? world.workloads[0].name : workload->name;
    bool is_operator = workload->kind == KIND_OPERATOR;
    facts->labels = pack((const char *[]){FAILOVER_LABEL,
                                          pod->opted_out           ? "false"
                                          : is_database(pod)       ? FAILOVER_STATEFUL
                                          : catalog || is_operator ? NULL
                                                                   : "true",
                                          CATALOG_LABEL, catalog ? source : NULL, "app",
                                          is_operator ? CATALOG_OPERATOR_APP : NULL, TEMPLATE_HASH_LABEL,
                                          catalog || pod->ready_needed ? NULL : "hash", NULL});
    if (!pod->ready_needed)
        return;
    facts->release = NEW(Release);
    *facts->release =
        (Release){.replica_set = *owner, .deployment = *owner, .ready_needed = pod->ready_needed};
    *owner = (OwnerRef){.uid = ""};
}

PodFacts facts_of_pod(const SimPod *pod)
{
    Kind kind = pod->workload->kind;
    PodFacts facts = {.finished = pod->finished,
                      .started = pod->started,
                      .running = pod->started,
                      .ready = pod->ready,
                      .terminating = pod->terminating,
                      .has_finalizers = kind == KIND_FINALIZED,
                      .grace = pod->no_grace ? 0 : pod->grace,
                      .deletion_grace = pod->terminating && !pod->forced ? pod->grace : 0};
    autojson cJSON *placement = cJSON_CreateObject();
    COPY(facts.ref.namespace, kind == KIND_CROWD ? "tenant" : "olm");
    FORMAT(facts.ref.name, "%s-%d", pod->workload->name, pod->slot);
    COPY(facts.ref.uid, pod->uid);
    FORMAT(facts.version, "%lld", (long long)pod->version);
    COPY(facts.node, pod->machine ? pod->machine->name : "");
    COPY(facts.persistent_volume, kind == KIND_WITH_VOLUME || is_database(pod) ? "data" : "");
    describe_owner(pod, &facts);
    if (kind == KIND_PINNED)
        json_put_text(placement, "nodeSelector.zone", pod->workload->zone ? "b" : "a");
    if (kind == KIND_TOLERANT)
        json_put_text(json_append_object(json_put_array(placement, "tolerations")), "operator", "Exists");
    facts.placement = json_print(placement);
    return facts;
}

/* Of fixed width, so that they sort like RFC 3339 times. */
void stamp_of(const LeaseObject *lease, char out[UID_SIZE])
{
    int64_t rest = lease->stamp;
    for (int i = 12; i >= 0; i--, rest /= 10)
        out[i] = (char)('0' + rest % 10);
    out[13] = '\0';
}
