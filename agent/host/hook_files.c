#include "agent/host/hook_files.h"

#include "common/base/text.h"

#include <dirent.h>
#include <sys/stat.h>

/* Not hidden files, nor what editors and package managers leave behind. */
static int is_hook(const struct dirent *entry)
{
    const char *name = entry->d_name;
    return name[0] != '.' && !ends_with(name, "~") && !strstr(name, ".dpkg-") && !strstr(name, ".rpm");
}

int hooks_list(const char *folder, cJSON *names, Error *error)
{
    autofree struct dirent **entries = NULL;
    int count = scandir(folder, &entries, is_hook, alphasort);
    if (count < 0 && errno != ENOENT)
        return error_set(error, -errno, "%s: %s", folder, strerror(errno));
    for (int i = 0; i < count; i++) {
        cJSON_AddItemToArray(names, cJSON_CreateString(entries[i]->d_name));
        free(entries[i]);
    }
    return 0;
}

static int check_owner(const char *path, Error *error)
{
    struct stat status;
    if (stat(path, &status) < 0)
        return error_set(error, -errno, "%s: %s", path, strerror(errno));
    if (status.st_uid != 0)
        return error_set(error, -EPERM, "%s is not owned by root", path);
    if (status.st_mode & (S_IWGRP | S_IWOTH) && !(S_ISDIR(status.st_mode) && status.st_mode & S_ISVTX))
        return error_set(error, -EPERM, "%s can be written by others", path);
    return 0;
}

static int check_with_folders(const char *path, Error *error)
{
    autofree char *part = xstrdup(path);
    int r = 0;
    for (char *slash; r == 0 && (slash = strrchr(part, '/')); *slash = '\0')
        r = check_owner(part, error);
    return r;
}

int hook_check(const char *path, char *resolved, Error *error)
{
    struct stat status;
    if (!realpath(path, resolved) || stat(resolved, &status) < 0)
        return error_set(error, -errno, "%s: %s", path, strerror(errno));
    if (!S_ISREG(status.st_mode) || !(status.st_mode & S_IXUSR))
        return error_set(error, -EACCES, "%s is not an executable file", path);
    int r = check_with_folders(path, error);
    return r < 0 ? r : check_with_folders(resolved, error);
}
