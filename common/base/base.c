#include "common/base/base.h"

#include <stdarg.h>
#include <stdio.h>

void free_pointer(void *pointer)
{
    free(*(void **)pointer);
}

static void *must(void *memory)
{
    if (!memory) {
        fputs("lifeboat: out of memory\n", stderr);
        abort();
    }
    return memory;
}

void *xmalloc(size_t size)
{
    return must(malloc(MAX(size, 1)));
}

void *xcalloc(size_t count, size_t size)
{
    return must(calloc(MAX(count, 1), size));
}

void *xrealloc(void *old, size_t count, size_t size)
{
    return must(reallocarray(old, MAX(count, 1), size));
}

char *xstrdup(const char *text)
{
    return must(strdup(text));
}

char *xformat(const char *format, ...)
{
    char *text;
    va_list args;
    va_start(args, format);
    int length = vasprintf(&text, format, args);
    va_end(args);
    return must(length < 0 ? NULL : text);
}

/* Ends a text that was cut at `length` before its last character, if that has several bytes. */
static void drop_cut_character(char *text, size_t length)
{
    size_t start = length;
    while (start > 0 && (text[start - 1] & 0xc0) == 0x80)
        start--;
    if (start > 0 && (text[start - 1] & 0xc0) == 0xc0)
        text[start - 1] = '\0';
}

void copy_text(char *out, size_t size, const char *text)
{
    size_t length = strnlen(text, size - 1);
    bool cut = text[length] != '\0';
    memmove(out, text, length);
    out[length] = '\0';
    if (cut)
        drop_cut_character(out, length);
}

__attribute__((format(printf, 3, 0))) static void vformat_text(char *out, size_t size, const char *format,
                                                               va_list args)
{
    if (vsnprintf(out, size, format, args) >= (int)size)
        drop_cut_character(out, size - 1);
}

void format_text(char *out, size_t size, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vformat_text(out, size, format, args);
    va_end(args);
}

int lookup_name(const char *const *names, size_t count, const char *name, int fallback)
{
    for (size_t i = 0; i < count; i++)
        if (names[i] && streq(names[i], name))
            return (int)i;
    return fallback;
}

int error_set(Error *error, int code, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vformat_text(error->text, sizeof error->text, format, args);
    va_end(args);
    return code;
}

int error_wrap(Error *error, int code, const char *format, ...)
{
    Error context, cause = *error;
    va_list args;
    va_start(args, format);
    vformat_text(context.text, sizeof context.text, format, args);
    va_end(args);
    return error_set(error, code, "%s: %s", context.text, cause.text);
}
