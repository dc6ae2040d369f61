/* A typed growable array. A zeroed one is empty; the macros evaluate `vector` more than once. */
#ifndef GS_BASE_VECTOR_H
#define GS_BASE_VECTOR_H

#include <stdlib.h>

#include "base/basics.h"

#define GS_VECTOR(type)  \
    struct {             \
        type *items;     \
        size_t count;    \
        size_t capacity; \
    }

/* Makes room for `wanted` items in all. False when memory runs out. */
#define gs_vector_reserve(vector, wanted) \
    ((wanted) <= (vector)->capacity ||    \
     gs_vector_grow(&(vector)->items, &(vector)->capacity, wanted, sizeof(*(vector)->items)))

/* Appends the value. False when memory runs out. */
#define gs_vector_push(vector, ...)                    \
    (gs_vector_reserve(vector, (vector)->count + 1) && \
     ((vector)->items[(vector)->count] = (__VA_ARGS__), ++(vector)->count))

/* Appends zeroed items until there are `wanted`. False when memory runs out. */
#define gs_vector_extend(vector, wanted)                                                    \
    ((wanted) <= (vector)->count ||                                                         \
     gs_vector_zero_fill(&(vector)->items, &(vector)->count, &(vector)->capacity, (wanted), \
                         sizeof(*(vector)->items)))

#define gs_vector_free(vector) \
    (free((vector)->items), (vector)->items = NULL, (vector)->count = (vector)->capacity = 0)

/* qsort that accepts an empty vector. */
#define gs_vector_sort(vector, compare)                                               \
    ((vector)->count > 1                                                              \
         ? qsort((vector)->items, (vector)->count, sizeof(*(vector)->items), compare) \
         : (void)0)

bool gs_vector_grow(void *items_address, size_t *capacity, size_t wanted, size_t item_size);
bool gs_vector_zero_fill(void *items_address, size_t *count, size_t *capacity, size_t wanted,
                         size_t item_size);

#endif
