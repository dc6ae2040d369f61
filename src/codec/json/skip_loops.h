/* The loops behind skip.h, for callers that inline them. */
#ifndef GS_CODEC_JSON_SKIP_LOOPS_H
#define GS_CODEC_JSON_SKIP_LOOPS_H

#include "codec/json/bytes.h"
#include "codec/json/reader.h"

/* Near the end, bytes are looked at in a copy that spaces fill up. */
GS_ALWAYS_INLINE const char *in_sight(const char *at, const char *end, char *spare, size_t size)
{
    if ((size_t)(end - at) >= size)
        return at;
    memset(spare, ' ', size);
    return memcpy(spare, at, (size_t)(end - at));
}

GS_ALWAYS_INLINE void skip_string(struct gs_json *json, struct gs_byte_tests tests)
{
    size_t size = (size_t)(json->end - json->at);
    char spare[GS_SIGHT];

    for (size_t done = 1; done < size;) {
        const char *bytes = in_sight(json->at + done, json->end, spare, sizeof(spare));
        uint32_t stops = tests.equal(bytes, '"') | tests.equal(bytes, '\\');

        if (!stops) {
            done += GS_SIGHT;
            continue;
        }
        done += (size_t)__builtin_ctz(stops);
        if (json->at[done] == '"') {
            json->at += done + 1;
            return;
        }
        done += 2;
    }
    json->state = GS_JSON_CUT_OFF;
}

/* What one block of 64 bytes hands to the next, each in the lowest bit. */
struct carry {
    uint64_t is_escaped, is_in_string, follows_string;
};

GS_ALWAYS_INLINE uint64_t equal64(const char *bytes, char byte, struct gs_byte_tests tests)
{
    return tests.equal(bytes, byte) | (uint64_t)tests.equal(bytes + GS_SIGHT, byte) << GS_SIGHT;
}

GS_ALWAYS_INLINE uint64_t escaped_bytes(uint64_t backslashes, struct carry *carry)
{
    uint64_t escaped = carry->is_escaped;

    carry->is_escaped = 0;
    for (backslashes &= ~escaped; backslashes;) {
        uint64_t first = backslashes & -backslashes;

        escaped |= first << 1;
        carry->is_escaped = first >> 63;
        backslashes &= ~(first | first << 1);
    }
    return escaped;
}

/* From each opening quote to just before its partner. */
GS_ALWAYS_INLINE uint64_t string_bytes(uint64_t quotes, struct carry *carry)
{
    for (unsigned shift = 1; shift < 64; shift *= 2)
        quotes ^= quotes << shift;
    quotes ^= -carry->is_in_string;
    carry->is_in_string = quotes >> 63;
    return quotes;
}

/* A stray quote turns all later strings inside out. That shows as a string that runs on into a
 * word, which stops the skip before it swallows the rest of the file. */
GS_ALWAYS_INLINE uint64_t misplaced_bytes(const char *bytes, uint64_t string_ends, uint64_t closers,
                                          struct carry *carry, struct gs_byte_tests tests)
{
    uint64_t followers = string_ends << 1 | carry->follows_string;
    uint64_t spaces = tests.within(bytes, '\t', ' ') |
                      (uint64_t)tests.within(bytes + GS_SIGHT, '\t', ' ') << GS_SIGHT;

    carry->follows_string = string_ends >> 63;
    return followers &
           ~(closers | spaces | equal64(bytes, ',', tests) | equal64(bytes, ':', tests));
}

GS_ALWAYS_INLINE void skip_brackets(struct gs_json *json, struct gs_byte_tests tests)
{
    size_t size = (size_t)(json->end - json->at), depth = 0;
    struct carry carry = { 0 };
    char spare[2 * GS_SIGHT];

    for (size_t done = 0; done < size; done += sizeof(spare)) {
        const char *bytes = in_sight(json->at + done, json->end, spare, sizeof(spare));
        uint64_t escaped = escaped_bytes(equal64(bytes, '\\', tests), &carry);
        uint64_t quotes = equal64(bytes, '"', tests) & ~escaped;
        uint64_t outside = ~string_bytes(quotes, &carry);
        uint64_t openers = (equal64(bytes, '{', tests) | equal64(bytes, '[', tests)) & outside;
        uint64_t closers = (equal64(bytes, '}', tests) | equal64(bytes, ']', tests)) & outside;
        uint64_t misplaced = misplaced_bytes(bytes, quotes & outside, closers, &carry, tests);
        uint64_t sound = (misplaced & -misplaced) - 1;

        for (uint64_t brackets = (openers | closers) & sound; brackets; brackets &= brackets - 1) {
            size_t place = (size_t)__builtin_ctzll(brackets);

            depth += (openers >> place & 1) * 2 - 1;
            if (depth == 0) {
                json->at += done + place + 1;
                return;
            }
        }
        if (misplaced) {
            json->state = GS_JSON_BROKEN;
            return;
        }
    }
    json->state = GS_JSON_CUT_OFF;
}

#endif
