/* Rule 6: a volume never has two writers, a stateful pod never runs twice, and none is removed without proof.
 */
#include "common/api/fence.h"
#include "tests/sim/oracle.h"

void oracle_check_volume(void)
{
    size_t processes = 0, writers = 0;
    EACH_SIM_POD (pod)
        processes += is_database(pod) && pod->alive;
    EACH_MACHINE (machine)
        writers += volume_is_live(machine) && (machine->disk.written || machine->disk.snag == SNAG_HIDDEN ||
                                               machine->disk.snag == SNAG_COPIED);
    if (processes > 1)
        violation("rule 6: the stateful pod runs twice");
    if (writers > 1)
        violation("rule 6: the volume has two writers");
}

void oracle_check_release_task(const SimPod *pod)
{
    if (!pod->ordered || !pod->terminating)
        violation("rule 7: releasing the volume of %s, which is not ordered and deleted", pod->uid);
    if (pod->alive || pod->machine->phase >= PHASE_STARTING)
        violation("rule 6: releasing the volume of %s beside %s", pod->uid,
                  pod->alive ? "its process" : "a kubelet");
}

void oracle_check_proof(const Machine *machine, const SimTeardown *teardown)
{
    if (teardown->state == TEARDOWN_RELEASED &&
        (teardown->pod->alive || volume_is_live(machine) || machine->phase >= PHASE_STARTING))
        violation("rule 6: the agent of %s wrongly reports the volume released", machine->name);
}

static bool is_fenced(const Look *look)
{
    char stamp[UID_SIZE], boot[] = {(char)('A' + look->node.boot), '\0'};
    stamp_of(&look->lease, stamp);
    autofree char *last_heard = fence_text(boot, look->report.heartbeat.sequence, stamp);
    return look->node.marks.fence && streq(look->node.fence, last_heard);
}

static bool is_answered(const Machine *machine, const Look *look, TeardownState state)
{
    const TeardownOrder *order = report_spec_teardown(machine->report.spec, look->pod.uid);
    const SimTeardown *answer = &look->report.teardown;
    return world.admission && order && answer->pod && streq(answer->pod->uid, look->pod.uid) &&
           answer->id == order->id && streq(order->boot_id, look->report.heartbeat.boot_id) &&
           answer->state == state;
}

void oracle_check_stateful_write(const Machine *machine, const Look *look, bool graceful)
{
    if (world.rules.dry_run)
        return;
    if (!look->node.marks.taint)
        violation("rule 1: removing %s before %s is tainted", look->pod.uid, machine->name);
    if (!graceful &&
        !(look->pod.terminating && (is_fenced(look) || is_answered(machine, look, TEARDOWN_RELEASED))))
        violation("rule 6: removing %s without proof", look->pod.uid);
    if (!graceful || is_fenced(look))
        return;
    if (!is_answered(machine, look, TEARDOWN_RELEASABLE))
        violation("rule 5: deleting %s before its agent has found the volume releasable", look->pod.uid);
    if (!report_spec_releases(machine->report.spec, look->pod.uid))
        violation("rule 10: deleting %s before the order to release it is stored", look->pod.uid);
    if (world.calm && now - machine->unstable_since < STATEFUL_AFTER)
        violation("rule 5: deleting %s before its kubelet has had time to return", look->pod.uid);
}

const char *database_lacks(void)
{
    const SimPod *serving = NULL;
    EACH_SIM_POD (pod)
        if (is_database(pod) && !pod->gone && pod->alive && pod->ready && !pod->terminating)
            serving = pod;
    if (!serving)
        return "the stateful pod runs nowhere";
    EACH_MACHINE (machine)
        if (machine != serving->machine && (volume_is_live(machine) || machine->node.volume_in_use))
            return "the volume is left mounted, or in use (rule 10)";
    return NULL;
}
