#include "common/io/config.h"

#include "common/base/text.h"
#include "common/base/yaml.h"
#include "common/io/address.h"

#include <stdarg.h>
#include <stdio.h>

int setting_error(const char *path, const Setting *setting, const cJSON *value, Error *error,
                  const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(error->text, sizeof error->text, format, args);
    va_end(args);
    return error_wrap(error, -EINVAL, "%s:%d: %s", path, yaml_line(value), setting->key);
}

static const char *shown(const cJSON *value)
{
    return cJSON_IsString(value) ? value->valuestring : cJSON_IsArray(value) ? "[...]" : "{...}";
}

int setting_duration(const char *path, const Setting *setting, const cJSON *value, void *field, Error *error)
{
    Millis duration;
    if (duration_parse(json_text(value, ""), &duration) < 0)
        return setting_error(path, setting, value, error,
                             "\"%.60s\" is not a duration; write it with a unit, like 500ms, 10s or 1m30s",
                             shown(value));
    if (duration < setting->min || duration > setting->max)
        return setting_error(path, setting, value, error, "%s is not between %s and %s", shown(value),
                             duration_text(setting->min).text, duration_text(setting->max).text);
    *(Millis *)field = duration;
    return 0;
}

int setting_number(const char *path, const Setting *setting, const cJSON *value, void *field, Error *error)
{
    int64_t number;
    if (parse_integer(json_text(value, ""), &number) < 0 || number < setting->min || number > setting->max)
        return setting_error(path, setting, value, error, "\"%.60s\" is not a whole number from %lld to %lld",
                             shown(value), (long long)setting->min, (long long)setting->max);
    *(int *)field = (int)number;
    return 0;
}

int setting_flag(const char *path, const Setting *setting, const cJSON *value, void *field, Error *error)
{
    if (yaml_flag(value, field) < 0)
        return setting_error(path, setting, value, error, "\"%.60s\" is neither true nor false",
                             shown(value));
    return 0;
}

int setting_text(const char *path, const Setting *setting, const cJSON *value, void *field, Error *error)
{
    int64_t max = setting->max ? setting->max : SETTING_TEXT_SIZE - 1;
    if (!cJSON_IsString(value))
        return setting_error(path, setting, value, error, "expected text, not %s", shown(value));
    int64_t length = (int64_t)strlen(value->valuestring);
    if (length < setting->min || length > max)
        return setting_error(path, setting, value, error, "expected %lld to %lld characters",
                             (long long)setting->min, (long long)max);
    copy_text(field, SETTING_TEXT_SIZE, value->valuestring);
    return 0;
}

int setting_address(const char *path, const Setting *setting, const cJSON *value, void *field, Error *error)
{
    Address address;
    if (*json_text(value, "") && address_parse(value->valuestring, &address) < 0)
        return setting_error(path, setting, value, error,
                             "\"%.60s\" is not an address like 127.0.0.1:9000, \"[::1]:9000\" or \":9000\"",
                             shown(value));
    return setting_text(path, setting, value, field, error);
}

static const Setting *nearest(const Setting *table, const char *key)
{
    const Setting *best = table;
    for (const Setting *setting = table; setting->key; setting++) {
        if (streq(setting->key, key))
            return setting;
        if (edit_distance(key, setting->key) < edit_distance(key, best->key))
            best = setting;
    }
    return best;
}

int config_apply(const char *path, const cJSON *object, const Setting *table, void *settings, Error *error)
{
    if (!cJSON_IsObject(object))
        return error_set(error, -EINVAL, "%s:%d: expected \"key: value\", such as \"%s: ...\"", path,
                         yaml_line(object), table->key);
    JSON_EACH (value, object, "") {
        const Setting *setting = nearest(table, value->string);
        if (!streq(setting->key, value->string))
            return error_set(error, -EINVAL, "%s:%d: unknown key \"%.80s\"; the nearest valid key is \"%s\"",
                             path, yaml_line(value), value->string, setting->key);
        if (cJSON_IsNull(value))
            continue;
        int r = setting->parse(path, setting, value, (char *)settings + setting->offset, error);
        if (r < 0)
            return r;
    }
    return 0;
}
