/* Whole files, in and out. */
#pragma once

#include "common/base/buf.h"
#include "common/base/yaml.h"

/* Replaces the contents of `out`. -EFBIG past `limit` bytes. `dir` is a descriptor or AT_FDCWD. */
int file_read_at(int dir, const char *path, size_t limit, Buf *out);

/* The same, with an error that names the file. */
int file_read(const char *path, size_t limit, Buf *out, Error *error);

/* Writes to a file that exists, such as one in /proc or a cgroup. */
int file_write_at(int dir, const char *path, const char *text);

/* A reader sees the old contents or the new, never a part. */
int file_replace(const char *path, const char *text);

/* A descriptor of an anonymous file with these contents, positioned at its start. */
int file_in_memory(const void *data, size_t length);

int yaml_load(const char *path, cJSON **out, Error *error); /* as yaml_parse */

#define autoclose AUTO(close_pointer)
void close_pointer(int *fd); /* also sets it to -1 */
int take_fd(int *fd);        /* as TAKE, and leaves -1 */
