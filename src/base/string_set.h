/* Numbers distinct strings 0, 1, 2... and keeps a copy of each. A zeroed set is empty. */
#ifndef GS_BASE_STRING_SET_H
#define GS_BASE_STRING_SET_H

#include "base/buffer.h"
#include "base/vector.h"

struct gs_string_set {
    struct gs_buffer bytes;   /* the strings, each with a terminator */
    GS_VECTOR(uint64_t) ends; /* one past each terminator */
    uint64_t *slots;          /* 32 bits of hash above the number plus one, or 0 */
    size_t slot_mask;
};

/* The string's number, or -1. */
int64_t gs_string_find(const struct gs_string_set *set, struct gs_slice text);
/* The string's number, which is the old count for a new one. -1 when memory runs out. */
int64_t gs_string_add(struct gs_string_set *set, struct gs_slice text);
/* Terminated, and valid until the next string is added. */
struct gs_slice gs_string_at(const struct gs_string_set *set, size_t number);
void gs_string_set_free(struct gs_string_set *set);

#endif
