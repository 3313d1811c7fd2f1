#include "common/base/map.h"

#define uthash_malloc(size) xmalloc(size)
#include <uthash.h>

struct MapEntry {
    UT_hash_handle hh;
    void *value;
    char key[];
};

static MapEntry *find(const Map *map, const char *key)
{
    MapEntry *entry;
    HASH_FIND_STR(map->head, key, entry);
    return entry;
}

void *map_get(const Map *map, const char *key)
{
    MapEntry *entry = find(map, key);
    return entry ? entry->value : NULL;
}

void map_put(Map *map, const char *key, void *value)
{
    assert(value && !find(map, key));
    size_t length = strlen(key);
    MapEntry *entry = xcalloc(1, sizeof *entry + length + 1);
    memcpy(entry->key, key, length + 1);
    entry->value = value;
    HASH_ADD_KEYPTR(hh, map->head, entry->key, length, entry);
}

void *map_remove(Map *map, const char *key)
{
    MapEntry *entry = find(map, key);
    if (!entry)
        return NULL;
    void *value = entry->value;
    HASH_DEL(map->head, entry);
    free(entry);
    return value;
}

size_t map_count(const Map *map)
{
    return HASH_COUNT(map->head);
}

void map_clear(Map *map, void (*free_value)(void *))
{
    MapEntry *entry = map->head;
    HASH_CLEAR(hh, map->head);
    while (entry) {
        MapEntry *next = entry->hh.next;
        if (free_value)
            free_value(entry->value);
        free(entry);
        entry = next;
    }
}

void *map_step(MapCursor *cursor)
{
    MapEntry *entry = cursor->next;
    if (!entry)
        return NULL;
    *cursor = (MapCursor){entry->hh.next, entry->key};
    return entry->value;
}
