/* The autoscaler's table. kubectl's is checked against the real kubectl, in tests/cluster. */
#include "cli/drain_check/rules.h"
#include "common/api/names.h"
#include "common/base/text.h"
#include "tests/unit/support.h"

#define OWNER_IN(group, kind)                                                                                \
    "'ownerReferences': [{'controller': true, 'apiVersion': '" group "/v1', 'kind': '" kind "'}]"
#define OWNER(kind) OWNER_IN("apps", kind)
#define REPLICA OWNER("ReplicaSet")
#define SAFE(value) ", 'annotations': {'" SAFE_TO_EVICT "': '" value "'}"
#define SAFE_VOLUMES(value) ", 'annotations': {'" SAFE_TO_EVICT "-local-volumes': '" value "'}"
#define DISK "'volumes': [{'name': 'data', 'emptyDir': {}}]"
#define SYSTEM(time) ", 'namespace': 'kube-system', 'creationTimestamp': '2026-01-01T" time "Z'"
#define BUDGET(allowed) "{'spec': {'selector': {}}, 'status': {'disruptionsAllowed': " #allowed "}}"

static void the_first_matching_row_decides(void **state)
{
    static const struct {
        const char *reason;
        DrainResult result;
        const char *metadata, *spec, *budgets;
    } rows[] = {
        {"Expendable", DRAIN_SKIPPED, "", "'priority': -11", ""},
        {"NoController", DRAIN_BLOCKS, "", "'priority': -10", ""},
        {"Mirror", DRAIN_SKIPPED, "'annotations': {'kubernetes.io/config.mirror': 'x'}", "", ""},
        {"LongTerminating", DRAIN_SKIPPED, "'deletionTimestamp': '2026-01-01T11:58:59Z'", "", ""},
        {"NoController", DRAIN_BLOCKS, "'deletionTimestamp': '2026-01-01T11:59:59Z'", "", ""},
        {"OwnerMissing", DRAIN_BLOCKS, REPLICA SAFE("true"), "", ""},
        {"DaemonSet", DRAIN_FINE, OWNER("DaemonSet") SAFE("false"), DISK, ""},
        {"SafeToEvict", DRAIN_FINE, OWNER("CatalogSource") SAFE("true"), DISK, ""},
        {"OnCompletion", DRAIN_WAITS, OWNER_IN("batch", "Job") SAFE("on-completion"), "", ""},
        {"UnknownController", DRAIN_BLOCKS, OWNER("CatalogSource"), "", ""},
        {"KubeSystem", DRAIN_BLOCKS, REPLICA SYSTEM("11:00:01"), "", ""},
        {"Replicated", DRAIN_FINE, REPLICA SYSTEM("10:59:59"), "", ""},
        {"Replicated", DRAIN_FINE, REPLICA SYSTEM("11:00:01"), "", BUDGET(1)},
        {"Replicated", DRAIN_FINE, REPLICA SYSTEM("10:59:59") SAFE("false"), DISK, ""},
        {"UnknownController", DRAIN_BLOCKS, OWNER_IN("apps.kruise.io", "StatefulSet"), "", ""},
        {"UnknownController", DRAIN_BLOCKS, OWNER_IN("apps.kruise.io", "DaemonSet"), "", ""},
        {"DaemonSet", DRAIN_FINE, "'annotations': {'cluster-autoscaler.kubernetes.io/daemonset-pod': 'true'}",
         DISK, ""},
        {"NotSafeToEvict", DRAIN_BLOCKS, REPLICA SAFE("false"), "", ""},
        {"LocalStorage", DRAIN_BLOCKS, REPLICA SAFE_VOLUMES("database"), DISK, ""},
        {"LocalStorage", DRAIN_BLOCKS, REPLICA, "'volumes': [{'name': 'a', 'hostPath': {}}]", ""},
        {"Replicated", DRAIN_FINE, REPLICA SAFE_VOLUMES("logs,data"), DISK, ""},
        {"Replicated", DRAIN_FINE, REPLICA, "'volumes': [{'emptyDir': {'medium': 'Memory'}}]", ""},
        {"DisruptionBudget", DRAIN_BLOCKS, REPLICA, "", BUDGET(1) "," BUDGET(0)},
        {"Replicated", DRAIN_FINE, REPLICA, "", "{'spec': {}}"},
    };
    for (size_t i = 0; i < COUNT(rows); i++) {
        autojson cJSON *pod = json_of("{'metadata': {%s}, 'spec': {%s}}", rows[i].metadata, rows[i].spec);
        autojson cJSON *budgets = json_of("[%s]", rows[i].budgets);
        DrainCase drain = {
            .pod = pod, .budgets = budgets, .owner_missing = streq(rows[i].reason, "OwnerMissing")};
        timestamp_parse("2026-01-01T12:00:00Z", &drain.now);
        DrainVerdict verdict = autoscaler_verdict(&drain);
        if (verdict.result != rows[i].result || !streq(verdict.reason, rows[i].reason))
            fail_msg("row %zu: expected %s, got %s", i, rows[i].reason, verdict.reason);
        assert_int_equal(*verdict.fix != '\0', verdict.result == DRAIN_BLOCKS);
    }
}

static void a_finished_pod_needs_no_controller(void **state)
{
    autojson cJSON *pod = json_of("{'status': {'phase': 'Failed'}}");
    assert_string_equal(autoscaler_verdict(&(DrainCase){.pod = pod}).reason, "Finished");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_matching_row_decides),
        cmocka_unit_test(a_finished_pod_needs_no_controller),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
