#include "tests/unit/cluster_rig.h"

#define assert_loss(expected) assert_int_equal(rig_node(&rig, 0)->verdict.loss, (expected))

static void a_node_is_lost_when_both_of_its_voices_are_overdue(void **state)
{
    AUTO(rig_free) Rig rig;
    rig_start(&rig, 3);
    rig_silence(&rig, 0);
    rig_pass(&rig, 13900);
    assert_loss(LOSS_NONE);
    rig_pass(&rig, 100);
    assert_loss(LOSS_NODE_SILENT);
}

static void one_silent_voice_is_no_loss(void **state)
{
    AUTO(rig_free) Rig rig;
    rig_start(&rig, 3);
    rig.nodes[0].heartbeats = false;
    rig.nodes[1].renews = false;
    for (int second = 0; second < 120; second++) {
        rig_pass(&rig, SECONDS(1));
        assert_true(rig_node(&rig, 0)->verdict.healthy && rig_node(&rig, 1)->verdict.healthy);
    }
}

static void without_an_agent_only_not_ready_counts(void **state)
{
    AUTO(rig_free) Rig rig;
    rig_start(&rig, 3);
    rig.nodes[0].heartbeats = false;
    rig_pass(&rig, SECONDS(10));
    rig_silence(&rig, 0);
    rig_pass(&rig, SECONDS(50));
    rig_set_node(&rig, 0, (NodeFacts){.ready = READY_UNKNOWN});
    rig_pass(&rig, 9900);
    assert_loss(LOSS_NONE);
    rig_pass(&rig, 100);
    assert_loss(LOSS_NOT_READY);
}

static void a_renewing_lease_vetoes_unknown_and_a_hang(void **state)
{
    AUTO(rig_free) Rig rig;
    rig_start(&rig, 3);
    rig_set_node(&rig, 0, (NodeFacts){.ready = READY_UNKNOWN});
    rig_report(&rig, 0, KUBELET_UNRESPONSIVE, true);
    rig_pass(&rig, SECONDS(30));
    assert_loss(LOSS_NONE);
    rig.nodes[0].renews = false;
    rig_pass(&rig, SECONDS(14));
    assert_loss(LOSS_KUBELET_HUNG);
}

static void a_stopped_kubelet_is_lost_at_once_until_it_renews(void **state)
{
    AUTO(rig_free) Rig rig;
    rig_start(&rig, 3);
    rig_report(&rig, 0, KUBELET_STOPPED, true);
    assert_loss(LOSS_KUBELET_STOPPED);
    rig.nodes[0].renews = true;
    rig_pass(&rig, SECONDS(10));
    assert_loss(LOSS_NONE);
}

static void without_the_admission_policy_a_report_waits_for_the_lease(void **state)
{
    AUTO(rig_free) Rig rig;
    rig_start(&rig, 3);
    cluster_note_admission(&rig.cluster, false, rig.now);
    rig_report(&rig, 0, KUBELET_STOPPED, true);
    rig_pass(&rig, 13800);
    assert_loss(LOSS_NONE);
    rig_pass(&rig, 100);
    assert_loss(LOSS_KUBELET_STOPPED);
}

static void a_shutdown_holds_until_the_next_boot(void **state)
{
    AUTO(rig_free) Rig rig;
    rig_start(&rig, 3);
    rig.nodes[0].heartbeat = (Heartbeat){.boot_id = "first", .shutting_down = true};
    rig_pass(&rig, SECONDS(2));
    assert_loss(LOSS_SHUTDOWN);
    rig_set_node(&rig, 0, (NodeFacts){.boot_id = "first", .ready = READY_TRUE, .unschedulable = true});
    rig_pass(&rig, 100);
    assert_loss(LOSS_PLANNED_SHUTDOWN);
    rig_set_node(&rig, 0, (NodeFacts){.boot_id = "second", .ready = READY_TRUE});
    rig_pass(&rig, 100);
    assert_loss(LOSS_NONE);
}

static void silence_counts_from_the_end_of_our_own_blindness(void **state)
{
    AUTO(rig_free) Rig rig;
    rig_start(&rig, 3);
    rig_silence(&rig, 0);
    rig.now += SECONDS(60);
    rig_pass(&rig, SECONDS(14));
    assert_loss(LOSS_NONE);
    rig_pass(&rig, 100);
    assert_loss(LOSS_NODE_SILENT);
}

static void a_report_that_waited_out_our_blindness_counts_only_if_it_is_repeated(void **state)
{
    for (int repeated = 0; repeated < 2; repeated++) {
        AUTO(rig_free) Rig rig;
        rig_start(&rig, 3);
        cluster_note_watching(&rig.cluster, false, rig.now);
        rig.nodes[0].heartbeats = false;
        rig_pass(&rig, SECONDS(120));
        cluster_note_watching(&rig.cluster, true, rig.now);
        rig_report(&rig, 0, KUBELET_RESTARTING, true);
        assert_loss(LOSS_NONE);
        rig.nodes[0].heartbeats = repeated;
        rig_pass(&rig, SECONDS(4));
        assert_loss(repeated ? LOSS_KUBELET_CRASHING : LOSS_NONE);
    }
}

static void on_a_cordoned_node_a_stopped_kubelet_gets_30_s(void **state)
{
    AUTO(rig_free) Rig rig;
    rig_start(&rig, 3);
    rig_set_node(&rig, 0, (NodeFacts){.ready = READY_TRUE, .unschedulable = true});
    rig_report(&rig, 0, KUBELET_STOPPED, true);
    rig_pass(&rig, 29900);
    assert_loss(LOSS_NONE);
    rig_pass(&rig, 100);
    assert_loss(LOSS_KUBELET_STOPPED);
}

static void a_live_kubelet_must_repeat_that_it_is_not_ready(void **state)
{
    AUTO(rig_free) Rig rig;
    rig_start(&rig, 3);
    rig_set_node(&rig, 0, (NodeFacts){.ready = READY_FALSE});
    rig_pass(&rig, 24900);
    assert_loss(LOSS_NONE);
    rig_pass(&rig, 100);
    assert_loss(LOSS_NOT_READY);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_node_is_lost_when_both_of_its_voices_are_overdue),
        cmocka_unit_test(one_silent_voice_is_no_loss),
        cmocka_unit_test(without_an_agent_only_not_ready_counts),
        cmocka_unit_test(a_renewing_lease_vetoes_unknown_and_a_hang),
        cmocka_unit_test(a_stopped_kubelet_is_lost_at_once_until_it_renews),
        cmocka_unit_test(without_the_admission_policy_a_report_waits_for_the_lease),
        cmocka_unit_test(a_shutdown_holds_until_the_next_boot),
        cmocka_unit_test(silence_counts_from_the_end_of_our_own_blindness),
        cmocka_unit_test(a_report_that_waited_out_our_blindness_counts_only_if_it_is_repeated),
        cmocka_unit_test(on_a_cordoned_node_a_stopped_kubelet_gets_30_s),
        cmocka_unit_test(a_live_kubelet_must_repeat_that_it_is_not_ready),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
