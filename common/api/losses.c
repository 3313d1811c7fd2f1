#include "common/api/losses.h"

const LossRow LOSSES[LOSS_COUNT] = {
    [LOSS_NONE] = {"", ""},
    [LOSS_KUBELET_STOPPED] = {"KubeletStopped", "the kubelet was stopped, and no start is pending",
                              .agent_stands_in = true},
    [LOSS_KUBELET_CRASHING] = {"KubeletCrashing", "the kubelet exited and has not become healthy again",
                               .agent_stands_in = true},
    [LOSS_KUBELET_HUNG] = {"KubeletHung", "the kubelet neither answers on healthz nor renews its Lease",
                           .agent_stands_in = true, .cause = DIAGNOSIS_HUNG},
    [LOSS_NODE_SILENT] =
        {"NodeSilent", "the agent is silent, and the kubelet's Lease is overdue or its port is out of reach",
         .silent = true},
    [LOSS_SHUTDOWN] = {"Shutdown", "the node announced a shutdown", .shuts_down = true,
                       .cause = DIAGNOSIS_STOPPED},
    [LOSS_PLANNED_SHUTDOWN] = {"PlannedShutdown", "the node is cordoned and announced a shutdown",
                               .shuts_down = true, .planned = true, .cause = DIAGNOSIS_STOPPED},
    [LOSS_NOT_READY] = {"NodeNotReady", "the node has stayed not Ready"},
    [LOSS_RUNTIME_DOWN] = {"RuntimeDown", "the container runtime does not answer",
                           .cause = DIAGNOSIS_RUNTIME_DOWN},
    [LOSS_NODE_DELETED] = {"NodeDeleted", "the Node was deleted while it had protected pods"},
};

LossText loss_text(Loss loss)
{
    LossText text;
    COPY(text.name, LOSSES[loss].name);
    COPY(text.message, LOSSES[loss].meaning);
    return text;
}

Diagnosis diagnosis_of_loss(Loss loss, const Diagnosis *reported)
{
    const LossRow *row = &LOSSES[loss];
    /* Of all that an agent can say, only this explains its own silence. */
    bool fits = reported && *reported->name && !row->shuts_down &&
                (!row->silent || TERM(DIAGNOSES, reported->name) == DIAGNOSIS_CERTIFICATE_EXPIRED);
    if (fits)
        return *reported;
    return diagnosis_of(row->cause, "%s", row->cause ? row->meaning : "the node has not told what happened");
}
