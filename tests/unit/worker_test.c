/* A worker may still be at work while its process exits. */
#include "common/io/worker.h"
#include "tests/unit/support.h"

#include <openssl/evp.h>
#include <semaphore.h>
#include <sys/wait.h>
#include <unistd.h>

static sem_t exiting;

static bool can_hash(void)
{
    unsigned char digest[EVP_MAX_MD_SIZE];
    return EVP_Q_digest(NULL, "SHA256", NULL, "text", 4, digest, NULL);
}

static void hash_during_exit(void *data)
{
    sem_wait(&exiting);
    _exit(can_hash() ? 0 : 1);
}

static void let_the_worker_finish(void)
{
    sem_post(&exiting);
    sleep(60);
    _exit(2);
}

static void an_abandoned_worker_can_use_openssl_until_the_process_is_gone(void **state)
{
    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        sem_init(&exiting, 0, 0);
        atexit(let_the_worker_finish); /* so it runs after whatever OpenSSL adds at its first use */
        if (can_hash())
            worker_abandon(worker_start(&(WorkerSpec){.work = hash_during_exit, .free_data = free}));
        exit(3);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_abandoned_worker_can_use_openssl_until_the_process_is_gone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
