/* Cuts JSON down while it arrives, so that memory depends neither on the length of a list nor on the size of
 * an object. A stored object can be 9 MiB of JSON, and a parsed tree takes many times its text. The sieve
 * does not check the syntax: whatever it lets through is parsed afterwards. */
#pragma once

#include "common/base/buf.h"

#define SIEVE_MAX_STRING ((size_t)16 << 10)
#define SIEVE_MAX_BYTES ((size_t)256 << 10)
#define SIEVE_MAX_VALUES 12000

/* An object that is over a limit gets this member, as true. What follows the limit is lost, but for the plain
 * values of its metadata, spec and status, such as its name and UID. */
#define TOO_LARGE "tooLarge"

/* Where the objects are. Each value is the number of brackets around them. */
typedef enum {
    SHAPE_OBJECT,
    SHAPE_EVENTS, /* one {"object": ...} on each line */
    SHAPE_LIST,   /* {"items": [...]} */
} Shape;

typedef enum {
    TRIM_NOTHING = 0,
    TRIM_UNUSED = 1, /* drop the large parts that Lifeboat never reads, such as a container's environment */
    TRIM_SIZE = 2,   /* cut long strings, and objects that are over a limit */
    TRIM_BOTH = TRIM_UNUSED | TRIM_SIZE,
} Trim;

/* Set the first three, and zero the rest. */
typedef struct {
    Shape shape;
    Trim trim;
    bool split; /* a list's items go to `lines`, and are left out of `rest` */

    Buf lines; /* whole events or items, each with a newline; the caller takes them away */
    Buf rest;  /* everything else so far */

    int depth;
    int skip_until;    /* while something is being dropped, the depth at which that ends, plus one */
    bool keep_closing; /* the bracket that ends it */
    bool in_items, in_object, too_large;
    bool in_string, cutting;
    int escape; /* characters still to come of an escape; -1 just after the backslash */
    size_t member_start, object_start, string_start, values;
} Sieve;

void sieve_feed(Sieve *sieve, const char *data, size_t length);
void sieve_free(Sieve *sieve);
