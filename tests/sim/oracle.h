/* The safety rules, checked against the model's ground truth. Nothing here looks into a core's state.
 * The checks allow for what no controller can know:
 * - An agent and a Lease that are both overdue are a loss, even if two unrelated faults caused that.
 * - Without the admission policy, a forged report beside an overdue Lease is a loss.
 * - A fresh read covers only the lost node, so the brakes and a pod's destination are not checked while a
 *   watch lags.
 * - A frozen agent can miss a short run of the kubelet, and a kubelet can restart a marked pod just as the
 *   agent kills it.
 * - A backoff is kept in the leader's memory, so each new leader may retry once without it. */
#pragma once

#include "tests/sim/world.h"

/* oracle.c: the controller. */
void oracle_check_write(const Replica *replica, const Machine *machine, const ActionId *id,
                        PodChange change); /* as it leaves */
/* These two as it lands. `basis` is the writer's last fresh read, or NULL. */
void oracle_check_target(const SimPod *pod, const ActionId *id, PodChange change);
void oracle_note_change(SimPod *pod, const Look *basis, PodChange change);
void oracle_check_change(void);
void oracle_note_removal(const Replica *replica, const SimPod *pod); /* as the answer arrives */
void oracle_note_new_leader(void);

bool may_be_deleted(const SimPod *pod);
bool keeps_pods_away(const NodeObject *node); /* by Lifeboat's taint, or by Kubernetes' own in its place */

/* oracle_service.c: rule 5. */
/* What the controller acts on may be this old: a preflight, its time to live, and a fresh read. */
#define KNOWN_WITHIN SECONDS(2 * 3 + 2 + 2)
void oracle_note_move(SimPod *pod);                              /* before it is marked or deleted */
void oracle_check_service(const Look *look, Millis grace);       /* before its pod is deleted */
void oracle_check_replaced(const SimPod *pod, const char *deed); /* before it is signalled or removed */
void oracle_check_requests(void);
void oracle_check_restart(const SimPod *pod);
bool is_replaced(const SimPod *pod);
bool is_fully_served(const Workload *workload);

/* oracle_leaving.c: rule 12, rule 6 for Recreate pods, and spare pods. */
bool seems_silent(const Look *look);
bool seems_shutting_down(const Look *look);
void oracle_check_force(const Look *look);                   /* before its pod is force-deleted */
void oracle_note_replaceable(SimPod *pod, const Look *look); /* as Lifeboat takes it from its owner */
void oracle_check_start(const SimPod *pod);                  /* before its process starts */
void oracle_check_spare(SimPod *created);

/* oracle_agent.c */
void oracle_note_phase(Machine *machine); /* before it changes */
void oracle_check_heartbeat(const Machine *machine, const Heartbeat *heartbeat);
void oracle_check_order(const SimPod *pod, const char *deed);
void oracle_check_stop(const SimPod *pod, bool kill);
void oracle_check_hung(const Machine *machine); /* before its kubelet is killed or restarted */
void oracle_check_agent_step(const Machine *machine);

/* oracle_stateful.c: rule 6. */
#define STATEFUL_AFTER SECONDS(30)
void oracle_check_volume(void);
void oracle_check_release_task(const SimPod *pod);
void oracle_check_proof(const Machine *machine, const TeardownStatus *teardown); /* as the agent sends it */
void oracle_check_stateful_write(const Machine *machine, const Look *look, PodChange change);
void oracle_check_sharer_removal(const Look *look, const SimPod *sharer); /* `look` is of the database */
void oracle_note_volume_freed(const SimPod *pod, PodChange change);       /* as the write lands */
bool is_known_down(const Look *look); /* its machine is fenced, or has booted and not run it */
const char *database_lacks(void);     /* as those of oracle_outcome.c */

/* oracle_turns.c: rules 5 and 6 for a pod that must not run twice. */
void oracle_check_turn(const Look *look);                     /* before its pod is interrupted */
void oracle_check_ended(const SimPod *pod, PodChange change); /* as the write lands */
void oracle_check_final_status(const SimPod *pod, const Look *basis);
void oracle_check_job_failure(const SimPod *pod); /* that one's end has failed its Job */

/* oracle_twins.c: each second. */
void oracle_compare_twins(void);

/* oracle_policy.c */
void oracle_check_webhook(bool opens); /* as the patch lands */
void oracle_check_cleanup(
    const SimPolicy *read); /* as it leaves, with what a read just before it found, or NULL */

/* oracle_holds.c: rule 10. */
void oracle_check_holds(const ReportSpec *spec); /* as it is stored */
void oracle_check_overdue(const Machine *victim, Millis lost_at);
void oracle_check_running_on(const Machine *victim); /* once its pods have waited long for replacements */

/* oracle_outcome.c: each returns what is still missing, or NULL. */
const char *failover_lacks(const Machine *victim, Millis lost_at, bool stopping_too);
const char *recovery_lacks(void);
