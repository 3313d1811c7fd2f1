#include "controller/model/core/pod_plan.h"

const PhaseRow PHASES[PHASE_COUNT] = {
    [PHASE_STAYING] = {POD_WAIT, HOLD_NONE, "ReleaseUndone", POD_STAYED},
    [PHASE_DUE] = {POD_HAND_OVER, HOLD_AWAITING_KUBELET, NULL, POD_WAITING},
    [PHASE_HANDED_OVER] = {POD_DELETE_GRACEFULLY, HOLD_AWAITING_REPLACEMENT, "Released", POD_RELEASED},
    [PHASE_TERMINATING] = {POD_WAIT, HOLD_STOPPING, "Deleted", POD_DELETED},
    [PHASE_STOPPED] = {POD_REMOVE, HOLD_NONE, NULL, POD_DELETED},
    [PHASE_REMOVED] = {POD_WAIT, HOLD_NONE, "ForceDeleted", POD_DELETED},
};

const PodActionRow POD_ACTIONS[POD_ACTION_COUNT] = {
    [POD_WAIT] = {""},
    [POD_HAND_OVER] = {"release it"},
    [POD_UNLABEL] = {"take OLM's label off it"},
    [POD_RELABEL] = {"put OLM's label back on it", .undoes = true},
    [POD_DELETE_SPARE] = {"delete the pod that was to replace it", .undoes = true},
    [POD_GIVE_BACK] = {"give it back to its owner", .undoes = true},
    [POD_DISRUPT] = {"set its condition DisruptionTarget", .is_final = true},
    [POD_MARK] = {"mark it to be stopped", .is_final = true},
    [POD_LINGER] = {"delete it", .is_final = true},
    [POD_DELETE_GRACEFULLY] = {"delete it", .is_final = true},
    [POD_FINISH] = {"write its final status", .is_final = true},
    [POD_REMOVE_SHARER] = {"delete the pod that waits on its node for the same volume", .is_final = true},
    [POD_FREE_VOLUMES] = {"take its volumes off the node's volumesInUse", .is_final = true},
    [POD_REMOVE] = {"delete it", .is_final = true},
};

bool plan_is_due(const Plan *plan)
{
    return plan->action && (plan->hold == HOLD_NONE || plan->hold == HOLD_RATE_LIMIT);
}
