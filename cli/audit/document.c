#include "cli/audit/document.h"

#include "cli/audit/line.h"

#include <ctype.h>

static bool opens_list(const Document *document)
{
    static const char *const keys[] = {"records", "events", "logEvents", "results", "entries", "items"};
    return document->depth == document->record_depth && !document->wrapper_depth &&
           LOOKUP(keys, document->key, -1) >= 0;
}

static void take_in_string(Document *document, char c)
{
    document->in_string = document->escaped || c != '"';
    document->escaped = !document->escaped && c == '\\';
    if (document->in_string && document->key_length < sizeof document->key - 1)
        document->key[document->key_length++] = c;
    document->key[document->key_length] = '\0';
}

static void take_opening(Document *document, char c)
{
    if (c == '[' && document->record_depth && opens_list(document)) {
        document->wrapper_depth = document->record_depth;
        document->record_depth = 0;
        document->in_list = document->has_list = true;
    } else if (c == '{' && !document->record_depth && (!document->wrapper_depth || document->in_list)) {
        document->record_depth = document->depth + 1;
        document->record_line = document->line;
        document->too_long = false;
        buf_drop(&document->record, document->record.length);
    }
    document->depth++;
}

/* Returns true at the end of a record. */
static bool take(Document *document, char c)
{
    document->line += c == '\n';
    if (document->in_string) {
        take_in_string(document, c);
    } else if (c == '"') {
        document->in_string = true;
        document->key_length = 0;
    } else if (c == '{' || c == '[') {
        take_opening(document, c);
    } else if ((c == '}' || c == ']') && document->depth) {
        document->depth--;
        document->in_list &= document->depth > document->wrapper_depth;
        document->wrapper_depth = document->depth < document->wrapper_depth ? 0 : document->wrapper_depth;
        return document->depth + 1 == document->record_depth;
    }
    return false;
}

static void keep(Document *document, const char *from, const char *to)
{
    document->too_long |= document->record.length + (size_t)(to - from) > AUDIT_MAX_LINE;
    if (document->record_depth && !document->too_long)
        buf_add(&document->record, from, (size_t)(to - from));
}

const char *document_next(Document *document, const char *text, const char *end)
{
    for (const char *c = text; c < end; c++) {
        text = document->record_depth ? text : c;
        if (take(document, *c)) {
            keep(document, text, c + 1);
            document->record_depth = 0;
            return c + 1;
        }
    }
    keep(document, text, end);
    return NULL;
}

static const char *skip_space(const char *text, const char *end)
{
    while (text < end && isspace((unsigned char)*text))
        text++;
    return text;
}

bool is_document(const char *text, size_t length)
{
    AUTO(document_free) Document trial = {0};
    const char *end = text + length,
               *first = skip_space(text + (length >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0), end);
    const char *second = first < end ? skip_space(first + 1, end) : end;
    if (second == end || (*first != '[' && *first != '{'))
        return false;
    if (*first == '[') /* or else a prefix, as from kubectl logs --prefix */
        return *second == '{' || *second == ']' || *second == '[';
    const char *newline = memchr(first, '\n', (size_t)(end - first));
    (void)document_next(&trial, first, newline ? newline : end);
    return trial.has_list || (newline && newline < second && *second == '"');
}

void document_free(Document *document)
{
    buf_free(&document->record);
}
