/* Finds the records in JSON that is not one record a line: an array, an export's wrapper, or indented
 * objects. It takes the text in pieces, and keeps one record at a time. No I/O. */
#pragma once

#include "common/base/buf.h"

/* A zeroed one is ready. */
typedef struct {
    Buf record;
    bool too_long;
    uint64_t line, record_line; /* from 0 */

    size_t depth;
    size_t record_depth;  /* inside the record's own braces; 0 between records */
    size_t wrapper_depth; /* the same, for the object that has the list; 0 if there is none */
    bool in_list, has_list;
    bool in_string, escaped;
    char key[16]; /* the start of the last string */
    size_t key_length;
} Document;

/* Whether a file that starts so is such a document. */
bool is_document(const char *text, size_t length);

/* Returns the position after the next whole record, which is then in `record`; or NULL once it has taken all
 * the text. */
const char *document_next(Document *document, const char *text, const char *end);

void document_free(Document *document);
