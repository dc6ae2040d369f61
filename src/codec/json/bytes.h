/* Looks at 32 bytes at once. A hot loop is an inline function that takes one of the two sets of
 * operations below; it is compiled once with each, and they give the same answers. */
#ifndef GS_CODEC_JSON_BYTES_H
#define GS_CODEC_JSON_BYTES_H

#include <string.h>

#include "base/basics.h"
#include "base/cpu.h"

#if GS_HAVE_AVX2
#include <immintrin.h>
#endif

enum {
    GS_SIGHT = 32
};

/* Each gives a bit for each of the GS_SIGHT bytes at `at`. */
struct gs_byte_tests {
    uint32_t (*equal)(const char *at, char byte);
    uint32_t (*bracket)(const char *at, char square); /* that one, or the curly one like it */
    uint32_t (*within)(const char *at, char least, char most); /* ASCII */
    uint32_t (*same)(const char *at, const char *other);
};

GS_ALWAYS_INLINE uint64_t gs_test64(uint32_t (*test)(const char *at, char byte), const char *at,
                                    char byte)
{
    return test(at, byte) | (uint64_t)test(at + GS_SIGHT, byte) << GS_SIGHT;
}

/* Whether an odd number of bits are set up to each, itself included. */
GS_ALWAYS_INLINE uint64_t gs_running_parity(uint64_t bits)
{
    for (unsigned shift = 1; shift < 64; shift *= 2)
        bits ^= bits << shift;
    return bits;
}

typedef int8_t gs_bytes16 __attribute__((vector_size(16)));

static inline gs_bytes16 gs_load16(const char *at)
{
    gs_bytes16 bytes;

    memcpy(&bytes, at, sizeof(bytes));
    return bytes;
}

/* Packs the results of comparisons, for little-endian hosts. */
static inline uint32_t gs_bits_of(gs_bytes16 first, gs_bytes16 second)
{
    uint64_t words[4];
    uint32_t bits = 0;

    memcpy(words, &first, sizeof(first));
    memcpy(words + 2, &second, sizeof(second));
    for (size_t i = 0; i < 4; i++)
        bits |= (uint32_t)((words[i] & 0x8040201008040201) * 0x0101010101010101 >> 56) << 8 * i;
    return bits;
}

static inline uint32_t gs_equal_portable(const char *at, char byte)
{
    return gs_bits_of(gs_load16(at) == (int8_t)byte, gs_load16(at + 16) == (int8_t)byte);
}

static inline uint32_t gs_bracket_portable(const char *at, char square)
{
    int8_t curly = (int8_t)(square | 0x20);

    return gs_bits_of((gs_load16(at) | 0x20) == curly, (gs_load16(at + 16) | 0x20) == curly);
}

static inline uint32_t gs_within_portable(const char *at, char least, char most)
{
    gs_bytes16 first = gs_load16(at), second = gs_load16(at + 16);

    return gs_bits_of((first >= (int8_t)least) & (first <= (int8_t)most),
                      (second >= (int8_t)least) & (second <= (int8_t)most));
}

static inline uint32_t gs_same_portable(const char *at, const char *other)
{
    return gs_bits_of(gs_load16(at) == gs_load16(other),
                      gs_load16(at + 16) == gs_load16(other + 16));
}

#define GS_PORTABLE_TESTS                                                                \
    ((struct gs_byte_tests){ gs_equal_portable, gs_bracket_portable, gs_within_portable, \
                             gs_same_portable })

#if GS_HAVE_AVX2
GS_TARGET_AVX2 static inline __m256i gs_load32(const char *at)
{
    return _mm256_loadu_si256((const __m256i *)at);
}

/* From memory. GCC 12 would build a constant anew, in three instructions, each time it is used. */
extern const char gs_repeated_bytes[256][GS_SIGHT];

GS_TARGET_AVX2 static inline __m256i gs_repeat32(char byte)
{
    return gs_load32(gs_repeated_bytes[(unsigned char)byte]);
}

GS_TARGET_AVX2 static inline uint32_t gs_equal_avx2(const char *at, char byte)
{
    return (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(gs_load32(at), gs_repeat32(byte)));
}

GS_TARGET_AVX2 static inline uint32_t gs_bracket_avx2(const char *at, char square)
{
    __m256i curled = _mm256_or_si256(gs_load32(at), gs_repeat32(0x20));

    return (uint32_t)_mm256_movemask_epi8(
        _mm256_cmpeq_epi8(curled, gs_repeat32((char)(square | 0x20))));
}

GS_TARGET_AVX2 static inline uint32_t gs_within_avx2(const char *at, char least, char most)
{
    /* The addition moves the range to the bottom of the signed bytes. */
    __m256i moved = _mm256_add_epi8(gs_load32(at), gs_repeat32((char)(128 - least)));

    return (uint32_t)_mm256_movemask_epi8(
        _mm256_cmpgt_epi8(gs_repeat32((char)(most - least - 127)), moved));
}

GS_TARGET_AVX2 static inline uint32_t gs_same_avx2(const char *at, const char *other)
{
    return (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(gs_load32(at), gs_load32(other)));
}

#define GS_AVX2_TESTS \
    ((struct gs_byte_tests){ gs_equal_avx2, gs_bracket_avx2, gs_within_avx2, gs_same_avx2 })
#else
#define GS_AVX2_TESTS GS_PORTABLE_TESTS
#endif

#endif
