/* Small conversions between text and values. */
#pragma once

#include "common/base/buf.h"

/* Returned by value, so that it can stand in an argument list: printf("%s", duration_text(d).text). */
typedef struct {
    char text[40];
} ShortText;

const char *after_prefix(const char *text, const char *prefix); /* NULL if it does not start so */
bool ends_with(const char *text, const char *suffix);
int parse_integer(const char *text, int64_t *out);

/* Writes control characters, direction overrides and broken UTF-8 as \xNN. Escaping twice changes nothing. */
void text_escape(Buf *out, const char *text, size_t length);
#define ESCAPE(array, text) escape_into((array), sizeof(array), (text))
void escape_into(char *out, size_t size, const char *text);

void url_encode(Buf *out, const char *text);
void base64_encode(Buf *out, const Buf *data);
int base64_decode(const char *text, Buf *out); /* skips white space */

void sha256_hex(Buf *out, const char *text);

/* Go's syntax down to milliseconds: 1m30s, 1.5s, 250ms. */
int duration_parse(const char *text, Millis *out);
ShortText duration_text(Millis duration);

/* RFC 3339, in milliseconds since the epoch. */
int timestamp_parse(const char *text, int64_t *out);
ShortText timestamp_text(int64_t epoch_ms); /* with microseconds, which every Kubernetes time field accepts */

ShortText count_text(size_t count, const char *noun); /* "1 pod", "2 pods" */

/* SIGTERM, TERM, 15 and SIGRTMIN+3 all parse. Returns 0 for anything else. */
int signal_parse(const char *text);
ShortText signal_text(int signal);

/* Whether the text is a DNS subdomain, as the names of nodes, pods and namespaces are. */
bool is_object_name(const char *text);

uint32_t text_hash(const char *text); /* quick, and not cryptographic */

/* For "did you mean": ignores case. */
size_t edit_distance(const char *a, const char *b);

/* Finds the name that is nearest to one that does not exist. Set only `wanted` at first. */
typedef struct {
    const char *wanted;
    char name[LABEL_SIZE + NAME_SIZE]; /* "" until one has been weighed */
    size_t distance;
} Nearest;

void nearest_weigh(Nearest *nearest, const char *candidate);
