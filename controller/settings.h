/* The controller's config file. */
#pragma once

#include "common/io/config.h"
#include "controller/loops/core/recreation.h"
#include "controller/model/core/rules.h"

typedef struct {
    Rules rules;
    bool mark_catalog_pods, detect_loops;
    LoopRule loop_rule;
    char metrics_address[SETTING_TEXT_SIZE];
    char *text; /* the file as JSON, for `lifeboat plan` */
} ControllerSettings;

/* `path` may be NULL, for the defaults. Free the settings whatever it returns. */
int controller_settings_load(const char *path, ControllerSettings *out, Error *error);
int controller_settings_from_tree(const char *path, const cJSON *tree, ControllerSettings *out, Error *error);
void controller_settings_free(ControllerSettings *settings);
