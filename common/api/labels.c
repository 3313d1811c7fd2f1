#include "common/api/labels.h"

#include "common/base/text.h"

#include <ctype.h>

char *labels_pack(const cJSON *object)
{
    autobuf Buf packed = {0};
    JSON_EACH (label, cJSON_IsObject(object) ? object : NULL, "") {
        if (!*label->string)
            continue;
        buf_add(&packed, label->string, strlen(label->string) + 1);
        buf_add(&packed, json_text(label, ""), strlen(json_text(label, "")) + 1);
    }
    return memcpy(xmalloc(packed.length + 1), buf_text(&packed), packed.length + 1);
}

size_t labels_size(const char *packed)
{
    const char *end = packed;
    while (*end) {
        end += strlen(end) + 1;
        end += strlen(end) + 1;
    }
    return (size_t)(end - packed);
}

const char *labels_get(const char *packed, const char *key)
{
    while (packed && *packed) {
        const char *value = packed + strlen(packed) + 1;
        if (streq(packed, key))
            return value;
        packed = value + strlen(value) + 1;
    }
    return NULL;
}

bool labels_have(const char *packed, const char *key, const char *value)
{
    const char *found = labels_get(packed, key);
    return found && streq(found, value);
}

bool labels_include(const char *packed, const cJSON *wanted)
{
    JSON_EACH (label, wanted, "") {
        const char *value = label->string ? labels_get(packed, label->string) : NULL;
        if (!value || !streq(value, json_text(label, "")))
            return false;
    }
    return true;
}

bool requirement_holds(const cJSON *requirement, const char *value)
{
    const char *test = json_text(requirement, "operator");
    const cJSON *values = json_at(requirement, "values");
    int64_t number, bound;
    if (streq(test, "In") || streq(test, "NotIn"))
        return (value && json_find(values, "", value)) == streq(test, "In");
    if (streq(test, "Exists") || streq(test, "DoesNotExist"))
        return (value != NULL) == streq(test, "Exists");
    if (!value || parse_integer(value, &number) < 0 ||
        parse_integer(json_text(json_first(values, ""), ""), &bound) < 0)
        return false;
    return streq(test, "Gt") ? number > bound : streq(test, "Lt") && number < bound;
}

bool selector_matches(const cJSON *selector, const char *packed)
{
    JSON_EACH (requirement, selector, "matchExpressions")
        if (!requirement_holds(requirement, labels_get(packed, json_text(requirement, "key"))))
            return false;
    return selector && labels_include(packed, json_at(selector, "matchLabels"));
}

void selector_text(const cJSON *selector, Buf *out)
{
    JSON_EACH (label, selector, "matchLabels")
        buf_printf(out, "%s%s=%s", out->length ? "," : "", label->string ? label->string : "",
                   json_text(label, ""));
    JSON_EACH (requirement, selector, "matchExpressions") {
        const char *test = json_text(requirement, "operator");
        const cJSON *first = json_first(requirement, "values");
        buf_printf(out, "%s%s%s", out->length ? "," : "", streq(test, "DoesNotExist") ? "!" : "",
                   json_text(requirement, "key"));
        JSON_EACH (value, requirement, "values")
            buf_printf(out, "%s%s%s",
                       value != first      ? ","
                       : streq(test, "In") ? " in ("
                                           : " notin (",
                       json_text(value, ""), value->next ? "" : ")");
    }
}

static bool is_label_text(const char *text, const char *punctuation, size_t limit)
{
    size_t length = strlen(text);
    for (const char *c = text; *c; c++)
        if (!isalnum((unsigned char)*c) && !strchr(punctuation, *c))
            return false;
    return length == 0 ||
           (length <= limit && isalnum((unsigned char)text[0]) && isalnum((unsigned char)text[length - 1]));
}

static bool is_label_key(const char *key)
{
    const char *slash = strchr(key, '/'), *name = slash ? slash + 1 : key;
    autofree char *prefix = xformat("%.*s", slash ? (int)(slash - key) : 0, key);
    return *name && is_label_text(name, "-_.", 63) && (!slash || is_object_name(prefix));
}

bool is_label(const cJSON *member)
{
    return member->string && is_label_key(member->string) && cJSON_IsString(member) &&
           is_label_text(member->valuestring, "-_.", 63);
}
