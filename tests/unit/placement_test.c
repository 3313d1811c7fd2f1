#include "controller/model/core/placement.h"
#include "tests/unit/support.h"

#define AFFINITY(terms)                                                                                      \
    "'affinity': {'nodeAffinity': {'requiredDuringSchedulingIgnoredDuringExecution': {'nodeSelectorTerms': " \
    "[" terms "]}}}"
#define ZONE(test, value) "{'key': 'zone', 'operator': '" test "', 'values': ['" value "']}"
#define ALL_OF(requirements) "{'matchExpressions': [" requirements "]}"
#define NAMED(name) "{'matchFields': [{'key': 'metadata.name', 'operator': 'In', 'values': ['" name "']}]}"
#define TAINT(effect) "{'key': 'gpu', 'value': 'yes', 'effect': '" effect "'}"

/* The node is n1, in zone a. */
static bool fits(const char *pod_spec, const char *taints)
{
    AUTO(pod_facts_free) PodFacts pod;
    AUTO(node_facts_free) NodeFacts node;
    autojson cJSON *pod_json = json_of("{'spec': {%s}}", pod_spec);
    autojson cJSON *node_json =
        json_of("{'metadata': {'labels': {'zone': 'a'}}, 'spec': {'taints': [%s]}}", taints);
    pod_facts_read(pod_json, &pod);
    node_facts_read(node_json, &node);
    autojson cJSON *placement = pod_placement(&pod);
    return pod_fits_node(placement, "n1", &node);
}

static void every_selector_must_match(void **state)
{
    assert_true(fits("'nodeSelector': {'zone': 'a'}", ""));
    assert_false(fits("'nodeSelector': {'zone': 'a', 'disk': 'ssd'}", ""));
}

static void one_whole_term_of_the_affinity_must_match(void **state)
{
    assert_true(fits(AFFINITY(ALL_OF(ZONE("In", "b")) "," ALL_OF(ZONE("NotIn", "b"))), ""));
    assert_false(fits(AFFINITY(ALL_OF(ZONE("In", "b") "," ZONE("NotIn", "b"))), ""));
    assert_true(fits(AFFINITY(NAMED("n1")), ""));
    assert_false(fits(AFFINITY(NAMED("n2")), ""));
    assert_false(fits(AFFINITY("{}"), ""));
}

static void every_hard_taint_must_be_tolerated(void **state)
{
    assert_true(fits("", TAINT("PreferNoSchedule")));
    assert_false(fits("", TAINT("NoSchedule")));
    assert_true(fits("'tolerations': [{'operator': 'Exists'}]", TAINT("NoExecute")));
    assert_true(fits("'tolerations': [{'key': 'gpu', 'value': 'yes'}]", TAINT("NoSchedule")));
    assert_false(fits("'tolerations': [{'key': 'gpu', 'value': 'no'}]", TAINT("NoSchedule")));
    assert_false(fits("'tolerations': [" TAINT("NoExecute") "]", TAINT("NoSchedule")));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_selector_must_match),
        cmocka_unit_test(one_whole_term_of_the_affinity_must_match),
        cmocka_unit_test(every_hard_taint_must_be_tolerated),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
