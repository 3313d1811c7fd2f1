#include "controller/pause/core/countdown.h"

#define STORE_EVERY MINUTES(1)
#define RETRY_AFTER SECONDS(2)

void countdowns_note(Map *countdowns, const char *node, const cJSON *object, Millis now)
{
    Pause pause = pause_read(object);
    Countdown *countdown = map_get(countdowns, node);
    if (!pause.left) {
        free(map_remove(countdowns, node));
        return;
    }
    bool goes_on =
        countdown && pause.since == countdown->stored.since && pause.left <= countdown->stored.left;
    if (!countdown)
        map_put(countdowns, node, countdown = NEW(Countdown));
    countdown->ends_at = goes_on ? MIN(countdown->ends_at, now + pause.left) : now + pause.left;
    countdown->stored = pause;

    COPY(countdown->version, json_text(object, "metadata.resourceVersion"));
}

cJSON *countdown_patch(Countdown *countdown, Millis now)
{
    Pause pause = countdown->stored;
    pause.left = countdown->ends_at - now;
    pause.paused = pause.left > 0;
    if (now < countdown->retry_at || (pause.paused && countdown->stored.left - pause.left < STORE_EVERY))
        return NULL;
    countdown->retry_at = now + RETRY_AFTER;
    cJSON *patch = pause_patch(&pause);
    json_put_text(patch, "metadata.resourceVersion", countdown->version); /* someone may have paused anew */
    return patch;
}
