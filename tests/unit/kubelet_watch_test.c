/* The agent's step beside a kubelet that hangs, on the slow heartbeat and on virtual time. */
#include "agent/core/step.h"
#include "tests/unit/support.h"

typedef struct {
    AgentCore core;
    Millis now, step_at, probe_fails_at;
    bool hung;
} Rig;

static void start(Rig *rig, Millis hung_after)
{
    AgentRules rules = {.kubelet = DEFAULT_KUBELET_RULES, .unit = "kubelet.service", .process = "kubelet"};
    rules.kubelet.hung_after = hung_after;
    *rig = (Rig){.probe_fails_at = NEVER};
    agent_init(&rig->core, &rules, (Random){1}, (Clocks){0});
    kubelet_watch_note_process(&rig->core.kubelet, 100, true, true, 0);
}

static void run_for(Rig *rig, Millis time)
{
    for (Millis until = rig->now + time; rig->now < until; rig->now += 50) {
        AUTO(commands_free) AgentCommands commands = {0};
        if (rig->now >= rig->probe_fails_at) {
            kubelet_watch_note_probe(&rig->core.kubelet, PROBE_FAILED, "timeout", rig->now);
            rig->probe_fails_at = NEVER;
        } else if (rig->now < rig->step_at) {
            continue;
        }
        rig->step_at = agent_step(&rig->core, (Clocks){.now = rig->now}, &commands);
        for (size_t i = 0; i < commands.count; i++)
            if (commands.items[i].kind == DO_PROBE_HEALTHZ && rig->hung) {
                rig->probe_fails_at = MIN(rig->probe_fails_at, rig->now + PROBE_TIMEOUT);
            } else if (commands.items[i].kind == DO_PROBE_HEALTHZ) {
                kubelet_watch_note_probe(&rig->core.kubelet, PROBE_OK, "ok", rig->now);
                rig->step_at = rig->now;
            }
    }
}

static void a_thawed_agent_judges_a_hang_anew(void **state)
{
    Rig rig;
    start(&rig, SECONDS(10));
    run_for(&rig, MINUTES(1));
    assert_int_equal(rig.core.kubelet.view.state, KUBELET_HEALTHY);
    rig.hung = true;
    run_for(&rig, SECONDS(16));
    assert_true(rig.core.kubelet.view.may_stop_pods);

    rig.now += SECONDS(20);
    run_for(&rig, 50);
    assert_int_equal(rig.core.kubelet.view.state, KUBELET_UNKNOWN);
    run_for(&rig, SECONDS(13));
    assert_true(rig.core.kubelet.view.may_stop_pods);
    agent_free(&rig.core);
}

static void a_restarted_agent_waits_out_a_long_hung_after(void **state)
{
    Rig rig;
    start(&rig, MINUTES(1));
    rig.core.kubelet.kubelet.saved.answered_pid = 100;
    rig.hung = true;
    run_for(&rig, SECONDS(59));
    assert_false(rig.core.kubelet.view.lost);
    run_for(&rig, SECONDS(2));
    assert_true(rig.core.kubelet.view.lost);
    agent_free(&rig.core);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_thawed_agent_judges_a_hang_anew),
        cmocka_unit_test(a_restarted_agent_waits_out_a_long_hung_after),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
