#include "controller/model/core/placement.h"

#include "common/api/labels.h"

static bool term_matches(const cJSON *term, const char *node_name, const NodeFacts *node)
{
    JSON_EACH (requirement, term, "matchFields")
        if (!streq(json_text(requirement, "key"), "metadata.name") ||
            !requirement_holds(requirement, node_name))
            return false;
    return (json_first(term, "matchFields") || json_first(term, "matchExpressions")) &&
           selector_matches(term, node->labels);
}

static bool affinity_matches(const cJSON *affinity, const char *node_name, const NodeFacts *node)
{
    JSON_EACH (term, affinity, "nodeSelectorTerms")
        if (term_matches(term, node_name, node))
            return true;
    return !affinity;
}

static bool empty_or_same(const cJSON *toleration, const cJSON *taint, const char *field)
{
    return !*json_text(toleration, field) || streq(json_text(toleration, field), json_text(taint, field));
}

static bool tolerated(const cJSON *taint, const cJSON *tolerations)
{
    JSON_EACH (toleration, tolerations, "") {
        const char *test = json_text(toleration, "operator");
        bool equal = (!*test || streq(test, "Equal")) &&
                     streq(json_text(toleration, "value"), json_text(taint, "value"));
        if (empty_or_same(toleration, taint, "effect") && empty_or_same(toleration, taint, "key") &&
            (equal || streq(test, "Exists")))
            return true;
    }
    return streq(json_text(taint, "effect"), "PreferNoSchedule");
}

bool pod_selects_node(const cJSON *placement, const char *node_name, const NodeFacts *node)
{
    return labels_include(node->labels, json_at(placement, "nodeSelector")) &&
           affinity_matches(json_at(placement, "affinity"), node_name, node);
}

bool pod_tolerates_node(const cJSON *placement, const NodeFacts *node)
{
    JSON_EACH (taint, node->taints, "")
        if (!tolerated(taint, json_at(placement, "tolerations")))
            return false;
    return true;
}

bool pod_tolerates_no_schedule(const cJSON *placement, const char *key)
{
    autojson cJSON *taint = cJSON_CreateObject();
    json_put_text(taint, "key", key);
    json_put_text(taint, "effect", "NoSchedule");
    return tolerated(taint, json_at(placement, "tolerations"));
}

bool pod_fits_node(const cJSON *placement, const char *node_name, const NodeFacts *node)
{
    return pod_tolerates_node(placement, node) && pod_selects_node(placement, node_name, node);
}
