/* What an incident tells of each way that a loss can go. The controller's core makes the moves, and each test
 * plays the owners, the agents and the kubelets. */
#include "common/base/text.h"
#include "controller/failover/core/review.h"
#include "tests/unit/incident_rig.h"
#include "tests/unit/move_rig.h"

#define PODS "/api/v1/namespaces/shop/pods"

typedef struct {
    MoveRig rig; /* first, because its effects get a pointer to it */
    IncidentRig record;
    cJSON *unwatched; /* a pod that the API has, and the controller's watches have not; or NULL */
} Story;

static void story_free(Story *s)
{
    cJSON_Delete(s->unwatched);
    incident_rig_free(&s->record);
    move_rig_free(&s->rig);
}

static void hear(void *user, const Notice *notice)
{
    Story *s = user;
    incidents_hear(&s->record.incidents, &s->rig.cluster, notice, instant_at(s->rig.now));
}

static void serve_pod_named_old(Story *s)
{
    const cJSON *pod = s->unwatched ? s->unwatched : json_find(s->rig.pods, "metadata.name", "old");
    cJSON_DeleteItemFromObjectCaseSensitive(s->rig.api, "GET " PODS "/old");
    if (pod)
        cJSON_AddItemToObject(s->rig.api, "GET " PODS "/old", json_copy(pod));
}

static void pass(Story *s, int seconds)
{
    for (Millis end = s->rig.now + SECONDS(seconds); s->rig.now < end;) {
        move_rig_pass(&s->rig, FAILOVER_TICK);
        serve_pod_named_old(s);
        if (!cluster_can_see(&s->rig.cluster, s->rig.now))
            continue;
        cluster_review(&s->rig.cluster, s->rig.now); /* the answers have outdated the plans */
        incident_rig_step(&s->record, &s->rig.cluster, s->rig.api, s->rig.now);
    }
}

static void until_old_is_gone(Story *s)
{
    for (int i = 0; s->rig.old && i < 200; i++)
        pass(s, 1);
    assert_null(s->rig.old);
}

static void begin(Story *s, const Owner *owner, const Owner *parent)
{
    *s = (Story){0};
    move_rig_start(&s->rig, owner, parent);
    s->rig.effects.explain = hear;
    s->rig.stop = STOP_STOPPED;
    COPY(s->rig.nodes[0].facts.boot_id, "first");
    COPY(s->rig.nodes[0].heartbeat.boot_id, "first");
    if (parent)
        json_put_int(s->rig.parent, "spec.replicas", 1);
    pass(s, 10);
}

static cJSON *add(Story *s, const char *name, bool ready)
{
    cJSON *pod = move_rig_add_pod(&s->rig, name, ready);
    json_put_text(pod, "metadata.creationTimestamp", timestamp_text(EPOCH + s->rig.now).text);
    return pod;
}

static cJSON *add_pending(Story *s, const char *name, const char *node)
{
    cJSON *pod = add(s, name, false);
    json_put_text(pod, "spec.nodeName", node);
    json_put(pod, "status", json_of("{'phase': 'Pending'}"));
    return pod;
}

static cJSON *add_of_next_version(Story *s, const char *name, bool ready)
{
    cJSON *pod = add(s, name, ready);
    json_put(pod, "metadata.ownerReferences",
             json_of("[{'apiVersion': 'apps/v1', 'kind': 'ReplicaSet', 'name': 'web-v2', 'uid': 'v2', "
                     "'controller': true}]"));
    return pod;
}

/* The caller frees it. */
static cJSON *take_from_watch(Story *s, cJSON *pod)
{
    autofree char *key = xformat("GET " PODS "/%s", json_text(pod, "metadata.name"));
    cJSON_DeleteItemFromObjectCaseSensitive(s->rig.api, key);
    cluster_forget_pod(&s->rig.cluster, 1, json_text(pod, "metadata.uid"), s->rig.now);
    s->rig.old = pod == s->rig.old ? NULL : s->rig.old;
    return cJSON_DetachItemViaPointer(s->rig.pods, pod);
}

static void reboot(Story *s)
{
    COPY(s->rig.nodes[0].facts.boot_id, "second");
    COPY(s->rig.nodes[0].heartbeat.boot_id, "second");
    start_kubelet(&s->rig);
}

static const cJSON *told(const Story *s)
{
    return incident_of(&s->record, "n0");
}

static const cJSON *told_of_old(const Story *s)
{
    return json_find(json_at(told(s), "pods"), "uid", "old");
}

static int64_t seconds_down(const Story *s)
{
    assert_null(json_at(told_of_old(s), "unavailableSince"));
    return (json_int(told_of_old(s), "unavailableMillis", -1000) + 500) / 1000;
}

/* The incident's outcome and end, and then each pod's outcome, note and replacement. */
static char *gist_of(const cJSON *incident)
{
    Buf gist = {0};
    buf_printf(&gist, "%s %s%s", json_text(incident, "outcome"), json_text(incident, "endedBy"),
               json_flag(incident, "final") ? "." : "...");
    JSON_EACH (pod, incident, "pods")
        buf_printf(&gist, " %s:%s:%s%s", json_text(pod, "name"), json_text(pod, "outcome"),
                   json_text(pod, "note"), json_text(pod, "replacement.name"));
    return buf_take(&gist);
}

#define assert_gist(incident, expected)                                                                      \
    do {                                                                                                     \
        autofree char *gist_ = gist_of(incident);                                                            \
        assert_string_equal(gist_, (expected));                                                              \
    } while (0)

static void it_ends_while_the_node_is_away_and_is_not_opened_twice(void **state)
{
    AUTO(story_free) Story s;
    begin(&s, &REPLICA_SET, &DEPLOYMENT);
    stop_kubelet(&s.rig);
    pass(&s, 20);
    assert_gist(told(&s), "InProgress ... old:Released:");
    add(&s, "new", true);
    pass(&s, 90);
    assert_gist(told(&s), "FailedOver Settled. old:Replaced:new");
    assert_int_equal(seconds_down(&s), 0);
    assert_string_equal(json_text(told_of_old(&s), "proof"), "Stopped");
    assert_false(json_flag(told_of_old(&s), "mayStillRun"));
    assert_int_equal(s.record.inquiries, 1);

    size_t writes = s.record.writes;
    pass(&s, 100);
    assert_int_equal(s.record.writes, writes);
    move_rig_new_leader(&s.rig);
    incident_rig_new_leader(&s.record, s.rig.now);
    pass(&s, 60);
    assert_gist(told(&s), "FailedOver Settled. old:Replaced:new");
    start_kubelet(&s.rig);
    pass(&s, 30);
    assert_gist(told(&s), "FailedOver Recovery. old:Replaced:new");
    assert_string_equal(json_text(told(&s), "returnedFrom"), "");
    assert_int_equal(map_count(&s.record.incidents.open), 0);
}

static void a_hold_that_lasts_ends_it_and_a_later_move_is_still_told(void **state)
{
    AUTO(story_free) Story s;
    begin(&s, &REPLICA_SET, &DEPLOYMENT);
    s.rig.paused = true;
    stop_kubelet(&s.rig);
    pass(&s, 11 * 60);
    assert_gist(told(&s), "Held Timeout. old:Held:");
    s.rig.paused = false;
    pass(&s, 10);
    add(&s, "new", true);
    pass(&s, 20);
    assert_gist(told(&s), "FailedOver ... old:Replaced:new");
    pass(&s, 60);
    assert_gist(told(&s), "FailedOver Settled. old:Replaced:new");
}

static void a_rolling_update_s_pod_takes_over(void **state)
{
    AUTO(story_free) Story s;
    begin(&s, &REPLICA_SET, &DEPLOYMENT);
    cJSON *next = add_of_next_version(&s, "next", false);
    stop_kubelet(&s.rig);
    pass(&s, 20);
    set_ready(next, true);
    json_put_int(s.rig.owner, "spec.replicas", 0);
    pass(&s, 90);
    assert_gist(told(&s), "FailedOver Settled. old:Replaced:next");
    assert_int_equal(seconds_down(&s), 0);
}

static void a_recreate_rollout_is_no_scale_down(void **state)
{
    AUTO(story_free) Story s;
    begin(&s, &REPLICA_SET, &DEPLOYMENT);
    json_put_text(s.rig.parent, "spec.strategy.type", "Recreate");
    json_put_int(s.rig.owner, "spec.replicas", 0);
    json_put_text(s.rig.old, "metadata.deletionTimestamp", "any");
    json_put_int(s.rig.old, "metadata.deletionGracePeriodSeconds", 30);
    stop_kubelet(&s.rig);
    until_old_is_gone(&s);
    pass(&s, 20);
    assert_gist(told(&s), "InProgress ... old:Deleted:");
    add_of_next_version(&s, "next", true);
    pass(&s, 90);
    assert_gist(told(&s), "FailedOver Settled. old:Replaced:next");

    assert_in_range(seconds_down(&s), 20, 24);
}

static void a_scale_down_or_a_deleted_owner_leaves_nothing_to_wait_for(void **state)
{
    for (int deleted = 0; deleted < 2; deleted++) {
        AUTO(story_free) Story s;
        begin(&s, &REPLICA_SET, &DEPLOYMENT);
        stop_kubelet(&s.rig);
        pass(&s, 20);
        json_put_int(s.rig.owner, "spec.replicas", 0);
        json_put_int(s.rig.parent, "spec.replicas", 0);
        if (deleted)
            json_put_int(s.rig.owner, "code", 404);
        pass(&s, 90);
        assert_gist(told(&s), "NothingToMove Settled. old:Deleted:Surplus");
        assert_int_equal(seconds_down(&s), 0);
    }
}

static void a_spare_on_a_lost_node_is_no_pod_of_any_incident(void **state)
{
    AUTO(story_free) Story s;
    begin(&s, &REPLICA_SET, &DEPLOYMENT);
    s.rig.rules.min_healthy_percent = 30;
    stop_kubelet(&s.rig);
    pass(&s, 20);
    add_pending(&s, "back-again", "n0");
    pass(&s, 20);
    add_pending(&s, "unlucky", "n2");
    silence(&s.rig, 2);
    pass(&s, 60);
    add(&s, "new", true);
    pass(&s, 90);
    assert_gist(told(&s), "FailedOver Settled. old:Replaced:new");
    assert_gist(incident_of(&s.record, "n2"), "NothingToMove Settled.");
}

static void a_replacement_that_is_lost_in_turn_has_its_own_incident(void **state)
{
    AUTO(story_free) Story s;
    begin(&s, &REPLICA_SET, &DEPLOYMENT);
    s.rig.rules.min_healthy_percent = 30;
    stop_kubelet(&s.rig);
    pass(&s, 20);
    json_put_text(add(&s, "second", true), "spec.nodeName", "n2");
    until_old_is_gone(&s);
    silence(&s.rig, 2);
    pass(&s, 40);
    add(&s, "third", true);
    pass(&s, 90);
    assert_gist(told(&s), "FailedOver Settled. old:Replaced:second");
    assert_gist(incident_of(&s.record, "n2"), "FailedOver Settled. second:Replaced:third");
}

static void a_replacement_that_crashes_replaces_nothing(void **state)
{
    AUTO(story_free) Story s;
    begin(&s, &REPLICA_SET, &DEPLOYMENT);
    stop_kubelet(&s.rig);
    pass(&s, 20);
    cJSON *fresh = add(&s, "new", true);
    until_old_is_gone(&s);
    set_ready(fresh, false);
    pass(&s, 30);
    assert_gist(told(&s), "InProgress ... old:Deleted:");
    set_ready(fresh, true);
    pass(&s, 10);
    assert_gist(told(&s), "FailedOver ... old:Replaced:new");
    assert_int_equal(seconds_down(&s), 30);
    set_ready(fresh, false);
    pass(&s, 10 * 60);
    assert_gist(told(&s), "NotReplaced Timeout. old:Deleted:");
    assert_int_equal(json_int(told_of_old(&s), "replacementFailures", 0), 2);
}

static void a_deleted_node_ends_it_once_its_pods_are_replaced(void **state)
{
    AUTO(story_free) Story s;
    begin(&s, &REPLICA_SET, &DEPLOYMENT);
    silence(&s.rig, 0);
    pass(&s, 30);
    s.rig.nodes[0].deleted = true;
    pass(&s, 5);
    cJSON_Delete(take_from_watch(&s, s.rig.old)); /* as Kubernetes does */
    pass(&s, 10);
    assert_gist(told(&s), "InProgress NodeDeletion... old:Deleted:");
    add(&s, "new", true);
    pass(&s, 5);
    assert_gist(told(&s), "FailedOver NodeDeletion. old:Replaced:new");
    assert_in_range(seconds_down(&s), 45, 47);
    assert_true(json_flag(told_of_old(&s), "mayStillRun"));
}

static void a_pod_that_opts_out_was_not_deleted(void **state)
{
    AUTO(story_free) Story s;
    begin(&s, &REPLICA_SET, &DEPLOYMENT);
    s.rig.paused = true;
    stop_kubelet(&s.rig);
    pass(&s, 20);
    s.unwatched = take_from_watch(&s, s.rig.old);
    pass(&s, 90);
    assert_gist(told(&s), "NothingToMove Settled. old:Stayed:OptedOut");
    assert_int_equal(seconds_down(&s), 0);
    assert_false(json_flag(told_of_old(&s), "mayStillRun"));
}

static void an_operator_s_pod_comes_back_under_its_name_watched_or_not(void **state)
{
    for (int watched = 0; watched < 2; watched++) {
        AUTO(story_free) Story s;
        begin(&s, &OPERATOR, NULL);
        s.rig.paused = true;
        stop_kubelet(&s.rig);
        pass(&s, 20);
        cJSON_Delete(take_from_watch(&s, s.rig.old));
        cJSON *again = add(&s, "old", true);
        json_put_text(again, "metadata.uid", "again");
        s.unwatched = watched ? NULL : take_from_watch(&s, again);
        pass(&s, 90);
        assert_gist(told(&s), "FailedOver Settled. old:Replaced:old");
    }
}

static void a_job_s_pod_that_has_succeeded_needs_no_replacement(void **state)
{
    AUTO(story_free) Story s;
    begin(&s, &JOB, NULL);
    s.rig.paused = true;
    stop_kubelet(&s.rig);
    pass(&s, 20);
    json_put(s.rig.old, "status", json_of("{'phase': 'Succeeded'}"));
    pass(&s, 1);
    cJSON_Delete(take_from_watch(&s, s.rig.old));
    pass(&s, 90);
    assert_gist(told(&s), "NothingToMove Settled. old:Deleted:Succeeded");
    assert_false(json_flag(told_of_old(&s), "mayStillRun"));
}

static void a_higher_ordinal_is_awaited_until_it_is_scaled_away(void **state)
{
    AUTO(story_free) Story s;
    begin(&s, &STATEFUL_SET, NULL);
    cJSON *higher = add(&s, "web-1", true);
    json_put_text(higher, "spec.nodeName", "n0");
    set_label(higher, FAILOVER_LABEL, FAILOVER_STATEFUL);
    json_put_int(s.rig.owner, "spec.replicas", 2);
    cJSON_Delete(take_from_watch(&s, s.rig.old));
    silence(&s.rig, 0);
    pass(&s, 30);
    cJSON_Delete(take_from_watch(&s, higher));
    add(&s, "web-0", true);
    pass(&s, 120);
    assert_gist(told(&s), "InProgress ... web-1:Deleted:");
    json_put_int(s.rig.owner, "spec.replicas", 1);
    pass(&s, 90);
    assert_gist(told(&s), "NothingToMove Settled. web-1:Deleted:Surplus");
}

static void a_catalog_is_unavailable_while_its_label_is_off(void **state)
{
    AUTO(story_free) Story s;
    begin(&s, &CATALOG_SOURCE, NULL);
    stop_kubelet(&s.rig);
    for (int i = 0; *label_of(s.rig.old, CATALOG_LABEL) && i < 60; i++)
        pass(&s, 1);
    pass(&s, 3);
    cJSON *fresh = add(&s, "new", false);
    pass(&s, 30);
    set_ready(fresh, true);
    pass(&s, 20);
    assert_gist(told(&s), "FailedOver ... old:Replaced:new");
    assert_in_range(seconds_down(&s), 3, 5);
}

static void a_deleted_pod_that_serves_on_is_available(void **state)
{
    AUTO(story_free) Story s;
    begin(&s, &REPLICA_SET, NULL);
    stop_kubelet(&s.rig);
    pass(&s, 40);
    assert_gist(told(&s), "InProgress ... old:Deleted:");
    add(&s, "new", true);
    pass(&s, 20);
    assert_gist(told(&s), "FailedOver ... old:Replaced:new");
    assert_int_equal(seconds_down(&s), 0);
}

static void a_dead_pod_with_siblings_costs_only_the_time_in_its_service(void **state)
{
    AUTO(story_free) Story s;
    begin(&s, &REPLICA_SET, &DEPLOYMENT);
    json_put_int(s.rig.owner, "spec.replicas", 2);
    json_put_int(s.rig.parent, "spec.replicas", 2);
    add(&s, "sibling", true);
    s.rig.stop = STOP_UNANSWERED;
    silence(&s.rig, 0);
    pass(&s, 100);
    add(&s, "new", true);
    until_old_is_gone(&s);
    pass(&s, 2);
    assert_gist(told(&s), "FailedOver ... old:Replaced:new");
    assert_in_range(seconds_down(&s), 14, 25);
    assert_true(json_flag(told_of_old(&s), "mayStillRun"));
    assert_string_equal(json_text(told_of_old(&s), "proof"), "");
}

static void set_container(Story *s, char digit)
{
    char id[CONTAINER_ID_SIZE] = "";
    memset(id, digit, sizeof id - 1);
    json_put(s->rig.old, "spec.containers", json_of("[{'name': 'main'}]"));
    json_put(s->rig.old, "status.containerStatuses",
             json_of("[{'name': 'main', 'containerID': 'containerd://%s', 'state': {'running': {}}}]", id));
}

static void the_boot_id_tells_a_power_cut_from_a_partition(void **state)
{
    for (int cut = 0; cut < 2; cut++) {
        AUTO(story_free) Story s;
        begin(&s, &REPLICA_SET, &DEPLOYMENT);
        set_container(&s, 'a');
        s.rig.paused = true;
        silence(&s.rig, 0);
        pass(&s, 40);
        if (cut)
            reboot(&s);
        start_kubelet(&s.rig);
        pass(&s, 20);
        set_container(&s, cut ? 'b' : 'a');
        pass(&s, 5);
        assert_gist(told(&s), "Recovered Recovery. old:Stayed:");
        assert_string_equal(json_text(told(&s), "returnedFrom"), cut ? "PowerCut" : "Partition");
        assert_int_equal(json_flag(told_of_old(&s), "unavailableAtMost"), !cut);
        assert_in_range(seconds_down(&s), cut ? 60 : 40, cut ? 62 : 44);
    }
}

static void a_new_boot_id_counts_although_the_lease_came_first(void **state)
{
    AUTO(story_free) Story s;
    begin(&s, &REPLICA_SET, &DEPLOYMENT);
    s.rig.paused = true;
    silence(&s.rig, 0);
    pass(&s, 40);
    start_kubelet(&s.rig);
    s.rig.nodes[0].beats = false;
    for (int i = 0; i < 60 && !json_at(told(&s), "returnedFrom"); i++)
        pass(&s, 1);
    assert_string_equal(json_text(told(&s), "returnedFrom"), "Partition");
    pass(&s, 3);
    reboot(&s);
    pass(&s, 20);
    assert_true(json_flag(told(&s), "final"));
    assert_string_equal(json_text(told(&s), "returnedFrom"), "PowerCut");
    assert_non_null(
        strstr(json_text(json_find(json_at(told(&s), "timeline"), "reason", "NodeBack"), "message"),
               "a new boot id"));
}

static void a_crash_gets_the_cause_that_the_agent_finds_later(void **state)
{
    AUTO(story_free) Story s;
    begin(&s, &REPLICA_SET, &DEPLOYMENT);
    stop_kubelet(&s.rig);
    s.rig.nodes[0].heartbeat.state = KUBELET_RESTARTING;
    Diagnosis found[] = {diagnosis_of(DIAGNOSIS_CRASHED, "a line"),
                         diagnosis_of(DIAGNOSIS_BAD_CONFIG, "maxPods")};
    for (size_t i = 0; i < COUNT(found); i++) {
        Node *node = map_get(&s.rig.cluster.nodes, "n0");
        pass(&s, 20);
        node->diagnosis = &found[i];
        incident_rig_step(&s.record, &s.rig.cluster, s.rig.api, s.rig.now);
        node->diagnosis = NULL;
    }
    assert_string_equal(json_text(told(&s), "cause.name"), "BadConfig");
}

static void hear_nothing(void *user, const Notice *notice)
{
}

static void a_relapse_does_not_change_what_the_first_loss_did(void **state)
{
    AUTO(story_free) Story s;
    begin(&s, &REPLICA_SET, &DEPLOYMENT);
    stop_kubelet(&s.rig);
    pass(&s, 20);
    set_ready(s.rig.old, false);
    start_kubelet(&s.rig);
    pass(&s, 30);
    assert_gist(told(&s), "Recovered Recovery... old:Stayed:");
    s.rig.effects.explain = hear_nothing; /* an Event follows only the answer to a write */
    stop_kubelet(&s.rig);
    pass(&s, 20);
    assert_int_equal(incident_count_of(&s.record, "n0"), 2);
    MAP_EACH (const cJSON, stored, &s.record.stored)
        if (json_flag(stored, "spec.final"))
            assert_gist(json_at(stored, "spec"), "Recovered Recovery. old:Stayed:");
}

static void a_relapse_is_named_as_why_the_first_incident_shows_no_replacement(void **state)
{
    AUTO(story_free) Story s;
    begin(&s, &REPLICA_SET, &DEPLOYMENT);
    stop_kubelet(&s.rig);
    pass(&s, 20);
    cJSON_Delete(take_from_watch(&s, s.rig.old));
    add_pending(&s, "new", "n1");
    start_kubelet(&s.rig);
    pass(&s, 30);
    stop_kubelet(&s.rig);
    pass(&s, 20);
    size_t cut_short = 0;
    MAP_EACH (const cJSON, stored, &s.record.stored) {
        const cJSON *timeline = json_at(stored, "spec.timeline");
        const cJSON *last = cJSON_GetArrayItem(timeline, cJSON_GetArraySize(timeline) - 1);
        cut_short += streq(json_text(stored, "spec.outcome"), "NotReplaced") &&
                     streq(json_text(last, "reason"), "LostAgain");
    }
    assert_int_equal(cut_short, 1);
}

static void a_planned_reboot_is_told_as_that(void **state)
{
    AUTO(story_free) Story s;
    begin(&s, &REPLICA_SET, &DEPLOYMENT);
    s.rig.nodes[0].facts.unschedulable = s.rig.nodes[0].heartbeat.shutting_down = true;
    pass(&s, 5);
    silence(&s.rig, 0);
    pass(&s, 40);
    s.rig.nodes[0].heartbeat.shutting_down = false;
    reboot(&s);
    pass(&s, 30);
    assert_string_equal(json_text(told(&s), "reason"), "PlannedShutdown");
    assert_string_equal(json_text(told(&s), "returnedFrom"), "Reboot");
    assert_contains(json_text(json_first(told(&s), "timeline"), "message"), "as planned");
}

static void it_names_the_unprotected_pods_within_its_bounds_and_a_host_folder(void **state)
{
    AUTO(story_free) Story s;
    begin(&s, &REPLICA_SET, &DEPLOYMENT);
    json_put(s.rig.old, "spec.volumes",
             json_of("[{'name': 'data', 'hostPath': {'path': '/var/lib/notes'}}]"));
    json_put(s.rig.old, "spec.containers", json_of("[{'name': 'main', 'volumeMounts': [{'name': 'data'}]}]"));
    cJSON *listed = json_of(
        "[{'metadata': {'uid': 'old'}}, {'metadata': {'uid': 'done'}, 'status': {'phase': 'Succeeded'}},"
        " {'metadata': {'uid': 'static', 'annotations': {'kubernetes.io/config.mirror': 'x'}}}, {'metadata': "
        "{'uid': 'daemon',"
        " 'ownerReferences': [{'apiVersion': 'apps/v1', 'kind': 'DaemonSet', 'uid': 'd', 'controller': "
        "true}]}}]");
    for (int i = 0; i < 130; i++)
        cJSON_AddItemToArray(
            listed, json_of("{'metadata': {'namespace': 'shop', 'name': 'p%d', 'uid': 'p%d'}}", i, i));
    cJSON_AddItemToObject(s.rig.api, "/api/v1/pods?spec.nodeName=n0", listed);
    stop_kubelet(&s.rig);
    pass(&s, 120);
    assert_string_equal(json_text(json_first(told(&s), "unprotectedPods"), "name"), "p0");
    assert_int_equal(cJSON_GetArraySize(json_at(told(&s), "unprotectedPods")), 100);
    assert_int_equal(json_int(told(&s), "omitted.unprotectedPods", 0), 30);
    assert_int_equal(s.record.inquiries, 1);
    assert_string_equal(json_text(told_of_old(&s), "hostFolder"), "/var/lib/notes");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_ends_while_the_node_is_away_and_is_not_opened_twice),
        cmocka_unit_test(a_hold_that_lasts_ends_it_and_a_later_move_is_still_told),
        cmocka_unit_test(a_rolling_update_s_pod_takes_over),
        cmocka_unit_test(a_recreate_rollout_is_no_scale_down),
        cmocka_unit_test(a_scale_down_or_a_deleted_owner_leaves_nothing_to_wait_for),
        cmocka_unit_test(a_spare_on_a_lost_node_is_no_pod_of_any_incident),
        cmocka_unit_test(a_replacement_that_is_lost_in_turn_has_its_own_incident),
        cmocka_unit_test(a_replacement_that_crashes_replaces_nothing),
        cmocka_unit_test(a_deleted_node_ends_it_once_its_pods_are_replaced),
        cmocka_unit_test(a_pod_that_opts_out_was_not_deleted),
        cmocka_unit_test(an_operator_s_pod_comes_back_under_its_name_watched_or_not),
        cmocka_unit_test(a_job_s_pod_that_has_succeeded_needs_no_replacement),
        cmocka_unit_test(a_higher_ordinal_is_awaited_until_it_is_scaled_away),
        cmocka_unit_test(a_catalog_is_unavailable_while_its_label_is_off),
        cmocka_unit_test(a_deleted_pod_that_serves_on_is_available),
        cmocka_unit_test(a_dead_pod_with_siblings_costs_only_the_time_in_its_service),
        cmocka_unit_test(the_boot_id_tells_a_power_cut_from_a_partition),
        cmocka_unit_test(a_new_boot_id_counts_although_the_lease_came_first),
        cmocka_unit_test(a_crash_gets_the_cause_that_the_agent_finds_later),
        cmocka_unit_test(a_relapse_does_not_change_what_the_first_loss_did),
        cmocka_unit_test(a_relapse_is_named_as_why_the_first_incident_shows_no_replacement),
        cmocka_unit_test(a_planned_reboot_is_told_as_that),
        cmocka_unit_test(it_names_the_unprotected_pods_within_its_bounds_and_a_host_folder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
