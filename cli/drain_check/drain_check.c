/* lifeboat drain-check */
#include "cli/cluster.h"
#include "cli/commands.h"
#include "cli/drain_check/rules.h"
#include "cli/output.h"
#include "common/api/pod.h"
#include "common/kube/list.h"

typedef struct {
    Kube *kube;
    KubeReply reply; /* of the request that failed */
    cJSON *budgets;  /* arrays, by namespace */
    cJSON *owners;   /* whether each is missing, by its path */
} Lookups;

static void lookups_free(Lookups *lookups)
{
    cJSON_Delete(lookups->budgets);
    cJSON_Delete(lookups->owners);
    kube_free(lookups->kube);
}

static bool exists(Lookups *lookups, const char *path)
{
    autojson cJSON *object = kube_get(lookups->kube, path, &lookups->reply);
    return object;
}

static bool find_budgets(Lookups *lookups, DrainCase *drain)
{
    const char *namespace = json_text(drain->pod, "metadata.namespace");
    if ((drain->budgets = json_member(lookups->budgets, namespace)))
        return true;
    autofree char *path = xformat("/apis/policy/v1/namespaces/%s/poddisruptionbudgets", namespace);
    cJSON *budgets = cJSON_AddArrayToObject(lookups->budgets, namespace);
    drain->budgets = budgets;
    return kube_list_into(lookups->kube, &(KubeQuery){.path = path}, budgets, &lookups->reply);
}

static bool find_owner(Lookups *lookups, DrainCase *drain)
{
    const cJSON *owner = controller_of(drain->pod);
    autofree char *collection = replicating_collection(owner, json_text(drain->pod, "metadata.namespace"));
    if (!collection)
        return true;
    autobuf Buf path = {0};
    buf_printf(&path, "%s/", collection);
    url_encode(&path, json_text(owner, "name"));
    if (!json_member(lookups->owners, path.data)) {
        bool missing = !exists(lookups, path.data);
        if (missing && lookups->reply.status != 404)
            return false;
        cJSON_AddBoolToObject(lookups->owners, path.data, missing);
    }
    drain->owner_missing = cJSON_IsTrue(json_member(lookups->owners, path.data));
    return true;
}

static bool put_verdict(cJSON *row, const char *tool, DrainVerdict verdict)
{
    cJSON *out = json_put_object(row, tool);
    json_put_text(out, "result", DRAIN_RESULT_NAMES[verdict.result]);
    json_put_flag(out, "blocks", verdict.result == DRAIN_BLOCKS);
    json_put_text(out, "reason", verdict.reason);
    json_put_text(out, "why", verdict.why);
    json_put_nonempty(out, "fix", verdict.fix);
    return verdict.result == DRAIN_BLOCKS;
}

static const char *const TOOLS[][2] = {{"kubectl", "kubectl drain"},
                                       {"autoscaler", "the cluster autoscaler"}};

static void print_blockers(const cJSON *report, const char *tool, const char *title)
{
    size_t count = 0;
    JSON_EACH (row, report, "pods") {
        const cJSON *verdict = json_at(row, tool);
        if (!json_flag(verdict, "blocks"))
            continue;
        if (count++ == 0)
            print_line("What blocks %s:", title);
        print_line("  %s/%s: %s", json_text(row, "namespace"), json_text(row, "name"),
                   json_text(verdict, "why"));
        print_line("    Fix: %s", json_text(verdict, "fix"));
    }
    if (count == 0)
        print_line("Nothing blocks %s.", title);
}

static void print_report(const cJSON *report)
{
    Table table = {0};
    if (!json_first(report, "pods")) {
        print_line("Node %s has no pods.", json_text(report, "node"));
        return;
    }
    table_header(&table, "NAMESPACE\tPOD\tKUBECTL DRAIN\tAUTOSCALER");
    JSON_EACH (row, report, "pods") {
        table_cell(&table, "%s", json_text(row, "namespace"));
        table_cell(&table, "%s", json_text(row, "name"));
        for (size_t i = 0; i < COUNT(TOOLS); i++) {
            const cJSON *verdict = json_at(row, TOOLS[i][0]);
            table_cell(&table, "%s (%s)", json_text(verdict, "result"), json_text(verdict, "reason"));
            table_tone(&table, json_flag(verdict, "blocks") ? TONE_BAD : TONE_PLAIN);
        }
    }
    table_print(&table);
    for (size_t i = 0; i < COUNT(TOOLS); i++) {
        print_line("%s", "");
        print_blockers(report, TOOLS[i][0], TOOLS[i][1]);
    }
}

static bool list_pods(Lookups *lookups, const char *node, const char *selector, cJSON *pods)
{
    autofree char *on_node = xformat("spec.nodeName=%s", node);
    return kube_list_into(lookups->kube, &(KubeQuery){"/api/v1/pods", selector, on_node}, pods,
                          &lookups->reply);
}

static bool is_among(const cJSON *pods, const cJSON *pod)
{
    return json_find(pods, "metadata.uid", json_text(pod, "metadata.uid"));
}

static bool judge_pods(Lookups *lookups, const Options *options, Millis skip_wait_after, cJSON *report)
{
    const char *node = json_text(report, "node"), *selector = options->flag[FLAG_POD_SELECTOR];
    autojson cJSON *pods = cJSON_CreateArray(), *selected = cJSON_CreateArray();
    cJSON *rows = json_put_array(report, "pods");
    bool kubectl = false, autoscaler = false;
    if (!list_pods(lookups, node, NULL, pods) || (selector && !list_pods(lookups, node, selector, selected)))
        return false;
    JSON_EACH (pod, pods, "") {
        DrainCase drain = {.pod = pod,
                           .now = wall_clock(),
                           .ignore_daemonsets = options->flag[FLAG_IGNORE_DAEMONSETS],
                           .delete_emptydir_data = options->flag[FLAG_DELETE_EMPTYDIR_DATA],
                           .force = options->flag[FLAG_DRAIN_FORCE],
                           .disable_eviction = options->flag[FLAG_DISABLE_EVICTION],
                           .unselected = selector && !is_among(selected, pod),
                           .skip_wait_after = skip_wait_after};
        if (!find_budgets(lookups, &drain) || !find_owner(lookups, &drain))
            return false;
        cJSON *row = json_append_object(rows);
        json_put_text(row, "namespace", json_text(pod, "metadata.namespace"));
        json_put_text(row, "name", json_text(pod, "metadata.name"));
        kubectl |= put_verdict(row, "kubectl", kubectl_verdict(&drain));
        autoscaler |= put_verdict(row, "autoscaler", autoscaler_verdict(&drain));
    }
    json_put_flag(report, "blocked", kubectl || autoscaler);
    json_put_flag(report, "blocks.kubectl", kubectl);
    json_put_flag(report, "blocks.autoscaler", autoscaler);
    return true;
}

static ExitCode run(const Options *options)
{
    AUTO(lookups_free) Lookups lookups = {.budgets = cJSON_CreateObject(), .owners = cJSON_CreateObject()};
    const char *node, *only = options->flag[FLAG_ONLY], *skip_wait = options->flag[FLAG_SKIP_WAIT];
    int64_t seconds = 0;
    if (only && !streq(only, TOOLS[0][0]) && !streq(only, TOOLS[1][0]))
        return fail_with(EXIT_USAGE, "--only: \"%s\" is neither kubectl nor autoscaler", only);
    if (skip_wait && parse_integer(skip_wait, &seconds) < 0)
        return fail_with(EXIT_USAGE, "--skip-wait-for-delete-timeout: \"%s\" is not a number of seconds",
                         skip_wait);
    ExitCode code = node_name_of(options->operands[0], &node);
    if (code || (code = connect_to_cluster(options, &lookups.kube)))
        return code;

    autofree char *path = xformat("/api/v1/nodes/%s", node);
    autojson cJSON *report = cJSON_CreateObject();
    json_put_text(report, "node", node);
    if (!exists(&lookups, path))
        return fail_on_node(lookups.kube, node, &lookups.reply);
    if (!judge_pods(&lookups, options, SECONDS(MIN(MAX(seconds, 0), INT32_MAX)), report))
        return fail_with(lookups.reply.status == 400 ? EXIT_USAGE : EXIT_COULD_NOT_ASK, "%s",
                         lookups.reply.error.text);
    if (options->json)
        print_json(report);
    else
        print_report(report);
    return (only ? json_flag(json_at(report, "blocks"), only) : json_flag(report, "blocked")) ? EXIT_BAD_NEWS
                                                                                              : EXIT_FINE;
}

const Command COMMAND_DRAIN_CHECK = {
    .name = "drain-check",
    .operands = "NODE",
    .summary = "Say which pods block a drain or a scale-down, why, and the fix",
    .details =
        "Judges each pod as kubectl drain and the cluster autoscaler would. It changes nothing.\n"
        "Pass the flags that you would pass to kubectl drain. Exits 1 if anything blocks either tool,\n"
        "or with --only that one.\n",
    .examples = "lifeboat drain-check worker-1\n"
                "lifeboat drain-check worker-1 --only kubectl --ignore-daemonsets && kubectl drain worker-1 "
                "--ignore-daemonsets\n",
    .flags = TAKES_CLUSTER | TAKES_TABLE | TAKES(IGNORE_DAEMONSETS) | TAKES(DELETE_EMPTYDIR_DATA) |
             TAKES(DRAIN_FORCE) | TAKES(POD_SELECTOR) | TAKES(DISABLE_EVICTION) | TAKES(SKIP_WAIT) |
             TAKES(TIMEOUT) | TAKES(GRACE_PERIOD) | TAKES(DRY_RUN) | TAKES(ONLY),
    .min_operands = 1,
    .max_operands = 1,
    .run = run,
};
