#include "common/base/json.h"

void json_free_pointer(cJSON **json)
{
    cJSON_Delete(*json);
}

void json_setup(void)
{
    cJSON_InitHooks(&(cJSON_Hooks){xmalloc, free});
}

static char *without_escaped_nul(const char *text, size_t length)
{
    char *copy = memcpy(xmalloc(length), text, length);
    for (size_t i = 0; i + 6 <= length; i++)
        if (copy[i] == '\\' && memcmp(&copy[++i], "u0000", 5) == 0)
            memcpy(&copy[i], "ufffd", 5); /* NOLINT(bugprone-not-null-terminated-result) */
    return copy;
}

cJSON *json_parse(const char *text, size_t length)
{
    if (length == 0 || memchr(text, '\0', length))
        return NULL;
    autofree char *copy = memmem(text, length, "\\u0000", 6) ? without_escaped_nul(text, length) : NULL;
    const char *start = copy ? copy : text, *end = NULL;
    autojson cJSON *json = cJSON_ParseWithLengthOpts(start, length, &end, false);
    for (; json && end < start + length; end++)
        if (!strchr(" \t\r\n", *end))
            return NULL;
    return TAKE(json);
}

char *json_print(const cJSON *json)
{
    char *text = cJSON_PrintUnformatted(json);
    return text ? text : xstrdup("null");
}

cJSON *json_copy(const cJSON *json)
{
    return cJSON_Duplicate(json, true);
}

static cJSON *member(const cJSON *object, const char *key, size_t length)
{
    for (cJSON *item = cJSON_IsObject(object) ? object->child : NULL; item; item = item->next)
        if (strncmp(item->string, key, length) == 0 && !item->string[length])
            return item;
    return NULL;
}

const cJSON *json_member(const cJSON *object, const char *key)
{
    return member(object, key, strlen(key));
}

const cJSON *json_at(const cJSON *json, const char *path)
{
    while (json && *path) {
        size_t length = strcspn(path, ".");
        json = member(json, path, length);
        path += length + (path[length] == '.');
    }
    return cJSON_IsNull(json) ? NULL : json;
}

const char *json_text(const cJSON *json, const char *path)
{
    json = json_at(json, path);
    return json && cJSON_IsString(json) ? json->valuestring : "";
}

int64_t json_int(const cJSON *json, const char *path, int64_t fallback)
{
    const double exact = 9007199254740992.0; /* 2^53 */
    json = json_at(json, path);
    if (!json || !cJSON_IsNumber(json) || !(json->valuedouble > -exact && json->valuedouble < exact))
        return fallback;
    return (int64_t)json->valuedouble;
}

bool json_flag(const cJSON *json, const char *path)
{
    return cJSON_IsTrue(json_at(json, path));
}

const cJSON *json_first(const cJSON *json, const char *path)
{
    json = json_at(json, path);
    return json ? json->child : NULL;
}

const cJSON *json_find(const cJSON *array, const char *key, const char *value)
{
    JSON_EACH (item, array, "")
        if (streq(json_text(item, key), value))
            return item;
    return NULL;
}

cJSON *json_put(cJSON *object, const char *path, cJSON *value)
{
    for (;;) {
        size_t length = strcspn(path, ".");
        char key[NAME_SIZE];
        FORMAT(key, "%.*s", (int)length, path);
        cJSON *child = member(object, path, length);
        if (!path[length] || !cJSON_IsObject(child)) {
            cJSON_Delete(cJSON_DetachItemViaPointer(object, child));
            child = path[length] ? cJSON_CreateObject() : value ? value : cJSON_CreateNull();
            cJSON_AddItemToObject(object, key, child);
        }
        if (!path[length])
            return child;
        object = child;
        path += length + 1;
    }
}

cJSON *json_put_text(cJSON *object, const char *path, const char *text)
{
    return json_put(object, path, cJSON_CreateString(text));
}

cJSON *json_put_int(cJSON *object, const char *path, int64_t number)
{
    return json_put(object, path, cJSON_CreateNumber((double)number));
}

cJSON *json_put_flag(cJSON *object, const char *path, bool flag)
{
    return json_put(object, path, cJSON_CreateBool(flag));
}

cJSON *json_put_array(cJSON *object, const char *path)
{
    return json_put(object, path, cJSON_CreateArray());
}

cJSON *json_put_object(cJSON *object, const char *path)
{
    return json_put(object, path, cJSON_CreateObject());
}

void json_put_nonempty(cJSON *object, const char *path, const char *text)
{
    if (*text)
        json_put_text(object, path, text);
}

cJSON *json_append_object(cJSON *array)
{
    cJSON *object = cJSON_CreateObject();
    cJSON_AddItemToArray(array, object);
    return object;
}

void json_patch_add(cJSON *patch, const char *verb, const char *pointer, cJSON *value)
{
    cJSON *operation = json_append_object(patch);
    json_put_text(operation, "op", verb);
    json_put_text(operation, "path", pointer);
    if (value)
        json_put(operation, "value", value);
}
