#include "controller/failover/core/pod/eligibility.h"

#include "common/api/labels.h"

Catalog catalog_read(const cJSON *object)
{
    Catalog catalog = {.polled = json_at(object, "spec.updateStrategy.registryPoll")};
    COPY(catalog.namespace, json_text(object, "metadata.namespace"));
    COPY(catalog.name, json_text(object, "metadata.name"));
    return catalog;
}

static bool has_label(const PodFacts *pod, const char *key, const char *wanted)
{
    const char *value = labels_get(pod->labels, key);
    return value && streq(value, wanted);
}

/* Anyone can copy OLM's labels, so they count only together with the UID of a live CatalogSource. */
Protection catalog_role(const PodFacts *pod, const Map *catalogs)
{
    const Catalog *catalog = map_get(catalogs, pod->catalog.uid);
    bool other_controller = *pod->controller.uid && !streq(pod->controller.uid, pod->catalog.uid);
    if (!catalog || !streq(catalog->namespace, pod->ref.namespace) || other_controller)
        return PROTECTION_NONE;
    if (has_label(pod, CATALOG_LABEL, catalog->name))
        return PROTECTION_CATALOG;
    return has_label(pod, CATALOG_UPDATE_LABEL, catalog->name) ? PROTECTION_CATALOG_UPDATE : PROTECTION_NONE;
}

static Protection olm_role(const PodFacts *pod)
{
    static const char *const namespaces[] = {"olm", "openshift-operator-lifecycle-manager"};
    static const char *const apps[] = {CATALOG_OPERATOR_APP, OLM_OPERATOR_APP, PACKAGE_SERVER_APP,
                                       PACKAGE_SERVER_MANAGER_APP};
    const char *app = labels_get(pod->labels, "app");
    if (app && LOOKUP(apps, app, -1) >= 0 && LOOKUP(namespaces, pod->ref.namespace, -1) >= 0)
        return streq(app, CATALOG_OPERATOR_APP) ? PROTECTION_CATALOG_OPERATOR : PROTECTION_OLM;
    return streq(pod->ref.namespace, MARKETPLACE_NAMESPACE) &&
                   has_label(pod, "name", MARKETPLACE_OPERATOR_NAME)
               ? PROTECTION_OLM
               : PROTECTION_NONE;
}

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
    return has_label(pod, FAILOVER_LABEL, "true") || is_selected(pod, rules, true) ? PROTECTION_OPTED_IN
                                                                                   : PROTECTION_NONE;
}

/* Safety rule 6: a dead kubelet leaves a pod's processes running and its volumes mounted. */
static const char *statefulness(const PodFacts *pod)
{
    if (streq(pod->controller.kind, "StatefulSet"))
        return "it belongs to a StatefulSet";
    return *pod->persistent_volume ? "it mounts a persistent volume" : NULL;
}

static bool is_replicated(const OwnerRef *owner)
{
    return (streq(owner->api_version, "apps/v1") && streq(owner->kind, "ReplicaSet")) ||
           (streq(owner->api_version, "v1") && streq(owner->kind, "ReplicationController"));
}

bool is_of_stateful_set(const PodFacts *pod)
{
    return streq(pod->controller.api_version, "apps/v1") && streq(pod->controller.kind, "StatefulSet");
}

static const char *refusal(const PodFacts *pod, bool is_catalog)
{
    if (pod->mirror)
        return "it is the mirror of a static pod";
    if (statefulness(pod))
        return statefulness(pod);
    if (streq(owner_of(pod)->kind, "DaemonSet"))
        return "it belongs to a DaemonSet, which would not run it elsewhere";
    return is_catalog || is_replicated(owner_of(pod))
               ? NULL
               : "it has no ReplicaSet, ReplicationController or CatalogSource to recreate it";
}

static Eligibility stateful_eligibility(const PodFacts *pod)
{
    if (!statefulness(pod))
        return (Eligibility){.refusal = "it has no volume or StatefulSet, so its label should be \"true\""};
    if (pod->mirror || !(is_of_stateful_set(pod) || is_replicated(&pod->controller)))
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
    if (has_label(pod, FAILOVER_LABEL, FAILOVER_STATEFUL) && !role && (!wanted || statefulness(pod)))
        return stateful_eligibility(pod);
    if (!wanted || opts_out(pod) || (pod->awaits_adoption && !role))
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
    return has_label(pod, FAILOVER_LABEL, "false");
}

const OwnerRef *owner_of(const PodFacts *pod)
{
    if (*pod->controller.uid)
        return &pod->controller;
    return pod->release ? &pod->release->replica_set : &pod->catalog;
}
