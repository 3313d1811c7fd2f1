/* The kinds of workload, and the objects of their owners as the API serves them. */
#include "controller/olm/core/catalog.h"
#include "tests/sim/world.h"

const KindRow KINDS[KIND_COUNT] = {
    [KIND_CROWD] = {"crowd", OWNER_DEPLOYMENT},
    [KIND_CATALOG] = {"catalog", OWNER_CATALOG_SOURCE},
    [KIND_OPERATOR] = {"operator", OWNER_DEPLOYMENT, .recreate = true},
    [KIND_OPTED_IN] = {"opted-in", OWNER_DEPLOYMENT, .may_have_min_ready = true},
    [KIND_TOLERANT] = {"tolerant", OWNER_DEPLOYMENT},
    [KIND_PINNED] = {"pinned", OWNER_DEPLOYMENT},
    [KIND_FINALIZED] = {"finalized", OWNER_DEPLOYMENT},
    [KIND_TWINS] = {"twins", OWNER_DEPLOYMENT, .may_have_min_ready = true},
    [KIND_BARE] = {"bare", OWNER_REPLICA_SET, .may_have_min_ready = true},
    [KIND_RECREATE] = {"recreate", OWNER_DEPLOYMENT, .recreate = true},
    [KIND_UNPATCHABLE] = {"unpatchable", OWNER_DEPLOYMENT},
    [KIND_FIXED_OWNER] = {"fixed-owner", OWNER_DEPLOYMENT},
    [KIND_STATEFUL_SET] = {"statefulset", OWNER_STATEFUL_SET},
    [KIND_WITH_VOLUME] = {"with-volume", OWNER_DEPLOYMENT},
    [KIND_IMPOSTOR] = {"impostor", OWNER_CATALOG_SOURCE},
    [KIND_DATABASE] = {"database", OWNER_STATEFUL_SET},
};

bool is_replicated(const Workload *workload)
{
    return KINDS[workload->kind].owner <= OWNER_REPLICA_SET;
}

const char *namespace_of(const Workload *workload)
{
    return workload->kind == KIND_CROWD ? "tenant" : "olm";
}

/* `levels_up` is 0 for the owner of the pods, and 1 for its Deployment. */
static void put_identity(cJSON *out, const Workload *workload, int levels_up)
{
    bool hashed = KINDS[workload->kind].owner == OWNER_DEPLOYMENT && !levels_up;
    char name[48], uid[24];
    FORMAT(name, "%s%s", workload->name, hashed ? "-hash" : "");
    FORMAT(uid, "%s%s", workload->uid, levels_up ? "-parent" : "");
    cJSON_AddStringToObject(out, "name", name);
    cJSON_AddStringToObject(out, "uid", uid);
}

static void put_reference(cJSON *metadata, const Workload *workload, int levels_up)
{
    static const char *const kinds[] = {[OWNER_DEPLOYMENT] = "ReplicaSet",
                                        [OWNER_REPLICA_SET] = "ReplicaSet",
                                        [OWNER_STATEFUL_SET] = "StatefulSet",
                                        [OWNER_CATALOG_SOURCE] = "CatalogSource"};
    SimOwner owner = KINDS[workload->kind].owner;
    cJSON *reference = json_append_object(json_put_array(metadata, "ownerReferences"));
    json_put_text(reference, "apiVersion",
                  owner == OWNER_CATALOG_SOURCE ? "operators.coreos.com/v1alpha1" : "apps/v1");
    json_put_text(reference, "kind", levels_up ? "Deployment" : kinds[owner]);
    put_identity(reference, workload, levels_up);
    json_put_flag(reference, "controller", owner != OWNER_CATALOG_SOURCE);
}

static cJSON *selector_of(const Workload *workload, int levels_up)
{
    cJSON *labels = cJSON_CreateObject();
    SimOwner owner = KINDS[workload->kind].owner;
    if (owner == OWNER_CATALOG_SOURCE)
        cJSON_AddStringToObject(labels, CATALOG_LABEL,
                                (workload->kind == KIND_IMPOSTOR ? world.workloads : workload)->name);
    else
        json_put_text(labels, "app", workload->kind == KIND_OPERATOR ? CATALOG_OPERATOR_APP : workload->name);
    if (owner == OWNER_DEPLOYMENT && !levels_up)
        json_put_text(labels, "pod-template-hash", "hash");
    return labels;
}

static cJSON *spec_template(const Workload *workload)
{
    Kind kind = workload->kind;
    cJSON *spec = cJSON_CreateObject();
    if (kind == KIND_PINNED)
        json_put_text(spec, "nodeSelector.zone", workload->zone ? "b" : "a");
    if (kind == KIND_TOLERANT)
        json_put_text(json_append_object(json_put_array(spec, "tolerations")), "operator", "Exists");
    if (kind == KIND_WITH_VOLUME || kind == KIND_DATABASE) {
        cJSON *volume = json_append_object(json_put_array(spec, "volumes"));
        json_put_text(volume, "name", "data");
        json_put_text(volume, "persistentVolumeClaim.claimName", "data");
    }
    return spec;
}

void workload_make_template(Workload *workload)
{
    Kind kind = workload->kind;
    cJSON *template = keep_json(cJSON_CreateObject()), *metadata = json_put_object(template, "metadata");
    cJSON *labels = json_put(metadata, "labels", selector_of(workload, 0));
    if (KINDS[kind].owner != OWNER_CATALOG_SOURCE && kind != KIND_OPERATOR)
        cJSON_AddStringToObject(labels, FAILOVER_LABEL, kind == KIND_DATABASE ? FAILOVER_STATEFUL : "true");
    put_reference(metadata, workload, 0);
    json_put(template, "spec", spec_template(workload));
    workload->template = template;
    workload->selector = keep_json(selector_of(workload, 0));
}

cJSON *owner_object(const Workload *workload, int levels_up, int available)
{
    const KindRow *row = &KINDS[workload->kind];
    cJSON *object = cJSON_CreateObject(), *metadata = json_put_object(object, "metadata"),
          *spec = json_put_object(object, "spec");
    put_identity(metadata, workload, levels_up);
    if (levels_up)
        json_put_text(spec, "strategy.type", row->recreate ? "Recreate" : "RollingUpdate");
    else if (row->owner == OWNER_DEPLOYMENT)
        put_reference(metadata, workload, 1);
    json_put_int(spec, "replicas", workload->replicas);
    json_put_int(spec, "minReadySeconds", workload->min_ready / 1000);
    json_put(spec, "selector.matchLabels", selector_of(workload, levels_up));
    json_put_int(object, "status.availableReplicas", available);
    return object;
}
