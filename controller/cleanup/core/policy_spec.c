/* Checks CleanupPolicy.spec, and makes actions of it. The CRD's schema refuses the same mistakes, but these
 * names end up in paths and in a header, so they are checked again. */
#include "common/base/text.h"
#include "controller/cleanup/core/policy.h"
#include "controller/cleanup/core/webhook.h"

#define DEFAULT_AFTER "10s"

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

static const char *target_problem(PolicyActionKind kind, const PolicyTarget *target)
{
    if (kind == POLICY_ACTION_FAIL_OPEN && !webhook_resource(target->kind))
        return "kind must be ValidatingWebhookConfiguration or MutatingWebhookConfiguration";
    if (kind != POLICY_ACTION_FAIL_OPEN && !is_api_version(target->api_version))
        return "apiVersion must look like v1 or example.com/v1";
    if (*target->namespace && !is_object_name(target->namespace))
        return "namespace is not the name of a namespace";
    if (kind == POLICY_ACTION_REMOVE_FINALIZER)
        return *target->finalizer ? NULL : "finalizer is missing";
    if (streq(target->labels, BAD_LABELS))
        return "selector.matchLabels is too long, or has a label that is not valid";
    if (*target->labels)
        return *target->name ? "name and selector exclude each other" : NULL;
    return is_path_segment(target->name) ? NULL : "name is not the name of an object";
}

static int add_action(Policy *policy, const PolicyEntry *entry, const char *where, const char *choices,
                      Error *error)
{
    PolicyAction action = {0};
    size_t found = 0;
    for (PolicyActionKind kind = 0; kind < POLICY_ACTION_KIND_COUNT; kind++)
        if (*entry->targets[kind].kind) {
            action = (PolicyAction){.kind = kind, .target = &entry->targets[kind]};
            found++;
        }
    if (found != 1)
        return error_set(error, -EINVAL, "%s must have exactly one action: %s", where, choices);
    const char *problem = target_problem(action.kind, action.target);
    if (problem)
        return error_set(error, -EINVAL, "%s.%s.%s", where, POLICY_ACTION_NAMES[action.kind], problem);
    *APPEND(policy->actions, policy->action_count) = action;
    return 0;
}

static int add_actions(Policy *policy, Error *error)
{
    const PolicySpec *spec = &policy->spec;
    char where[LABEL_SIZE];
    int r = 0;
    for (size_t i = 0; r == 0 && i < spec->while_down_count; i++) {
        FORMAT(where, "spec.whileDown[%zu]", i);
        r = add_action(policy, &spec->while_down[i], where, "failOpen", error);
    }
    for (size_t i = 0; r == 0 && i < spec->once_deleted_count; i++) {
        FORMAT(where, "spec.onceDeleted[%zu]", i);
        r = add_action(policy, &spec->once_deleted[i], where, "removeFinalizer or delete", error);
    }
    return r;
}

char *target_choice(const PolicyTarget *target)
{
    if (*target->name)
        return xstrdup(target->name);
    return xformat("[%s%s%s%s]", *target->package ? "package " : "", target->package,
                   *target->package && *target->labels ? ", " : "", target->labels);
}

static int check_spec(Policy *policy, Error *error)
{
    const PolicySpec *spec = &policy->spec;
    const char *after = *spec->after ? spec->after : DEFAULT_AFTER;
    if (workload_ref_of(&spec->workload, &policy->workload, error) < 0)
        return error_wrap(error, -EINVAL, "spec.workload");
    autofree char *which = target_choice(&spec->workload);
    FORMAT(policy->workload_text, "%s %s/%s", WORKLOAD_KINDS[policy->workload.kind],
           policy->workload.namespace, which);
    if (!is_object_name(spec->account))
        return error_set(error, -EINVAL,
                         "spec.serviceAccountName must be the name of an account in " POLICY_NAMESPACE);
    FORMAT(policy->user, "system:serviceaccount:" POLICY_NAMESPACE ":%s", spec->account);
    if (duration_parse(after, &policy->after) < 0)
        return error_set(error, -EINVAL, "spec.after: \"%s\" is not a duration such as 10s or 5m", after);
    return add_actions(policy, error);
}

void policy_read(const cJSON *object, Policy *out)
{
    *out = (Policy){.generation = json_int(object, "metadata.generation", 0), .gone_since = NEVER};
    COPY(out->name, json_text(object, "metadata.name"));
    COPY(out->uid, json_text(object, "metadata.uid"));
    policy_spec_read(object, &out->spec);
    if (check_spec(out, &out->invalid) < 0)
        out->action_count = 0;
}

void policy_free(Policy *policy)
{
    policy_spec_free(&policy->spec);
    free(policy->actions);
    *policy = (Policy){0};
}

char *policy_action_describe(const PolicyAction *action)
{
    const PolicyTarget *target = action->target;
    if (action->kind == POLICY_ACTION_REMOVE_FINALIZER)
        return xformat("removeFinalizer %s from every %s", target->finalizer, target->kind);
    autofree char *which = target_choice(target);
    return xformat("%s %s %s%s%s", POLICY_ACTION_NAMES[action->kind], target->kind, target->namespace,
                   *target->namespace ? "/" : "", which);
}
