/* A CleanupPolicy, as controller/cleanup/policies.c drives it and the API server answers it. */
#include "controller/cleanup/core/sequence.h"
#include "controller/cleanup/core/webhook.h"
#include "tests/sim/oracle.h"

#define SPEC                                                                                                 \
    "{\"metadata\": {\"name\": \"policy\"}, \"spec\": {\"serviceAccountName\": \"cleaner\", "                \
    "\"workload\": {\"kind\": \"Deployment\", \"namespace\": \"olm\", \"name\": \"it\"}, "                   \
    "\"whileDown\": [{\"failOpen\": {\"kind\": \"MutatingWebhookConfiguration\", \"name\": \"hook\"}}], "    \
    "\"onceDeleted\": [{\"delete\": {\"apiVersion\": \"v1\", \"kind\": \"Secret\", \"namespace\": \"olm\", " \
    "\"name\": \"key\"}}]}}"

typedef struct {
    Replica *replica;
    unsigned number;
    char path[128];
    bool writes, opens;
    int64_t version; /* that a patch names */
    int status;
    SimPolicy stored; /* when the request was served */
} PolicyCall;

static void serve(void *data)
{
    PolicyCall *call = data;
    SimPolicy *policy = &world.policy;
    bool webhook = strstr(call->path, "webhook"), secret = strstr(call->path, "/secrets/");
    call->status = webhook && call->writes && call->version != policy->webhook_version ? 409
                   : secret && policy->secret_deleted                                  ? 404
                                                                                       : 200;
    if (call->writes && call->status == 200 && webhook) {
        tell("api: the webhook is %s for %s", call->opens ? "opened" : "closed", call->replica->name);
        oracle_check_webhook(call->opens);
        policy->webhook_open = call->opens;
        policy->webhook_version++;
    } else if (call->writes && call->status == 200 && secret) {
        tell("api: the Secret is deleted for %s", call->replica->name);
        policy->secret_deleted = true;
    }
    call->stored = *policy;
}

static void describe_webhook(const SimPolicy *policy, cJSON *out)
{
    autofree char *version = xformat("%lld", (long long)policy->webhook_version);
    cJSON *webhook = json_append_object(json_put_array(out, "webhooks"));
    json_put_text(out, "metadata.resourceVersion", version);
    json_put_text(webhook, "name", "a");
    json_put_text(webhook, "failurePolicy", policy->webhook_open ? "Ignore" : "Fail");
    if (policy->webhook_open)
        cJSON_AddStringToObject(json_put_object(out, "metadata.annotations"), SAVED_POLICIES_ANNOTATION,
                                "{\"a\": \"Fail\"}");
}

static cJSON *body_of(const PolicyCall *call)
{
    cJSON *body = cJSON_CreateObject();
    if (strstr(call->path, "webhook")) {
        describe_webhook(&call->stored, body);
    } else if (strstr(call->path, "reviews")) {
        json_put_flag(body, "status.allowed", true);
    } else if (strstr(call->path, "/deployments")) {
        json_put_text(body, "kind", "DeploymentList");
        if (call->stored.deleted_at == NEVER)
            json_put_text(json_append_object(json_put_array(body, "items")), "metadata.name", "it");
    } else if (streq(call->path, "/api/v1")) {
        cJSON *secrets = json_append_object(json_put_array(body, "resources"));
        json_put_text(secrets, "name", "secrets");
        json_put_text(secrets, "kind", "Secret");
        json_put_flag(secrets, "namespaced", true);
    }
    return body;
}

static void send_or_finish(Replica *replica, const PolicyCall *last);

static void on_reply(void *data)
{
    const PolicyCall *call = data;
    Replica *replica = call->replica;
    autojson cJSON *body = call->status == 200 ? body_of(call) : NULL;
    if (call->number != replica->policy_requests || !replica->pending.next)
        return;
    replica->pending.next(&replica->pending, &(KubeReply){.status = call->status, .body = body});
    send_or_finish(replica, call);
}

static void on_timeout(void *data)
{
    PolicyCall call = *(PolicyCall *)data;
    call.status = 0;
    on_reply(&call);
}

static void send_or_finish(Replica *replica, const PolicyCall *last)
{
    PendingPolicyAction *pending = &replica->pending;
    const KubeRequest *request = &pending->request;
    if (!pending->next) {
        (void)sequence_finish(pending, clock_of(&replica->process));
        replica->sees_deletion &= !pending->found_workload; /* the real one lists anew */
        pending_clear(pending);
        return;
    }
    PolicyCall *call = SCRATCH(PolicyCall, replica, ++replica->policy_requests, .writes = request->method);
    COPY(call->path, request->path);
    call->version = strtoll(json_text(cJSON_GetArrayItem(request->body, 0), "value"), NULL, 10);
    call->opens = pending->aim == AIM_APPLY;
    if (request->method && streq(request->method, "DELETE"))
        oracle_check_cleanup(last && strstr(last->path, "/deployments") ? &last->stored : NULL);
    request_send((Request){.client = &replica->process,
                           .link = &replica->link,
                           .timeout = SECONDS(10),
                           .serve = serve,
                           .answer = on_reply,
                           .fail = on_timeout,
                           .data = call});
}

static Presence presence_for(Replica *replica)
{
    Cluster *cluster = &replica->cluster;
    Map pods = {0};
    map_clear(&cluster->fast_nodes, NULL);
    MAP_EACH (const Pod, pod, &cluster->pods) {
        const PodFacts *facts = &pod->facts;
        if (pod_with_uid(facts->ref.uid)->workload != world.policy.workload || !*facts->node)
            continue;
        WorkloadPod *own = xcalloc(1, sizeof *own + NAME_SIZE);
        own->ready = facts->ready;
        own->terminating = facts->terminating;
        copy_text(own->node, NAME_SIZE, facts->node);
        map_put(&pods, facts->ref.uid, own);
        if (!map_get(&cluster->fast_nodes, own->node))
            map_put(&cluster->fast_nodes, own->node, cluster);
    }
    Presence presence = !replica->sees_deletion            ? workload_presence(cluster, &pods)
                        : workload_lingers(cluster, &pods) ? PRESENCE_REMAINS
                                                           : PRESENCE_GONE;
    map_clear(&pods, free);
    return presence;
}

void policy_step(Replica *replica)
{
    Cluster *cluster = &replica->cluster;
    Policy *policy = &replica->policy;
    Millis local = clock_of(&replica->process);
    bool can_see = cluster_can_see(cluster, local),
         acting = can_see && (cluster->leading || cluster->writes_blocked);
    if (!*policy->name) {
        autojson cJSON *object = json_parse(SPEC, strlen(SPEC));
        policy_read(object, policy);
        policy->armed = world.policy.armed;
    }
    policy_observe(policy, can_see ? presence_for(replica) : PRESENCE_UNKNOWN, cluster->paused, local);
    policy->only_opens = !cluster->leading;
    world.policy.armed |= policy->armed;
    if (sequence_must_cancel(&replica->pending, acting, local))
        pending_clear(&replica->pending);
    if (acting && sequence_start(&replica->pending, policy, &(Map){0}, cluster, local))
        send_or_finish(replica, NULL);
}

static void deliver(void *replica)
{
    ((Replica *)replica)->sees_deletion = world.policy.deleted_at != NEVER;
}

/* A replica may hear of a reinstallation only much later. */
void policy_set_deleted(bool deleted)
{
    tell("the policy's workload is %s", deleted ? "deleted" : "installed again");
    world.policy.deleted_at = deleted ? now : NEVER;
    world.policy.workload->replicas = !deleted;
    bool late = !deleted && chance(50);
    world.policy.undisturbed &= !late;
    EACH_REPLICA (replica) {
        Millis at = now + (late ? SECONDS(20) : link_delay(&replica->link));
        watches_stall(replica, FEED_PODS, at);
        schedule(at, &replica->process, deliver, replica);
    }
    workload_sync(world.policy.workload);
}
