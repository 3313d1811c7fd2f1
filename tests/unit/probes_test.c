#include "controller/failover/core/node/probes.h"
#include "tests/unit/cluster_rig.h"

#define assert_loss(expected) assert_int_equal(rig_node(&rig, 0)->verdict.loss, (expected))

/* Ends at 22 s, just after a heartbeat. n0 has a protected pod, and has had its first probe. */
static void start(Rig *rig, size_t nodes, PortAnswer first_answer)
{
    rig_start(rig, nodes);
    rig_open_ports(rig);
    rig->nodes[0].port = first_answer;
    rig_pod(rig, "a", 0, "", "");
    rig_pass(rig, SECONDS(2));
}

static void cut(Rig *rig, int index, PortAnswer answer)
{
    rig_silence(rig, index);
    rig->nodes[index].port = answer;
}

static void a_node_without_power_is_lost_8_s_after_its_last_heartbeat(void **state)
{
    AUTO(rig_free) Rig rig;
    start(&rig, 3, PORT_ACCEPTED);
    cut(&rig, 0, PORT_SILENT);
    rig_pass(&rig, 7700);
    assert_loss(LOSS_NONE);
    rig_pass(&rig, 100);
    assert_loss(LOSS_NODE_SILENT);
    assert_int_equal(rig_node(&rig, 0)->hold, HOLD_NONE);
}

static void a_cut_of_5_s_is_no_loss_wherever_it_begins(void **state)
{
    for (Millis offset = 0; offset < SECONDS(10); offset += 100) {
        AUTO(rig_free) Rig rig;
        start(&rig, 3, PORT_ACCEPTED);
        rig_pass(&rig, offset);
        cut(&rig, 0, PORT_SILENT);
        rig_pass(&rig, SECONDS(5));
        rig.nodes[0].port = PORT_ACCEPTED; /* the agent and the kubelet may take much longer */
        for (int i = 0; i < 200; i++) {
            assert_loss(LOSS_NONE);
            rig_pass(&rig, 100);
        }
    }
}

static void a_node_that_sends_its_heartbeats_is_probed_once_or_never(void **state)
{
    AUTO(rig_free) Rig rig;
    start(&rig, 3, PORT_ACCEPTED);
    rig_pass(&rig, MINUTES(20));
    assert_int_equal(rig.nodes[0].probes, 1);
    assert_int_equal(rig.nodes[1].probes, 0);
}

static void a_host_that_refuses_is_alive(void **state)
{
    AUTO(rig_free) Rig rig;
    start(&rig, 3, PORT_ACCEPTED);
    cut(&rig, 0, PORT_REFUSED);
    rig_pass(&rig, SECONDS(40));
    assert_loss(LOSS_NONE);
    assert_int_equal(rig_node(&rig, 0)->verdict.doubt, HOLD_HOST_ANSWERS);
}

/* The Lease was renewed at 20 s, so it is overdue 12 s from here. */
static void assert_lost_by_the_lease(Rig *rig)
{
    rig_pass(rig, 11900);
    assert_int_equal(rig_node(rig, 0)->verdict.loss, LOSS_NONE);
    rig_pass(rig, 100);
    assert_int_equal(rig_node(rig, 0)->verdict.loss, LOSS_NODE_SILENT);
}

static void a_path_that_never_worked_is_no_witness(void **state)
{
    for (PortAnswer filter = PORT_REFUSED; filter <= PORT_SILENT; filter++) {
        AUTO(rig_free) Rig rig;
        start(&rig, 3, filter);
        assert_true(probes_are_filtered(rig_node(&rig, 0)));
        cut(&rig, 0, filter);
        assert_lost_by_the_lease(&rig);
    }
}

static void nor_is_one_on_which_the_controls_fail_too(void **state)
{
    for (PortAnswer filter = PORT_REFUSED; filter <= PORT_SILENT; filter++) {
        AUTO(rig_free) Rig rig;
        start(&rig, 3, PORT_ACCEPTED);
        rig.nodes[1].port = rig.nodes[2].port = filter;
        cut(&rig, 0, filter);
        assert_lost_by_the_lease(&rig);
    }
}

static void a_raised_timeout_delays_the_probes_as_much(void **state)
{
    AUTO(rig_free) Rig rig;
    start(&rig, 3, PORT_ACCEPTED);
    rig.rules.agent_timeout += SECONDS(20);
    cut(&rig, 0, PORT_SILENT);
    rig_pass(&rig, 27700);
    assert_loss(LOSS_NONE);
    rig_pass(&rig, 100);
    assert_loss(LOSS_NODE_SILENT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_node_without_power_is_lost_8_s_after_its_last_heartbeat),
        cmocka_unit_test(a_cut_of_5_s_is_no_loss_wherever_it_begins),
        cmocka_unit_test(a_node_that_sends_its_heartbeats_is_probed_once_or_never),
        cmocka_unit_test(a_host_that_refuses_is_alive),
        cmocka_unit_test(a_path_that_never_worked_is_no_witness),
        cmocka_unit_test(nor_is_one_on_which_the_controls_fail_too),
        cmocka_unit_test(a_raised_timeout_delays_the_probes_as_much),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
