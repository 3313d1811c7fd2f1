#include "cli/follow.h"

#include "common/kube/watch.h"

#include <stdio.h>

bool follower_note(Follower *follower, const cJSON *object)
{
    const char *name = json_text(object, "metadata.name");
    char *gist = follower->gist(follower->user, object);
    autofree char *old = map_remove(&follower->printed, name);
    if (gist)
        map_put(&follower->printed, name, gist);
    return gist && !(old && streq(old, gist));
}

static void on_object(void *user, const cJSON *object)
{
    Follower *follower = user;
    if (follower_note(follower, object))
        follower->print(follower->user, object);
    if (fflush(stdout) != 0)
        loop_quit();
}

static void on_gone(void *user, const ObjectId *id)
{
    free(map_remove(&((Follower *)user)->printed, id->name));
}

static void on_stop(void *user)
{
    loop_quit();
}

void follower_run(Follower *follower, Kube *kube)
{
    Watch *watch = watch_new(
        kube,
        &(WatchSpec){.query = follower->query, .updated = on_object, .removed = on_gone, .user = follower});
    if (fflush(stdout) == 0)
        loop_run(on_stop, NULL);
    watch_free(watch);
}

void follower_free(Follower *follower)
{
    map_clear(&follower->printed, free);
}
