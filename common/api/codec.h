/* Converts between a struct and JSON, by a table of its fields. Each of Lifeboat's own objects has such a
 * table, and that is the only place where its field names are spelt. */
#pragma once

#include "common/base/json.h"

typedef enum {
    FIELD_TEXT,    /* char[]; what does not fit is cut */
    FIELD_NAME,    /* char[]; one that does not fit reads as "", because a cut name could be another's */
    FIELD_FLAG,    /* bool */
    FIELD_INT,     /* int64_t */
    FIELD_SECONDS, /* Millis in the struct, whole seconds in JSON */
    FIELD_TIME,    /* milliseconds since the epoch in the struct, RFC 3339 in JSON */
    FIELD_ENUM,    /* an enum in the struct, one of `names` in JSON; any other reads as 0 */
    FIELD_LABELS,  /* char[] with a=b,c=d in the struct, an object in JSON; a bad or long one reads as
                      BAD_LABELS */
    FIELD_OBJECT,  /* a struct with the table `fields` */
    FIELD_LIST,    /* a heap array of such structs, and a size_t that counts them */
} FieldType;

#define BAD_LABELS "?"

/* The object for the text of a FIELD_LABELS. The caller frees it. */
cJSON *labels_of_text(const char *text);

typedef struct Field {
    const char *path; /* NULL ends a table; "" puts an object's fields beside its neighbours */
    FieldType type;
    bool optional;       /* left out of the JSON while empty; an object is empty if its first field is */
    size_t offset, size; /* from AT or LIST_AT */
    size_t count_offset;
    int64_t fallback; /* for a number that is missing; an optional one is empty at this value */
    const char *const *names;
    size_t name_count;
    const struct Field *fields;
} Field;

#define AT(type, member) .offset = offsetof(type, member), .size = sizeof(((type *)0)->member)
#define LIST_AT(type, member, count)                                                                         \
    .offset = offsetof(type, member), .size = sizeof(*((type *)0)->member),                                  \
    .count_offset = offsetof(type, count)

/* Sets every field of the table. What is missing from `json`, or has the wrong type, reads as empty. */
void codec_decode(const Field *table, const cJSON *json, void *out);
cJSON *codec_encode(const Field *table, const void *value);

bool codec_equal(const Field *table, const void *a, const void *b);

/* After a struct was copied by assignment, gives the copy lists of its own. */
void codec_unshare(const Field *table, void *copy);
void codec_free(const Field *table, void *value);
