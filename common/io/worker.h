/* Runs something that may block, such as a read of the disk or of DNS, on a thread of its own. */
#pragma once

#include "common/io/loop.h"

typedef struct Worker Worker;

typedef struct {
    void (*work)(void *data);             /* on the thread: it may touch nothing but `data` */
    void (*done)(void *user, void *data); /* then on the loop; the worker is freed after it */
    void (*free_data)(void *data);        /* on either */
    void *data, *user;
} WorkerSpec;

/* NULL if the process is out of descriptors or threads. `data` is freed even then. */
Worker *worker_start(const WorkerSpec *spec);

/* `done` does not run. The thread is left to end, or to hang, by itself. */
void worker_abandon(Worker *worker);
