#include "controller/traffic/core/passes.h"

#include "common/base/text.h"
#include "controller/model/core/effects.h"

/* A pod that was spared can go once its Service has another endpoint. */
#define REPEAT_AFTER SECONDS(3)

PassKind pass_due(const Cluster *cluster, const Node *node, const PassHistory *history, Millis now)
{
    bool back = node_is_back(node, &node->evidence, &node->verdict) && !node->traffic_restored;
    PassKind kind = cluster_diverts(cluster, node) ? PASS_DIVERT : back ? PASS_RESTORE : PASS_NONE;
    return node->spec->traffic_diverted && (kind != history->last || now >= history->repeat_at) ? kind
                                                                                                : PASS_NONE;
}

void pass_ended(const Cluster *cluster, Node *node, PassHistory *history, PassKind kind,
                const DiversionResult *result, Millis now)
{
    bool repeats = cluster->rules->dry_run && history->diversion_explained;
    history->last = kind;
    history->repeat_at = now + REPEAT_AFTER;
    node->traffic_restored = kind == PASS_RESTORE && !result->incomplete;
    if (*result->problem && !history->failure_explained) {
        history->failure_explained = true;
        explain_node(cluster, node, true, "DivertingFailed", "Could not %s, and will try again: %s",
                     kind == PASS_DIVERT ? "take this node's pods out of their Services"
                                         : "remove the marks from this node's pods",
                     result->problem);
    }
    if (kind == PASS_DIVERT && !repeats &&
        (result->changed || (result->spared && !history->diversion_explained))) {
        history->diversion_explained = true;
        explain_node(
            cluster, node, false, "TrafficDiverted",
            "Marked %s not Ready, so that Services stop sending to this silent node. Spared %zu that "
            "a Service has nothing to replace with",
            count_text(result->changed, "pod").text, result->spared);
    }
    if (kind == PASS_RESTORE && result->changed)
        explain_node(cluster, node, false, "TrafficRestored",
                     "Removed the mark from %s, because the node is back",
                     count_text(result->changed, "pod").text);
}
