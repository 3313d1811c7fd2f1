#include "cli/audit/file.h"

#include "cli/audit/document.h"
#include "common/base/text.h"
#include "common/io/file.h"
#include "common/io/log.h"
#include "common/io/loop.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#define CHUNK ((size_t)256 << 10)
#define MAX_WARNINGS 5 /* for each file */
#define PROGRESS_EVERY 200

typedef struct {
    AuditReader *reader;
    const char *name;
    gzFile stream;
    off_t size;  /* 0 for a pipe */
    Buf pending; /* the start of a line */
    Document document;
    bool is_document, too_long, terminal, showing;
    Millis shown_at;
    uint64_t line, records, broken;
} Input;

static void hide_progress(Input *input)
{
    if (input->showing)
        fputs("\r\033[K", stderr);
    input->showing = false;
}

static void show_progress(Input *input)
{
    char name[48];
    if (!input->terminal || monotonic_clock() - input->shown_at < PROGRESS_EVERY)
        return;
    ESCAPE(name, strrchr(input->name, '/') ? strrchr(input->name, '/') + 1 : input->name);
    fprintf(stderr, "\r\033[KReading %s: %llu lines", name, (unsigned long long)input->line);
    if (input->size)
        fprintf(stderr, ", %d%%", (int)MIN(gzoffset(input->stream) * 100 / input->size, 100));
    input->showing = true;
    input->shown_at = monotonic_clock();
}

static void input_close(Input *input)
{
    hide_progress(input);
    if (input->stream)
        gzclose(input->stream);
    buf_free(&input->pending);
    document_free(&input->document);
}

static void skip_line(Input *input, const char *why)
{
    if (++input->broken > MAX_WARNINGS)
        return;
    hide_progress(input);
    log_warning("%s:%llu: skipped, because %s", input->name, (unsigned long long)input->line, why);
}

static int take_line(Input *input, const char *line, size_t length, Error *error)
{
    AuditChange change;
    AuditLine kind = input->too_long ? AUDIT_BROKEN : audit_parse_line(line, length, &change);
    input->line++;
    if (kind == AUDIT_BROKEN)
        skip_line(input, input->too_long
                             ? "it is longer than 4 MiB"
                             : "it is cut off, is no audit record, or has a bad name, time or code");
    input->too_long = false;
    input->records += kind == AUDIT_OTHER || kind == AUDIT_CHANGE;
    return kind == AUDIT_CHANGE ? input->reader->changed(input->reader->user, &change, error) : 0;
}

static void hold(Input *input, const char *part, size_t length)
{
    input->too_long |= input->pending.length + length > AUDIT_MAX_LINE;
    if (!input->too_long)
        buf_add(&input->pending, part, length);
}

static int take_pending(Input *input, Error *error)
{
    int r = take_line(input, buf_text(&input->pending), input->pending.length, error);
    buf_free(&input->pending);
    return r;
}

static int take_chunk(Input *input, const char *data, const char *end, Error *error)
{
    for (const char *newline; (newline = memchr(data, '\n', (size_t)(end - data))); data = newline + 1) {
        size_t length = (size_t)(newline - data);
        bool continued = input->pending.length > 0;
        if (continued)
            hold(input, data, length);
        int r = continued ? take_pending(input, error) : take_line(input, data, length, error);
        if (r < 0)
            return r;
    }
    hold(input, data, (size_t)(end - data));
    return 0;
}

static int take_part_of_document(Input *input, const char *data, const char *end, Error *error)
{
    Document *document = &input->document;
    int r = 0;
    while (r == 0 && (data = document_next(document, data, end))) {
        input->line = document->record_line;
        input->too_long = document->too_long;
        r = take_line(input, buf_text(&document->record), document->record.length, error);
    }
    return r;
}

static int input_open(Input *input, const char *path, Error *error)
{
    struct stat status;
    autoclose int fd = streq(path, "-") ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0 || fstat(fd, &status) < 0)
        return error_set(error, -errno, "%s: %s", input->name, strerror(errno));
    if (S_ISDIR(status.st_mode))
        return error_set(error, -EISDIR, "%s is a folder; name the logs in it, such as %s/*.log*", path,
                         path);
    input->size = S_ISREG(status.st_mode) ? status.st_size : 0;
    input->stream = gzdopen(fd, "rb");
    if (!input->stream)
        return error_set(error, -ENOMEM, "%s: out of memory", input->name);
    take_fd(&fd); /* the stream owns it */
    gzbuffer(input->stream, CHUNK / 2);
    return 0;
}

/* A log that was cut off while it was copied is still worth what it has. */
static int finish(Input *input, Error *error)
{
    int code;
    gzerror(input->stream, &code);
    if (code == Z_ERRNO)
        return error_set(error, -EIO, "%s: %s", input->name, strerror(errno));
    int r = input->pending.length || input->too_long ? take_pending(input, error) : 0;
    if (input->document.depth) {
        input->line = input->document.line + 1;
        skip_line(input, "the document is cut off");
    }
    hide_progress(input);
    if (code != Z_OK) {
        log_warning("%s: the gzip data %s after line %llu, so the rest is missing", input->name,
                    code == Z_BUF_ERROR ? "ends early" : "is damaged", (unsigned long long)input->line);
        input->broken += input->broken == 0;
    }
    if (r == 0 && input->broken && !input->records)
        return error_set(error, -EINVAL, "%s is not an API audit log: expected JSON records, plain or gzip",
                         input->name);
    if (!input->records)
        log_warning("%s is empty, or has no audit record", input->name);
    if (input->broken > MAX_WARNINGS)
        log_warning("%s: skipped %llu broken lines in all", input->name, (unsigned long long)input->broken);
    input->reader->records += input->records;
    input->reader->broken += input->broken;
    return r;
}

int audit_read_file(AuditReader *reader, const char *path, Error *error)
{
    AUTO(input_close)
    Input input = {.reader = reader,
                   .name = streq(path, "-") ? "standard input" : path,
                   .terminal = isatty(STDERR_FILENO),
                   .shown_at = LONG_AGO};
    autofree char *chunk = xmalloc(CHUNK);
    int r = input_open(&input, path, error);
    for (int length; r == 0 && (length = gzread(input.stream, chunk, CHUNK)) > 0; show_progress(&input)) {
        if (input.line == 0 && length >= 2 &&
            (memcmp(chunk, "\xff\xfe", 2) == 0 || memcmp(chunk, "\xfe\xff", 2) == 0))
            return error_set(error, -EINVAL, "%s is UTF-16; convert it with `iconv -f UTF-16 -t UTF-8`",
                             input.name);
        input.is_document |= gztell(input.stream) == length && is_document(chunk, (size_t)length);
        r = (input.is_document ? take_part_of_document : take_chunk)(&input, chunk, chunk + length, error);
    }
    return r < 0 ? r : finish(&input, error);
}
