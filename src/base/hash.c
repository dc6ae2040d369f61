#include "base/hash.h"

#include <xxhash.h>

uint64_t gs_hash_bytes(const void *data, size_t size, uint64_t seed)
{
    /* Mixing the seed in afterwards is faster on long inputs than XXH3's own seeding. */
    return XXH3_64bits(data, size) ^ gs_hash_integer(seed);
}
