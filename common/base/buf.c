#include "common/base/buf.h"

#include <stdarg.h>
#include <stdio.h>

static char *reserve(Buf *buf, size_t extra)
{
    size_t needed = buf->length + extra + 1;
    if (needed > buf->capacity) {
        buf->capacity = MAX(needed, buf->capacity * 2 + 64);
        buf->data = xrealloc(buf->data, buf->capacity, 1);
    }
    return buf->data + buf->length;
}

void buf_add(Buf *buf, const void *data, size_t length)
{
    char *end = reserve(buf, length);
    if (length > 0)
        memcpy(end, data, length);
    end[length] = '\0';
    buf->length += length;
}

void buf_printf(Buf *buf, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    int length = vsnprintf(NULL, 0, format, args);
    va_end(args);
    assert(length >= 0);
    va_start(args, format);
    vsnprintf(reserve(buf, (size_t)length), (size_t)length + 1, format, args);
    va_end(args);
    buf->length += (size_t)length;
}

void buf_drop(Buf *buf, size_t length)
{
    assert(length <= buf->length);
    if (length == 0)
        return;
    buf->length -= length;
    memmove(buf->data, buf->data + length, buf->length + 1);
}

const char *buf_text(const Buf *buf)
{
    return buf->data ? buf->data : "";
}

char *buf_take(Buf *buf)
{
    char *text = buf->data ? buf->data : xstrdup("");
    *buf = (Buf){0};
    return text;
}

void buf_free(Buf *buf)
{
    free(buf->data);
    *buf = (Buf){0};
}
