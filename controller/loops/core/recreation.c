#include "controller/loops/core/recreation.h"

static Millis nth_latest(const Streak *streak, uint64_t back)
{
    return streak->recent[(streak->count - 1 - back) % MAX_LOOP_THRESHOLD];
}

bool streak_is_over(const Streak *streak, const LoopRule *rule, Millis now)
{
    return streak->count == 0 || now - streak->last_at > rule->window;
}

void streak_add(Streak *streak, const LoopRule *rule, Millis now)
{
    if (streak_is_over(streak, rule, now))
        *streak = (Streak){.first_at = now};
    streak->recent[streak->count++ % MAX_LOOP_THRESHOLD] = streak->last_at = now;
    streak->looping |= streak->count >= (uint64_t)rule->threshold &&
                       now - nth_latest(streak, rule->threshold - 1) <= rule->window;
}

static int by_length(const void *a, const void *b)
{
    return (*(const Millis *)a > *(const Millis *)b) - (*(const Millis *)a < *(const Millis *)b);
}

Millis streak_period(const Streak *streak)
{
    Millis gaps[MAX_LOOP_THRESHOLD] = {0};
    size_t count = 0;
    for (; count + 1 < MIN(streak->count, MAX_LOOP_THRESHOLD); count++)
        gaps[count] = nth_latest(streak, count) - nth_latest(streak, count + 1);
    qsort(gaps, count, sizeof *gaps, by_length);
    return count ? (gaps[(count - 1) / 2] + gaps[count / 2]) / 2 : 0;
}

static void drop_oldest(Map *map)
{
    MapCursor cursor = {map->head};
    map_step(&cursor);
    free(map_remove(map, cursor.key));
}

void tracker_note_deleted(LoopTracker *tracker, const char *key, Millis now)
{
    Millis *at = NEW(Millis);
    *at = now;
    free(map_remove(&tracker->deletions, key));
    if (map_count(&tracker->deletions) == MAX_TRACKED_DELETIONS)
        drop_oldest(&tracker->deletions);
    map_put(&tracker->deletions, key, at);
}

static void make_room(LoopTracker *tracker, const LoopRule *rule, Millis now)
{
    MAP_EACH (const Recreations, entry, &tracker->streaks)
        if (!entry->streak.looping || streak_is_over(&entry->streak, rule, now)) {
            free(map_remove(&tracker->streaks, entry_cursor.key));
            return;
        }
    drop_oldest(&tracker->streaks);
}

Recreations *tracker_note_seen(LoopTracker *tracker, const LoopRule *rule, const char *key, Millis now)
{
    autofree Millis *deleted_at = map_remove(&tracker->deletions, key);
    if (!deleted_at || now - *deleted_at > rule->window)
        return NULL;
    Recreations *entry = map_remove(&tracker->streaks, key);
    if (map_count(&tracker->streaks) == MAX_TRACKED_STREAKS)
        make_room(tracker, rule, now);
    if (!entry)
        entry = NEW(Recreations);
    if (streak_is_over(&entry->streak, rule, now))
        entry->announced_at = LONG_AGO;
    streak_add(&entry->streak, rule, now);
    map_put(&tracker->streaks, key, entry);
    return entry;
}

void tracker_free(LoopTracker *tracker)
{
    map_clear(&tracker->deletions, free);
    map_clear(&tracker->streaks, free);
}

const char *creator_of(const cJSON *object)
{
    const cJSON *first = NULL;
    /* All these times come from the API servers in one format, so they sort as text. */
    JSON_EACH (entry, object, "metadata.managedFields")
        if (!json_at(entry, "subresource") && json_at(entry, "fieldsV1.f:spec") &&
            (!first || strcmp(json_text(entry, "time"), json_text(first, "time")) < 0))
            first = entry;
    return *json_text(first, "manager") ? json_text(first, "manager") : "unknown";
}
