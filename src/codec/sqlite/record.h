/* SQLite's numbers and records (https://sqlite.org/fileformat2.html). A record is a header, which
 * holds its own size and a serial type for each field, and then the fields' bytes. */
#ifndef GS_CODEC_SQLITE_RECORD_H
#define GS_CODEC_SQLITE_RECORD_H

#include <endian.h>
#include <math.h>
#include <string.h>

#include "base/basics.h"

enum {
    /* Every buffer of file bytes has this many to spare, so that loads may be wide and checks may
     * come after them. */
    GS_SQLITE_PADDING = 128
};

/* Types 1 to 6 are integers. From GS_SERIAL_BYTES on, even types are blobs and odd ones text. */
enum {
    GS_SERIAL_NULL = 0,
    GS_SERIAL_REAL = 7,
    GS_SERIAL_ZERO = 8,
    GS_SERIAL_ONE = 9,
    GS_SERIAL_BYTES = 12,
};

enum gs_sqlite_kind {
    GS_SQLITE_NULL,
    GS_SQLITE_INTEGER,
    GS_SQLITE_REAL,
    GS_SQLITE_TEXT,
    GS_SQLITE_BLOB,
};

struct gs_sqlite_value {
    enum gs_sqlite_kind kind;
    int64_t integer;
    double real;
    struct gs_slice bytes;
};

/* Where a value lies in its record. */
struct gs_sqlite_field {
    uint32_t type;
    uint32_t offset;
};

static inline uint32_t gs_sqlite_u16(const uint8_t *at)
{
    uint16_t value;

    memcpy(&value, at, sizeof(value));
    return be16toh(value);
}

static inline uint32_t gs_sqlite_u32(const uint8_t *at)
{
    uint32_t value;

    memcpy(&value, at, sizeof(value));
    return be32toh(value);
}

static inline uint64_t gs_sqlite_u64(const uint8_t *at)
{
    uint64_t value;

    memcpy(&value, at, sizeof(value));
    return be64toh(value);
}

/* Reads one to nine bytes and moves past them. */
static inline uint64_t gs_sqlite_varint(const uint8_t **at)
{
    uint64_t value = 0;

    for (int i = 0; i < 8; i++) {
        uint8_t byte = *(*at)++;

        if (byte < 0x80)
            return value << 7 | byte;
        value = value << 7 | (byte & 0x7FU);
    }
    return value << 8 | *(*at)++;
}

static inline uint64_t gs_sqlite_serial_size(uint64_t type)
{
    static const uint8_t sizes[GS_SERIAL_BYTES] = { 0, 1, 2, 3, 4, 6, 8, 8 };

    return type < GS_SERIAL_BYTES ? sizes[type] : (type - GS_SERIAL_BYTES) / 2;
}

static inline bool gs_sqlite_is_integer_or_null(uint32_t type)
{
    return (type <= GS_SERIAL_ONE) & (type != GS_SERIAL_REAL);
}

/* The value of such a type, or GS_NONE, without a branch: widths vary from row to row. */
static inline int64_t gs_sqlite_integer(uint32_t type, const uint8_t *at)
{
    static const struct {
        int64_t shift, kept, constant;
    } forms[] = {
        { 0, 0, GS_NONE }, { 56, -1, 0 }, { 48, -1, 0 }, { 40, -1, 0 }, { 32, -1, 0 },
        { 16, -1, 0 },     { 0, -1, 0 },  { 0, 0, 0 },   { 0, 0, 0 },   { 0, 0, 1 },
    };

    return ((int64_t)gs_sqlite_u64(at) >> forms[type].shift & forms[type].kept) |
           forms[type].constant;
}

static inline struct gs_sqlite_value gs_sqlite_decode(uint32_t type, const uint8_t *at)
{
    struct gs_sqlite_value value = { GS_SQLITE_NULL };

    if (type >= GS_SERIAL_BYTES) {
        value.kind = type % 2 ? GS_SQLITE_TEXT : GS_SQLITE_BLOB;
        value.bytes = (struct gs_slice){ (const char *)at, gs_sqlite_serial_size(type) };
    } else if (type == GS_SERIAL_REAL) {
        uint64_t bits = gs_sqlite_u64(at);

        memcpy(&value.real, &bits, sizeof(bits));
        value.kind = isnan(value.real) ? GS_SQLITE_NULL : GS_SQLITE_REAL;
    } else if (type != GS_SERIAL_NULL && type <= GS_SERIAL_ONE) {
        value.kind = GS_SQLITE_INTEGER;
        value.integer = gs_sqlite_integer(type, at);
    }
    return value;
}

/* Locates up to `capacity` fields of a record of `size` bytes, whose header must be at hand, and
 * sets `*count` to how many. False if the header does not add up to the size. */
static inline bool gs_sqlite_locate_fields(const uint8_t *record, uint32_t size,
                                           struct gs_sqlite_field *fields, size_t capacity,
                                           size_t *count)
{
    const uint8_t *at = record;
    uint64_t offset = gs_sqlite_varint(&at);
    size_t found = 0;

    if (offset > size)
        return false;

    const uint8_t *end = record + offset;

    while (at < end) {
        uint64_t type = gs_sqlite_varint(&at);

        if (found < capacity)
            fields[found++] = (struct gs_sqlite_field){ (uint32_t)type, (uint32_t)offset };
        offset += gs_sqlite_serial_size(type);
        if (offset > size)
            return false;
    }
    *count = found;
    return at == end && offset == size;
}

#endif
