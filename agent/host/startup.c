#include "agent/host/startup.h"

#include "common/base/text.h"
#include "common/io/file.h"
#include "common/io/log.h"
#include "common/io/loop.h"

#include <ctype.h>
#include <fcntl.h>
#include <libgen.h>
#include <link.h>
#include <malloc.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <systemd/sd-daemon.h>
#include <systemd/sd-id128.h>
#include <unistd.h>

int open_run_dir(const char *socket, char **dir, int *lock, Error *error)
{
    autofree char *copy = xstrdup(socket), *folder = xstrdup(dirname(copy)),
                  *path = xformat("%s/agent.lock", folder);
    if (mkdir(folder, 0755) < 0 && errno != EEXIST)
        return error_set(error, -errno, "%s: %s", folder, strerror(errno));
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (fd < 0)
        return error_set(error, -errno, "%s: %s", path, strerror(errno));
    *lock = fd;
    *dir = TAKE(folder);
    return 0;
}

typedef struct {
    int lock;
    bool taken;
    Timer timer;
} LockWait;

static void try_lock(void *user)
{
    LockWait *wait = user;
    wait->taken = flock(wait->lock, LOCK_EX | LOCK_NB) == 0;
    if (wait->taken)
        loop_quit();
    else
        timer_after(&wait->timer, SECONDS(1));
}

static void give_up(void *user)
{
    loop_quit();
}

bool wait_for_lock(int lock)
{
    LockWait wait = {.lock = lock, .taken = flock(lock, LOCK_EX | LOCK_NB) == 0};
    if (!wait.taken) {
        char holder[LABEL_SIZE] = "";
        (void)!pread(lock, holder, sizeof holder - 1, 0);
        log_as_daemon();
        log_warning("another agent (%s) is watching this node, so this one waits until that stops", holder);
        sd_notify(0, "READY=1\nSTATUS=Waiting: another agent is watching this node");
        timer_init(&wait.timer, try_lock, &wait);
        timer_after(&wait.timer, SECONDS(1));
        loop_run(give_up, NULL);
        timer_stop(&wait.timer);
    }
    if (wait.taken && ftruncate(lock, 0) == 0) {
        autofree char *self =
            xformat("pid %d, %s", getpid(), getenv("KUBERNETES_SERVICE_HOST") ? "in a pod" : "on the host");
        (void)!pwrite(lock, self, strlen(self), 0);
    }
    return wait.taken;
}

#define OOM_SCORE_FILE "/proc/self/oom_score_adj"

/* The kubelet gives a node-critical pod -997, so the DaemonSet needs no capability for this. */
static bool is_spared_as_critical_pod(void)
{
    autobuf Buf score = {0};
    return file_read_at(AT_FDCWD, OOM_SCORE_FILE, LABEL_SIZE, &score) == 0 &&
           strtol(buf_text(&score), NULL, 10) <= -997;
}

/* In the slim build, packaging/slim/own-code.ld marks what is ours and libcurl's among the libraries in the
 * program. */
extern const char own_code_start[] __attribute__((weak)), own_code_end[] __attribute__((weak)),
    own_constants_start[] __attribute__((weak)), own_constants_end[] __attribute__((weak));

static void *start_of(const struct dl_phdr_info *object, const ElfW(Phdr) * part)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as numbers */
    return (void *)(object->dlpi_addr + part->p_vaddr);
}

/* Much of what has been read in so far was needed only to start. What is needed again comes back, and then
 * stays. */
static int drop_code(struct dl_phdr_info *object, size_t size, void *unused)
{
    for (const ElfW(Phdr) *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum; part++) {
        size_t into_page = part->p_vaddr % (size_t)getpagesize();
        if (part->p_type == PT_LOAD && !(part->p_flags & PF_W))
            (void)madvise((char *)start_of(object, part) - into_page, into_page + part->p_filesz,
                          MADV_DONTNEED);
    }
    return 0;
}

static int lock_program(struct dl_phdr_info *program, size_t size, void *unused)
{
    for (const ElfW(Phdr) *part = program->dlpi_phdr; part < program->dlpi_phdr + program->dlpi_phnum; part++)
        if (part->p_type == PT_LOAD)
            (void)mlock(start_of(program, part), part->p_filesz);
    return 1; /* the program comes first, and the libraries after it */
}

/* The code that reports a loss has never run before it is needed, and the disk may be what has failed. */
static void lock_own_code(void)
{
    if (!own_code_start) {
        dl_iterate_phdr(lock_program, NULL);
        return;
    }
    (void)mlock(own_code_start, (uintptr_t)own_code_end - (uintptr_t)own_code_start);
    (void)mlock(own_constants_start, (uintptr_t)own_constants_end - (uintptr_t)own_constants_start);
}

void prepare_for_starvation(void)
{
    /* Loading the kernel's BTF has just used 14 MB, and locked pages cannot be given back. */
    malloc_trim(0);
    mallopt(M_ARENA_MAX, 1);
    mallopt(M_TRIM_THRESHOLD, 128 << 10);
    mallopt(M_MMAP_THRESHOLD, 128 << 10);
    dl_iterate_phdr(drop_code, NULL);
    /* Without MCL_ONFAULT this would read in 23 MB of libraries that we never use. */
    if (mlockall(MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT) < 0)
        log_warning(
            "cannot lock memory (%s), so the agent may stall when the node runs short; it needs CAP_IPC_LOCK",
            strerror(errno));
    lock_own_code();
    int r = file_write_at(AT_FDCWD, OOM_SCORE_FILE, "-999");
    if (r < 0 && !is_spared_as_critical_pod())
        log_warning("cannot lower the OOM score (%s); that needs CAP_SYS_RESOURCE", strerror(-r));
}

void read_boot_id(char out[UID_SIZE])
{
    sd_id128_t id;
    *out = '\0';
    if (sd_id128_get_boot(&id) >= 0)
        format_text(out, UID_SIZE, SD_ID128_UUID_FORMAT_STR, SD_ID128_FORMAT_VAL(id));
}

/* A kubelet's common name is system:node:NAME. */
static bool name_in_certificate(const char *pem, char out[NAME_SIZE])
{
    char common_name[2 * NAME_SIZE] = "";
    BIO *text = BIO_new_mem_buf(pem, -1);
    X509 *certificate = PEM_read_bio_X509(text, NULL, NULL, (char[]){""});
    if (certificate)
        X509_NAME_get_text_by_NID(X509_get_subject_name(certificate), NID_commonName, common_name,
                                  sizeof common_name);
    X509_free(certificate);
    BIO_free(text);
    ERR_clear_error(); /* or libcurl would take it for the cause of its next failure */
    const char *name = after_prefix(common_name, "system:node:");
    if (!name || !is_object_name(name))
        return false;
    copy_text(out, NAME_SIZE, name);
    return true;
}

void guess_node_name(const Buf *certificate, char out[NAME_SIZE])
{
    if (name_in_certificate(buf_text(certificate), out))
        return;
    memset(out, 0, NAME_SIZE);
    gethostname(out, NAME_SIZE - 1);
    for (char *c = out; *c; c++)
        *c = (char)tolower((unsigned char)*c);
}
