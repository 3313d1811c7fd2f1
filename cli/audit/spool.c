#include "cli/audit/spool.h"

#include "common/base/text.h"

#include <unistd.h>

#define SPILL_AT ((size_t)15 << 10)

/* The namespace, name, user, pod and impersonated user follow it, each with its NUL. */
typedef struct {
    int64_t time;
    uint32_t request;
    uint16_t text_length;
    uint8_t kind, deleted;
} Header;

static const char *temporary_folder(void)
{
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/tmp";
}

static int failure(Error *error)
{
    return error_set(error, -EIO, "a temporary file in %s: %s; set TMPDIR to another folder",
                     temporary_folder(), strerror(errno));
}

static FILE *temporary_file(void)
{
    autofree char *path = xformat("%s/lifeboat-XXXXXX", temporary_folder());
    int fd = mkstemp(path);
    return fd < 0 || unlink(path) < 0 ? NULL : fdopen(fd, "w+");
}

int spool_add(Spool *spool, const AuditChange *change, Error *error)
{
    const char *texts[] = {change->workload.namespace, change->workload.name, change->user, change->pod,
                           change->acted_as};
    size_t part = (text_hash(texts[0]) * 31 + text_hash(texts[1])) % SPOOL_PARTS;
    Buf *recent = &spool->parts[part].recent;
    FILE **file = &spool->parts[part].file;
    Header header = {.time = change->time,
                     .request = change->request,
                     .text_length = 0,
                     .kind = change->workload.kind,
                     .deleted = change->deleted};
    for (size_t i = 0; i < COUNT(texts); i++)
        header.text_length += strlen(texts[i]) + 1;
    buf_add(recent, &header, sizeof header);
    for (size_t i = 0; i < COUNT(texts); i++)
        buf_add(recent, texts[i], strlen(texts[i]) + 1);
    if (recent->length < SPILL_AT)
        return 0;
    if (!*file)
        *file = temporary_file();
    if (!*file || fwrite(recent->data, recent->length, 1, *file) != 1 || fflush(*file) != 0)
        return failure(error);
    buf_drop(recent, recent->length);
    return 0;
}

static bool read_change(FILE *file, AuditChange *out)
{
    Header header;
    char texts[sizeof *out] = "";
    if (fread(&header, sizeof header, 1, file) != 1 || header.text_length >= sizeof texts ||
        fread(texts, header.text_length, 1, file) != 1)
        return false;
    const char *name = strchr(texts, '\0') + 1, *user = strchr(name, '\0') + 1, *pod = strchr(user, '\0') + 1;
    *out = (AuditChange){
        .workload = {header.kind}, .deleted = header.deleted, .time = header.time, .request = header.request};
    COPY(out->workload.namespace, texts);
    COPY(out->workload.name, name);
    COPY(out->user, user);
    COPY(out->pod, pod);
    COPY(out->acted_as, strchr(pod, '\0') + 1);
    return true;
}

static int replay_file(FILE *file, void (*each)(void *, const AuditChange *), void *user, Error *error)
{
    if (!file)
        return failure(error);
    rewind(file);
    for (AuditChange change; read_change(file, &change);)
        each(user, &change);
    int r = ferror(file) ? failure(error) : 0;
    fclose(file);
    return r;
}

int spool_replay(Spool *spool, size_t part, void (*each)(void *user, const AuditChange *change), void *user,
                 Error *error)
{
    Buf *recent = &spool->parts[part].recent;
    int r = spool->parts[part].file ? replay_file(TAKE(spool->parts[part].file), each, user, error) : 0;
    if (r == 0 && recent->length)
        r = replay_file(fmemopen(recent->data, recent->length, "r"), each, user, error);
    buf_free(recent);
    return r;
}

void spool_free(Spool *spool)
{
    for (size_t i = 0; i < SPOOL_PARTS; i++) {
        buf_free(&spool->parts[i].recent);
        if (spool->parts[i].file)
            fclose(spool->parts[i].file);
    }
}
