#include "controller/model/core/cause.h"

Loss node_told_loss(const Node *node)
{
    return node->verdict.loss && LOSSES[node->episode.loss].planned ? node->episode.loss : node->verdict.loss;
}

/* A machine that we switched off had fallen silent for another reason. */
static bool went_off_by_itself(const Cluster *cluster, const Node *node)
{
    if (!node->fencing || !node->fencing->proved)
        return false;
    Wires wires = fence_devices_of(&cluster->devices, node->name);
    EACH_WIRE (wire, wires)
        if (plug_switch_state(node, wire->plug) != SWITCH_NONE)
            return false;
    return true;
}

Diagnosis node_cause(const Cluster *cluster, const Node *node)
{
    Loss loss = node_told_loss(node);
    Diagnosis cause = diagnosis_of_loss(loss, node->diagnosis);
    if (!diagnosis_is_known(&cause) && went_off_by_itself(cluster, node))
        return diagnosis_of(DIAGNOSIS_POWERED_OFF,
                            "its fence device read \"off\", and Lifeboat had not switched it");
    LostCondition ready = {"Ready", "False"};
    const LostCondition *condition =
        loss == LOSS_CONDITION ? &cluster->rules->lost_conditions.items[node->verdict.condition] : &ready;
    const char *message = node_condition(&node->facts, condition->type, condition->status);
    if (!message || (loss != LOSS_CONDITION && (diagnosis_is_known(&cause) || LOSSES[loss].silent)))
        return cause;
    return diagnosis_of(DIAGNOSIS_CONDITION, "%s is %s: %s", condition->type, condition->status, message);
}

bool node_is_releasing(const Node *node)
{
    return release_is_unfinished(node->spec, node->teardowns, node->teardown_count);
}

const char *node_advice(const Node *node, const Diagnosis *cause)
{
    return loss_advice(node_told_loss(node), cause, node_is_releasing(node));
}
