/* --watch: prints each object of a collection whenever what is shown of it changes. */
#pragma once

#include "common/base/map.h"
#include "common/kube/client.h"

typedef struct {
    KubeQuery query;
    /* What a change must touch to be printed, or NULL if the object is not wanted. It is freed. */
    char *(*gist)(void *user, const cJSON *object);
    void (*print)(void *user, const cJSON *object);
    void *user;
    Map printed; /* the gists, by name */
} Follower;

/* Returns whether the object is news, and remembers it. */
bool follower_note(Follower *follower, const cJSON *object);

/* Until SIGINT or SIGTERM, or until nobody reads the output. */
void follower_run(Follower *follower, Kube *kube);
void follower_free(Follower *follower);
