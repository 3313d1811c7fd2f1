#pragma once

#include "common/base/json.h"

#include <stdio.h>

/* Writes one document. Its strings must be valid UTF-8. Each but the first of a process begins with "---". */
void yaml_write(FILE *out, const cJSON *json);
