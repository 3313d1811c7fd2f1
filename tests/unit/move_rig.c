#include "tests/unit/move_rig.h"

#include "common/api/fence.h"
#include "common/api/labels.h"
#include "controller/failover/core/node/probes.h"
#include "controller/failover/core/report/spec.h"
#include "controller/failover/core/write/requests.h"
#include "controller/preflight/core/schedule.h"
#include "controller/preflight/core/workload.h"
#include "tests/unit/scripted_api.h"

#define IN_SHOP "/namespaces/shop/"

const Owner REPLICA_SET = {"apps/v1", "ReplicaSet", "/apis/apps/v1" IN_SHOP "replicasets"},
            REPLICATION_CONTROLLER = {"v1", "ReplicationController",
                                      "/api/v1" IN_SHOP "replicationcontrollers"},
            STATEFUL_SET = {"apps/v1", "StatefulSet", "/apis/apps/v1" IN_SHOP "statefulsets"},
            CATALOG_SOURCE = {"operators.coreos.com/v1alpha1", "CatalogSource"},
            DEPLOYMENT = {"apps/v1", "Deployment", "/apis/apps/v1" IN_SHOP "deployments"},
            DEPLOYMENT_CONFIG = {"apps.openshift.io/v1", "DeploymentConfig",
                                 "/apis/apps.openshift.io/v1" IN_SHOP "deploymentconfigs"},
            ROLLOUT = {"argoproj.io/v1alpha1", "Rollout"},
            JOB = {"batch/v1", "Job", "/apis/batch/v1" IN_SHOP "jobs"},
            OPERATOR = {"example.com/v1", "PodSet"};

static const char *const NAMES[] = {"n0", "n1", "n2"};

typedef struct Request {
    ActionId id;
    Write write;
    ReportSpec spec;
    WorkloadCheck *check;
} Request;

#define NOTE(log, ...) format_text((log) + strlen(log), sizeof(log) - strlen(log), __VA_ARGS__)

static void act(void *user, const Action *action)
{
    MoveRig *rig = user;
    Request *request = APPEND(rig->requests, rig->request_count);
    *request = (Request){.id = action->id};
    if (action->spec)
        request->spec = report_spec_copy(action->spec);
    else if (action->id.kind == ACTION_PREFLIGHT)
        request->check = workload_check_new(&rig->cluster, action);
    else if (action->pod)
        request->write = write_for(action, 0);
}

static void explain(void *user, const Notice *notice)
{
    NOTE(((MoveRig *)user)->events, "%s%s ", notice->reason, notice->warning ? "!" : "");
}

/* A pod's UID is its name. */
static cJSON *pod_named(const MoveRig *rig, const char *name)
{
    return (cJSON *)json_find(rig->pods, "metadata.name", name);
}

static char *copy_packed(const char *packed)
{
    return packed ? memcpy(xmalloc(labels_size(packed) + 1), packed, labels_size(packed) + 1) : NULL;
}

static NodeFacts facts_of(const MoveNode *node)
{
    NodeFacts facts = node->facts;
    facts.volumes_in_use = json_copy(facts.volumes_in_use);
    facts.conditions = copy_packed(facts.conditions);
    facts.labels = copy_packed(facts.labels);
    facts.fence = facts.fence ? xstrdup(facts.fence) : NULL;
    return facts;
}

/* Like an agent, it releases nothing before it is told to. */
static TeardownStatus teardown_of(const MoveRig *rig, const char *uid)
{
    const TeardownOrder *order = report_spec_teardown(&rig->nodes[0].spec, uid);
    TeardownStatus status = {.id = order ? order->id : 0, .state = rig->teardown};
    if (order && !order->release && status.state == TEARDOWN_RELEASED)
        status.state = TEARDOWN_RELEASABLE;
    COPY(status.ref.uid, uid);
    return status;
}

static StopState stop_of(const MoveRig *rig, const char *uid)
{
    return report_spec_order(&rig->nodes[0].spec, uid) ? rig->stop : STOP_UNANSWERED;
}

static void answer_read(MoveRig *rig, const MoveNode *node, const ActionId *id)
{
    Fresh fresh = {.node = node->deleted ? (NodeFacts){.uid = ""} : node->facts,
                   .heartbeat = node->heartbeat,
                   .stop = stop_of(rig, id->pod.uid),
                   .teardown = teardown_of(rig, id->pod.uid)};
    COPY(fresh.lease_stamp, node->lease);
    pod_facts_read(fresh.pod_object = pod_named(rig, id->pod.uid), &fresh.pod);
    fresh.exits[0] = rig->exit;
    fresh.exit_count = *rig->exit.container != 0;
    failover_read(&rig->cluster, id, &fresh, rig->now);
    pod_facts_free(&fresh.pod);
}

static Outcome write_pod(MoveRig *rig, const Write *write)
{
    const cJSON *eviction = json_at(write->body, "deleteOptions");
    const char *uid = json_text(eviction ? eviction : write->body,
                                streq(write->method, "PATCH") ? "metadata.uid" : "preconditions.uid");
    cJSON *pod = pod_named(rig, uid);
    int64_t grace = json_int(eviction ? eviction : write->body, "gracePeriodSeconds", -1);
    if (!*uid) {
        NOTE(rig->writes, strstr(write->path, "volumeattachments") ? "detach " : "free ");
        cJSON_Delete(TAKE(rig->nodes[0].facts.volumes_in_use));
        autofree char *key = xformat("GET %s", write->path);
        cJSON_DeleteItemFromObjectCaseSensitive(rig->api, key);
        return OUTCOME_DONE;
    }
    if (!pod || rig->pod_writes || rig->rules.dry_run)
        return pod ? rig->pod_writes : OUTCOME_OUTDATED;
    if (json_at(write->body, "status")) {
        NOTE(rig->writes, "status:%s ", json_text(write->body, "status.phase"));
        if (json_at(write->body, "status.phase"))
            json_put(pod, "status", json_copy(json_at(write->body, "status")));
        else
            cJSON_AddItemToArray((cJSON *)json_at(pod, "status.conditions"),
                                 json_copy(json_first(write->body, "status.conditions")));
        return OUTCOME_DONE;
    }
    if (streq(write->method, "PATCH")) {
        NOTE(rig->writes, "patch ");
        apply_pod_patch(pod, write->body);
        return OUTCOME_DONE;
    }
    if (grace < 0)
        NOTE(rig->writes, eviction ? "evict " : "delete ");
    else
        NOTE(rig->writes, "delete:%d ", (int)grace);
    json_put_text(pod, "metadata.deletionTimestamp", "any");
    json_put_int(pod, "metadata.deletionGracePeriodSeconds", grace < 0 ? 30 : grace);
    if (grace == 0 && !json_at(pod, "metadata.finalizers")) {
        cluster_forget_pod(&rig->cluster, 1, json_text(pod, "metadata.uid"), rig->now);
        rig->old = pod == rig->old ? NULL : rig->old;
        cJSON_Delete(cJSON_DetachItemViaPointer(rig->pods, pod));
    }
    return OUTCOME_DONE;
}

static void write_report(MoveRig *rig, MoveNode *node, Request *request)
{
    if (request->spec.order_count > node->spec.order_count)
        NOTE(rig->writes, "order ");
    report_spec_free(&node->spec);
    node->spec = report_spec_copy(&request->spec);
    reports_written(&rig->cluster, &request->id, OUTCOME_DONE, ++node->generation, &request->spec, rig->now);
}

/* Every other way to read the pods gives them as they are now. */
static void serve_pods(MoveRig *rig)
{
    cJSON *on_n0 = cJSON_CreateArray();
    JSON_EACH (pod, rig->pods, "") {
        autofree char *key = xformat("GET /api/v1" IN_SHOP "pods/%s", json_text(pod, "metadata.name"));
        move_rig_serve(rig, key, json_copy(pod));
        if (streq(json_text(pod, "spec.nodeName"), "n0"))
            cJSON_AddItemToArray(on_n0, json_copy(pod));
    }
    move_rig_serve(rig, "/api/v1" IN_SHOP "pods?spec.nodeName=n0", on_n0);
    move_rig_serve(rig, "/api/v1" IN_SHOP "pods", json_copy(rig->pods));
}

static void answer(MoveRig *rig, Request request)
{
    const ActionId *id = &request.id;
    MoveNode *node = &rig->nodes[id->node[1] - '0'];
    if (id->kind == ACTION_READ) {
        answer_read(rig, node, id);
    } else if (id->kind == ACTION_PROBE) {
        probes_note(&rig->cluster, id, PORT_ACCEPTED, rig->now);
    } else if (request.check) {
        serve_pods(rig);
        cJSON_Delete(run_scripted(
            (ChainSpec){.next = workload_check_next, .listed = workload_check_listed, .core = request.check},
            rig->api));
        preflights_note(&rig->cluster, id, workload_check_result(request.check), rig->now);
        workload_check_free(request.check);
    } else if (request.spec.period) {
        write_report(rig, node, &request);
    } else if (request.write.path) {
        failover_written(&rig->cluster, id, write_pod(rig, &request.write), "no", rig->now);
        write_free(&request.write);
    } else {
        bool of_taint = id->kind == ACTION_TAINT || id->kind == ACTION_UNTAINT;
        *(of_taint ? &node->facts.marks.taint : &node->facts.marks.condition) =
            id->kind == ACTION_TAINT || id->kind == ACTION_SET_CONDITION;
        failover_written(&rig->cluster, id, OUTCOME_DONE, "", rig->now);
    }
}

static void watch_node(MoveRig *rig, MoveNode *node, const char *name)
{
    const Node *known = map_get(&rig->cluster.nodes, name);
    if (node->deleted) {
        if (known && known->exists)
            cluster_forget_node(&rig->cluster, name, rig->now);
        return;
    }
    if (node->renews && rig->now % SECONDS(10) == 0)
        FORMAT(node->lease, "%lld", (long long)rig->now);
    if (node->beats && rig->now % SECONDS(2) == 0)
        node->heartbeat.sequence = rig->now;
    NodeFacts facts = facts_of(node);
    ReportSpec spec = report_spec_copy(&node->spec);
    AUTO(report_status_free) ReportStatus status = {.sequence = node->heartbeat.sequence};
    for (size_t i = 0; i < node->spec.teardown_count; i++)
        *APPEND(status.teardowns, status.teardown_count) =
            teardown_of(rig, node->spec.teardowns[i].stop.ref.uid);
    for (size_t i = 0; i < node->spec.order_count; i++)
        *APPEND(status.stops, status.stop_count) = (StopStatus){node->spec.orders[i].ref, rig->stop};
    cluster_note_node(&rig->cluster, name, &facts, rig->now);
    cluster_note_lease(&rig->cluster, name, node->lease, rig->now);
    cluster_note_report(&rig->cluster, name, &node->heartbeat, node->generation, &spec, rig->now);
    cluster_note_answers(&rig->cluster, name, &status);
}

static void watch(MoveRig *rig)
{
    rig->cluster.paused = rig->paused;
    for (size_t i = 0; i < COUNT(rig->nodes); i++)
        watch_node(rig, &rig->nodes[i], NAMES[i]);
    JSON_EACH (pod, rig->pods, "") {
        PodFacts facts;
        pod_facts_read(pod, &facts);
        cluster_note_pod(&rig->cluster, 1, &facts, rig->now);
    }
    cluster_note_admission(&rig->cluster, !rig->no_admission_policy, rig->now);
    cluster_note_watching(&rig->cluster, true, rig->now + 1);
    cluster_note_contact(&rig->cluster, rig->now + 1);
}

void move_rig_new_leader(MoveRig *rig)
{
    cluster_free(&rig->cluster);
    cluster_init(&rig->cluster, &rig->rules, &rig->effects);
    cluster_note_catalog(&rig->cluster, "owner", &(Catalog){"shop", "web"});
    rig->cluster.leading = true;
}

void move_rig_pass(MoveRig *rig, Millis duration)
{
    for (Millis end = rig->now + duration; rig->now < end;) {
        size_t written = strlen(rig->writes);
        rig->now += FAILOVER_TICK;
        watch(rig);
        failover_step(&rig->cluster, rig->now);
        for (size_t i = 0; i < rig->request_count; i++)
            answer(rig, rig->requests[i]);
        free(TAKE(rig->requests));
        rig->request_count = 0;
        if (rig->leaders_die && strlen(rig->writes) > written)
            move_rig_new_leader(rig);
    }
}

Writes writes_within(MoveRig *rig, Millis duration)
{
    Writes writes;
    move_rig_pass(rig, duration);
    COPY(writes.text, rig->writes);
    *rig->writes = '\0';
    return writes;
}

static cJSON *reference_to(const Owner *owner, const char *uid)
{
    return json_of("[{'apiVersion': '%s', 'kind': '%s', 'name': 'web', 'uid': '%s', 'controller': true}]",
                   owner->api_version, owner->kind, uid);
}

static cJSON *serve(MoveRig *rig, const Owner *owner, cJSON *object)
{
    autofree char *key = xformat("GET %s/web", owner->path ? owner->path : "nowhere");
    cJSON_AddItemToObject(rig->api, key, object);
    return object;
}

cJSON *move_rig_add_pod(MoveRig *rig, const char *name, bool ready)
{
    cJSON *pod =
        json_of("{'metadata': {'namespace': 'shop', 'name': '%s', 'uid': '%s', 'resourceVersion': '1'}, "
                "'spec': {'nodeName': 'n1'}, "
                "'status': {'phase': 'Running', 'containerStatuses': [{'state': {'running': {}}}]}}",
                name, name);
    json_put(pod, "metadata.labels", json_copy(json_at(rig->owner, "spec.template.metadata.labels")));
    json_put(pod, "metadata.ownerReferences", json_copy(json_at(rig->owner, "reference")));
    set_ready(pod, ready);
    cJSON_AddItemToArray(rig->pods, pod);
    return pod;
}

cJSON *move_rig_add_neighbour(MoveRig *rig, const char *name)
{
    cJSON *pod = move_rig_add_pod(rig, name, true);
    json_put_text(pod, "spec.nodeName", "n0");
    return pod;
}

void move_rig_serve(MoveRig *rig, const char *key, cJSON *answer)
{
    cJSON_DeleteItemFromObjectCaseSensitive(rig->api, key);
    cJSON_AddItemToObject(rig->api, key, answer);
}

void move_rig_fence(MoveRig *rig)
{
    MoveNode *node = &rig->nodes[0];
    silence(rig, 0);
    node->facts.fence = fence_text("", node->heartbeat.sequence, node->lease);
}

void move_rig_start(MoveRig *rig, const Owner *owner, const Owner *parent)
{
    *rig = (MoveRig){.rules = DEFAULT_RULES, .effects = {act, explain, rig}};
    rig->api = json_of("{'GET /api/v1/nodes/n1': {'status': {'allocatable': {'pods': '9'}}}}");
    rig->pods = cJSON_AddArrayToObject(rig->api, "/api/v1" IN_SHOP "pods?app=web");

    rig->owner =
        serve(rig, owner,
              json_of("{'metadata': {'uid': 'owner'}, 'spec': {'replicas': 1, 'selector': %s, 'template': "
                      "{'metadata': {'labels': {'app': 'web', '%s': '%s'}}}}}",
                      owner == &REPLICATION_CONTROLLER ? "{'app': 'web'}" : "{'matchLabels': {'app': 'web'}}",
                      owner == &CATALOG_SOURCE ? CATALOG_LABEL : FAILOVER_LABEL,
                      owner == &CATALOG_SOURCE ? "web" : "true"));
    json_put(rig->owner, "reference", reference_to(owner, "owner"));
    if (parent) {
        rig->parent = serve(rig, parent, json_of("{'metadata': {'uid': 'parent'}}"));
        json_put(rig->owner, "metadata.ownerReferences", reference_to(parent, "parent"));
    }
    rig->old = move_rig_add_neighbour(rig, "old");
    for (size_t i = 0; i < COUNT(rig->nodes); i++)
        rig->nodes[i] = (MoveNode){.renews = true,
                                   .beats = true,
                                   .heartbeat = {.state = KUBELET_HEALTHY,
                                                 .stops_pods = STOPS_DELETED_OR_MARKED,
                                                 .can_release = true},
                                   .facts = {.uid = "node", .ready = READY_TRUE}};
    move_rig_new_leader(rig);
    move_rig_pass(rig, SECONDS(20));
}

void move_rig_free(MoveRig *rig)
{
    cluster_free(&rig->cluster);
    cJSON_Delete(rig->api);
    for (size_t i = 0; i < COUNT(rig->nodes); i++) {
        report_spec_free(&rig->nodes[i].spec);
        free(rig->nodes[i].facts.fence);
        cJSON_Delete(rig->nodes[i].facts.volumes_in_use);
    }
}

void set_ready(cJSON *pod, bool ready)
{
    json_put(pod, "status.conditions",
             json_of("[{'type': 'Ready', 'status': '%s'}]", ready ? "True" : "False"));
}

void set_label(cJSON *pod, const char *key, const char *value)
{
    autojson cJSON *patch = json_of("{'metadata': {'labels': {'%s': '%s'}}}", key, value);
    apply_pod_patch(pod, patch);
}

const char *label_of(const cJSON *pod, const char *key)
{
    return json_text(json_member(json_at(pod, "metadata.labels"), key), "");
}

void stop_kubelet(MoveRig *rig)
{
    MoveNode *node = &rig->nodes[0];
    node->renews = false;
    node->heartbeat.lost = true;
    node->heartbeat.state = KUBELET_STOPPED;
}

void start_kubelet(MoveRig *rig)
{
    MoveNode *node = &rig->nodes[0];
    node->renews = node->beats = true;
    node->heartbeat.lost = false;
    node->heartbeat.state = KUBELET_HEALTHY;
}

void silence(MoveRig *rig, int node)
{
    rig->nodes[node].renews = rig->nodes[node].beats = false;
}

const char *shown_hold(const MoveRig *rig)
{
    const ReportSpec *spec = &rig->nodes[0].spec;
    if (spec->pod_count && *spec->pods[0].hold.name)
        return spec->pods[0].hold.name;
    return spec->stranded_count ? spec->stranded[0].hold.name : spec->verdict.hold.name;
}
