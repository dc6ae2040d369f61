#include "codec/parquet/thrift.h"

enum {
    MAX_DEPTH = 32,
    /* A header byte has the type in its low half, and a count or an id step in its high half. */
    TYPE_MASK = 0x0F,
    LONG_COUNT = 15,
    MAX_ID_STEP = 15,
};

static bool is_boolean(int type)
{
    return type == GS_THRIFT_TRUE || type == GS_THRIFT_FALSE;
}

static bool read_field_header(struct gs_thrift_reader *fields)
{
    int header = (int)gs_parquet_fixed(fields->in, 1);

    if (header == GS_THRIFT_STOP)
        return false;
    fields->type = header & TYPE_MASK;
    fields->id =
        (int16_t)(header >> 4 ? fields->id + (header >> 4) : gs_parquet_zigzag(fields->in));
    fields->unread = !is_boolean(fields->type); /* a boolean field is all in its header */
    return !fields->in->failed;
}

static size_t read_list_header(struct gs_parquet_bytes *in, int *element)
{
    uint64_t header = gs_parquet_fixed(in, 1);
    uint64_t count = header >> 4 == LONG_COUNT ? gs_parquet_varint(in) : header >> 4;

    *element = (int)(header & TYPE_MASK);
    if (count > gs_parquet_left(in))
        gs_parquet_reject(in);
    return in->failed ? 0 : count;
}

/* NOLINTBEGIN(misc-no-recursion): bounded by MAX_DEPTH */
static void skip_value(struct gs_parquet_bytes *in, int type, int depth);

static void skip_container(struct gs_parquet_bytes *in, int type, int depth)
{
    if (type == GS_THRIFT_STRUCT) {
        for (struct gs_thrift_reader fields = { in }; read_field_header(&fields);) {
            if (fields.unread)
                skip_value(in, fields.type, depth);
        }
    } else if (type == GS_THRIFT_MAP) {
        uint64_t count = gs_parquet_varint(in);
        int types = count ? (int)gs_parquet_fixed(in, 1) : 0;

        for (; count && !in->failed; count--) {
            skip_value(in, types >> 4, depth);
            skip_value(in, types & TYPE_MASK, depth);
        }
    } else {
        int element;

        for (size_t count = read_list_header(in, &element); count && !in->failed; count--)
            skip_value(in, element, depth);
    }
}

static void skip_value(struct gs_parquet_bytes *in, int type, int depth)
{
    if (is_boolean(type) || type == GS_THRIFT_BYTE)
        gs_parquet_take(in, 1);
    else if (type >= GS_THRIFT_I16 && type <= GS_THRIFT_I64)
        gs_parquet_varint(in);
    else if (type == GS_THRIFT_DOUBLE)
        gs_parquet_take(in, 8);
    else if (type == GS_THRIFT_UUID)
        gs_parquet_take(in, 16);
    else if (type == GS_THRIFT_BINARY)
        gs_parquet_take(in, gs_parquet_varint(in));
    else if (type >= GS_THRIFT_LIST && type <= GS_THRIFT_STRUCT && depth < MAX_DEPTH)
        skip_container(in, type, depth + 1);
    else
        gs_parquet_reject(in);
}
/* NOLINTEND(misc-no-recursion) */

bool gs_thrift_next(struct gs_thrift_reader *fields)
{
    if (fields->unread)
        skip_value(fields->in, fields->type, 0);
    return read_field_header(fields);
}

static void claim(struct gs_thrift_reader *fields, bool is_right_type)
{
    fields->unread = false;
    if (!is_right_type)
        gs_parquet_reject(fields->in);
}

int64_t gs_thrift_integer(struct gs_thrift_reader *fields)
{
    claim(fields, fields->type >= GS_THRIFT_I16 && fields->type <= GS_THRIFT_I64);
    return gs_parquet_zigzag(fields->in);
}

int32_t gs_thrift_size(struct gs_thrift_reader *fields)
{
    int64_t value = gs_thrift_integer(fields);

    if (value >= 0 && value <= INT32_MAX)
        return (int32_t)value;
    gs_parquet_reject(fields->in);
    return 0;
}

struct gs_slice gs_thrift_binary(struct gs_thrift_reader *fields)
{
    claim(fields, fields->type == GS_THRIFT_BINARY);
    return gs_parquet_slice(gs_parquet_take(fields->in, gs_parquet_varint(fields->in)));
}

struct gs_thrift_reader gs_thrift_struct(struct gs_thrift_reader *fields)
{
    claim(fields, fields->type == GS_THRIFT_STRUCT);
    return (struct gs_thrift_reader){ fields->in };
}

size_t gs_thrift_list(struct gs_thrift_reader *fields, enum gs_thrift_type element)
{
    int found;
    size_t count = read_list_header(fields->in, &found);

    claim(fields, fields->type == GS_THRIFT_LIST && (count == 0 || found == (int)element));
    return fields->in->failed ? 0 : count;
}

void gs_thrift_add_integer_element(struct gs_buffer *out, int64_t value)
{
    gs_parquet_add_varint(out, (uint64_t)value << 1 ^ (value < 0 ? UINT64_MAX : 0));
}

void gs_thrift_add_binary_element(struct gs_buffer *out, struct gs_slice value)
{
    gs_parquet_add_varint(out, value.size);
    gs_buffer_add(out, value.data, value.size);
}

static void add_field_header(struct gs_thrift_writer *fields, int id, int type)
{
    int step = id - fields->id;

    gs_buffer_add_char(fields->out, (char)(step <= MAX_ID_STEP ? step << 4 | type : type));
    if (step > MAX_ID_STEP)
        gs_thrift_add_integer_element(fields->out, id);
    fields->id = id;
}

void gs_thrift_add_i32(struct gs_thrift_writer *fields, int id, int32_t value)
{
    add_field_header(fields, id, GS_THRIFT_I32);
    gs_thrift_add_integer_element(fields->out, value);
}

void gs_thrift_add_i64(struct gs_thrift_writer *fields, int id, int64_t value)
{
    add_field_header(fields, id, GS_THRIFT_I64);
    gs_thrift_add_integer_element(fields->out, value);
}

void gs_thrift_add_binary(struct gs_thrift_writer *fields, int id, struct gs_slice value)
{
    add_field_header(fields, id, GS_THRIFT_BINARY);
    gs_thrift_add_binary_element(fields->out, value);
}

struct gs_thrift_writer gs_thrift_add_struct(struct gs_thrift_writer *fields, int id)
{
    add_field_header(fields, id, GS_THRIFT_STRUCT);
    return (struct gs_thrift_writer){ fields->out };
}

void gs_thrift_add_list(struct gs_thrift_writer *fields, int id, enum gs_thrift_type element,
                        size_t count)
{
    add_field_header(fields, id, GS_THRIFT_LIST);
    gs_buffer_add_char(fields->out, (char)(gs_min_size(count, LONG_COUNT) << 4 | element));
    if (count >= LONG_COUNT)
        gs_parquet_add_varint(fields->out, count);
}

void gs_thrift_end(struct gs_thrift_writer *fields)
{
    gs_buffer_add_char(fields->out, GS_THRIFT_STOP);
}
