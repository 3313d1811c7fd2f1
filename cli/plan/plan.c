/* lifeboat plan */
#include "cli/cluster.h"
#include "cli/commands.h"
#include "cli/fence_devices.h"
#include "cli/leadership.h"
#include "cli/output.h"
#include "cli/plan/fleet.h"
#include "cli/report_sections.h"
#include "common/api/admission.h"
#include "common/io/log.h"
#include "common/kube/chain.h"
#include "common/kube/list.h"
#include "controller/olm/core/catalog.h"
#include "controller/preflight/core/workload.h"
#include "controller/settings.h"

static const char *const TITLES[SCENARIO_COUNT] = {"If its kubelet died now", "If it lost power now"};

/* The leader keeps its config in an annotation of its Lease. */
static int load_settings(Kube *kube, const char *path, ControllerSettings *out, Error *error)
{
    if (path)
        return controller_settings_load(path, out, error);
    KubeReply reply;
    autojson cJSON *lease = kube_get(kube, LEADER_LEASES_PATH "/" LEADER_LEASE, &reply);
    const char *text =
        json_text(json_member(json_at(lease, "metadata.annotations"), SETTINGS_ANNOTATION), "");
    autojson cJSON *tree = json_parse(text, strlen(text));
    if (!tree)
        log_warning(
            "the controller's settings cannot be read, so this assumes the defaults; --config names others");
    return controller_settings_from_tree("the controller's config", tree, out, error);
}

static void on_node(void *cluster, const cJSON *object)
{
    scene_note_node(cluster, object, wall_clock());
}

static void on_report(void *cluster, const cJSON *object)
{
    scene_note_report(cluster, object);
}

static void on_catalog(void *cluster, const cJSON *object)
{
    Catalog catalog = catalog_read(object);
    cluster_note_catalog(cluster, json_text(object, "metadata.uid"), &catalog);
}

static void on_namespace(void *cluster, const cJSON *object)
{
    cluster_note_namespace(cluster, json_text(object, "metadata.name"), namespace_opt_in(object));
}

/* `out` is NULL if there is no such object. */
static bool get(Kube *kube, const char *path, cJSON **out, KubeReply *reply)
{
    return (*out = kube_get(kube, path, reply)) || reply->status == 404;
}

static bool read_cluster(Kube *kube, Cluster *cluster, KubeReply *reply)
{
    autojson cJSON *policy = NULL, *binding = NULL, *namespace = NULL;
    autofree char *namespace_path = pause_path("");
    bool ok = kube_list(kube, &(KubeQuery){.path = "/api/v1/nodes", .whole = true, .from_cache = true},
                        on_node, cluster, reply) &&
              (kube_list(kube, &(KubeQuery){.path = REPORTS_PATH, .whole = true, .from_cache = true},
                         on_report, cluster, reply) ||
               reply->status == 404) &&
              (kube_list(kube, &(KubeQuery){.path = CATALOGS_PATH}, on_catalog, cluster, reply) ||
               reply->status == 404) &&
              kube_list(kube, &(KubeQuery){.path = "/api/v1/namespaces", .label_selector = FAILOVER_LABEL},
                        on_namespace, cluster, reply) &&
              get(kube, ADMISSION_POLICIES_PATH "/" ADMISSION_POLICY, &policy, reply) &&
              get(kube, ADMISSION_BINDINGS_PATH "/" ADMISSION_POLICY, &binding, reply) &&
              get(kube, namespace_path, &namespace, reply);
    cluster->paused = is_paused(namespace);
    cluster_note_admission(cluster, admission_policy_enforces(policy) && admission_binding_enforces(binding),
                           LONG_AGO);
    return ok;
}

static Preflight *run_preflight(void *kube, const Cluster *cluster, const Action *action)
{
    WorkloadCheck *check = workload_check_new(cluster, action);
    chain_run(kube, (ChainSpec){.next = workload_check_next, .listed = workload_check_listed, .core = check});
    return workload_check_finish(check);
}

static int by_prospect(const void *left, const void *right, void *scenario)
{
    const PodForecast *a = left, *b = right;
    const Prospect *first = &a->prospects[*(Scenario *)scenario],
                   *second = &b->prospects[*(Scenario *)scenario];
    int by_namespace = strcmp(a->pod->facts.ref.namespace, b->pod->facts.ref.namespace);
    if (first->kind != second->kind)
        return (int)first->kind - (int)second->kind;
    return first->order   ? first->order - second->order
           : by_namespace ? by_namespace
                          : strcmp(a->pod->facts.ref.name, b->pod->facts.ref.name);
}

static void put_scenario(cJSON *result, Scenario scenario, Loss loss, PodForecast *pods, size_t count)
{
    cJSON *json = json_put_object(result, SCENARIO_NAMES[scenario]);
    json_put_text(json, "reason", LOSSES[loss].name);
    cJSON *list = json_put_array(json, "pods");

    qsort_r(pods, count, sizeof *pods, by_prospect, &scenario);
    for (size_t i = 0; i < count; i++) {
        const Prospect *prospect = &pods[i].prospects[scenario];
        cJSON *pod = json_append_object(list);
        json_put_text(pod, "namespace", pods[i].pod->facts.ref.namespace);
        json_put_text(pod, "name", pods[i].pod->facts.ref.name);
        json_put_nonempty(pod, "as", PROTECTIONS[pods[i].pod->eligibility.protection].name);
        json_put_text(pod, "outcome", PROSPECT_NAMES[prospect->kind]);
        if (prospect->order)
            json_put_int(pod, "order", prospect->order);
        json_put_nonempty(pod, "action", prospect->action);
        json_put_nonempty(pod, "hold", prospect->why.name);
        json_put_text(pod, "message", prospect->why.message);
        json_put_nonempty(pod, "change", prospect->change ? prospect->change : "");
    }
}

static void on_pod(void *user, const cJSON *object)
{
    Forecast *forecast = user;
    APPEND(forecast->pods, forecast->count)->pod = scene_note_pod(forecast->cluster, object);
}

static bool forecast_node(Kube *kube, Forecast forecast, cJSON *result, KubeReply *reply)
{
    autofree char *on_node = xformat("spec.nodeName=%s", forecast.node->name);
    forecast.preflight = run_preflight;
    forecast.user = kube;
    forecast.pods = NEW(PodForecast);
    if (kube_list(kube, &(KubeQuery){.path = "/api/v1/pods", .field_selector = on_node, .from_cache = true},
                  on_pod, &forecast, reply)) {
        forecast_run(&forecast);
        json_put_text(result, "node", forecast.node->name);
        for (Scenario scenario = 0; scenario < SCENARIO_COUNT; scenario++)
            put_scenario(result, scenario, forecast.losses[scenario], forecast.pods, forecast.count);
    }
    free(forecast.pods);
    return kube_ok(reply);
}

static bool is_unprotected(const cJSON *pod)
{
    return streq(json_text(pod, "outcome"), PROSPECT_NAMES[PROSPECT_UNPROTECTED]);
}

static void print_scenario(const cJSON *json, const char *title)
{
    Table table = begin_section("ORDER\tPOD\tAS\tOUTCOME\tDETAIL");
    autofree char *heading = xformat("%s (%s%s)", title, json_text(json, "reason"),
                                     streq(json_text(json, "reason"), LOSSES[LOSS_NOT_READY].name)
                                         ? ", after about a minute: no agent there could tell"
                                         : "");
    JSON_EACH (pod, json, "pods") {
        if (is_unprotected(pod))
            continue;
        table_cell(&table, "%.0lld", (long long)json_int(pod, "order", 0));
        table_cell(&table, "%s/%s", json_text(pod, "namespace"), json_text(pod, "name"));
        table_cell(&table, "%s", json_text(pod, "as"));
        table_cell(&table, "%s", json_text(pod, "outcome"));
        table_tone(&table, json_at(pod, "hold") ? TONE_BAD : TONE_PLAIN);
        table_cell(&table, "%s%s%s", json_text(pod, "hold"), json_at(pod, "hold") ? ": " : "",
                   json_text(pod, "message"));
    }
    end_section(&table, heading);
}

static void print_plan(const cJSON *result)
{
    const cJSON *pods = json_at(json_at(result, SCENARIO_NAMES[0]), "pods");
    Table table = begin_section("POD\tDETAIL");
    JSON_EACH (pod, pods, "")
        if (is_unprotected(pod)) {
            table_cell(&table, "%s/%s", json_text(pod, "namespace"), json_text(pod, "name"));
            table_cell(&table, "%s", json_text(pod, "message"));
        }
    print_line("Node %s has %s, with %zu unprotected. Nothing was changed.", json_text(result, "node"),
               count_text((size_t)cJSON_GetArraySize(pods), "pod").text, table.count / table.columns - 1);
    for (Scenario scenario = 0; scenario < SCENARIO_COUNT; scenario++)
        print_scenario(json_at(result, SCENARIO_NAMES[scenario]), TITLES[scenario]);
    end_section(&table, "Unprotected, and so left to Kubernetes");
}

static ExitCode run_plan(const Options *options)
{
    AUTO(kube_free_pointer) Kube *kube = NULL;
    AUTO(controller_settings_free) ControllerSettings settings = {0};
    AUTO(cluster_free) Cluster cluster = {0};
    AUTO(fence_devices_free) FenceDevices devices = {0};
    const char *name = NULL, *namespace = options->flag[FLAG_NAMESPACE];
    KubeReply reply;
    ExitCode code = options->operand_count ? node_name_of(options->operands[0], &name) : EXIT_FINE;
    if (code || (code = connect_to_cluster(options, &kube)))
        return code;
    if (load_settings(kube, options->flag[FLAG_CONFIG], &settings, &reply.error) < 0)
        return fail_with(EXIT_USAGE, "%s", reply.error.text);
    settings.rules.dry_run = false; /* leadership_tell warns of one */
    scene_init(&cluster, &settings.rules);

    if (!read_cluster(kube, &cluster, &reply) || !fence_devices_load(kube, &devices, &reply))
        return fail_with(EXIT_COULD_NOT_ASK, "%s", reply.error.text);
    autojson cJSON *result = cJSON_CreateObject();
    Forecast forecast = {
        .cluster = &cluster, .devices = &devices, .node = name ? map_get(&cluster.nodes, name) : NULL};
    if (name && !forecast.node)
        return fail_as_unknown(kube, "/api/v1/nodes", "node", name);
    if (!(name ? forecast_node(kube, forecast, result, &reply)
               : fleet_forecast(kube, forecast, namespace, result, &reply)))
        return fail_with(EXIT_COULD_NOT_ASK, "%s", reply.error.text);
    bool unwatched = leadership_tell(kube, "what is known of the nodes", result);
    (options->json ? print_json : name ? print_plan : fleet_print)(result);
    return unwatched ? EXIT_BAD_NEWS : EXIT_FINE;
}

const Command COMMAND_PLAN = {
    .name = "plan",
    .operands = "[NODE]",
    .summary = "Say what would become of each workload, or of a node's pods, in a loss",
    .details =
        "For a kubelet that dies, and for a loss of power: what would move, what would be held and why,\n"
        "and how to protect the rest. Without a node it covers each workload of the cluster, or of -n, the\n"
        "single and unprotected ones first. With a node it gives the order of that node's pods, and also\n"
        "tries each replacement as a dry run. It decides with the controller's own code and settings, or\n"
        "with those of --config, and changes nothing. Exits 1 if no controller is at work.\n",
    .examples =
        "lifeboat plan\nlifeboat plan -n shop -o json\nlifeboat plan worker-1 --config controller.yaml\n",
    .flags = TAKES_CLUSTER | TAKES(CONFIG) | TAKES(OUTPUT),
    .max_operands = 1,
    .run = run_plan,
};
