#include "codec/json/skip.h"

#include "codec/json/bytes.h"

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
    quotes = gs_running_parity(quotes) ^ -carry->is_in_string;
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
    return followers & ~(closers | spaces | gs_test64(tests.equal, bytes, ',') |
                         gs_test64(tests.equal, bytes, ':'));
}

GS_ALWAYS_INLINE void skip_brackets(struct gs_json *json, struct gs_byte_tests tests)
{
    size_t size = (size_t)(json->end - json->at), depth = 0;
    struct carry carry = { 0 };
    char spare[2 * GS_SIGHT];

    for (size_t done = 0; done < size; done += sizeof(spare)) {
        const char *bytes = in_sight(json->at + done, json->end, spare, sizeof(spare));
        uint64_t escaped = escaped_bytes(gs_test64(tests.equal, bytes, '\\'), &carry);
        uint64_t quotes = gs_test64(tests.equal, bytes, '"') & ~escaped;
        uint64_t outside = ~string_bytes(quotes, &carry);
        uint64_t openers = gs_test64(tests.bracket, bytes, '[') & outside;
        uint64_t closers = gs_test64(tests.bracket, bytes, ']') & outside;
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

GS_ALWAYS_INLINE bool skip_flat(struct gs_json *json, struct gs_byte_tests tests)
{
    uint32_t quotes = 0;

    for (const char *at = json->at + 1; json->end - at >= GS_SIGHT; at += GS_SIGHT) {
        uint32_t stops = tests.bracket(at, '[') | tests.bracket(at, ']') | tests.equal(at, '\\');

        quotes ^= tests.equal(at, '"') & ((stops & -stops) - 1);
        if (!stops)
            continue;
        at += __builtin_ctz(stops);
        if (*at != '}' || __builtin_parity(quotes))
            return false;
        json->at = at + 1;
        return true;
    }
    return false;
}

GS_TARGET_AVX2 static bool skip_flat_avx2(struct gs_json *json)
{
    return skip_flat(json, GS_AVX2_TESTS);
}

GS_TARGET_AVX2 static void skip_string_avx2(struct gs_json *json)
{
    skip_string(json, GS_AVX2_TESTS);
}

GS_TARGET_AVX2 static void skip_brackets_avx2(struct gs_json *json)
{
    skip_brackets(json, GS_AVX2_TESTS);
}

void gs_json_skip_string(struct gs_json *json)
{
    if (gs_cpu_has_avx2())
        skip_string_avx2(json);
    else
        skip_string(json, GS_PORTABLE_TESTS);
}

void gs_json_skip_brackets(struct gs_json *json)
{
    if (gs_cpu_has_avx2())
        skip_brackets_avx2(json);
    else
        skip_brackets(json, GS_PORTABLE_TESTS);
}

bool gs_json_skip_flat_object(struct gs_json *json)
{
    return gs_cpu_has_avx2() ? skip_flat_avx2(json) : skip_flat(json, GS_PORTABLE_TESTS);
}
