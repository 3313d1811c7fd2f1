#include "common/api/reasons.h"

#include "common/base/text.h"

const char *const NODE_STATE_NAMES[NODE_STATE_COUNT] = {[NODE_HEALTHY] = "Healthy",
                                                        [NODE_SUSPECT] = "Suspect",
                                                        [NODE_LOST] = "Lost",
                                                        [NODE_RECOVERING] = "Recovering"};

const Term LOSSES[LOSS_COUNT] = {
    [LOSS_NONE] = {"", ""},
    [LOSS_KUBELET_STOPPED] = {"KubeletStopped", "the kubelet was stopped, and no start is pending"},
    [LOSS_KUBELET_CRASHING] = {"KubeletCrashing", "the kubelet exited and has not become healthy again"},
    [LOSS_KUBELET_HUNG] = {"KubeletHung", "the kubelet neither answers on healthz nor renews its Lease"},
    [LOSS_NODE_SILENT] =
        {"NodeSilent", "the agent is silent, and the kubelet's Lease is overdue or its port is out of reach"},
    [LOSS_SHUTDOWN] = {"Shutdown", "the node announced a shutdown"},
    [LOSS_PLANNED_SHUTDOWN] = {"PlannedShutdown", "the node is cordoned and announced a shutdown"},
    [LOSS_NOT_READY] = {"NodeNotReady", "the node has stayed not Ready"},
    [LOSS_RUNTIME_DOWN] = {"RuntimeDown", "the container runtime does not answer"},
};

const Term HOLDS[HOLD_COUNT] = {
    [HOLD_NONE] = {"", ""},
    [HOLD_PAUSED] = {"Paused", "Lifeboat is paused; `lifeboat resume` ends that"},
    [HOLD_TOO_FEW_HEALTHY] = {"TooFewHealthyNodes", "too few of the cluster's nodes are healthy"},
    [HOLD_SETTLING] = {"Settling", "other nodes have only just come back, and this one may follow"},
    [HOLD_NO_WITNESSES] = {"NoWitnesses", "too few nodes have been heard from since this one went silent"},
    [HOLD_NOWHERE_TO_GO] =
        {"NowhereToGo", "no healthy, schedulable node fits the pod's selectors, affinity and tolerations"},
    [HOLD_BACKOFF] = {"Backoff", "its predecessor was deleted a moment ago, so this one waits"},
    [HOLD_RATE_LIMIT] = {"RateLimited", "the limit on deletions has been reached"},
    [HOLD_FINALIZER] = {"Finalizer",
                        "the pod is deleted, but a finalizer holds it, and Lifeboat leaves those alone"},
    [HOLD_DRY_RUN] = {"DryRun", "the controller runs with --dry-run"},
    [HOLD_HOST_ANSWERS] = {"HostAnswers",
                           "the node still answers on its kubelet's port, so its pods may be serving"},
    [HOLD_AWAITING_REPLACEMENT] = {"AwaitingReplacement", "no replacement is Ready on a healthy node yet"},
    [HOLD_REPLACEMENT_BLOCKED] = {"ReplacementBlocked", "its replacement cannot start"},
    [HOLD_CORDONED] = {"Cordoned", "the node is cordoned, so its kubelet may be stopped for an upgrade"},
    [HOLD_UNCONFIRMED] = {"Unconfirmed", "the agent reports a loss, but the kubelet still reports as usual"},
    [HOLD_STOP_FAILED] = {"StopFailed", "the agent cannot stop a deleted pod's processes"},
    [HOLD_STALLED] = {"Stalled", "a step is due, and has not been done"},
    [HOLD_CHECK_FAILED] = {"CheckFailed", "what decides how it may move could not be read"},
    [HOLD_AWAITING_KUBELET] = {"AwaitingKubelet",
                               "it still serves, and its kubelet has until statefulAfter to return"},
    [HOLD_RELEASING_VOLUMES] = {"ReleasingVolumes",
                                "the agent has yet to prove that its volumes are released"},
    [HOLD_NOT_RELEASABLE] = {"NotReleasable", "its volumes could not be released, so it is left running"},
    [HOLD_RELEASE_FAILED] = {"ReleaseFailed", "the agent cannot stop it, or cannot release its volumes"},
    [HOLD_NO_PROOF] = {"NoProof",
                       "no agent on its node reports, so nothing proves that it has stopped writing"},
    [HOLD_NO_ADMISSION_POLICY] = {"NoAdmissionPolicy",
                                  "without the admission policy, another node could forge the proof"},
    [HOLD_KUBELET_ALIVE] =
        {"KubeletAlive", "the agent does not see the kubelet as lost, so it may not do the kubelet's work"},
    [HOLD_NOT_OPTED_IN] = {"NotOptedIn",
                           "it is stateful, and its label lifeboat.dev/failover is not \"stateful\""},
};

bool hold_is_routine(Hold hold)
{
    return hold == HOLD_AWAITING_REPLACEMENT || hold == HOLD_AWAITING_KUBELET ||
           hold == HOLD_RELEASING_VOLUMES;
}

const Term PROTECTIONS[PROTECTION_COUNT] = {
    [PROTECTION_NONE] = {"", ""},
    [PROTECTION_CATALOG] = {"Catalog", "catalog pod"},
    [PROTECTION_CATALOG_UPDATE] = {"CatalogUpdate", "catalog update pod"},
    [PROTECTION_CATALOG_OPERATOR] = {"CatalogOperator", "catalog operator pod"},
    [PROTECTION_OPTED_IN] = {"OptedIn", "opted-in pod"},
    [PROTECTION_OLM] = {"OLM", "pod of OLM"},
    [PROTECTION_STATEFUL] = {"Stateful", "stateful pod"},
};

const Term DELETE_REASONS[DELETE_REASON_COUNT] = {
    [DELETE_NOT_DUE] = {"", ""},
    [DELETE_NODE_LOST] = {"NodeLost", "its node is lost"},
    [DELETE_STUCK_TERMINATING] = {"StuckTerminating", "it is still Terminating well past its grace period"},
    [DELETE_FINISHED] = {"Finished", "it has ended, and OLM replaces no pod that still exists"},
    [DELETE_OWNERLESS] = {"Ownerless",
                          "it is released, and the API server refuses to give it back to its ReplicaSet"},
    [DELETE_DEAD_CONNECTION] = {"DeadConnection",
                                "it may still wait on its connection to a catalog pod on a silent node"},
};

Reason reason_of(const Term *term)
{
    Reason reason;
    COPY(reason.name, term->name);
    COPY(reason.message, term->meaning);
    return reason;
}

HoldText hold_text(Hold hold, const char *detail)
{
    HoldText stored;
    COPY(stored.name, HOLDS[hold].name);
    ESCAPE(stored.message, hold && detail && *detail ? detail : HOLDS[hold].meaning);
    return stored;
}

int term_index(const Term *table, size_t count, const char *name)
{
    for (size_t i = 1; i < count; i++)
        if (streq(table[i].name, name))
            return (int)i;
    return 0;
}
