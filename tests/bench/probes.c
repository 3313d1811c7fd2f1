/* Prints the nanoseconds of a fork and exit, what the BPF programs add to it, and then the same for a
 * signal. Each round with the programs is set against the one before it, and each figure is a median. */
#include "agent/host/tracer.h"

#include <float.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    ROUNDS = 61,
    BATCHES = 20
};

static void fork_and_exit(void)
{
    int pid = fork();
    if (pid == 0)
        _exit(0);
    waitpid(pid, NULL, 0);
}

static void send_signal(void)
{
    kill(getpid(), SIGUSR1);
}

/* The best of some short batches, because whatever else the machine does only adds time. */
static double time_of(void (*operation)(void), int count)
{
    double best = DBL_MAX;
    for (int batch = 0; batch < BATCHES; batch++) {
        struct timespec start, end;
        clock_gettime(CLOCK_MONOTONIC, &start);
        for (int i = 0; i < count; i++)
            operation();
        clock_gettime(CLOCK_MONOTONIC, &end);
        best = MIN(best, (double)(end.tv_sec - start.tv_sec) * 1e9 + (double)(end.tv_nsec - start.tv_nsec));
    }
    return best / count;
}

static void ignore_event(void *user, const struct trace_event *event, const char *cgroup)
{
}

/* In a process of its own, so that its memory does not make our forks dearer. A round without the programs
 * loads and drops them, so that it differs in nothing else. */
static int start_tracer(bool keep)
{
    int pid = fork(), status;
    if (pid == 0) {
        Tracer *tracer;
        Error error;
        if (tracer_new(ignore_event, NULL, &tracer, &error) < 0)
            _exit(1);
        if (!keep)
            tracer_free(tracer);
        _exit(raise(SIGSTOP));
    }
    return waitpid(pid, &status, WUNTRACED) == pid && WIFSTOPPED(status) ? pid : -1;
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(void)
{
    double times[4][ROUNDS];
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    signal(SIGUSR1, SIG_IGN);
    for (int round = 0; round < 2 * ROUNDS; round++) {
        int traced = round % 2, tracer = start_tracer(traced);
        if (tracer < 0)
            return 1;
        usleep(50000);
        times[traced][round / 2] = time_of(fork_and_exit, 25);
        times[2 + traced][round / 2] = time_of(send_signal, 1000);
        if (kill(tracer, SIGKILL) == 0)
            waitpid(tracer, NULL, 0);
    }
    for (int round = 0; round < ROUNDS; round++) {
        times[1][round] -= times[0][round];
        times[3][round] -= times[2][round];
    }
    for (size_t i = 0; i < COUNT(times); i++) {
        qsort(times[i], ROUNDS, sizeof(double), ascending);
        printf("%.0f%c", times[i][ROUNDS / 2], i == COUNT(times) - 1 ? '\n' : ' ');
    }
    return 0;
}
