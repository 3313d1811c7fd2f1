#include "agent/host/clues.h"

#include "agent/host/proc.h"
#include "agent/volumes/core/mounts.h"
#include "common/base/text.h"
#include "common/io/file.h"

#include <fcntl.h>
#include <limits.h>
#include <openssl/pem.h>
#include <sys/statvfs.h>
#include <systemd/sd-journal.h>
#include <unistd.h>

enum {
    MAX_LINES = 400,
    MAX_LINE = 4096
};

static char *field_of(sd_journal *journal, const char *name)
{
    const void *data;
    size_t length, skip = strlen(name) + 1;
    if (sd_journal_get_data(journal, name, &data, &length) < 0)
        return xstrdup("");
    return xformat("%.*s", (int)MIN(length - skip, MAX_LINE), (const char *)data + skip);
}

/* Go wraps an error from the outside in, so of a long one the end says most. klog puts one of several lines
 * on those that follow. */
static void keep_error(Clues *out, const char *message, const char *following)
{
    autofree char *whole =
        xformat("%s%s", message, ends_with(message, "=<") ? following + strspn(following, " \t") : "");
    size_t length = strlen(whole), head = sizeof out->error / 3,
           tail = sizeof out->error - head - sizeof "...";
    if (length < sizeof out->error)
        COPY(out->error, whole);
    else
        FORMAT(out->error, "%.*s...%s", (int)head, whole, whole + length - tail);
}

static void read_backwards(sd_journal *journal, Clues *out)
{
    autofree char *newest = NULL, *failed = NULL, *following = xstrdup("");
    for (int i = 0; i < MAX_LINES && sd_journal_previous(journal) > 0; i++) {
        autofree char *line = field_of(journal, "MESSAGE"), *pid = field_of(journal, "_PID");
        uint64_t time = 0;
        newest = newest ? newest : xstrdup(pid);
        if (failed && (!streq(pid, failed) || !kubelet_lacks_credentials(out->error)))
            return;
        if (failed && kubelet_tells_of_expiry(line))
            keep_error(out, strstr(line, "] ") ? strstr(line, "] ") + 2 : line, following);
        if (!failed && kubelet_fatal_message(line)) {
            keep_error(out, kubelet_fatal_message(line), following);
            (void)sd_journal_get_realtime_usec(journal, &time);
            out->error_at = (int64_t)(time / 1000);
            out->error_is_last = streq(pid, newest);
            failed = TAKE(pid);
        }
        free(following);
        following = TAKE(line);
    }
}

static void read_journal(const ClueRequest *request, Clues *out)
{
    autoclose int root = open(HOST_ROOT, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    AUTO(sd_journal_closep) sd_journal *journal = NULL;
    sd_id128_t boot;
    if (sd_id128_from_string(request->boot_id, &boot) < 0 || root < 0 ||
        sd_journal_open_directory_fd(&journal, root, SD_JOURNAL_OS_ROOT | SD_JOURNAL_SYSTEM) < 0)
        return;
    autofree char *of_unit = xformat("_SYSTEMD_UNIT=%s", request->unit),
                  *of_boot = xformat("_BOOT_ID=%s", sd_id128_to_string(boot, (char[SD_ID128_STRING_MAX]){0}));
    if (sd_journal_add_match(journal, of_unit, 0) >= 0 && sd_journal_add_match(journal, of_boot, 0) >= 0 &&
        sd_journal_seek_tail(journal) >= 0)
        read_backwards(journal, out);
}

static void name_file_system(const char *path, Clues *out)
{
    autobuf Buf text = {0};
    size_t longest = 0;
    Mount mount;
    (void)proc_read(1, "mountinfo", &text);
    for (char *rest = text.data; rest && mount_next(&rest, &mount) > 0;) {
        const char *inside = after_prefix(path, mount.point);
        if (!inside || (*inside && *inside != '/' && !streq(mount.point, "/")) ||
            strlen(mount.point) < longest)
            continue;
        longest = strlen(mount.point);
        FORMAT(out->full_disk, "the file system at %s (%s on %s)", mount.point, mount.type, mount.source);
    }
}

/* A full disk may have had no room for the journal either. */
static void find_full_disk(const ClueRequest *request, Clues *out)
{
    const char *named = kubelet_lacks_room_at(out->error);
    autofree char *folder = xformat(HOST_ROOT "%s", request->folder),
                  *path = named && *named ? xformat("%.*s", (int)strcspn(named, " :\"\\"), named)
                                          : xstrdup(request->folder);
    struct statvfs disk;
    if ((named && *named) || (statvfs(folder, &disk) == 0 &&
                              ((disk.f_blocks && !disk.f_bfree) || (disk.f_files && !disk.f_ffree))))
        name_file_system(path, out);
}

/* The file is a symlink to an absolute path, which through /proc would lead astray. */
static int64_t certificate_expiry(const char *folder)
{
    autofree char *link = xformat(HOST_ROOT "%s/pki/kubelet-client-current.pem", folder);
    char target[PATH_MAX] = "";
    autofree char *path = readlink(link, target, sizeof target - 1) > 0 && *target == '/'
                              ? xformat(HOST_ROOT "%s", target)
                              : xstrdup(link);
    BIO *file = BIO_new_file(path, "r");
    X509 *certificate = file ? PEM_read_bio_X509(file, NULL, NULL, NULL) : NULL;
    struct tm end;
    bool known = certificate && ASN1_TIME_to_tm(X509_get0_notAfter(certificate), &end);
    X509_free(certificate);
    BIO_free(file);
    return known ? SECONDS(timegm(&end)) : 0;
}

void clues_find(const ClueRequest *request, Clues *out)
{
    *out = (Clues){.certificate_expires = certificate_expiry(request->folder)};
    if (!request->has_exited)
        return;
    read_journal(request, out);
    find_full_disk(request, out);
}
