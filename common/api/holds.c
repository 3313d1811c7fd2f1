#include "common/api/holds.h"

#include "common/base/text.h"

#define ROUTINE .routine = true, .event_after = SECONDS(10)
/* Most of these end before their Event is due. */
#define BRIEF .event_after = SECONDS(5)

const HoldRow HOLDS[HOLD_COUNT] = {
    [HOLD_NONE] = {"", "", .event_after = NEVER},
    [HOLD_PAUSED] = {"Paused", "Lifeboat is paused; `lifeboat resume` ends that",
                     .next_step = "end the pause", .kubelet_helps = true},
    [HOLD_TOO_FEW_HEALTHY] = {"TooFewHealthyNodes", "too few of the cluster's nodes are healthy"},
    [HOLD_SETTLING] = {"Settling", "other nodes have only just come back, and this one may follow", BRIEF},
    [HOLD_NO_WITNESSES] = {"NoWitnesses", "too few nodes have been heard from to rule out a wider outage",
                           BRIEF},
    [HOLD_NOWHERE_TO_GO] = {"NowhereToGo",
                            "no healthy, schedulable node fits the pod's selectors, affinity and tolerations",
                            .next_step = "make room on a node that can take it", .kubelet_helps = true},
    [HOLD_BACKOFF] = {"Backoff", "its predecessor was deleted a moment ago, so this one waits",
                      .passes = true},
    /* It comes and goes many times a second, so it is told of only as a stall. */
    [HOLD_RATE_LIMIT] = {"RateLimited",
                         "it waits its turn, behind other pods or under the limit on deletions",
                         .passes = true, .event_after = NEVER},
    [HOLD_FINALIZER] = {"Finalizer",
                        "the pod is deleted, but a finalizer holds it, and Lifeboat leaves those alone"},
    [HOLD_DRY_RUN] = {"DryRun", "the controller runs with --dry-run", .event_after = NEVER},
    [HOLD_HOST_ANSWERS] = {"HostAnswers",
                           "the node still answers on its kubelet's port, so its pods may be serving"},
    [HOLD_AWAITING_REPLACEMENT] = {"AwaitingReplacement", "no replacement is available on a healthy node yet",
                                   ROUTINE},
    [HOLD_REPLACEMENT_BLOCKED] = {"ReplacementBlocked", "its replacement cannot start"},
    [HOLD_CHECK_FAILED] = {"CheckFailed", "what decides how it may move could not be read"},
    [HOLD_CORDONED] = {"Cordoned", "the node is cordoned, so its kubelet may be stopped for an upgrade",
                       ROUTINE},
    [HOLD_UNCONFIRMED] = {"Unconfirmed", "the agent reports a loss, but the kubelet still reports as usual"},
    [HOLD_STOPPING] = {"Stopping", "its object stays until its processes have ended", ROUTINE},
    [HOLD_STOP_FAILED] = {"StopFailed", "the agent cannot stop a pod's processes",
                          .next_step = "see why with `lifeboat nodes`", .kubelet_helps = true,
                          .proof_helps = true},
    [HOLD_STALLED] = {"Stalled", "a step is due, and has not been done"},
    [HOLD_AWAITING_KUBELET] = {"AwaitingKubelet",
                               "it still serves, and its kubelet has until statefulAfter to return", ROUTINE},
    [HOLD_RELEASING_VOLUMES] = {"ReleasingVolumes",
                                "the agent has yet to prove that its volumes are released", ROUTINE},
    [HOLD_NOT_RELEASABLE] = {"NotReleasable", "its volumes could not be released, so it is left running",
                             .next_step = "remove the cause", .kubelet_helps = true},
    [HOLD_RELEASE_FAILED] = {"ReleaseFailed", "the agent cannot stop it, or cannot release its volumes",
                             .next_step = "remove the cause, and the agent goes on", .proof_helps = true},
    [HOLD_FENCING] = {"Fencing", "its node's fence device has yet to show that the machine is off", ROUTINE},
    [HOLD_NO_PROOF] = {"NoProof",
                       "no agent on its node reports, so nothing proves that it has stopped writing",
                       .next_step = "look at the machine", .kubelet_helps = true, .proof_helps = true},
    [HOLD_NO_ADMISSION_POLICY] = {"NoAdmissionPolicy",
                                  "without the admission policy, another node could forge the proof",
                                  .next_step = "apply the admission policy", .proof_helps = true},
    [HOLD_KUBELET_ALIVE] = {"KubeletAlive",
                            "the agent does not see the kubelet as lost, so it may not do the kubelet's work",
                            .next_step = "mend the node, and drain it if need be", .proof_helps = true},
    [HOLD_NOT_OPTED_IN] = {"NotOptedIn",
                           "it is stateful, and its label lifeboat.dev/failover is not \"stateful\"",
                           .next_step = "label the pod lifeboat.dev/failover=stateful",
                           .kubelet_helps = true},
    [HOLD_BUDGET] = {"DisruptionBudget", "its disruption budget holds for as long as it is Ready", ROUTINE},
    [HOLD_JOB_WOULD_FAIL] = {"JobWouldFail", "its Job would fail if it were stopped",
                             .next_step = "raise the backoffLimit that the Job has reached, or have its "
                                          "podFailurePolicy ignore DisruptionTarget first",
                             .kubelet_helps = true},
};

bool hold_is_news(HoldSet *told, Hold hold, Millis lasted)
{
    HoldSet bit = (HoldSet)1 << hold;
    bool news = lasted >= HOLDS[hold].event_after && !(*told & bit);
    *told |= news ? bit : 0;
    return news;
}

HoldText hold_text(Hold hold, const char *detail)
{
    HoldText stored;
    COPY(stored.name, HOLDS[hold].name);
    ESCAPE(stored.message, hold && detail && *detail ? detail : HOLDS[hold].meaning);
    return stored;
}
