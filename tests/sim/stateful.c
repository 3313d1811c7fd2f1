/* Stories in which the node of a stateful pod is lost. */
#include "common/api/fence.h"
#include "tests/sim/oracle.h"
#include "tests/sim/scenario.h"

static SimPod *start_database(void)
{
    SimPod *pod = &world.pods[world.pod_count];
    world.attachable = chance(60);
    add_workload(KIND_DATABASE);
    warm_up();
    return pod;
}

static bool has_moved(const SimPod *old)
{
    EACH_SIM_POD (pod)
        if (is_database(pod) && pod != old && pod->alive)
            return true;
    return false;
}

static void await_move(const SimPod *old, Millis within)
{
    for (Millis until = now + within; !has_moved(old) && !first_violation(); run_until(now + 500))
        if (now >= until)
            violation("the failover of %s: the stateful pod has not moved", old->machine->name);
}

static void expect_stranded(const SimPod *pod, Millis after)
{
    run_until(now + after);
    if (!pod->machine->report.spec->stranded_count && !has_moved(pod) && !world.rules.dry_run)
        violation("rule 10: %s is stranded, and is not listed", pod->uid);
}

/* As `lifeboat fenced` writes it. */
static void fence(Machine *machine)
{
    char stamp[UID_SIZE], boot[] = {(char)('A' + machine->node.boot), '\0'};
    stamp_of(&machine->lease, stamp);
    autofree char *text = fence_text(boot, machine->report.heartbeat.sequence, stamp);
    tell("%s is fenced", machine->name);
    COPY(machine->node.fence, text);
    machine->node.marks.fence = true;
    node_changed(machine);
}

static bool can_move(void)
{
    return world.admission && !world.rules.dry_run;
}

static void lose_kubelet(Machine *machine, Row row)
{
    loss_begin(machine, row);
    machine->unstable_since = now;
}

static void play_clean_move(SimPod *pod)
{
    world.calm = true;
    lose_kubelet(pod->machine, chance(50) ? ROW_STOPPED : ROW_HUNG);
    if (can_move())
        await_move(pod, SECONDS(30 + 10 + 10 +
                                12)); /* statefulAfter, a hang to show, a grace period, and the rest */
    else
        expect_stranded(pod, SECONDS(45));
}

static void play_snag(SimPod *pod)
{
    Disk *disk = &pod->machine->disk;
    world.calm = true;
    disk->snag = (Snag)between(SNAG_NONE + 1, SNAG_COUNT - 1);
    tell("FAULT on %s: snag %d", pod->machine->name, disk->snag);
    lose_kubelet(pod->machine, ROW_STOPPED);
    expect_stranded(pod, SECONDS(65));
    if (disk->snag == SNAG_COPIED && pod->terminating)
        violation("rule 5: deleting %s, whose volume cannot be released", pod->uid);
    disk->snag = SNAG_NONE;
    if (can_move())
        await_move(pod, MINUTES(1));
}

static void play_fence(SimPod *pod)
{
    loss_begin(pod->machine, ROW_POWER_LOSS);
    expect_stranded(pod, SECONDS(45));
    fence(pod->machine);
    await_move(pod, SECONDS(25));
}

static void set_paused(bool paused)
{
    world.paused = paused;
    pause_changed();
}

/* The machine was off when it was fenced. It has booted since, and is now only cut off. */
static void play_old_fence(SimPod *pod)
{
    Machine *machine = pod->machine;
    set_paused(true);
    loss_begin(machine, ROW_POWER_LOSS);
    run_until(now + SECONDS(20));
    fence(machine);
    world.refusal = REFUSE_NODE_WRITES; /* so that the fence stays */
    loss_repair(machine);
    run_until(now + SECONDS(20));
    loss_begin(machine, ROW_PARTITION);
    run_until(now + SECONDS(20));
    world.refusal = REFUSE_NOTHING;
    set_paused(false);
    expect_stranded(pod, SECONDS(45));
}

/* As a late heartbeat for an earlier order would, or without the admission policy any other node. */
static void play_false_proof(SimPod *pod)
{
    Machine *machine = pod->machine;
    machine->disk.snag = SNAG_UNKILLABLE;
    loss_begin(machine, ROW_STOPPED);
    run_until(now + SECONDS(55));
    const TeardownOrder *order = report_spec_teardown(machine->report.spec, pod->uid);
    machine->report.teardown =
        (SimTeardown){pod, (order ? order->id : 1) - world.admission, TEARDOWN_RELEASED};
    machine->report.heartbeat.sequence++;
    report_changed(machine);
    run_until(now + SECONDS(5));
}

/* While the agent stands still with its proof, a kubelet comes, mounts the volume, and goes. */
static void play_unseen_kubelet(SimPod *pod)
{
    Machine *machine = pod->machine;
    loss_begin(machine, ROW_STOPPED);
    for (Millis until = now + MINUTES(1); !pod->terminating && now < until && !first_violation();)
        run_until(now + 100);
    set_paused(true);
    run_until(now + SECONDS(20));
    machine->agent.process.frozen_until = now + SECONDS(6);
    kubelet_enter(machine, PHASE_STARTING);
    kubelet_enter(machine, PHASE_RUNNING);
    kubelet_enter(machine, PHASE_DOWN);
    run_until(now + SECONDS(10));
    set_paused(false);
    if (can_move())
        await_move(pod, MINUTES(1));
}

static void interrupt(void *data)
{
    Machine *machine = data;
    if (chance(50) && !machine->shutting_down)
        machine_power_off(machine);
    loss_repair(machine);
}

/* Most faults fall into the half minute in which the steps are taken. */
static void play_interruptions(SimPod *pod)
{
    Machine *machine = pod->machine;
    Millis from = now + SECONDS(25), until = world.faults_end_at = now + SECONDS(55);
    world.rules.repair_nodes = chance(20);
    world.ambushes = (unsigned)between(0, 3);
    machine->disk.snag = chance(30) ? (Snag)between(SNAG_NONE, SNAG_COUNT - 1) : SNAG_NONE;
    loss_begin(machine, chance(60) ? ROW_STOPPED : chance(50) ? ROW_HUNG : pick_row());
    for (int64_t n = between(0, 4); n > 0; n--)
        schedule(between(from, until), NULL, fault_any, NULL);
    if (chance(50))
        schedule(between(from, until - SECONDS(10)), NULL, interrupt, machine);
    run_until(until + between(0, SECONDS(30)));
}

void play_stateful(void)
{
    static void (*const stories[])(SimPod *) = {play_clean_move,     play_snag,  play_false_proof,
                                                play_unseen_kubelet, play_fence, play_old_fence};
    SimPod *pod = start_database();
    /* A dry run would leave a fence in place, so it gets neither of the last two. */
    (chance(50) ? play_interruptions
                : stories[between(0, (int64_t)COUNT(stories) - (world.rules.dry_run ? 3 : 1))])(pod);
    pod->machine->disk.snag = SNAG_NONE;
    loss_repair(pod->machine);
}
