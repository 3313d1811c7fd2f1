#include "controller/settings.h"

#include "common/api/labels.h"
#include "common/base/text.h"
#include "common/base/yaml.h"
#include "common/io/file.h"

#include <ctype.h>

enum {
    MAX_SELECTORS = 16 /* each is a watch of its own */
};

static int parse_labels(const char *path, const Setting *setting, const cJSON *value, void *field,
                        Error *error)
{
    if (!cJSON_IsObject(value))
        return setting_error(path, setting, value, error, "expected labels, such as {app: web}");
    JSON_EACH (label, value, "")
        if (!is_label(label))
            return setting_error(path, setting, label, error, "\"%.80s\" is not a valid label and value",
                                 label->string);
    json_put(*(cJSON **)field, "matchLabels", json_copy(value));
    return 0;
}

static bool are_label_values(const char *key, const cJSON *values)
{
    autojson cJSON *label = cJSON_CreateObject();
    bool valid = is_label(cJSON_AddStringToObject(label, key, ""));
    JSON_EACH (value, values, "")
        valid &= cJSON_IsString(value) && is_label(cJSON_AddStringToObject(label, key, value->valuestring));
    return valid;
}

static const char *expression_problem(const cJSON *expression)
{
    static const char *const keys[] = {"key", "operator", "values"}, *const tests[] = {"In", "NotIn",
                                                                                       "Exists",
                                                                                       "DoesNotExist"};
    const cJSON *values = json_at(expression, "values");
    int test = LOOKUP(tests, json_text(expression, "operator"), -1);
    JSON_EACH (member, expression, "")
        if (!member->string || LOOKUP(keys, member->string, -1) < 0)
            return "an expression has only key, operator and values";
    if (test < 0)
        return "the operator must be In, NotIn, Exists or DoesNotExist";
    if ((values && !cJSON_IsArray(values)) || !json_first(values, "") != (test >= 2))
        return "In and NotIn need a list of values, and the other operators take none";
    return are_label_values(json_text(expression, "key"), values)
               ? NULL
               : "its key or one of its values is not valid in a label";
}

static int parse_expressions(const char *path, const Setting *setting, const cJSON *value, void *field,
                             Error *error)
{
    if (!cJSON_IsArray(value))
        return setting_error(path, setting, value, error,
                             "expected a list, like [{key: tier, operator: In, values: [web]}]");
    JSON_EACH (expression, value, "")
        if (expression_problem(expression))
            return setting_error(path, setting, expression, error, "%s", expression_problem(expression));
    json_put(*(cJSON **)field, "matchExpressions", json_copy(value));
    return 0;
}

/* An entry that a template has left empty must not protect more than was meant. */
static const char *entry_problem(const cJSON *entry, const PodSelector *parsed)
{
    const cJSON *selector = parsed->selector;
    if (!selector->child && *parsed->namespace && cJSON_GetArraySize(entry) == 1)
        return NULL;
    if (!json_first(selector, "matchLabels") && !json_first(selector, "matchExpressions"))
        return "each entry needs at least one label or expression, or else only a namespace";
    return !*parsed->namespace && selector_matches(selector, "")
               ? "this matches pods without any label, so it needs a namespace"
               : NULL;
}

static int parse_namespace(const char *path, const Setting *setting, const cJSON *value, void *field,
                           Error *error)
{
    const char *name = json_text(value, "");
    if (!is_object_name(name) || strlen(name) >= LABEL_SIZE)
        return setting_error(path, setting, value, error, "\"%.80s\" is not the name of a namespace", name);
    copy_text(field, LABEL_SIZE, name);
    return 0;
}

static int parse_selectors(const char *path, const Setting *setting, const cJSON *value, void *field,
                           Error *error)
{
    static const Setting table[] = {
        {"matchLabels", parse_labels, offsetof(PodSelector, selector)},
        {"matchExpressions", parse_expressions, offsetof(PodSelector, selector)},
        {"namespace", parse_namespace, offsetof(PodSelector, namespace)},
        {0},
    };
    PodSelectors *selectors = field;
    if (!cJSON_IsArray(value) || cJSON_GetArraySize(value) > MAX_SELECTORS)
        return setting_error(path, setting, value, error,
                             "expected a list of up to %d, like [{matchLabels: {app: web}}]", MAX_SELECTORS);
    JSON_EACH (item, value, "") {
        PodSelector *selector = APPEND(selectors->items, selectors->count);
        selector->selector = cJSON_CreateObject();
        int r = config_apply(path, item, table, selector, error);
        if (r < 0)
            return r;
        if (entry_problem(item, selector))
            return setting_error(path, setting, item, error, "%s", entry_problem(item, selector));
    }
    return 0;
}

#define RULE(field) offsetof(ControllerSettings, rules.field)

static const Setting TABLE[] = {
    {"fastHeartbeat", setting_duration, RULE(fast_heartbeat), 200, SECONDS(10)},
    {"slowHeartbeat", setting_duration, RULE(slow_heartbeat), SECONDS(11), MINUTES(10)},
    {"agentTimeout", setting_duration, RULE(agent_timeout), SECONDS(1), MINUTES(10)},
    {"leaseLateAfter", setting_duration, RULE(lease_late), SECONDS(1), MINUTES(10)},
    {"leaseTimeout", setting_duration, RULE(lease_timeout), SECONDS(2), MINUTES(10)},
    {"notReadyTimeout", setting_duration, RULE(not_ready_timeout), SECONDS(1), MINUTES(60)},
    {"cordonedStopTimeout", setting_duration, RULE(cordoned_stop_timeout), 0, MINUTES(60)},
    {"terminatingTimeout", setting_duration, RULE(terminating_timeout), SECONDS(1), MINUTES(60)},
    {"minHealthyPercent", setting_number, RULE(min_healthy_percent), 1, 100},
    {"forgetDownAfter", setting_duration, RULE(forget_down_after), SECONDS(10), MINUTES(1440)},
    {"deleteInterval", setting_duration, RULE(delete_interval), 1, MINUTES(10)},
    {"deleteBurst", setting_number, RULE(delete_burst), 1, 1000},
    {"replacementTimeout", setting_duration, RULE(replacement_timeout), SECONDS(1), MINUTES(30)},
    {"replacementReadyTimeout", setting_duration, RULE(replacement_ready_timeout), SECONDS(1), MINUTES(60)},
    {"plannedShutdownTimeout", setting_duration, RULE(planned_shutdown_timeout), SECONDS(1), MINUTES(1440)},
    {"statefulAfter", setting_duration, RULE(stateful_after), 0, MINUTES(1440)},
    {"repairNodes", setting_flag, RULE(repair_nodes)},
    {"protectCatalogOperator", setting_flag, RULE(protect_catalog_operator)},
    {"reconnectCatalogOperator", setting_flag, RULE(reconnect_catalog_operator)},
    {"makeBeforeBreak", setting_flag, RULE(make_before_break)},
    {"probeNodes", setting_flag, RULE(probe_nodes)},
    {"divertTraffic", setting_flag, RULE(divert_traffic)},
    {"protect", parse_selectors, RULE(protect)},
    {"markCatalogPods", setting_flag, offsetof(ControllerSettings, mark_catalog_pods)},
    {"detectLoops", setting_flag, offsetof(ControllerSettings, detect_loops)},
    {"loopThreshold", setting_number, offsetof(ControllerSettings, loop_rule.threshold), 2,
     MAX_LOOP_THRESHOLD},
    {"loopWindow", setting_duration, offsetof(ControllerSettings, loop_rule.window), SECONDS(1),
     MINUTES(1440)},
    {"dryRun", setting_flag, RULE(dry_run)},
    {"metricsAddress", setting_address, offsetof(ControllerSettings, metrics_address)},
    {0},
};

static int conflict(const char *path, const cJSON *tree, const char *key, const char *other, const char *rule,
                    Error *error)
{
    const cJSON *place = json_at(tree, key) ? json_at(tree, key) : json_at(tree, other);
    return error_set(error, -EINVAL, "%s:%d: %s must be %s %s", path, yaml_line(place), key, rule, other);
}

int controller_settings_from_tree(const char *path, const cJSON *tree, ControllerSettings *out, Error *error)
{
    const Rules *rules = &out->rules;
    *out = (ControllerSettings){.rules = DEFAULT_RULES,
                                .mark_catalog_pods = true,
                                .detect_loops = true,
                                .loop_rule = DEFAULT_LOOP_RULE,
                                .metrics_address = ":9479"};
    int r = tree ? config_apply(path, tree, TABLE, out, error) : 0;
    if (r < 0)
        return r;
    out->text = tree ? json_print(tree) : xstrdup("{}");
    if (rules->agent_timeout < 3 * rules->fast_heartbeat)
        return conflict(path, tree, "agentTimeout", "fastHeartbeat", "at least three times", error);
    if (rules->lease_timeout <= rules->lease_late)
        return conflict(path, tree, "leaseTimeout", "leaseLateAfter", "longer than", error);
    if (rules->divert_traffic && !rules->probe_nodes)
        return conflict(path, tree, "divertTraffic", "probeNodes", "off without", error);
    return 0;
}

int controller_settings_load(const char *path, ControllerSettings *out, Error *error)
{
    autojson cJSON *tree = NULL;
    *out = (ControllerSettings){0};
    int r = path ? yaml_load(path, &tree, error) : 0;
    return r < 0 ? r : controller_settings_from_tree(path, tree, out, error);
}

void controller_settings_free(ControllerSettings *settings)
{
    PodSelectors *selectors = &settings->rules.protect;
    for (size_t i = 0; i < selectors->count; i++)
        cJSON_Delete(selectors->items[i].selector);
    free(selectors->items);
    free(TAKE(settings->text));
    *selectors = (PodSelectors){0};
}
