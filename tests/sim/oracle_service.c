/* Rule 5: Lifeboat never leaves a workload with fewer serving pods than Kubernetes alone would have. A
 * Service sends to a pod for as long as it is Ready and not Terminating, so Kubernetes alone keeps a pod
 * under a dead kubelet until its node turns not Ready. The design excepts a node that is silent or shutting
 * down, and pods that must not run twice. A catalog's pod, or one that cannot be released, leaves its
 * Service, but its process has to stay. */
#include "tests/sim/oracle.h"

/* What the controller acts on may be this old: a preflight, its time to live, and a fresh read. */
#define KNOWN_WITHIN SECONDS(2 * 3 + 2 + 2)
#define LEFT_RUNNING_FOR MINUTES(3)

/* Other pods of its workload that have served since that moment. A released one counts only if
 * `released_too`. */
static int others_serving(const SimPod *pod, Millis since, bool released_too)
{
    int count = 0;
    EACH_SIM_POD (other)
        if (other->workload == pod->workload && !streq(other->uid, pod->uid))
            count += other->ready_needed ? released_too && !other->terminating : other->served_until >= since;
    return count;
}

bool is_fully_served(const Workload *workload)
{
    int count = 0;
    EACH_SIM_POD (pod)
        count += pod->workload == workload && pod_is_active(pod) && pod->ready && !pod->terminating &&
                 !pod->machine->broken;
    return count >= workload->replicas;
}

static bool is_excepted(const Look *look)
{
    const Machine *machine = look->pod.machine;
    bool silent = now - look->report.stored_at > SECONDS(7);
    return silent || look->report.newest.shutting_down || machine->report.newest.shutting_down ||
           now < machine->report.forged_until || look->pod.workload->kind == KIND_OPERATOR;
}

void oracle_check_service(const Look *look)
{
    const SimPod *pod = &look->pod;
    Kind kind = pod->workload->kind;
    if (pod->served_until != NEVER || is_excepted(look))
        return;
    if (pod->ready_needed) {
        /* With no other fault, every replica served when the node was lost. */
        if (!others_serving(pod, now - KNOWN_WITHIN, false) ||
            (world.calm && others_serving(pod, now, true) < pod->workload->replicas))
            violation("rule 5: deleting %s before its own replacement is Ready", pod->uid);
    } else if (kind != KIND_CATALOG &&
               !(pod->release_attempts >= (kind == KIND_UNRELEASABLE || pod->release_refused ? 1U : 3U))) {
        violation("rule 5: deleting %s, which serves and could be released", pod->uid);
    } else if (world.calm || !report_spec_order(look->report.spec, pod->uid)) {
        /* In chaos, an order may date from a spell in which the node was silent. */
        pod_with_uid(pod->uid)->left_serving = true;
    }
}

void oracle_check_replaced(const SimPod *pod)
{
    if (pod->left_serving && pod->deleted_by_lifeboat && now - pod->deleted_at < LEFT_RUNNING_FOR &&
        !others_serving(pod, world.calm ? now : LONG_AGO + 1, false))
        violation("rule 5: stopping %s before its replacement is Ready", pod->uid);
}

/* A dead connection is to a catalog's pod that Lifeboat has deleted since the operator's pod was placed. */
void oracle_check_restart(const SimPod *pod)
{
    bool catalog_left = false;
    EACH_SIM_POD (other)
        catalog_left |= other->workload->kind == KIND_CATALOG && other->ordered &&
                        other->terminating_since >= pod->placed_at;
    if (pod->workload->kind != KIND_OPERATOR || (world.calm && !catalog_left && !world.rules.dry_run))
        violation("rule 5: restarting %s, which has no dead connection", pod->uid);
}
