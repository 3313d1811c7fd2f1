#include "cli/plan/fleet.h"

#include "cli/output.h"
#include "cli/plan/core/coverage.h"
#include "cli/plan/snapshot.h"
#include "controller/preflight/core/workload.h"

enum {
    /* With more pods than this, one stands for all of its workload on nodes that are alike. */
    TRIES_IN_ALL = 20000
};

static Preflight *run_preflight(void *snapshot, const Cluster *cluster, const Action *action)
{
    WorkloadCheck *check = workload_check_new(cluster, action);
    snapshot_run(snapshot,
                 (ChainSpec){.next = workload_check_next, .listed = workload_check_listed, .core = check});
    return workload_check_finish(check);
}

static const cJSON *read_owner(Snapshot *snapshot, const PodFacts *pod)
{
    const OwnerRef *owner = owner_of(pod);
    const OwnerKind *kind = owner_kind(owner);
    KubeReply reply;
    if (!kind->api || !is_object_name(owner->name))
        return NULL;
    autofree char *path =
        xformat("%s/namespaces/%s/%s/%s", kind->api, pod->ref.namespace, kind->collection, owner->name);
    return snapshot_get(snapshot, path, &reply);
}

static void on_pod(void *cluster, const cJSON *object)
{
    (void)scene_note_pod(cluster, object);
}

static void forecast_node(Forecast *f, Coverage *coverage, const char *namespace)
{
    KubeReply reply;
    autofree char *on_node = xformat("spec.nodeName=%s", f->node->name);
    (void)snapshot_list(f->user, &(KubeQuery){.path = "/api/v1/pods", .field_selector = on_node}, on_pod,
                        f->cluster, &reply);
    size_t most = map_count(&f->cluster->pods) + 1;
    autofree PodForecast *pods = f->pods = xcalloc(most, sizeof *pods);
    autofree Workload **workloads = xcalloc(most, sizeof(Workload *));
    f->count = 0;
    MAP_EACH (Pod, pod, &f->cluster->pods)
        if (!pod->facts.finished && !pod->facts.terminating &&
            (!namespace || streq(namespace, pod->facts.ref.namespace)) &&
            (workloads[f->count] = coverage_add(coverage, f, pod, read_owner(f->user, &pod->facts))))
            pods[f->count++].pod = pod;
    if (f->count)
        forecast_run(f);
    for (size_t i = 0; i < f->count; i++)
        coverage_note(workloads[i], &pods[i]);
    scene_forget_pods(f->cluster);
}

bool fleet_forecast(Kube *kube, Forecast forecast, const char *namespace, cJSON *result, KubeReply *reply)
{
    Snapshot *snapshot = snapshot_new(kube);
    size_t pods = snapshot_count(snapshot, "/api/v1/pods", reply);
    Coverage coverage = {.tries = MAX(TRIES_IN_ALL / (pods + 1), 1)};
    forecast.preflight = run_preflight;
    forecast.user = snapshot;
    MAP_EACH (Node, node, &forecast.cluster->nodes) {
        forecast.node = node;
        forecast_node(&forecast, &coverage, namespace);
    }
    snapshot_free(snapshot);
    coverage_finish(&coverage, result);
    return kube_ok(reply);
}

static bool moves(const cJSON *prospect)
{
    return streq(json_text(prospect, "outcome"), PROSPECT_NAMES[PROSPECT_MOVES]);
}

static void add_row(Table *table, const cJSON *workload)
{
    const cJSON *to_mend = NULL;
    table_cell(table, "%s", json_text(workload, "namespace"));
    table_cell(table, "%s/%s", json_text(workload, "kind"), json_text(workload, "name"));
    table_cell(table, "%lld", (long long)json_int(workload, "pods", 0));
    for (Scenario scenario = 0; scenario < SCENARIO_COUNT; scenario++) {
        const cJSON *prospect = json_at(workload, SCENARIO_NAMES[scenario]);
        const char *hold = json_text(prospect, "hold");
        table_cell(table, "%s%s%s", json_text(prospect, "outcome"), *hold ? ": " : "", hold);
        table_tone(table, *hold ? TONE_BAD : TONE_PLAIN);
        to_mend = to_mend || moves(prospect) ? to_mend : prospect;
    }
    /* The message for an unprotected pod ends with its change. */
    const char *change = json_at(to_mend, "hold") ? json_text(to_mend, "change") : "";
    const char *message = json_text(to_mend ? to_mend : json_at(workload, SCENARIO_NAMES[0]), "message");
    table_cell(table, "%s%s%s", message, *change ? "; " : "", change);
}

void fleet_print(const cJSON *result)
{
    static const char *const faults[SCENARIO_COUNT] = {"a kubelet dies", "a machine dies"};
    const cJSON *totals = json_at(result, "totals");
    Table table = {0};
    table_header(&table, "NAMESPACE\tWORKLOAD\tPODS\tKUBELET DIES\tMACHINE DIES\tDETAIL");
    JSON_EACH (workload, result, "workloads")
        add_row(&table, workload);
    table_print_list(&table, "workloads with a pod on a node");
    table_free(&table);
    print_line("%s", "");
    print_line("%s with %s. Single and unprotected: %lld. DaemonSets and static pods, which "
               "never move: %lld. Nothing was changed.",
               count_text((size_t)json_int(totals, "workloads", 0), "workload").text,
               count_text((size_t)json_int(totals, "pods", 0), "pod").text,
               (long long)json_int(totals, "singleUnprotected", 0),
               (long long)json_int(totals, "boundToNodes", 0));
    for (Scenario scenario = 0; scenario < SCENARIO_COUNT; scenario++) {
        const cJSON *counts = json_at(totals, SCENARIO_NAMES[scenario]);
        print_line("If %s: %lld move, %lld held, %lld unprotected.", faults[scenario],
                   (long long)json_int(counts, "Moves", 0), (long long)json_int(counts, "Held", 0),
                   (long long)json_int(counts, "Unprotected", 0));
    }
}
