/* Sends requests one after another, each chosen by a core that has seen the last one's reply. */
#pragma once

#include "common/kube/client.h"

typedef struct Chain Chain;

typedef struct {
    /* `last` is NULL at first, and for a list it is the reply to the last page. Returns false at the end. */
    bool (*next)(void *core, const KubeReply *last, KubeStep *out);
    void (*listed)(void *core, const cJSON *object); /* each object of a list */
    void *core;
    Callback *done; /* runs from the loop, after the chain has been freed */
    void *user;
} ChainSpec;

Chain *chain_start(Kube *kube, const ChainSpec *spec);
void chain_cancel(Chain *chain); /* `done` does not run */

/* For commands: runs the loop until the chain has ended. It ignores `done` and `user`. */
void chain_run(Kube *kube, ChainSpec spec);
