#include "base/tuple_set.h"

#include <string.h>

static void place(struct gs_tuple_set *set, size_t number)
{
    size_t at = gs_tuple_hash(gs_tuple_at(set, number), set->width);

    while (set->slots[at & set->slot_mask])
        at++;
    set->slots[at & set->slot_mask] = (uint32_t)number + 1;
}

static bool make_room(struct gs_tuple_set *set)
{
    /* Small sets stay sparse: they are probed once for each event of a trace. */
    size_t slots_needed = (set->count + 1) * (set->count < 4096 ? 8 : 2);

    if (slots_needed <= set->slot_mask)
        return true;

    size_t slot_count = set->slots ? (set->slot_mask + 1) * 2 : 64;
    uint32_t *slots = slot_count <= UINT32_MAX ? calloc(slot_count, sizeof(*slots)) : NULL;

    if (!slots)
        return false;
    free(set->slots);
    set->slots = slots;
    set->slot_mask = slot_count - 1;
    for (size_t number = 0; number < set->count; number++)
        place(set, number);
    return true;
}

int64_t gs_tuple_add(struct gs_tuple_set *set, const int64_t *tuple)
{
    int64_t found = gs_tuple_find(set, tuple);

    if (found >= 0)
        return found;
    if (!gs_vector_reserve(&set->values, (set->count + 1) * set->width) || !make_room(set))
        return -1;
    memcpy(set->values.items + set->count * set->width, tuple, set->width * sizeof(*tuple));
    place(set, set->count);
    return (int64_t)set->count++;
}

void gs_tuple_set_free(struct gs_tuple_set *set)
{
    gs_vector_free(&set->values);
    free(set->slots);
    *set = (struct gs_tuple_set){ .width = set->width };
}

int64_t *gs_tuple_map_at(struct gs_tuple_map *map, const int64_t *key, int64_t initial)
{
    if (!gs_vector_reserve(&map->values, map->values.count + 1))
        return NULL;

    int64_t number = gs_tuple_add(&map->keys, key);

    if (number < 0)
        return NULL;
    if ((size_t)number == map->values.count)
        map->values.items[map->values.count++] = initial;
    return &map->values.items[number];
}

int64_t gs_tuple_map_get(const struct gs_tuple_map *map, const int64_t *key)
{
    int64_t number = gs_tuple_find(&map->keys, key);

    return number < 0 ? GS_NONE : map->values.items[number];
}

void gs_tuple_map_free(struct gs_tuple_map *map)
{
    gs_tuple_set_free(&map->keys);
    gs_vector_free(&map->values);
}
