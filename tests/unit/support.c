#include "tests/unit/support.h"

#include "common/base/map.h"
#include "common/io/file.h"

#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>

static char directory[] = "/tmp/lifeboat-test-XXXXXX";
static bool made;
static Map paths;

cJSON *json_of(const char *format, ...)
{
    char text[8192];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    for (char *quote = text; (quote = strchr(quote, '\''));)
        *quote = '"';
    cJSON *json = json_parse(text, strlen(text));
    if (!json)
        fail_msg("not JSON: %s", text);
    return json;
}

void check_contains(const char *text, const char *part, const char *file, int line)
{
    if (text && strstr(text, part))
        return;
    print_error("\"%s\" does not contain \"%s\"\n", text ? text : "(null)", part);
    _fail(file, line);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    return remove(path);
}

static void remove_scratch(void)
{
    nftw(directory, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    map_clear(&paths, free);
}

const char *scratch_dir(void)
{
    if (!made) {
        assert_non_null(mkdtemp(directory));
        atexit(remove_scratch);
        made = true;
    }
    return directory;
}

const char *scratch_file(const char *name, const char *contents)
{
    char *path = map_get(&paths, name);
    if (!path)
        map_put(&paths, name, path = xformat("%s/%s", scratch_dir(), name));
    for (char *slash = path + sizeof directory; (slash = strchr(slash, '/')); *slash++ = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    assert_int_equal(file_replace(path, contents), 0);
    return path;
}
