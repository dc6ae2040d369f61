#include "base/string_set.h"

#include <string.h>

#include "base/hash.h"

struct gs_slice gs_string_at(const struct gs_string_set *set, size_t number)
{
    uint64_t start = number ? set->ends.items[number - 1] : 0;

    return (struct gs_slice){ set->bytes.data + start, set->ends.items[number] - start - 1 };
}

static uint64_t hash_of(struct gs_slice text)
{
    return gs_hash_bytes(text.data, text.size, 0) >> 32;
}

static int64_t find(const struct gs_string_set *set, struct gs_slice text, uint64_t hash)
{
    for (size_t at = hash; set->slots && set->slots[at & set->slot_mask]; at++) {
        uint64_t slot = set->slots[at & set->slot_mask];

        if (slot >> 32 != hash)
            continue;

        size_t number = (uint32_t)slot - 1;
        struct gs_slice stored = gs_string_at(set, number);

        if (stored.size == text.size && (!text.size || !memcmp(stored.data, text.data, text.size)))
            return (int64_t)number;
    }
    return -1;
}

int64_t gs_string_find(const struct gs_string_set *set, struct gs_slice text)
{
    return find(set, text, hash_of(text));
}

static void place(uint64_t *slots, size_t mask, uint64_t slot)
{
    size_t at = slot >> 32;

    while (slots[at & mask])
        at++;
    slots[at & mask] = slot;
}

static bool make_room(struct gs_string_set *set)
{
    if ((set->ends.count + 1) * 2 <= set->slot_mask)
        return true;

    size_t slot_count = set->slots ? (set->slot_mask + 1) * 2 : 64;
    uint64_t *slots = slot_count <= UINT32_MAX ? calloc(slot_count, sizeof(*slots)) : NULL;

    if (!slots)
        return false;
    for (size_t at = 0; set->slots && at <= set->slot_mask; at++) {
        if (set->slots[at])
            place(slots, slot_count - 1, set->slots[at]);
    }
    free(set->slots);
    set->slots = slots;
    set->slot_mask = slot_count - 1;
    return true;
}

int64_t gs_string_add(struct gs_string_set *set, struct gs_slice text)
{
    uint64_t hash = hash_of(text);
    int64_t found = find(set, text, hash);

    if (found >= 0)
        return found;
    gs_buffer_add(&set->bytes, text.data, text.size);
    gs_buffer_add_char(&set->bytes, '\0');
    if (set->bytes.failed || !make_room(set) || !gs_vector_push(&set->ends, set->bytes.size))
        return -1;
    place(set->slots, set->slot_mask, hash << 32 | set->ends.count);
    return (int64_t)set->ends.count - 1;
}

void gs_string_set_free(struct gs_string_set *set)
{
    gs_buffer_free(&set->bytes);
    gs_vector_free(&set->ends);
    free(set->slots);
    *set = (struct gs_string_set){ 0 };
}
