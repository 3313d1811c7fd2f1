#include "controller/failover/core/pod/eligibility.h"

#include "common/api/labels.h"
#include "controller/olm/core/catalog.h"

static bool is_selected(const PodFacts *pod, const Rules *rules, bool by_label)
{
    for (size_t i = 0; i < rules->protect.count; i++) {
        const PodSelector *entry = &rules->protect.items[i];
        if ((!*entry->namespace || streq(entry->namespace, pod->ref.namespace)) &&
            by_label == (entry->selector->child != NULL) && selector_matches(entry->selector, pod->labels))
            return true;
    }
    return false;
}

static Protection requested(const PodFacts *pod, const Rules *rules)
{
    Protection role = rules->protect_catalog_operator ? olm_role(pod) : PROTECTION_NONE;
    if (role)
        return role;
    /* A move that has begun is finished, whatever selector chose the pod. */
    bool moving = (pod->handover || pod->marked) && !*pod->catalog.uid;
    return moving || labels_have(pod->labels, FAILOVER_LABEL, "true") || is_selected(pod, rules, true)
               ? PROTECTION_OPTED_IN
               : PROTECTION_NONE;
}

/* Safety rule 6: a dead kubelet leaves a pod's processes running and its volumes mounted. */
static const char *statefulness(const PodFacts *pod)
{
    if (owner_kind(owner_of(pod))->keeps_names)
        return "it belongs to a StatefulSet";
    return *pod->persistent_volume ? "it mounts a persistent volume" : NULL;
}

static const char *refusal(const PodFacts *pod, bool is_catalog)
{
    if (pod->mirror)
        return "it is the mirror of a static pod";
    if (statefulness(pod))
        return statefulness(pod);
    const OwnerKind *kind = owner_kind(owner_of(pod));
    return kind->hand_over == HAND_OVER_BY_LABEL && !is_catalog
               ? "it is no pod that a live CatalogSource would recreate"
               : kind->refusal;
}

static Eligibility stateful_eligibility(const PodFacts *pod)
{
    const OwnerKind *kind = owner_kind(&pod->controller);
    if (!statefulness(pod))
        return (Eligibility){.refusal = "it has no volume or StatefulSet, so its label should be \"true\""};
    if (pod->mirror || kind->refusal || !kind->api)
        return (Eligibility){.refusal =
                                 "it has no StatefulSet, ReplicaSet or ReplicationController to recreate it"};
    return (Eligibility){PROTECTION_STATEFUL};
}

Eligibility pod_eligibility(const PodFacts *pod, const Map *catalogs, const Rules *rules)
{
    Protection role = catalog_role(pod, catalogs), wanted = role ? role : requested(pod, rules);
    bool by_namespace = !wanted && is_selected(pod, rules, false);
    wanted = by_namespace ? PROTECTION_OPTED_IN : wanted;
    if (pod->too_large && !opts_out(pod))
        return (Eligibility){PROTECTION_NONE, "it is too large: see \"Limits\" in the manual"};
    if (labels_have(pod->labels, FAILOVER_LABEL, FAILOVER_STATEFUL) && !role &&
        (!wanted || statefulness(pod)))
        return stateful_eligibility(pod);
    if (!wanted || (opts_out(pod) && !pod->marked)) /* a marked pod may have been stopped already */
        return (Eligibility){PROTECTION_NONE, NULL};
    const char *why_not = refusal(pod, role);
    if (by_namespace && why_not &&
        !stateful_eligibility(pod).protection) /* a Job's pod has not asked, and gets no Event */
        return (Eligibility){PROTECTION_NONE, NULL};
    return (Eligibility){why_not ? PROTECTION_NONE : wanted, why_not,
                         why_not && !role && stateful_eligibility(pod).protection};
}

bool is_catalog_operator(const PodFacts *pod)
{
    return olm_role(pod) == PROTECTION_CATALOG_OPERATOR && !opts_out(pod) && !refusal(pod, false);
}

bool opts_out(const PodFacts *pod)
{
    return labels_have(pod->labels, FAILOVER_LABEL, "false");
}
