/* Each proof holds with all of its conditions, and not with any one of them missing. */
#include "controller/failover/core/pod/proof.h"
#include "tests/unit/support.h"

typedef struct {
    Node *node;
    ReportSpec spec;
    NodeFacts node_facts;
    Evidence evidence;
    Verdict verdict;
    Pod pod;
    TeardownStatus teardown;
    PlanInput input;
} Case;

static char fence[] = "boot/7/stamp";

static void case_free(Case *c)
{
    report_spec_free(&c->spec);
    free(c->node);
}

/* A pod that ran under a stopped kubelet, with nothing to show that it has ended. */
static void unproved(Case *c)
{
    *c = (Case){.node = NEW(Node),
                .evidence = {.boot_id = "boot",
                             .lease_stamp = "stamp",
                             .stored_sequence = 7,
                             .heartbeat.boot_id = "boot"},
                .verdict = {.loss = LOSS_KUBELET_STOPPED,
                            .agent_current = true,
                            .report_trusted = true,
                            .stopper = STOPPER_AGENT},
                .pod.facts = {.ref.uid = "a", .started = true},
                .input = {.node_facts = &c->node_facts,
                          .evidence = &c->evidence,
                          .verdict = &c->verdict,
                          .pod = &c->pod,
                          .facts = &c->pod.facts,
                          .protection = PROTECTION_OPTED_IN}};
    c->node->spec = &c->spec;
    c->input.node = c->node;
    assert_int_equal(proof_of(&c->input), PROOF_NONE);
}

static void declared(Case *c)
{
    unproved(c);
    c->node_facts.fence = fence;
    c->verdict = (Verdict){.loss = LOSS_NODE_SILENT, .lifeless = true, .may_be_dead = true};
}

static void powered_off(Case *c)
{
    static FenceNotes notes;
    unproved(c);
    notes = (FenceNotes){.order.heard = "boot/7/stamp", .proved = true};
    c->node->fencing = &notes;
    c->verdict = (Verdict){.loss = LOSS_NODE_SILENT, .may_be_dead = true};
}

static void released(Case *c)
{
    unproved(c);
    c->pod.facts.terminating = true;
    *APPEND(c->spec.teardowns, c->spec.teardown_count) =
        (TeardownOrder){.stop.ref.uid = "a", .id = 3, .boot_id = "boot", .release = true};
    c->teardown = (TeardownStatus){.ref.uid = "a", .id = 3, .state = TEARDOWN_RELEASED};
    c->input.teardown = &c->teardown;
}

static void finished(Case *c)
{
    unproved(c);
    c->pod.facts.finished = true;
}

static void stopped(Case *c)
{
    unproved(c);
    c->pod.facts.terminating = true;
    report_spec_add_order(&c->spec, &(StopOrder){.ref.uid = "a"});
    c->input.stop = STOP_STOPPED;
}

static void stopped_while_marked(Case *c)
{
    stopped(c);
    c->pod.facts.terminating = false;
    c->pod.facts.marked = true;
}

static void stopped_while_marked_and_then_deleted(Case *c)
{
    stopped(c);
    c->pod.facts.marked = true;
    c->pod.terminating_since = SECONDS(10);
    c->evidence.heartbeat_at = SECONDS(10) + HEARTBEAT_SLACK;
}

static void never_started(Case *c)
{
    stopped(c);
    c->input.stop = STOP_NOT_FOUND;
    c->pod.facts.started = false;
}

static void started_only_before_a_reboot(Case *c)
{
    stopped(c);
    c->input.stop = STOP_NOT_FOUND;
    COPY(c->evidence.heartbeat.boot_id, "next");
}

static void detached(Case *c)
{
    static Preflight preflight;
    unproved(c);
    preflight = (Preflight){.detachable = true};
    c->pod.preflight = &preflight;
    c->verdict = (Verdict){.loss = LOSS_NODE_SILENT, .lifeless = true, .may_be_dead = true};
}

/* The `change` is to the Case `c`. */
#define assert_proof_after(setup, change, expected)                                                          \
    do {                                                                                                     \
        AUTO(case_free) Case c;                                                                              \
        setup(&c);                                                                                           \
        (change);                                                                                            \
        assert_int_equal(proof_of(&c.input), expected);                                                      \
    } while (0)
#define assert_void_after(setup, change) assert_proof_after(setup, change, PROOF_NONE)

static void each_holds_but_not_each_frees_volumes(void **state)
{
    static const struct {
        void (*setup)(Case *c);
        Proof proof;
        bool frees_volumes;
    } cases[] = {
        {declared, PROOF_DECLARED, true},
        {powered_off, PROOF_POWERED_OFF, true},
        {released, PROOF_RELEASED, true},
        {detached, PROOF_DETACHED, true},
        {finished, PROOF_FINISHED},
        {stopped, PROOF_STOPPED},
        {stopped_while_marked, PROOF_STOPPED},
        {stopped_while_marked_and_then_deleted, PROOF_STOPPED},
        {never_started, PROOF_NEVER_RAN},
        {started_only_before_a_reboot, PROOF_NEVER_RAN},
    };
    unsigned seen = 1U << PROOF_NONE;
    for (size_t i = 0; i < COUNT(cases); i++) {
        assert_proof_after(cases[i].setup, (void)0, cases[i].proof);
        assert_proof_after(cases[i].setup, c.input.protection = PROTECTION_STATEFUL,
                           cases[i].frees_volumes ? cases[i].proof : PROOF_NONE);
        assert_true(*PROOFS[cases[i].proof].text);
        seen |= 1U << cases[i].proof;
    }
    assert_int_equal(seen, (1U << PROOF_COUNT) - 1);
}

static void any_sign_of_life_voids_the_administrator_s_word(void **state)
{
    assert_void_after(declared, c.node_facts.fence = NULL);
    assert_void_after(declared, c.verdict.lifeless = false);
    assert_void_after(declared, COPY(c.evidence.boot_id, "next"));
    assert_void_after(declared, COPY(c.evidence.lease_stamp, "renewed"));
    assert_void_after(declared, c.evidence.stored_sequence++);
}

static void a_release_counts_from_a_trusted_agent_for_that_order_and_boot(void **state)
{
    assert_void_after(released, c.verdict.agent_current = false);
    assert_void_after(released, c.verdict.report_trusted = false);
    assert_void_after(released, c.verdict.loss = LOSS_RUNTIME_DOWN);
    assert_void_after(released, c.pod.facts.terminating = false);
    assert_void_after(released, c.input.teardown = NULL);
    assert_void_after(released, c.teardown.id++);
    assert_void_after(released, c.spec.teardowns->release = false);
    assert_void_after(released, COPY(c.spec.teardowns->stop.ref.uid, "another"));
    assert_void_after(released, COPY(c.evidence.heartbeat.boot_id, "next"));
    for (TeardownState other = 0; other < TEARDOWN_RELEASED; other++)
        assert_void_after(released, c.teardown.state = other);
}

static void a_stop_counts_only_as_the_answer_to_an_order(void **state)
{
    assert_void_after(stopped, COPY(c.spec.orders->ref.uid, "another"));
    assert_void_after(stopped, c.pod.facts.terminating = false);
    for (StopState other = 0; other < STOP_STOPPED; other++)
        assert_void_after(stopped, c.input.stop = other);
}

static void no_kubelet_starts_a_deleted_pod_again_so_its_stop_outlasts_the_agent(void **state)
{
    assert_proof_after(stopped, c.verdict = (Verdict){.loss = LOSS_NODE_SILENT}, PROOF_STOPPED);
}

static void but_one_could_have_started_a_marked_pod_again(void **state)
{
    assert_void_after(stopped_while_marked, c.verdict.agent_current = false);
    assert_void_after(stopped_while_marked, c.verdict.stopper = STOPPER_KUBELET);
    assert_void_after(stopped_while_marked, c.verdict.stopper = STOPPER_NOBODY);
    assert_void_after(stopped_while_marked_and_then_deleted, c.evidence.heartbeat_at--);
}

static void a_pod_that_the_agent_cannot_find_may_still_run(void **state)
{
    assert_void_after(never_started, c.pod.facts.started = true);
    assert_void_after(never_started, c.pod.facts.terminating = false);
    assert_void_after(never_started, c.input.stop = STOP_UNANSWERED);
    assert_void_after(never_started, COPY(c.spec.orders->ref.uid, "another"));
    assert_void_after(started_only_before_a_reboot, COPY(c.evidence.boot_id, "next"));
    assert_void_after(started_only_before_a_reboot, COPY(c.evidence.boot_id, ""));
    assert_void_after(started_only_before_a_reboot, c.input.stop = STOP_UNANSWERED);
}

static void a_deleted_node_or_a_silent_one_proves_nothing(void **state)
{
    for (Loss loss = 0; loss < LOSS_COUNT; loss++)
        assert_void_after(unproved,
                          (c.verdict = (Verdict){.loss = loss, .lifeless = true, .may_be_dead = true}));
    assert_void_after(finished, c.verdict.loss = LOSS_NODE_DELETED);
}

static void a_detach_counts_only_for_a_node_without_a_sign_of_life(void **state)
{
    assert_void_after(detached, c.verdict.lifeless = false);
    assert_void_after(detached, c.pod.preflight->detachable = false);
    assert_void_after(detached, c.pod.preflight->failed = true);
    assert_void_after(detached, c.pod.preflight = NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_holds_but_not_each_frees_volumes),
        cmocka_unit_test(any_sign_of_life_voids_the_administrator_s_word),
        cmocka_unit_test(a_release_counts_from_a_trusted_agent_for_that_order_and_boot),
        cmocka_unit_test(a_stop_counts_only_as_the_answer_to_an_order),
        cmocka_unit_test(no_kubelet_starts_a_deleted_pod_again_so_its_stop_outlasts_the_agent),
        cmocka_unit_test(but_one_could_have_started_a_marked_pod_again),
        cmocka_unit_test(a_pod_that_the_agent_cannot_find_may_still_run),
        cmocka_unit_test(a_deleted_node_or_a_silent_one_proves_nothing),
        cmocka_unit_test(a_detach_counts_only_for_a_node_without_a_sign_of_life),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
