/* What goes wrong. Each fault schedules its own repair. */
#pragma once

#include "tests/sim/world.h"

/* The rows of "When a node is lost". */
typedef enum {
    ROW_STOPPED,
    ROW_CRASH_LOOP,
    ROW_HUNG,
    ROW_POWER_LOSS,
    ROW_PARTITION,
    ROW_SHUTDOWN,
    ROW_RUNTIME_DOWN,
    ROW_KUBELET_CUT_OFF,
    ROW_COUNT
} Row;

/* losses.c */
void loss_begin(Machine *machine, Row row);
void loss_repair(void *machine);

/* faults.c */
void fault_any(void *unused);
void fault_harmless(void);
void enable_agent(void *machine);
void fault_step_clock(void *machine);

/* Strikes, if `world.ambushes` has any left, just after the API has served a step of a failover. */
void fault_between_steps(Replica *replica, SimPod *pod);
