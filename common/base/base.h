/* Types, macros and allocation that every file uses.
 *
 * Conventions: a function that can fail returns a negative errno, and fills an Error if a person will read
 * about it. It logs the failure or returns it, never both. Destructors accept NULL. */
#pragma once

#include <assert.h>
#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* A duration, or a moment on this process's monotonic clock. */
typedef int64_t Millis;
#define SECONDS(n) ((Millis)(n)*1000)
#define MINUTES(n) (SECONDS(n) * 60)
/* Both leave room to add or subtract any real time. */
#define NEVER (INT64_MAX / 4)
#define LONG_AGO (-NEVER)

/* Buffer sizes for what Kubernetes bounds, with the final NUL. */
#define NAME_SIZE 254
#define LABEL_SIZE 64
#define UID_SIZE 40
#define VERSION_SIZE 32

#define SOCKET_PATH_SIZE 108

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define PRINTF(format_index) __attribute__((format(printf, (format_index), (format_index) + 1)))

#define AUTO(cleanup_function) __attribute__((cleanup(cleanup_function)))
#define autofree AUTO(free_pointer)
void free_pointer(void *pointer);

/* Hands over ownership: yields the pointer and leaves NULL behind. */
#define TAKE(pointer)                                                                                        \
    ({                                                                                                       \
        __typeof__(pointer) taken_ = (pointer);                                                              \
        (pointer) = NULL;                                                                                    \
        taken_;                                                                                              \
    })

/* These abort when memory runs out. Every input is bounded and both daemons resume after a restart, so that
 * is safer than a path through each caller that no test would reach. */
void *xmalloc(size_t size);
void *xcalloc(size_t count, size_t size);
void *xrealloc(void *old, size_t count, size_t size);
char *xstrdup(const char *text);
char *xformat(const char *format, ...) PRINTF(1);
#define NEW(type) ((type *)xcalloc(1, sizeof(type)))

/* Grows a heap array by one zeroed element, and yields a pointer to that. */
#define APPEND(array, count)                                                                                 \
    ((array) = xrealloc((array), (count) + 1, sizeof *(array)),                                              \
     (__typeof__(array))memset(&(array)[(count)++], 0, sizeof *(array)))

static inline bool streq(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

/* Both fill a char array, and cut what does not fit at a character boundary. */
#define COPY(array, text) copy_text((array), sizeof(array), (text))
#define FORMAT(array, ...) format_text((array), sizeof(array), __VA_ARGS__)
void copy_text(char *out, size_t size, const char *text);
void format_text(char *out, size_t size, const char *format, ...) PRINTF(3);

/* The index of `name` in a table of enum names, or `fallback`. */
#define LOOKUP(names, name, fallback) lookup_name((names), COUNT(names), (name), (fallback))
int lookup_name(const char *const *names, size_t count, const char *name, int fallback);

/* One line for a person: where, and why. */
typedef struct {
    char text[512];
} Error;

/* Both return `code`. error_wrap puts its text and ": " in front of what is there. */
int error_set(Error *error, int code, const char *format, ...) PRINTF(3);
int error_wrap(Error *error, int code, const char *format, ...) PRINTF(3);

typedef enum {
    EXIT_FINE = 0,
    EXIT_BAD_NEWS = 1,
    EXIT_USAGE = 2,
    EXIT_COULD_NOT_ASK = 3,
} ExitCode;
