/* Memory that is freed all at once. A zeroed arena is ready to use. */
#ifndef GS_BASE_ARENA_H
#define GS_BASE_ARENA_H

#include "base/basics.h"

struct gs_arena {
    struct gs_arena_slab *slab;
    size_t used;
    bool failed; /* an allocation returned NULL; lets callers check once, at the end */
};

/* Zeroed and aligned for any type. NULL on overflow or no memory. */
void *gs_arena_array(struct gs_arena *arena, size_t count, size_t size);
#define gs_arena_new(arena, type, count) ((type *)gs_arena_array(arena, count, sizeof(type)))

/* Terminated copies. NULL gives NULL. */
char *gs_arena_copy(struct gs_arena *arena, const char *data, size_t size);
char *gs_arena_text(struct gs_arena *arena, const char *text);
char *gs_arena_printf(struct gs_arena *arena, const char *format, ...) GS_PRINTF(2, 3);

/* Forgets every allocation but keeps some memory for the next ones. */
void gs_arena_reset(struct gs_arena *arena);
void gs_arena_free(struct gs_arena *arena);

#endif
