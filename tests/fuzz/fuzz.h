/* Each target takes any bytes, with a NUL after them. */
#pragma once

#include "common/base/base.h"

void fuzz_object(const char *data, size_t size);
void fuzz_watch(const char *data, size_t size);
