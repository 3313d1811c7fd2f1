/* A growing run of bytes, always followed by a NUL. A zeroed Buf is empty. */
#pragma once

#include "common/base/base.h"

typedef struct {
    char *data;
    size_t length, capacity;
} Buf;

#define autobuf AUTO(buf_free)

void buf_add(Buf *buf, const void *data, size_t length);
void buf_printf(Buf *buf, const char *format, ...) PRINTF(2);
void buf_drop(Buf *buf, size_t length); /* from the front */
const char *buf_text(const Buf *buf);   /* never NULL */
char *buf_take(Buf *buf);               /* never NULL; the caller frees it */
void buf_free(Buf *buf);
