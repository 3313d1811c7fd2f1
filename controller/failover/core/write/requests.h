/* The exact request behind each write of a failover. */
#pragma once

#include "controller/model/core/effects.h"

typedef struct {
    const char *method, *content_type;
    char *path;
    cJSON *body;
    bool own_object; /* so a dry run makes it too */
} Write;

Write write_for(const Action *action, int64_t wall_time);
void write_free(Write *write);
