/* Picks chosen members out of many objects that look alike. One program wrote them, so the text
 * between their values repeats to the byte. A picker learns those layouts, and then checks each
 * stretch with one comparison in place of parsing it. What it has learnt changes only its speed. */
#ifndef GS_CODEC_JSON_PICKER_H
#define GS_CODEC_JSON_PICKER_H

#include "codec/json/reader.h"

struct gs_json_choice {
    const char *key;
    unsigned char field; /* 1 to 63; several keys may share one */
    bool is_inner;
};

/* One thread's. Set the first three members in a zeroed one. */
struct gs_json_picker {
    const struct gs_json_choice *choices;
    size_t choice_count;
    const char *inner_key; /* of the member whose own members are the inner choices */
    struct gs_json_step *steps, *first;
    size_t step_count;
};

/* Where a value stands, from the start of its object. */
struct gs_json_place {
    uint32_t at, size;
};

/* Reads the object at the cursor. Returns a bit for each field that it has, and sets their places.
 * If the object is not whole, these are the fields before the fault. places[0] is scratch space. */
uint64_t gs_json_pick(struct gs_json_picker *picker, struct gs_json *json,
                      struct gs_json_place *places);
void gs_json_picker_free(struct gs_json_picker *picker);

/* The number in the last 1 to 8 of the bytes, or UINT32_MAX if they are not all digits. */
static inline uint64_t gs_json_eight_digits(uint64_t bytes, size_t count)
{
    bytes = (bytes ^ 0x3030303030303030) & (UINT64_MAX << (64 - 8 * count));
    if ((bytes | (bytes + 0x0606060606060606)) & 0xF0F0F0F0F0F0F0F0)
        return UINT32_MAX;
    bytes = (bytes * (1 + (10 << 8)) >> 8) & 0x00FF00FF00FF00FF;
    bytes = (bytes * (1 + (100 << 16)) >> 16) & 0x0000FFFF0000FFFF;
    return bytes * (1 + (UINT64_C(10000) << 32)) >> 32;
}

/* The last of them is the highest, as hosts are little-endian. */
static inline uint64_t gs_json_bytes_before(const char *end)
{
    uint64_t bytes;

    memcpy(&bytes, end - sizeof(bytes), sizeof(bytes));
    return bytes;
}

/* -1 unless the place holds 1 to 16 digits, with room to read them a word at a time. */
static inline int64_t gs_json_quick_digits(const char *object, struct gs_json_place place)
{
    const char *end = object + place.at + place.size;

    if (place.size - 1 >= 16 || place.at < 7)
        return -1;

    uint64_t low = gs_json_eight_digits(gs_json_bytes_before(end), gs_min_size(place.size, 8));

    if (place.size <= 8)
        return low == UINT32_MAX ? -1 : (int64_t)low;

    uint64_t high = gs_json_eight_digits(gs_json_bytes_before(end - 8), place.size - 8);

    return low == UINT32_MAX || high == UINT32_MAX ? -1 : (int64_t)(high * 100000000 + low);
}

/* These are gs_json_integer and gs_json_microseconds, with a short cut for the usual spellings. */
static inline int64_t gs_json_picked_integer(const char *object, struct gs_json_place place)
{
    int64_t number = gs_json_quick_digits(object, place);

    return number >= 0 ? number
                       : gs_json_integer((struct gs_slice){ object + place.at, place.size });
}

static inline int64_t gs_json_picked_microseconds(const char *object, struct gs_json_place place)
{
    const char *end = object + place.at + place.size;

    if (place.size > 4 && place.at >= 7 && end[-4] == '.') {
        /* The last eight bytes, closed up over the point, are the last seven digits. */
        uint64_t bytes = gs_json_bytes_before(end);
        uint64_t low = gs_json_eight_digits((bytes & 0xFFFFFF0000000000) | (bytes << 32 >> 24),
                                            gs_min_size(place.size, 8) - 1);
        int64_t high =
            place.size <= 8
                ? 0
                : gs_json_quick_digits(object, (struct gs_json_place){ place.at, place.size - 8 });

        if (low != UINT32_MAX && high >= 0 && high < INT64_MAX / 10000000)
            return high * 10000000 + (int64_t)low;
    } else {
        int64_t whole = gs_json_quick_digits(object, place);

        if (whole >= 0 && whole < INT64_MAX / 1000)
            return whole * 1000;
    }
    return gs_json_microseconds((struct gs_slice){ object + place.at, place.size });
}

#endif
