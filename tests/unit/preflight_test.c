#include "common/api/labels.h"
#include "common/api/quantity.h"
#include "controller/preflight/core/workload.h"
#include "tests/unit/cluster_rig.h"
#include "tests/unit/scripted_api.h"

#define PODS "/api/v1/namespaces/shop/pods"
#define OWNED_BY(name, uid)                                                                                  \
    "'ownerReferences': [{'apiVersion': 'apps/v1', 'kind': 'ReplicaSet', 'name': '" name "', 'uid': '" uid   \
    "', 'controller': true}]"
#define READY "'status': {'conditions': [{'type': 'Ready', 'status': 'True'}]}"
#define REQUESTS(text) "'containers': [{'resources': {'requests': {" text "}}}]"
#define PORT(more) "'containers': [{'ports': [{'hostPort': 80" more "}]}]"
#define TERM_ON(key) "{'topologyKey': '" key "', 'labelSelector': {'matchLabels': {'app': 'web'}}"
#define AFFINITY(kind, key)                                                                                  \
    "'affinity': {'" kind "': {'requiredDuringSchedulingIgnoredDuringExecution': [" TERM_ON(key) "}]}}"
#define SPREAD(more) "'topologySpreadConstraints': [" TERM_ON("host") ", 'maxSkew': 1" more "}]"
#define ON(node, spec)                                                                                       \
    "{'metadata': {'namespace': 'shop', 'labels': {'app': 'web'}}, 'spec': {'nodeName': '" node "', " spec   \
    "}}"
#define PLAIN "'priority': 0"
#define NODE "{'status': {'allocatable': {'cpu': '2', 'memory': '1Gi', 'pods': '3'}}}"

/* n0 is lost and tainted, and shares the zone a with n1. */
static void start_cluster(Rig *rig)
{
    rig_start(rig, 2);
    for (int i = 0; i < 2; i++) {
        autojson cJSON *labels = json_of("{'zone': 'a', 'host': 'n%d'}", i);
        rig_set_node(
            rig, i,
            (NodeFacts){.ready = READY_TRUE,
                        .marks.taint = i == 0,
                        .labels = labels_pack(labels),
                        .taints = i == 0 ? json_of("[{'key': 'lost', 'effect': 'NoSchedule'}]") : NULL});
    }
}

/* Of the pod "old" on n0, which has that spec. `more_answers` come first, and so win. */
static Preflight preflight_of(const char *spec, const char *pods_on_n1, const char *more_answers)
{
    AUTO(rig_free) Rig rig;
    AUTO(pod_facts_free) PodFacts facts;
    autofree char *old = xformat(
        "{'metadata': {'namespace': 'shop', 'name': 'old', 'uid': 'old', 'labels': {'app': 'web'}, " OWNED_BY(
            "web-1", "rs") "}, 'spec': {%s, 'nodeName': 'n0'}}",
        spec);
    autojson cJSON *pod = json_of("%s", old);
    autojson cJSON *answers =
        json_of("{%s 'GET /apis/apps/v1/namespaces/shop/replicasets/web-1': {'metadata': {'uid': 'rs', "
                "'ownerReferences': "
                "[{'apiVersion': 'apps/v1', 'kind': 'Deployment', 'name': 'web', 'uid': 'd', 'controller': "
                "true}]}, 'spec': "
                "{'replicas': 3, 'selector': {'matchLabels': {'app': 'web'}}, 'template': {'metadata': "
                "{'labels': {'app': 'web'}}}}},"
                "'GET /apis/apps/v1/namespaces/shop/deployments/web': {'metadata': {'uid': 'd'}},"
                "'GET " PODS "/old': %s, '" PODS "?app=web': [%s%s%s], 'GET /api/v1/nodes/n1': " NODE
                ", '/api/v1/pods?spec.nodeName=n1': [%s]}",
                more_answers, old, old, *pods_on_n1 ? "," : "", pods_on_n1, pods_on_n1);
    start_cluster(&rig);
    pod_facts_read(pod, &facts);
    WorkloadCheck *check =
        workload_check_new(&rig.cluster, &(Action){.pod = &facts, .depth = PREFLIGHT_ROOM});
    cJSON_Delete(run_scripted(
        (ChainSpec){.next = workload_check_next, .listed = workload_check_listed, .core = check}, answers));
    Preflight preflight = *workload_check_result(check);
    workload_check_free(check);
    return preflight;
}

static void room_is_found_as_the_scheduler_would(void **state)
{
    static const struct {
        const char *spec, *neighbours, *lack; /* `lack` is NULL if there is room */
    } cases[] = {
        {REQUESTS("'cpu': '1500m'"), ON("n1", REQUESTS("'cpu': '0.5'")), NULL},
        {REQUESTS("'cpu': '1501m'"), ON("n1", REQUESTS("'cpu': '0.5'")), "1 node: too little cpu"},
        {REQUESTS("'memory': '600M'"), ON("n1", REQUESTS("'memory': '512Mi'")), "too little memory"},
        {REQUESTS("'example.com/gpu': '1'"), "", "too little example.com/gpu"},
        {PLAIN, ON("n1", PLAIN) "," ON("n1", PLAIN) "," ON("n1", PLAIN), "too many pods"},
        {"'priority': 9, " REQUESTS("'cpu': '2'"), ON("n1", REQUESTS("'cpu': '2'")), NULL},
        {"'priority': 9, 'preemptionPolicy': 'Never', " REQUESTS("'cpu': '2'"),
         ON("n1", REQUESTS("'cpu': '2'")), "cpu"},
        {PORT(""), ON("n1", PORT(", 'hostIP': '192.0.2.1'")), "host port 80 is taken"},
        {PORT(", 'hostIP': '192.0.2.2'"), ON("n1", PORT(", 'hostIP': '192.0.2.1'")), NULL},
        {PORT(""), ON("n1", PORT(", 'protocol': 'UDP'")), NULL},
        {AFFINITY("podAntiAffinity", "host"), ON("n1", PLAIN), "its pod anti-affinity"},
        {AFFINITY("podAntiAffinity", "zone"), "", NULL}, /* the old pod does not count */
        {PLAIN, ON("n1", AFFINITY("podAntiAffinity", "host")), "another pod's anti-affinity"},
        {AFFINITY("podAffinity", "host"), ON("n1", PLAIN), NULL},
        {SPREAD(""), "", NULL},
        {SPREAD(""), ON("n1", PLAIN), "its topology spread"}, /* the tainted node is still a domain */
        {SPREAD(", 'nodeTaintsPolicy': 'Honor'"), ON("n1", PLAIN), NULL},
        {SPREAD(", 'whenUnsatisfiable': 'ScheduleAnyway'"), ON("n1", PLAIN), NULL},
        {"'nodeSelector': {'zone': 'b'}", "", "selectors"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        Preflight preflight = preflight_of(cases[i].spec, cases[i].neighbours, "");
        if (preflight.has_room != !cases[i].lack)
            fail_msg("case %zu: %s", i, preflight.has_room ? "there is room" : preflight.problem);
        assert_contains(preflight.problem, cases[i].lack ? cases[i].lack : "");
    }
}

static Preflight after_dry_run(int code, const char *message)
{
    autofree char *answer = xformat("'POST " PODS "': {'code': %d, 'message': '%s'},", code, message);
    return preflight_of(PLAIN, "", answer);
}

static void admission_is_asked_but_the_old_pod_s_own_quota_is_no_obstacle(void **state)
{
    assert_contains(after_dry_run(500, "failed calling webhook \\\"dead\\\"").problem,
                    "would refuse its replacement");
    assert_true(after_dry_run(500, "etcd is unwell").failed);
    assert_true(after_dry_run(409, "already exists").has_room);
    assert_true(after_dry_run(403, "cannot create resource \\\"pods\\\"").has_room);
    assert_true(
        after_dry_run(
            403, "exceeded quota: q, requested: cpu=1,pods=1, used: cpu=1500m,pods=2, limited: cpu=2,pods=2")
            .has_room);
    assert_false(
        after_dry_run(403,
                      "exceeded quota: q, requested: cpu=1,pods=1, used: cpu=1,pods=3, limited: cpu=1,pods=2")
            .has_room);
}

#define SIBLING(owner, node)                                                                                 \
    "{'metadata': {" OWNED_BY("web-1", owner) "}, 'spec': {'nodeName': '" node "'}, " READY "}"

static void only_the_owner_s_ready_pods_on_healthy_nodes_count(void **state)
{
    Preflight preflight =
        preflight_of(PLAIN, SIBLING("rs", "n1") "," SIBLING("rs", "n0") "," SIBLING("other", "n1"), "");
    assert_string_equal(preflight.parent.uid, "d");
    assert_false(preflight.recreate);
    assert_int_equal(preflight.desired, 3);
    assert_int_equal(preflight.ready, 1);
}

static void an_owner_that_cannot_be_read_is_not_taken_for_gone(void **state)
{
    Preflight preflight = preflight_of(
        PLAIN, "", "'GET /apis/apps/v1/namespaces/shop/deployments/web': {'code': 403, 'message': 'no'},");
    assert_true(preflight.failed);
    assert_string_equal(preflight.problem, "cannot read its Deployment: no");
}

static void a_pod_needs_the_most_that_runs_at_one_time(void **state)
{
    autojson cJSON *pod = json_of("{'spec': {'overhead': {'cpu': '1m'}, " REQUESTS(
        "'cpu': '100m'") ", 'initContainers': ["
                         "{'restartPolicy': 'Always', 'resources': {'requests': {'cpu': '10m'}}},"
                         "{'resources': {'requests': {'cpu': '1'}}}]}}");
    assert_int_equal(pod_request(pod, "cpu"), 1011);
    assert_int_equal(quantity_parse("1e3"), quantity_parse("1k"));
    assert_int_equal(quantity_parse("1x"), 0);
}

static void a_selector_becomes_a_query(void **state)
{
    autobuf Buf text = {0};
    autojson cJSON *selector =
        json_of("{'matchLabels': {'a': '1'}, 'matchExpressions': [{'key': 'b', 'operator': 'In', 'values': "
                "['1', '2']}, {'key': 'c', 'operator': 'NotIn', 'values': ['1']}, {'key': 'd', "
                "'operator': 'Exists'}, {'key': 'e', 'operator': 'DoesNotExist'}]}");
    selector_text(selector, &text);
    assert_string_equal(text.data, "a=1,b in (1,2),c notin (1),d,!e");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(room_is_found_as_the_scheduler_would),
        cmocka_unit_test(admission_is_asked_but_the_old_pod_s_own_quota_is_no_obstacle),
        cmocka_unit_test(only_the_owner_s_ready_pods_on_healthy_nodes_count),
        cmocka_unit_test(an_owner_that_cannot_be_read_is_not_taken_for_gone),
        cmocka_unit_test(a_pod_needs_the_most_that_runs_at_one_time),
        cmocka_unit_test(a_selector_becomes_a_query),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
