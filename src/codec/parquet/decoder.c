#include "codec/parquet/decoder.h"

enum {
    LENGTH_BYTES = 4,
    MAX_INDEX_WIDTH = 32,
};

static int damaged_unless(bool is_whole)
{
    return is_whole ? 0 : GS_PARQUET_DAMAGED;
}

/* What to xor with 32 bits, and then subtract, to widen them with or without their sign. */
static uint64_t sign_bit_of(const struct gs_parquet_field *field)
{
    return field->type == GS_PARQUET_INT32 && !field->is_unsigned ? 1ULL << 31 : 0;
}

static bool read_plain_words(const struct gs_parquet_field *field, struct gs_parquet_bytes *in,
                             size_t count, uint64_t *restrict out)
{
    const uint8_t *data = gs_parquet_take(in, count * field->width).at;
    uint64_t sign = sign_bit_of(field);

    if (in->failed)
        return false;
    if (field->width == sizeof(*out)) {
        memcpy(out, data, count * sizeof(*out));
        return true;
    }
    for (size_t i = 0; i < count; i++) {
        uint32_t narrow;

        memcpy(&narrow, data + i * sizeof(narrow), sizeof(narrow));
        out[i] = (narrow ^ sign) - sign;
    }
    return true;
}

static bool read_plain_texts(const struct gs_parquet_field *field, struct gs_parquet_bytes *in,
                             size_t count, struct gs_slice *restrict out)
{
    struct gs_parquet_bytes local = *in; /* stays in registers */

    for (size_t i = 0; i < count; i++) {
        uint64_t size = field->width ? field->width : gs_parquet_fixed(&local, LENGTH_BYTES);

        out[i] = gs_parquet_slice(gs_parquet_take(&local, size));
    }
    *in = local;
    return !in->failed;
}

static bool read_plain(struct gs_parquet_decoder *decoder, size_t count,
                       union gs_parquet_values *out)
{
    if (gs_parquet_holds_bytes(decoder->field))
        return read_plain_texts(decoder->field, &decoder->in, count, out->texts);
    if (decoder->field->type != GS_PARQUET_BOOLEAN)
        return read_plain_words(decoder->field, &decoder->in, count, out->words);
    if (decoder->booleans_taken + count > gs_parquet_left(&decoder->in) * 8)
        return false;
    gs_parquet_unpack(decoder->in.at, 1, decoder->booleans_taken, count, out->words);
    decoder->booleans_taken += count;
    return true;
}

int gs_parquet_decoder_set_dictionary(struct gs_parquet_decoder *decoder,
                                      struct gs_parquet_bytes in, size_t count,
                                      struct gs_error *err)
{
    const struct gs_parquet_field *field = decoder->field;
    bool is_whole;

    decoder->dictionary_size = 0;
    if (count == 0)
        return 0;
    if (field->type == GS_PARQUET_BOOLEAN ||
        count > gs_parquet_left(&in) / (field->width ? field->width : LENGTH_BYTES))
        return GS_PARQUET_DAMAGED;
    if (gs_parquet_holds_bytes(field)) {
        if (!gs_vector_reserve(&decoder->dictionary_texts, count))
            return gs_fail_memory(err);
        is_whole = read_plain_texts(field, &in, count, decoder->dictionary_texts.items);
    } else {
        if (!gs_vector_reserve(&decoder->dictionary_words, count))
            return gs_fail_memory(err);
        is_whole = read_plain_words(field, &in, count, decoder->dictionary_words.items);
    }
    decoder->dictionary_size = is_whole ? count : 0;
    return damaged_unless(is_whole);
}

static bool look_up_words(struct gs_parquet_decoder *decoder, size_t count, uint64_t *out)
{
    const uint64_t *entries = decoder->dictionary_words.items;
    size_t size = decoder->dictionary_size;

    while (count) {
        bool repeats;
        size_t taken = gs_parquet_runs_next(&decoder->runs, count, out, &repeats);

        if (!taken || out[0] >= size)
            return false;
        if (repeats) {
            uint64_t entry = entries[out[0]];

            for (size_t i = 0; i < taken; i++)
                out[i] = entry;
        } else {
#pragma GCC unroll 4
            for (size_t i = 0; i < taken; i++) {
                if (GS_UNLIKELY(out[i] >= size))
                    return false;
                out[i] = entries[out[i]];
            }
        }
        out += taken;
        count -= taken;
    }
    return true;
}

static bool look_up_texts(struct gs_parquet_decoder *decoder, size_t count, struct gs_slice *out)
{
    const struct gs_slice *entries = decoder->dictionary_texts.items;
    size_t size = decoder->dictionary_size;
    uint64_t indexes[GS_BATCH_ROWS];

    if (!gs_parquet_runs_read(&decoder->runs, count, indexes))
        return false;
    for (size_t i = 0; i < count; i++) {
        if (GS_UNLIKELY(indexes[i] >= size))
            return false;
        out[i] = entries[indexes[i]];
    }
    return true;
}

static bool read_delta_words(struct gs_parquet_decoder *decoder, size_t count, uint64_t *out)
{
    uint64_t sign = sign_bit_of(decoder->field);

    if (!gs_parquet_deltas_read(&decoder->deltas, count, out))
        return false;
    if (decoder->field->type == GS_PARQUET_INT32) {
        for (size_t i = 0; i < count; i++)
            out[i] = ((uint32_t)out[i] ^ sign) - sign;
    }
    return true;
}

static bool read_delta_length_texts(struct gs_parquet_decoder *decoder, size_t count,
                                    struct gs_slice *out)
{
    uint64_t lengths[GS_BATCH_ROWS];

    if (!gs_parquet_deltas_read(&decoder->deltas, count, lengths))
        return false;
    for (size_t i = 0; i < count; i++)
        out[i] = gs_parquet_slice(gs_parquet_take(&decoder->in, (uint32_t)lengths[i]));
    return !decoder->in.failed;
}

/* Each value is a prefix of the one before it, and a suffix of its own. */
static int read_prefixed_texts(struct gs_parquet_decoder *decoder, size_t count,
                               struct gs_slice *out, struct gs_error *err)
{
    struct gs_slice previous = { gs_buffer_text(&decoder->previous), decoder->previous.size };
    uint64_t prefixes[GS_BATCH_ROWS];
    size_t total = 0;

    if (!gs_parquet_deltas_read(&decoder->prefix_lengths, count, prefixes) ||
        !read_delta_length_texts(decoder, count, out))
        return GS_PARQUET_DAMAGED;
    for (size_t i = 0, size = previous.size; i < count; i++) {
        prefixes[i] = (uint32_t)prefixes[i];
        if (prefixes[i] > size)
            return GS_PARQUET_DAMAGED;
        size = prefixes[i] + out[i].size;
        total += size;
    }
    if (total > GS_PARQUET_MAX_BYTES)
        return GS_PARQUET_DAMAGED;

    char *at = (char *)gs_parquet_room(&decoder->rebuilt, total);

    if (!at)
        return gs_fail_memory(err);
    for (size_t i = 0; i < count; i++) {
        memcpy(at, previous.data, prefixes[i]);
        memcpy(at + prefixes[i], out[i].data, out[i].size);
        previous = out[i] = (struct gs_slice){ at, prefixes[i] + out[i].size };
        at += previous.size;
    }
    gs_buffer_clear(&decoder->previous);
    gs_buffer_add(&decoder->previous, previous.data, previous.size);
    return decoder->previous.failed ? gs_fail_memory(err) : 0;
}

/* BYTE_STREAM_SPLIT stores all first bytes, then all second ones. Joined, they are PLAIN. */
static int join_streams(struct gs_parquet_decoder *decoder, struct gs_error *err)
{
    size_t width = decoder->field->width, size = gs_parquet_left(&decoder->in);
    const uint8_t *streams = decoder->in.at;

    if (width == 0 || size % width)
        return GS_PARQUET_DAMAGED;

    uint8_t *joined = gs_parquet_room(&decoder->rebuilt, size);
    size_t count = size / width;

    if (!joined)
        return gs_fail_memory(err);
    for (size_t i = 0; i < count; i++) {
        for (size_t byte = 0; byte < width; byte++)
            joined[i * width + byte] = streams[byte * count + i];
    }
    decoder->in = (struct gs_parquet_bytes){ joined, joined + size };
    decoder->encoding = GS_PARQUET_PLAIN;
    return 0;
}

/* Starts on the lengths at the front of the input, and moves the input past them. */
static bool start_lengths(struct gs_parquet_deltas *lengths, struct gs_parquet_bytes *in)
{
    if (!gs_parquet_deltas_start(lengths, *in))
        return false;
    *in = gs_parquet_deltas_rest(*lengths);
    return !in->failed;
}

bool gs_parquet_encoding_is_supported(int encoding)
{
    return encoding == GS_PARQUET_PLAIN || encoding == GS_PARQUET_PLAIN_DICTIONARY ||
           encoding == GS_PARQUET_RLE ||
           (encoding >= GS_PARQUET_DELTA_BINARY_PACKED && encoding <= GS_PARQUET_BYTE_STREAM_SPLIT);
}

int gs_parquet_decoder_start(struct gs_parquet_decoder *decoder, int encoding,
                             struct gs_parquet_bytes in, struct gs_error *err)
{
    enum gs_parquet_type type = decoder->field->type;

    decoder->encoding = encoding;
    decoder->in = in;
    decoder->runs = (struct gs_parquet_runs){ 0 };
    switch (encoding) {
    case GS_PARQUET_PLAIN:
        decoder->booleans_taken = 0;
        return 0;
    case GS_PARQUET_PLAIN_DICTIONARY:
    case GS_PARQUET_RLE_DICTIONARY:
        decoder->runs.width = (unsigned)gs_parquet_fixed(&in, 1);
        decoder->runs.in = in;
        return damaged_unless(decoder->runs.width <= MAX_INDEX_WIDTH);
    case GS_PARQUET_RLE:
        decoder->runs.width = 1;
        decoder->runs.in = gs_parquet_take(&in, gs_parquet_fixed(&in, LENGTH_BYTES));
        return damaged_unless(type == GS_PARQUET_BOOLEAN);
    case GS_PARQUET_DELTA_BINARY_PACKED:
        return damaged_unless((type == GS_PARQUET_INT32 || type == GS_PARQUET_INT64) &&
                              gs_parquet_deltas_start(&decoder->deltas, in));
    case GS_PARQUET_DELTA_LENGTH_BYTE_ARRAY:
        return damaged_unless(type == GS_PARQUET_BYTE_ARRAY &&
                              start_lengths(&decoder->deltas, &decoder->in));
    case GS_PARQUET_DELTA_BYTE_ARRAY:
        gs_buffer_clear(&decoder->previous);
        return damaged_unless(type >= GS_PARQUET_BYTE_ARRAY &&
                              start_lengths(&decoder->prefix_lengths, &decoder->in) &&
                              start_lengths(&decoder->deltas, &decoder->in));
    case GS_PARQUET_BYTE_STREAM_SPLIT:
        return join_streams(decoder, err);
    default:
        return GS_PARQUET_DAMAGED;
    }
}

int gs_parquet_decode(struct gs_parquet_decoder *decoder, size_t count,
                      union gs_parquet_values *out, struct gs_error *err)
{
    switch (decoder->encoding) {
    case GS_PARQUET_PLAIN:
        return damaged_unless(read_plain(decoder, count, out));
    case GS_PARQUET_RLE:
        return damaged_unless(gs_parquet_runs_read(&decoder->runs, count, out->words));
    case GS_PARQUET_DELTA_BINARY_PACKED:
        return damaged_unless(read_delta_words(decoder, count, out->words));
    case GS_PARQUET_DELTA_LENGTH_BYTE_ARRAY:
        return damaged_unless(read_delta_length_texts(decoder, count, out->texts));
    case GS_PARQUET_DELTA_BYTE_ARRAY:
        return read_prefixed_texts(decoder, count, out->texts, err);
    default:
        return damaged_unless(gs_parquet_holds_bytes(decoder->field)
                                  ? look_up_texts(decoder, count, out->texts)
                                  : look_up_words(decoder, count, out->words));
    }
}

void gs_parquet_decoder_free(struct gs_parquet_decoder *decoder)
{
    gs_vector_free(&decoder->dictionary_words);
    gs_vector_free(&decoder->dictionary_texts);
    gs_buffer_free(&decoder->previous);
    free(decoder->rebuilt.data);
}
