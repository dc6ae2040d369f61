#include "base/vector.h"

#include <string.h>

bool gs_vector_grow(void *items_address, size_t *capacity, size_t wanted, size_t item_size)
{
    size_t grown = gs_max_size(gs_max_size(wanted, 8), *capacity + *capacity / 2);
    void *items;

    if (grown > SIZE_MAX / 2 / item_size)
        return false;
    memcpy(&items, items_address, sizeof(items));
    items = realloc(items, grown * item_size);
    if (!items)
        return false;
    memcpy(items_address, &items, sizeof(items));
    *capacity = grown;
    return true;
}

bool gs_vector_zero_fill(void *items_address, size_t *count, size_t *capacity, size_t wanted,
                         size_t item_size)
{
    char *items;

    if (wanted > *capacity && !gs_vector_grow(items_address, capacity, wanted, item_size))
        return false;
    memcpy(&items, items_address, sizeof(items));
    memset(items + *count * item_size, 0, (wanted - *count) * item_size);
    *count = wanted;
    return true;
}
