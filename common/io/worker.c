#include "common/io/worker.h"

#include <openssl/crypto.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define STACK_SIZE ((size_t)512 << 10)

struct Worker {
    WorkerSpec spec;
    int ended; /* an eventfd */
    Io io;
    atomic_int holders; /* the thread and the loop */
};

/* At exit OpenSSL would free its state under an abandoned worker that still uses it. It can be told not to
 * only before its first use. */
__attribute__((constructor)) static void keep_openssl_at_exit(void)
{
    OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, NULL);
}

static void let_go(Worker *worker)
{
    if (atomic_fetch_sub(&worker->holders, 1) > 1)
        return;
    worker->spec.free_data(worker->spec.data);
    if (worker->ended >= 0)
        close(worker->ended);
    free(worker);
}

static void *run(void *argument)
{
    Worker *worker = argument;
    worker->spec.work(worker->spec.data);
    eventfd_write(worker->ended, 1);
    let_go(worker);
    return NULL;
}

static void on_ended(void *user, int events)
{
    Worker *worker = user;
    worker->spec.done(worker->spec.user, worker->spec.data);
    worker_abandon(worker);
}

/* Signals are for the loop, so the thread starts with all of them blocked. */
static int start_thread(Worker *worker)
{
    pthread_t thread;
    pthread_attr_t attributes;
    sigset_t all, before;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int r = pthread_create(&thread, &attributes, run, worker);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    return -r;
}

Worker *worker_start(const WorkerSpec *spec)
{
    Worker *worker = NEW(Worker);
    *worker = (Worker){.spec = *spec, .ended = eventfd(0, EFD_CLOEXEC), .holders = 2};
    if (worker->ended < 0 || start_thread(worker) < 0) {
        worker->holders = 1;
        let_go(worker);
        return NULL; /* NOLINT(clang-analyzer-unix.Malloc): the last holder has freed it */
    }
    io_init(&worker->io, on_ended, worker);
    io_watch(&worker->io, worker->ended, EV_READ);
    return worker;
}

void worker_abandon(Worker *worker)
{
    if (!worker)
        return;
    io_stop(&worker->io);
    let_go(worker);
}
