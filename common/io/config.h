/* Fills a struct of settings from a config file, by a table of keys. */
#pragma once

#include "common/base/json.h"

#define SETTING_TEXT_SIZE 256

typedef struct Setting Setting;

/* Stores `value` in `field`, or says what is wrong with it. `path` is the file's, for errors. */
typedef int SettingParser(const char *path, const Setting *setting, const cJSON *value, void *field,
                          Error *error);

struct Setting {
    const char *key; /* NULL ends a table */
    SettingParser *parse;
    size_t offset;
    int64_t min, max;
};

SettingParser setting_duration; /* Millis, from min to max */
SettingParser setting_number;   /* int, from min to max */
SettingParser setting_flag;     /* bool */
SettingParser setting_text; /* char[SETTING_TEXT_SIZE], of at least min and, if set, at most max characters */
SettingParser setting_address; /* the same: HOST:PORT, or "" */

/* Sets an error about `value` that begins "PATH:LINE: KEY: ". Returns -EINVAL. */
int setting_error(const char *path, const Setting *setting, const cJSON *value, Error *error,
                  const char *format, ...) PRINTF(5);

/* A key without a value keeps its default. An unknown key is an error that names the nearest known one. */
int config_apply(const char *path, const cJSON *object, const Setting *table, void *settings, Error *error);
