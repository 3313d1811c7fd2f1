/* Reads CleanupPolicy.spec. The CRD's schema refuses the same mistakes, but these names end up in paths and
 * in a header, so they are checked again. */
#include "common/base/text.h"
#include "controller/cleanup/core/policy.h"
#include "controller/cleanup/core/webhook.h"

#define DEFAULT_AFTER "10s"

const char *const POLICY_ACTION_NAMES[] = {"failOpen", "removeFinalizer", "delete"};

static bool is_api_version(const char *text)
{
    const char *slash = strchr(text, '/');
    autofree char *group = xformat("%.*s", (int)strcspn(text, "/"), text);
    return is_object_name(group) && (!slash || is_object_name(slash + 1));
}

/* Wider than a DNS name: RBAC objects have colons in theirs. */
static bool is_path_segment(const char *name)
{
    return *name && !streq(name, ".") && !streq(name, "..") && !strpbrk(name, "/%");
}

static const char *target_problem(PolicyActionKind kind, const cJSON *target)
{
    const char *namespace = json_text(target, "namespace");
    if (kind == POLICY_ACTION_FAIL_OPEN && !webhook_resource(json_text(target, "kind")))
        return "kind must be ValidatingWebhookConfiguration or MutatingWebhookConfiguration";
    if (kind != POLICY_ACTION_FAIL_OPEN && !is_api_version(json_text(target, "apiVersion")))
        return "apiVersion must look like v1 or example.com/v1";
    if (*namespace && !is_object_name(namespace))
        return "namespace is not the name of a namespace";
    if (kind == POLICY_ACTION_REMOVE_FINALIZER)
        return *json_text(target, "finalizer") ? NULL : "finalizer is missing";
    return is_path_segment(json_text(target, "name")) ? NULL : "name is not the name of an object";
}

static int read_actions(Policy *policy, const char *list, bool reversible, Error *error)
{
    size_t index = 0;
    JSON_EACH (entry, policy->spec, list) {
        const cJSON *target = cJSON_IsObject(entry) ? entry->child : NULL;
        int kind = target && !target->next ? LOOKUP(POLICY_ACTION_NAMES, target->string, -1) : -1;
        if (kind < 0 || (kind == POLICY_ACTION_FAIL_OPEN) != reversible)
            return error_set(error, -EINVAL, "spec.%s[%zu] must have exactly one action: %s", list, index,
                             reversible ? "failOpen" : "removeFinalizer or delete");
        const char *problem = target_problem(kind, target);
        if (problem)
            return error_set(error, -EINVAL, "spec.%s[%zu].%s.%s", list, index, target->string, problem);
        *APPEND(policy->actions, policy->action_count) = (PolicyAction){kind, target};
        index++;
    }
    return 0;
}

static int read_spec(Policy *policy, Error *error)
{
    const char *account = json_text(policy->spec, "serviceAccountName");
    const char *after = json_at(policy->spec, "after") ? json_text(policy->spec, "after") : DEFAULT_AFTER;
    if (workload_ref_read(json_at(policy->spec, "workload"), &policy->workload, error) < 0)
        return error_wrap(error, -EINVAL, "spec.workload");
    FORMAT(policy->workload_text, "%s %s/%s", WORKLOAD_KINDS[policy->workload.kind],
           policy->workload.namespace, policy->workload.name);
    if (!is_object_name(account))
        return error_set(error, -EINVAL,
                         "spec.serviceAccountName must be the name of an account in " POLICY_NAMESPACE);
    FORMAT(policy->user, "system:serviceaccount:" POLICY_NAMESPACE ":%s", account);
    if (duration_parse(after, &policy->after) < 0)
        return error_set(error, -EINVAL, "spec.after: \"%.40s\" is not a duration such as 10s or 5m", after);
    int r = read_actions(policy, "whileDown", true, error);
    return r < 0 ? r : read_actions(policy, "onceDeleted", false, error);
}

void policy_read(const cJSON *object, Policy *out)
{
    *out = (Policy){.generation = json_int(object, "metadata.generation", 0),
                    .spec = json_copy(json_at(object, "spec")),
                    .gone_since = NEVER};
    COPY(out->name, json_text(object, "metadata.name"));
    COPY(out->uid, json_text(object, "metadata.uid"));
    if (read_spec(out, &out->invalid) < 0)
        out->action_count = 0;
}

void policy_free(Policy *policy)
{
    cJSON_Delete(policy->spec);
    free(policy->actions);
    *policy = (Policy){0};
}

char *policy_action_describe(const PolicyAction *action)
{
    const char *kind = json_text(action->target, "kind"), *namespace = json_text(action->target, "namespace");
    if (action->kind == POLICY_ACTION_REMOVE_FINALIZER)
        return xformat("removeFinalizer %s from every %s", json_text(action->target, "finalizer"), kind);
    return xformat("%s %s %s%s%s", POLICY_ACTION_NAMES[action->kind], kind, namespace, *namespace ? "/" : "",
                   json_text(action->target, "name"));
}
