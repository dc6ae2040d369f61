#include "codec/parquet/encoder.h"

#include <isa-l/crc.h>
#include <math.h>
#include <zstd.h>

#include "base/text.h"
#include "codec/parquet/format.h"

enum {
    PAGE_ROWS = 32768,
    ZSTD_LEVEL = 1,
    /* Longer bounds, such as C++ kernel names, would swell the footer. */
    MAX_BOUND_BYTES = 256,
};

int32_t gs_parquet_stored_type(enum gs_value_type type)
{
    if (gs_parquet_is_number(type))
        return type == GS_VALUE_INTEGER ? GS_PARQUET_INT64 : GS_PARQUET_DOUBLE;
    return GS_PARQUET_BYTE_ARRAY;
}

/* The text's place in the dictionary, or -1 when memory runs out. */
static int64_t add_text(struct gs_parquet_encoder *encoder, struct gs_slice text)
{
    int64_t index = gs_string_find(&encoder->dictionary, text);

    if (index >= 0)
        return index;
    /* Other readers refuse the whole column if one string is not UTF-8. */
    if (encoder->column->type == GS_VALUE_TEXT && !gs_utf8_is_clean(text)) {
        gs_buffer_clear(&encoder->repaired);
        gs_utf8_repair(&encoder->repaired, text);
        if (encoder->repaired.failed)
            return -1;
        text = (struct gs_slice){ encoder->repaired.data, encoder->repaired.size };
        encoder->repaired_texts++;
    }
    return gs_string_add(&encoder->dictionary, text);
}

bool gs_parquet_encoder_add(struct gs_parquet_encoder *encoder, union gs_parquet_input input,
                            size_t first, size_t count)
{
    enum gs_value_type type = encoder->column->type;

    if (!gs_vector_reserve(&encoder->present, encoder->present.count + count) ||
        !gs_vector_reserve(&encoder->words, encoder->words.count + count))
        return false;

    uint8_t *present = encoder->present.items + encoder->present.count;
    uint64_t *word = encoder->words.items + encoder->words.count;

    for (size_t row = first; row < first + count; row++) {
        bool is_present;

        if (type == GS_VALUE_INTEGER) {
            is_present = input.integers[row] != GS_NONE;
            *word = (uint64_t)input.integers[row];
        } else if (type == GS_VALUE_REAL) {
            is_present = !isnan(input.reals[row]);
            memcpy(word, &input.reals[row], sizeof(*word));
        } else {
            is_present = input.texts[row].data != NULL;

            int64_t index = is_present ? add_text(encoder, input.texts[row]) : 0;

            if (index < 0)
                return false;
            *word = (uint64_t)index;
        }
        *present++ = is_present;
        word += is_present;
    }
    encoder->present.count += count;
    encoder->words.count = (size_t)(word - encoder->words.items);
    return true;
}

/* Starts a bit-packed run of `count` values, and returns its zeroed bytes. */
static uint8_t *add_packed_run(struct gs_buffer *out, size_t count, unsigned width)
{
    size_t groups = (count + 7) / 8;

    gs_parquet_add_varint(out, groups << 1 | 1);

    uint8_t *bytes = (uint8_t *)gs_buffer_extend(out, groups * width);

    return bytes ? memset(bytes, 0, groups * width) : NULL;
}

/* Returns how many of the rows are present. */
static size_t add_levels(struct gs_buffer *out, const uint8_t *present, size_t rows)
{
    size_t start = out->size, count = 0;
    uint32_t size = 0;

    for (size_t i = 0; i < rows; i++)
        count += present[i];
    gs_buffer_add(out, &size, sizeof(size));
    if (count == 0 || count == rows) {
        gs_parquet_add_varint(out, rows << 1);
        gs_buffer_add_char(out, (char)present[0]);
    } else {
        uint8_t *bits = add_packed_run(out, rows, 1);

        for (size_t i = 0; bits && i < rows; i++)
            bits[i / 8] |= (uint8_t)(present[i] << i % 8);
    }
    size = (uint32_t)(out->size - start - sizeof(size));
    if (!out->failed)
        memcpy(out->data + start, &size, sizeof(size));
    return count;
}

/* Whole bytes, not the fewest bits, so that zstd can find repeated sequences. */
static void add_indexes(struct gs_buffer *out, const uint64_t *indexes, size_t count,
                        size_t dictionary_size)
{
    unsigned bytes = 1;

    while (dictionary_size > 1ULL << 8 * bytes)
        bytes++;
    gs_buffer_add_char(out, (char)(8 * bytes));

    uint8_t *packed = count ? add_packed_run(out, count, 8 * bytes) : NULL;

    for (size_t i = 0; packed && i < count * bytes; i += bytes, indexes++) {
        for (unsigned byte = 0; byte < bytes; byte++)
            packed[i + byte] = (uint8_t)(*indexes >> 8 * byte);
    }
}

/* Moves out->page, compressed and with its header, to the end of out->bytes. */
static bool finish_page(struct gs_parquet_encoded *out, enum gs_parquet_page_type type,
                        size_t values, enum gs_parquet_encoding encoding)
{
    size_t size = out->page.size, bound = ZSTD_compressBound(size), start = out->bytes.size;
    uint8_t *stored = gs_parquet_room(&out->compressed, bound);

    if (!out->zstd)
        out->zstd = ZSTD_createCCtx();
    if (!stored || !out->zstd || out->page.failed)
        return false;

    size_t stored_size =
        ZSTD_compressCCtx(out->zstd, stored, bound, out->page.data, size, ZSTD_LEVEL);
    bool is_data = type == GS_PARQUET_DATA_PAGE;
    struct gs_thrift_writer header = { &out->bytes }, detail;

    if (ZSTD_isError(stored_size))
        return false;
    gs_thrift_add_i32(&header, GS_PARQUET_HEADER_TYPE, type);
    gs_thrift_add_i32(&header, GS_PARQUET_HEADER_SIZE, (int32_t)size);
    gs_thrift_add_i32(&header, GS_PARQUET_HEADER_STORED_SIZE, (int32_t)stored_size);
    gs_thrift_add_i32(&header, GS_PARQUET_HEADER_CRC,
                      (int32_t)crc32_gzip_refl(0, stored, stored_size));
    detail = gs_thrift_add_struct(&header,
                                  is_data ? GS_PARQUET_HEADER_DATA : GS_PARQUET_HEADER_DICTIONARY);
    gs_thrift_add_i32(&detail, GS_PARQUET_V1_VALUES, (int32_t)values);
    gs_thrift_add_i32(&detail, GS_PARQUET_V1_ENCODING, encoding);
    if (is_data) {
        gs_thrift_add_i32(&detail, GS_PARQUET_V1_DEFINITION_ENCODING, GS_PARQUET_RLE);
        gs_thrift_add_i32(&detail, GS_PARQUET_V1_REPETITION_ENCODING, GS_PARQUET_RLE);
    }
    gs_thrift_end(&detail);
    gs_thrift_end(&header);
    out->size_before_compression += out->bytes.size - start + size;
    gs_buffer_add(&out->bytes, stored, stored_size);
    gs_buffer_clear(&out->page);
    return !out->bytes.failed;
}

static size_t dictionary_size(const struct gs_parquet_encoder *encoder)
{
    return encoder->dictionary.ends.count;
}

static bool add_dictionary_page(const struct gs_parquet_encoder *encoder,
                                struct gs_parquet_encoded *out)
{
    for (size_t i = 0; i < dictionary_size(encoder); i++) {
        struct gs_slice text = gs_string_at(&encoder->dictionary, i);
        uint32_t size = (uint32_t)text.size;

        gs_buffer_add(&out->page, &size, sizeof(size));
        gs_buffer_add(&out->page, text.data, text.size);
    }
    return finish_page(out, GS_PARQUET_DICTIONARY_PAGE, dictionary_size(encoder), GS_PARQUET_PLAIN);
}

static bool add_data_pages(const struct gs_parquet_encoder *encoder, struct gs_parquet_encoded *out)
{
    const uint64_t *words = encoder->words.items;
    size_t entries = dictionary_size(encoder);

    for (size_t row = 0; row < encoder->present.count; row += PAGE_ROWS) {
        size_t rows = gs_min_size(PAGE_ROWS, encoder->present.count - row);
        size_t count = add_levels(&out->page, encoder->present.items + row, rows);

        if (entries)
            add_indexes(&out->page, words, count, entries);
        else
            gs_buffer_add(&out->page, words, count * sizeof(*words));
        words += count;
        if (!finish_page(out, GS_PARQUET_DATA_PAGE, rows,
                         entries ? GS_PARQUET_RLE_DICTIONARY : GS_PARQUET_PLAIN))
            return false;
    }
    return true;
}

static void add_bounds(struct gs_thrift_writer *statistics, const void *least, size_t least_size,
                       const void *greatest, size_t greatest_size)
{
    if (gs_max_size(least_size, greatest_size) > MAX_BOUND_BYTES)
        return;
    gs_thrift_add_binary(statistics, GS_PARQUET_STATISTICS_MAX,
                         (struct gs_slice){ greatest, greatest_size });
    gs_thrift_add_binary(statistics, GS_PARQUET_STATISTICS_MIN,
                         (struct gs_slice){ least, least_size });
}

static void add_integer_bounds(const struct gs_parquet_encoder *encoder,
                               struct gs_thrift_writer *statistics)
{
    int64_t least = INT64_MAX, greatest = INT64_MIN;

    for (size_t i = 0; i < encoder->words.count; i++) {
        least = gs_min(least, (int64_t)encoder->words.items[i]);
        greatest = gs_max(greatest, (int64_t)encoder->words.items[i]);
    }
    add_bounds(statistics, &least, sizeof(least), &greatest, sizeof(greatest));
}

static void add_real_bounds(const struct gs_parquet_encoder *encoder,
                            struct gs_thrift_writer *statistics)
{
    double least = INFINITY, greatest = -INFINITY;

    for (size_t i = 0; i < encoder->words.count; i++) {
        double value;

        memcpy(&value, &encoder->words.items[i], sizeof(value));
        least = value < least ? value : least;
        greatest = value > greatest ? value : greatest;
    }
    /* The format wants a bound of zero to cover both its signs. */
    least = least == 0 ? -0.0 : least;
    greatest = greatest == 0 ? 0.0 : greatest;
    add_bounds(statistics, &least, sizeof(least), &greatest, sizeof(greatest));
}

static bool is_before(struct gs_slice a, struct gs_slice b)
{
    int order = memcmp(a.data, b.data, gs_min_size(a.size, b.size));

    return order ? order < 0 : a.size < b.size;
}

static void add_text_bounds(const struct gs_parquet_encoder *encoder,
                            struct gs_thrift_writer *statistics)
{
    struct gs_slice least = gs_string_at(&encoder->dictionary, 0), greatest = least;

    for (size_t i = 1; i < dictionary_size(encoder); i++) {
        struct gs_slice text = gs_string_at(&encoder->dictionary, i);

        least = is_before(text, least) ? text : least;
        greatest = is_before(greatest, text) ? text : greatest;
    }
    add_bounds(statistics, least.data, least.size, greatest.data, greatest.size);
}

static void add_statistics(const struct gs_parquet_encoder *encoder, struct gs_thrift_writer fields)
{
    gs_thrift_add_i64(&fields, GS_PARQUET_STATISTICS_NULLS,
                      (int64_t)(encoder->present.count - encoder->words.count));
    if (dictionary_size(encoder))
        add_text_bounds(encoder, &fields);
    else if (encoder->words.count && encoder->column->type == GS_VALUE_INTEGER)
        add_integer_bounds(encoder, &fields);
    else if (encoder->words.count)
        add_real_bounds(encoder, &fields);
    gs_thrift_end(&fields);
}

static void describe_chunk(const struct gs_parquet_encoder *encoder,
                           const struct gs_parquet_encoded *pages, int64_t offset,
                           int64_t dictionary_bytes, struct gs_buffer *out)
{
    struct gs_thrift_writer chunk = { out }, fields;

    gs_thrift_add_i64(&chunk, GS_PARQUET_CHUNK_FILE_OFFSET, 0); /* required, but has no use */
    fields = gs_thrift_add_struct(&chunk, GS_PARQUET_CHUNK_METADATA);
    gs_thrift_add_i32(&fields, GS_PARQUET_COLUMN_TYPE,
                      gs_parquet_stored_type(encoder->column->type));
    gs_thrift_add_list(&fields, GS_PARQUET_COLUMN_ENCODINGS, GS_THRIFT_I32,
                       dictionary_bytes ? 3 : 2);
    gs_thrift_add_integer_element(out, GS_PARQUET_PLAIN);
    gs_thrift_add_integer_element(out, GS_PARQUET_RLE);
    if (dictionary_bytes)
        gs_thrift_add_integer_element(out, GS_PARQUET_RLE_DICTIONARY);
    gs_thrift_add_list(&fields, GS_PARQUET_COLUMN_PATH, GS_THRIFT_BINARY, 1);
    gs_thrift_add_binary_element(out, gs_slice_of(encoder->column->name));
    gs_thrift_add_i32(&fields, GS_PARQUET_COLUMN_CODEC, GS_PARQUET_ZSTD);
    gs_thrift_add_i64(&fields, GS_PARQUET_COLUMN_VALUES, (int64_t)encoder->present.count);
    gs_thrift_add_i64(&fields, GS_PARQUET_COLUMN_SIZE, (int64_t)pages->size_before_compression);
    gs_thrift_add_i64(&fields, GS_PARQUET_COLUMN_STORED_SIZE, (int64_t)pages->bytes.size);
    gs_thrift_add_i64(&fields, GS_PARQUET_COLUMN_DATA_OFFSET, offset + dictionary_bytes);
    if (dictionary_bytes)
        gs_thrift_add_i64(&fields, GS_PARQUET_COLUMN_DICTIONARY_OFFSET, offset);
    add_statistics(encoder, gs_thrift_add_struct(&fields, GS_PARQUET_COLUMN_STATISTICS));
    gs_thrift_end(&fields);
    gs_thrift_end(&chunk);
}

bool gs_parquet_encoder_flush(struct gs_parquet_encoder *encoder, uint64_t offset,
                              struct gs_parquet_encoded *out, struct gs_buffer *metadata)
{
    gs_buffer_clear(&out->bytes);
    out->size_before_compression = 0;
    if (dictionary_size(encoder) && !add_dictionary_page(encoder, out))
        return false;

    size_t dictionary_bytes = out->bytes.size;

    if (!add_data_pages(encoder, out))
        return false;
    describe_chunk(encoder, out, (int64_t)offset, (int64_t)dictionary_bytes, metadata);
    encoder->present.count = encoder->words.count = 0;
    gs_string_set_free(&encoder->dictionary);
    return !metadata->failed;
}

void gs_parquet_encoder_free(struct gs_parquet_encoder *encoder)
{
    gs_vector_free(&encoder->present);
    gs_vector_free(&encoder->words);
    gs_string_set_free(&encoder->dictionary);
    gs_buffer_free(&encoder->repaired);
}

void gs_parquet_encoded_free(struct gs_parquet_encoded *encoded)
{
    gs_buffer_free(&encoded->bytes);
    gs_buffer_free(&encoded->page);
    free(encoded->compressed.data);
    ZSTD_freeCCtx(encoded->zstd);
}
