/* A map from strings to pointers that iterates in insertion order. A zeroed Map is empty.
 * It copies its keys and does not own its values, which are never NULL. */
#pragma once

#include "common/base/base.h"

typedef struct MapEntry MapEntry;
typedef struct {
    MapEntry *head;
} Map;

void *map_get(const Map *map, const char *key);
void map_put(Map *map, const char *key, void *value); /* the key must be new */
void *map_remove(Map *map, const char *key);
size_t map_count(const Map *map);
void map_clear(Map *map, void (*free_value)(void *));

typedef struct {
    MapEntry *next;
    const char *key;
} MapCursor;
void *map_step(MapCursor *cursor);

/* The body may remove the current entry, and no other. Its key is `NAME_cursor.key`. */
/* NOLINTBEGIN(bugprone-macro-parentheses): a type cannot stand in parentheses */
#define MAP_EACH(type, name, map)                                                                            \
    for (MapCursor name##_cursor = {(map)->head, NULL}, *name##_once = &name##_cursor; name##_once;          \
         name##_once = NULL)                                                                                 \
        for (type * name; (name = map_step(&name##_cursor));)
/* NOLINTEND(bugprone-macro-parentheses) */
