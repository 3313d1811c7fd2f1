#include "common/io/file.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

int file_read_at(int dir, const char *path, size_t limit, Buf *out)
{
    autobuf Buf contents = {0};
    autoclose int fd = openat(dir, path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (fd < 0)
        return -errno;
    for (;;) {
        char chunk[4096];
        ssize_t length = TEMP_FAILURE_RETRY(read(fd, chunk, sizeof chunk));
        if (length < 0)
            return -errno;
        if (contents.length + (size_t)length > limit)
            return -EFBIG;
        buf_add(&contents, chunk, (size_t)length);
        if (length == 0)
            break;
    }
    buf_free(out);
    *out = contents;
    contents = (Buf){0};
    return 0;
}

int file_read(const char *path, size_t limit, Buf *out, Error *error)
{
    int r = file_read_at(AT_FDCWD, path, limit, out);
    if (r == -EFBIG)
        return error_set(error, r, "%s: larger than the limit of %zu KiB", path, limit / 1024);
    return r < 0 ? error_set(error, r, "%s: %s", path, strerror(-r)) : 0;
}

static int write_all(int fd, const char *data, size_t length)
{
    while (length > 0) {
        ssize_t written = TEMP_FAILURE_RETRY(write(fd, data, length));
        if (written < 0)
            return -errno;
        data += written;
        length -= (size_t)written;
    }
    return 0;
}

int file_write_at(int dir, const char *path, const char *text)
{
    autoclose int fd = openat(dir, path, O_WRONLY | O_CLOEXEC);
    return fd < 0 ? -errno : write_all(fd, text, strlen(text));
}

int file_replace(const char *path, const char *text)
{
    autofree char *draft = xformat("%s.new", path);
    autoclose int fd = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW, 0600);
    int r = fd < 0 ? -errno : write_all(fd, text, strlen(text));
    if (r < 0)
        return r;
    return rename(draft, path) < 0 ? -errno : 0;
}

int file_in_memory(const void *data, size_t length)
{
    int fd = memfd_create("lifeboat", MFD_CLOEXEC);
    if (fd < 0)
        return -errno;
    int r = write_all(fd, data, length);
    if (r < 0) {
        close(fd);
        return r;
    }
    lseek(fd, 0, SEEK_SET);
    return fd;
}

int yaml_load(const char *path, cJSON **out, Error *error)
{
    autobuf Buf text = {0};
    int r = file_read(path, YAML_MAX_BYTES, &text, error);
    return r < 0 ? r : yaml_parse(path, buf_text(&text), text.length, out, error);
}

void close_pointer(int *fd)
{
    int saved = errno;
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = saved;
}

int take_fd(int *fd)
{
    int taken = *fd;
    *fd = -1;
    return taken;
}
