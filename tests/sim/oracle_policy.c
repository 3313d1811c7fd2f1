/* A CleanupPolicy weakens no webhook of a workload that is well, and cleans up after none that exists. */
#include "tests/sim/oracle.h"

#define AFTER SECONDS(10)

void oracle_check_webhook(bool opens)
{
    bool well = false;
    EACH_SIM_POD (pod)
        well |= pod->workload == world.policy.workload && pod->ready && !pod->terminating &&
                !pod->machine->broken && now - pod->alive_since > pod->workload->start_time + SECONDS(25);
    if (opens && well && world.policy.undisturbed)
        violation("rule 9: opening the webhook of a workload that is well");
}

void oracle_check_cleanup(const SimPolicy *read)
{
    if (!read || read->deleted_at == NEVER)
        violation("rule 2: cleaning up without a fresh read that finds the workload gone");
    else if (now - read->deleted_at < AFTER)
        violation("rule 9: cleaning up %lld ms after the workload's deletion",
                  (long long)(now - read->deleted_at));
}
