#include "tests/sim/faults.h"

void loss_begin(Machine *machine, Row row)
{
    static const char *const names[] = {"kubelet stopped", "crash loop", "kubelet hung", "power loss",
                                        "partition",       "shutdown",   "runtime down", "kubelet cut off"};
    tell("FAULT on %s: %s", machine->name, names[row]);
    machine->broken = true;
    machine->crash_loop = row == ROW_CRASH_LOOP;
    machine->runtime_down = row == ROW_RUNTIME_DOWN;
    machine->runtime_frozen = machine->runtime_down && world.admission && chance(50);
    if (machine->runtime_down)
        machine->runtime_down_since = now;
    if (row == ROW_STOPPED || row == ROW_CRASH_LOOP)
        kubelet_enter(machine, row == ROW_STOPPED ? PHASE_DOWN : PHASE_WAITING);
    else if (row == ROW_HUNG)
        kubelet_enter(machine, machine->phase >= PHASE_STARTING ? PHASE_HUNG : PHASE_DOWN);
    else if (row == ROW_POWER_LOSS)
        machine_power_off(machine);
    else if (row == ROW_PARTITION)
        machine->link.cut_until = NEVER;
    else if (row == ROW_SHUTDOWN)
        machine_shut_down(machine);
    else if (row == ROW_KUBELET_CUT_OFF)
        machine->kubelet_cut_until = NEVER;
}

void loss_repair(void *data)
{
    Machine *machine = data;
    if (machine->shutting_down && machine->phase != PHASE_OFF) {
        schedule(now + SECONDS(1), NULL, loss_repair, machine);
        return;
    }
    tell("REPAIR of %s", machine->name);
    if (machine->runtime_down)
        machine->runtime_back_at = now;
    bool crashing = machine->crash_loop;
    machine->broken = machine->crash_loop = machine->runtime_down = false;
    machine->link.cut_until = machine->kubelet_cut_until = 0;
    if (machine->phase == PHASE_OFF)
        machine_boot(machine);
    else if (machine->phase == PHASE_DOWN || crashing)
        kubelet_enter(machine, PHASE_STARTING);
    else if (machine->phase == PHASE_HUNG)
        kubelet_enter(machine, chance(50) ? PHASE_RUNNING : PHASE_STARTING);
}
