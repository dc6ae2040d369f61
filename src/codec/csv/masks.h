/* Finds a byte in 64 bytes at once: bit i of a mask stands for byte i. */
#ifndef GS_CODEC_CSV_MASKS_H
#define GS_CODEC_CSV_MASKS_H

#include <string.h>

#include "base/basics.h"
#include "base/cpu.h"

#if GS_HAVE_AVX2
#include <immintrin.h>
#endif

enum {
    /* This many bytes must be readable after any text that is parsed. */
    CSV_BLOCK = 64
};

typedef uint64_t csv_match_fn(const char *block, char wanted);

static inline uint64_t csv_load_word(const char *data)
{
    uint64_t word;

    memcpy(&word, data, sizeof(word));
    return word;
}

static inline uint64_t csv_match_portable(const char *block, char wanted)
{
    const uint64_t ones = 0x0101010101010101ULL, low_bits = 0x7F * ones;
    uint64_t mask = 0;

    for (int at = 0; at < CSV_BLOCK; at += 8) {
        uint64_t word = csv_load_word(block + at) ^ (uint8_t)wanted * ones;
        uint64_t zeros = ~(((word & low_bits) + low_bits) | word | low_bits);

        /* The product gathers the high bit of each byte. */
        mask |= (zeros * 0x0002040810204081ULL >> 56) << at;
    }
    return mask;
}

#if GS_HAVE_AVX2
GS_TARGET_AVX2 static inline uint64_t csv_match_avx2(const char *block, char wanted)
{
    __m256i pattern = _mm256_set1_epi8(wanted);
    __m256i low = _mm256_cmpeq_epi8(_mm256_loadu_si256((const void *)block), pattern);
    __m256i high = _mm256_cmpeq_epi8(_mm256_loadu_si256((const void *)(block + 32)), pattern);

    return (uint32_t)_mm256_movemask_epi8(low) | (uint64_t)_mm256_movemask_epi8(high) << 32;
}
#else
#define csv_match_avx2 csv_match_portable
#endif

/* The bits of the first `size` bytes. */
static inline uint64_t csv_first_bits(size_t size)
{
    return size < CSV_BLOCK ? (UINT64_C(1) << size) - 1 : UINT64_MAX;
}

#endif
