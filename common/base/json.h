/* cJSON without its traps: strict parsing, case-sensitive lookups, and getters that accept any shape.
 * A path is keys joined by dots, and "" is the value itself. Use json_member for a key that has dots. */
#pragma once

#include "common/base/base.h"

#include <cjson/cJSON.h>

#define autojson AUTO(json_free_pointer)
void json_free_pointer(cJSON **json);

/* Makes cJSON allocate as xmalloc does. */
void json_setup(void);

/* NULL unless all of the text is one value. An escaped NUL becomes U+FFFD, so it cuts no string short. */
cJSON *json_parse(const char *text, size_t length);
char *json_print(const cJSON *json); /* on one line; the caller frees it */
cJSON *json_copy(const cJSON *json); /* NULL for NULL */

const cJSON *json_member(const cJSON *object, const char *key);
const cJSON *json_at(const cJSON *json, const char *path);
const char *json_text(const cJSON *json, const char *path); /* "" if there is no string */
int64_t json_int(const cJSON *json, const char *path, int64_t fallback);
bool json_flag(const cJSON *json, const char *path);
const cJSON *json_first(const cJSON *json, const char *path); /* of an array or object */

/* The first element of an array whose `key` is the string `value`. With the key "", a plain string. */
const cJSON *json_find(const cJSON *array, const char *key, const char *value);

/* NOLINTBEGIN(bugprone-macro-parentheses): declares the name */
#define JSON_EACH(name, json, path)                                                                          \
    for (const cJSON *name = json_first((json), (path)); name; name = name->next)
/* NOLINTEND(bugprone-macro-parentheses) */

/* These create the objects on the way, replace what was there, and return the new value. */
cJSON *json_put(cJSON *object, const char *path, cJSON *value); /* takes the value */
cJSON *json_put_text(cJSON *object, const char *path, const char *text);
cJSON *json_put_int(cJSON *object, const char *path, int64_t number);
cJSON *json_put_flag(cJSON *object, const char *path, bool flag);
cJSON *json_put_array(cJSON *object, const char *path);
cJSON *json_put_object(cJSON *object, const char *path);
void json_put_nonempty(cJSON *object, const char *path, const char *text);
cJSON *json_append_object(cJSON *array);

/* Appends an operation to a JSON patch. It takes the value, which is NULL for "remove". */
void json_patch_add(cJSON *patch, const char *verb, const char *pointer, cJSON *value);
