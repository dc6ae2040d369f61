/* Numbers distinct tuples of integers 0, 1, 2..., so that plain arrays can hold what is known about
 * them. Set `width` in a zeroed set before use. */
#ifndef GS_BASE_TUPLE_SET_H
#define GS_BASE_TUPLE_SET_H

#include "base/vector.h"

struct gs_tuple_set {
    size_t width; /* integers in a tuple */
    size_t count;
    GS_VECTOR(int64_t) values;
    uint32_t *slots; /* a tuple's number plus one, or 0 */
    size_t slot_mask;
};

static inline const int64_t *gs_tuple_at(const struct gs_tuple_set *set, size_t number)
{
    return set->values.items + number * set->width;
}

static inline size_t gs_tuple_hash(const int64_t *tuple, size_t width)
{
    uint64_t hash = 0;

    /* NOLINTBEGIN(clang-analyzer-core.UndefinedBinaryOperatorResult): it cannot know the width. */
    for (size_t i = 0; i < width; i++)
        hash = ((hash << 23 | hash >> 41) ^ (uint64_t)tuple[i]) * 0x9E3779B97F4A7C15ULL;
    /* NOLINTEND(clang-analyzer-core.UndefinedBinaryOperatorResult) */
    return (size_t)(hash >> 32);
}

/* The tuple's number, or -1. Hot loops pass the set's width as a constant. */
static inline int64_t gs_tuple_find_fixed(const struct gs_tuple_set *set, const int64_t *tuple,
                                          size_t width)
{
    if (!set->slots)
        return -1;
    for (size_t at = gs_tuple_hash(tuple, width);; at++) {
        int64_t number = (int64_t)set->slots[at & set->slot_mask] - 1, difference = 0;

        if (number < 0)
            return -1;
        for (size_t i = 0; i < width; i++)
            difference |= set->values.items[(size_t)number * width + i] ^ tuple[i];
        if (!difference)
            return number;
    }
}

static inline int64_t gs_tuple_find(const struct gs_tuple_set *set, const int64_t *tuple)
{
    return gs_tuple_find_fixed(set, tuple, set->width);
}

/* The tuple's number, which is the old `count` for a new one. -1 when memory runs out. */
int64_t gs_tuple_add(struct gs_tuple_set *set, const int64_t *tuple);
/* Leaves an empty set of the same width. */
void gs_tuple_set_free(struct gs_tuple_set *set);

/* A tuple set with one integer for each tuple. */
struct gs_tuple_map {
    struct gs_tuple_set keys;
    GS_VECTOR(int64_t) values;
};

/* The key's value, which starts as `initial`; valid until the next key is added. NULL when memory
 * runs out. */
int64_t *gs_tuple_map_at(struct gs_tuple_map *map, const int64_t *key, int64_t initial);
/* The key's value, or GS_NONE. */
int64_t gs_tuple_map_get(const struct gs_tuple_map *map, const int64_t *key);
void gs_tuple_map_free(struct gs_tuple_map *map);

#endif
