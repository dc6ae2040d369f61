#ifndef GS_BASE_HASH_H
#define GS_BASE_HASH_H

#include "base/basics.h"

/* XXH3. The value is the same on every host, so it may be stored. */
uint64_t gs_hash_bytes(const void *data, size_t size, uint64_t seed);

/* Every input bit affects every output bit. */
static inline uint64_t gs_hash_integer(uint64_t value)
{
    value = (value ^ (value >> 30)) * 0xBF58476D1CE4E5B9ULL;
    value = (value ^ (value >> 27)) * 0x94D049BB133111EBULL;
    return value ^ (value >> 31);
}

#endif
