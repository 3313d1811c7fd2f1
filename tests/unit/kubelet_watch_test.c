/* The agent's step beside a kubelet that hangs or restarts, on the slow heartbeat and on virtual time. */
#include "agent/core/step.h"
#include "tests/unit/support.h"

typedef struct {
    AgentCore core;
    Millis now, step_at, probe_fails_at;
    bool hung;
    const char *last_line; /* of the kubelet's log */
    WordsKind kind_of_line;
} Rig;

static void start(Rig *rig, Millis hung_after)
{
    AgentRules rules = {.kubelet = DEFAULT_KUBELET_RULES, .unit = "kubelet.service", .process = "kubelet"};
    rules.kubelet.hung_after = hung_after;
    *rig = (Rig){.probe_fails_at = NEVER, .last_line = ""};
    agent_init(&rig->core, &rules, (Random){1}, (Clocks){0});
    kubelet_watch_note_process(&rig->core.kubelet, 100, true, true, 0);
}

static void answer(Rig *rig, const AgentCommand *command)
{
    KubeletWatch *kubelet = &rig->core.kubelet;
    Clues clues = {.words = {.kind = rig->kind_of_line, .is_last = true}};
    COPY(clues.words.text, rig->last_line);
    if (command->kind == DO_PROBE_HEALTHZ && rig->hung) {
        rig->probe_fails_at = MIN(rig->probe_fails_at, rig->now + PROBE_TIMEOUT);
        return;
    }
    if (command->kind == DO_PROBE_HEALTHZ)
        kubelet_watch_note_probe(kubelet, kubelet->kubelet.pid ? PROBE_OK : PROBE_REFUSED, "", rig->now);
    else if (command->kind == DO_FIND_KUBELET)
        kubelet_watch_note_search(kubelet, rig->now);
    else if (command->kind == DO_FIND_CLUES)
        agent_note_clues(&rig->core, &clues, rig->now);
    else
        return;
    rig->step_at = rig->now;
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
        rig->step_at = agent_step(&rig->core, (Clocks){rig->now, rig->now}, &commands);
        for (size_t i = 0; i < commands.count; i++)
            answer(rig, &commands.items[i]);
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

static void exits(Rig *rig)
{
    kubelet_watch_note_exit(&rig->core.kubelet, &(struct trace_event){0}, (Clocks){rig->now, rig->now});
    kubelet_watch_note_unit(&rig->core.kubelet, UNIT_STARTING);
    rig->step_at = rig->now;
}

/* Whenever between two looks at the kubelet it has been up for long enough. */
static void a_restart_just_after_a_kubelet_is_stable_is_no_loss(void **state)
{
    for (Millis stable_after = SECONDS(10); stable_after < SECONDS(15); stable_after += 250) {
        Rig rig;
        start(&rig, SECONDS(10));
        rig.core.rules.kubelet.stable_after = stable_after;
        run_for(&rig, MINUTES(1));
        exits(&rig);
        run_for(&rig, SECONDS(25));
        kubelet_watch_note_process(&rig.core.kubelet, 101, true, true, rig.now);
        kubelet_watch_note_unit(&rig.core.kubelet, UNIT_ACTIVE);
        rig.step_at = rig.now;
        run_for(&rig, stable_after + 100);
        exits(&rig);
        run_for(&rig, SECONDS(29));
        assert_false(rig.core.kubelet.view.lost);
        agent_free(&rig.core);
    }
}

static Diagnosis cause_of(const Rig *rig)
{
    return diagnose(&rig->core.kubelet, &(RuntimeStatus){0}, &rig->core.clues.found,
                    (Clocks){rig->now, rig->now});
}

static void a_kubelet_that_comes_and_goes_unseen_is_not_judged_by_the_words_of_the_last(void **state)
{
    Rig rig;
    start(&rig, SECONDS(10));
    rig.last_line = "Cleaned up orphaned pod volumes dir";
    rig.kind_of_line = WORDS_PLAIN;
    run_for(&rig, MINUTES(1));
    exits(&rig);
    run_for(&rig, SECONDS(31));
    rig.last_line = "failed to load kubelet config file";
    rig.kind_of_line = WORDS_FATAL;
    kubelet_watch_note_unit(&rig.core.kubelet, UNIT_RETRYING);
    assert_string_equal(cause_of(&rig).name, "Unknown");
    rig.step_at = rig.now;
    run_for(&rig, 200);
    assert_string_equal(cause_of(&rig).name, "BadConfig");
    agent_free(&rig.core);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_thawed_agent_judges_a_hang_anew),
        cmocka_unit_test(a_restarted_agent_waits_out_a_long_hung_after),
        cmocka_unit_test(a_restart_just_after_a_kubelet_is_stable_is_no_loss),
        cmocka_unit_test(a_kubelet_that_comes_and_goes_unseen_is_not_judged_by_the_words_of_the_last),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
