/* How commands show a pause. */
#pragma once

#include "common/api/pause.h"

/* "by ann, until 2026-03-01 12:00:05 UTC: kernel upgrade". The caller frees it. */
char *pause_terms(const Pause *pause);

/* Adds the member "pause", if there is one. */
void pause_put(cJSON *json, const Pause *pause);
