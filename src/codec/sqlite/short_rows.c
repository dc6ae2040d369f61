#include "codec/sqlite/short_rows.h"

#include "base/cpu.h"

#if GS_HAVE_AVX2

#include <immintrin.h>

enum {
    VECTOR_BYTES = 32,
    MOST_FIELDS = 2 * VECTOR_BYTES,
    RUN_ROWS = 128,
    PREFETCH_BYTES = 512,
    ZERO_BYTE = 0x80, /* in a shuffle */
    NUMBER_TYPES = GS_SERIAL_ONE + 1,
    PAIR_FORMS = NUMBER_TYPES * NUMBER_TYPES,
};

/* An integer field and the one after it. */
struct pair {
    size_t field;
    int64_t *first, *second;
};

/* Kept in memory, because GCC would otherwise build each of them anew for every row. */
struct constants {
    _Alignas(VECTOR_BYTES) uint8_t number_sizes[VECTOR_BYTES];
    uint8_t first_form_terms[VECTOR_BYTES], second_form_terms[VECTOR_BYTES];
    uint8_t real_type[VECTOR_BYTES], last_number_type[VECTOR_BYTES], empty_text_type[VECTOR_BYTES];
    uint8_t last_byte[VECTOR_BYTES];
    uint8_t ones_then_zeros[2 * MOST_FIELDS];
};

struct gs_sqlite_short_rows {
    struct constants constants;
    /* For each pair of types, how 16 stored bytes become two integers. A form is twice the number
     * of the pair, and so indexes these directly. */
    uint8_t shuffles[2 * PAIR_FORMS][8];
    int64_t flips[2 * PAIR_FORMS]; /* the sign bit; or the value, for a type without bytes */
    /* For each field of each row in the run. */
    uint16_t offsets[RUN_ROWS + 1][MOST_FIELDS]; /* in the page */
    uint8_t forms[RUN_ROWS + 1][MOST_FIELDS];    /* of it and the next field */
    uint8_t types[RUN_ROWS][MOST_FIELDS];
    int64_t unwanted[GS_BATCH_ROWS + 1]; /* takes the second of a pair that has only a first */

    struct gs_sqlite_batch *out;
    struct pair pairs[GS_SCAN_MAX_COLUMNS];
    size_t pair_count;
    const struct gs_sqlite_pick *others[GS_SCAN_MAX_COLUMNS];
    size_t other_count;
    uint64_t paired_fields; /* a bit for each */
    size_t least_fields;    /* a shorter record needs defaults */
};

static void set_constants(struct constants *constants)
{
    for (size_t i = 0; i < VECTOR_BYTES; i++) {
        size_t type = i % 16 < NUMBER_TYPES ? i % 16 : GS_SERIAL_NULL;

        constants->number_sizes[i] = (uint8_t)gs_sqlite_serial_size(type);
        constants->first_form_terms[i] = (uint8_t)(2 * type);
        constants->second_form_terms[i] = (uint8_t)(2 * type * NUMBER_TYPES);
    }
    memset(constants->real_type, GS_SERIAL_REAL, VECTOR_BYTES);
    memset(constants->last_number_type, GS_SERIAL_ONE, VECTOR_BYTES);
    memset(constants->empty_text_type, GS_SERIAL_BYTES + 1, VECTOR_BYTES);
    memset(constants->last_byte, 15, VECTOR_BYTES);
    memset(constants->ones_then_zeros, UINT8_MAX, MOST_FIELDS);
}

/* Fills in one value of a form, and returns how many stored bytes it takes. */
static size_t set_form_value(struct gs_sqlite_short_rows *decoder, size_t index, uint32_t type,
                             size_t start)
{
    static const uint8_t no_bytes[8];
    size_t size = gs_sqlite_serial_size(type);

    for (size_t i = 0; i < 8; i++)
        decoder->shuffles[index][i] = i < size ? (uint8_t)(start + size - 1 - i) : ZERO_BYTE;
    if (size == 0)
        decoder->flips[index] = gs_sqlite_integer(type, no_bytes);
    else if (size < 8)
        decoder->flips[index] = (int64_t)1 << (8 * size - 1);
    return size;
}

static void plan_columns(struct gs_sqlite_short_rows *decoder,
                         const struct gs_sqlite_selection *selection)
{
    int64_t *integers[MOST_FIELDS + 1] = { 0 };

    for (size_t i = 0; i < selection->pick_count; i++) {
        const struct gs_sqlite_pick *pick = &selection->picks[i];

        if (pick->type == GS_VALUE_INTEGER && !pick->column->is_rowid && !integers[pick->field]) {
            integers[pick->field] = decoder->out->columns[pick->output];
            decoder->paired_fields |= (uint64_t)1 << pick->field;
        } else {
            decoder->others[decoder->other_count++] = pick;
        }
    }
    for (size_t field = 0; field < MOST_FIELDS; field += integers[field] ? 2 : 1) {
        if (integers[field]) {
            int64_t *second = integers[field + 1] ? integers[field + 1] : decoder->unwanted;

            decoder->pairs[decoder->pair_count++] = (struct pair){ field, integers[field], second };
        }
    }
}

int gs_sqlite_short_rows_new(const struct gs_sqlite_selection *selection,
                             struct gs_sqlite_batch *out, struct gs_sqlite_short_rows **decoder,
                             struct gs_error *err)
{
    *decoder = NULL;
    if (!gs_cpu_has_avx2() || selection->field_count > MOST_FIELDS)
        return 0;

    struct gs_sqlite_short_rows *fresh = aligned_alloc(VECTOR_BYTES, sizeof(*fresh));

    if (!fresh)
        return gs_fail_memory(err);
    memset(fresh, 0, sizeof(*fresh));
    fresh->out = out;
    fresh->least_fields = gs_max_size(selection->field_count, 1);
    set_constants(&fresh->constants);
    for (size_t pair = 0; pair < PAIR_FORMS; pair++) {
        size_t first_size = set_form_value(fresh, 2 * pair, pair % NUMBER_TYPES, 0);

        set_form_value(fresh, 2 * pair + 1, pair / NUMBER_TYPES, first_size);
    }
    plan_columns(fresh, selection);
    *decoder = fresh;
    return 0;
}

#define VECTOR_STEP GS_TARGET_AVX2 GS_ALWAYS_INLINE

VECTOR_STEP __m256i load(const void *at)
{
    return _mm256_loadu_si256(at);
}

VECTOR_STEP __m256i load_halves(const void *low, const void *high)
{
    return _mm256_inserti128_si256(_mm256_castsi128_si256(_mm_loadu_si128(low)),
                                   _mm_loadu_si128(high), 1);
}

VECTOR_STEP __m256i value_sizes(const struct constants *constants, __m256i types)
{
    __m256i numbers = _mm256_shuffle_epi8(
        load(constants->number_sizes), _mm256_min_epu8(types, load(constants->last_number_type)));
    /* The average rounds up, so this is (type - 12) / 2 rounded down. */
    __m256i texts = _mm256_avg_epu8(_mm256_subs_epu8(types, load(constants->empty_text_type)),
                                    _mm256_setzero_si256());

    return _mm256_or_si256(numbers, texts);
}

/* Running totals, which stop at 255. */
VECTOR_STEP __m256i prefix_sums(const struct constants *constants, __m256i sums)
{
    sums = _mm256_adds_epu8(sums, _mm256_slli_epi64(sums, 8));
    sums = _mm256_adds_epu8(sums, _mm256_slli_epi64(sums, 16));
    sums = _mm256_adds_epu8(sums, _mm256_slli_epi64(sums, 32));
    sums = _mm256_adds_epu8(sums,
                            _mm256_shuffle_epi8(sums, _mm256_setr_epi64x(-1, 0x0707070707070707, -1,
                                                                         0x0707070707070707)));

    __m256i low_half_above = _mm256_permute2x128_si256(sums, sums, 0x08);

    return _mm256_adds_epu8(sums, _mm256_shuffle_epi8(low_half_above, load(constants->last_byte)));
}

/* Locates a vector of the row's fields from `first` on, the first of which lies at `start` in the
 * page. Returns the size of their values; 255 if the row is not for this path. */
VECTOR_STEP size_t locate_vector(struct gs_sqlite_short_rows *decoder, size_t row,
                                 const uint8_t *header, size_t field_count, size_t first,
                                 size_t start)
{
    const struct constants *constants = &decoder->constants;
    __m256i in_header = load(constants->ones_then_zeros + MOST_FIELDS + first - field_count);
    __m256i types = _mm256_and_si256(load(header + first), in_header);
    __m256i not_integers =
        _mm256_or_si256(_mm256_cmpgt_epi8(types, load(constants->last_number_type)),
                        _mm256_cmpeq_epi8(types, load(constants->real_type)));
    uint32_t long_types = (uint32_t)_mm256_movemask_epi8(types);
    uint32_t misfits =
        (uint32_t)_mm256_movemask_epi8(not_integers) & (uint32_t)(decoder->paired_fields >> first);

    if (GS_UNLIKELY(long_types | misfits))
        return UINT8_MAX;

    __m256i sizes = value_sizes(constants, types), ends = prefix_sums(constants, sizes);
    __m256i offsets = _mm256_sub_epi8(ends, sizes), base = _mm256_set1_epi16((short)start);
    __m256i forms = _mm256_add_epi8(
        _mm256_shuffle_epi8(load(constants->first_form_terms), types),
        _mm256_shuffle_epi8(load(constants->second_form_terms), load(header + first + 1)));

    _mm256_store_si256((void *)&decoder->types[row][first], types);
    _mm256_store_si256((void *)&decoder->forms[row][first], forms);
    _mm256_store_si256(
        (void *)&decoder->offsets[row][first],
        _mm256_add_epi16(base, _mm256_cvtepu8_epi16(_mm256_castsi256_si128(offsets))));
    _mm256_store_si256(
        (void *)&decoder->offsets[row][first + 16],
        _mm256_add_epi16(base, _mm256_cvtepu8_epi16(_mm256_extracti128_si256(offsets, 1))));
    return (uint8_t)_mm256_extract_epi8(ends, VECTOR_BYTES - 1);
}

/* No record that passes is large enough to overflow its page. */
VECTOR_STEP bool locate_fields(struct gs_sqlite_short_rows *decoder, size_t row,
                               const uint8_t *page, const uint8_t *record, uint64_t record_size)
{
    size_t header_size = record[0], field_count = header_size - 1;
    size_t start = (size_t)(record - page) + header_size;

    if (GS_UNLIKELY(field_count > MOST_FIELDS || field_count < decoder->least_fields))
        return false;

    size_t size = locate_vector(decoder, row, record + 1, field_count, 0, start);

    if (field_count > VECTOR_BYTES)
        size += locate_vector(decoder, row, record + 1, field_count, VECTOR_BYTES, start + size);
    return size < UINT8_MAX && header_size + size == record_size;
}

/* The first pass. Returns how many rows it accepted. */
GS_TARGET_AVX2 static size_t locate_rows(struct gs_sqlite_short_rows *decoder,
                                         struct gs_sqlite_cursor *cursor)
{
    const uint8_t *page = cursor->page.data, *pointers = cursor->page.pointers + 2 * cursor->cell;
    const uint8_t *begin = page + cursor->page.cells_begin, *end = page + cursor->page.cells_end;
    size_t filled = decoder->out->batch.count, cell_bytes = 0, count = 0;
    size_t limit = gs_min_size(cursor->page.cell_count - cursor->cell,
                               gs_min_size(GS_BATCH_ROWS - filled, RUN_ROWS));
    int64_t *rowids = decoder->out->row_numbers + filled;
    int64_t least = cursor->least, most = gs_min(cursor->most, INT64_MAX - 1);

    for (; count < limit; count++) {
        size_t offset = gs_sqlite_u16(pointers + 2 * count);

        if (GS_UNLIKELY(offset >= (size_t)(end - page) || page + offset < begin))
            break;
        /* Rows fill a page from its end, so the next ones lie before this one. */
        __builtin_prefetch(page + gs_max_size(offset, PREFETCH_BYTES) - PREFETCH_BYTES);

        const uint8_t *record = page + offset;
        uint64_t size = gs_sqlite_varint(&record);
        int64_t rowid = (int64_t)gs_sqlite_varint(&record);

        if (GS_UNLIKELY(rowid < least || rowid > most ||
                        !locate_fields(decoder, count, page, record, size) ||
                        (ptrdiff_t)size > end - record))
            break;
        rowids[count] = rowid;
        least = rowid + 1;
        cell_bytes += (size_t)(record - page) + size - offset;
    }
    cursor->cell += count;
    cursor->cell_bytes += cell_bytes;
    cursor->least = least;
    return count;
}

/* A pair of fields in two rows. Flipping the sign bit and then subtracting it extends the sign. The
 * constants 1 and GS_NONE use bits that are no sign bit, so those are only flipped. */
VECTOR_STEP __m256i decode_square(const struct gs_sqlite_short_rows *decoder, const uint8_t *page,
                                  size_t row, size_t field)
{
    size_t upper = decoder->forms[row][field], lower = decoder->forms[row + 1][field];
    __m256i stored =
        load_halves(page + decoder->offsets[row][field], page + decoder->offsets[row + 1][field]);
    __m256i values = _mm256_shuffle_epi8(
        stored, load_halves(decoder->shuffles[upper], decoder->shuffles[lower]));
    __m256i flips = load_halves(&decoder->flips[upper], &decoder->flips[lower]);

    return _mm256_sub_epi64(_mm256_xor_si256(values, flips),
                            _mm256_and_si256(flips, _mm256_set1_epi64x(INT64_MAX - 1)));
}

/* An odd count decodes one row too many. */
GS_TARGET_AVX2 static void decode_pairs(const struct gs_sqlite_short_rows *decoder,
                                        const uint8_t *page, size_t count)
{
    size_t filled = decoder->out->batch.count;

    for (size_t i = 0; i < decoder->pair_count; i++) {
        const struct pair pair = decoder->pairs[i];

        for (size_t row = 0; row < count; row += 2) {
            __m256i columns = _mm256_permute4x64_epi64(
                decode_square(decoder, page, row, pair.field), _MM_SHUFFLE(3, 1, 2, 0));

            _mm_storeu_si128((void *)(pair.first + filled + row), _mm256_castsi256_si128(columns));
            _mm_storeu_si128((void *)(pair.second + filled + row),
                             _mm256_extracti128_si256(columns, 1));
        }
    }
}

static void decode_texts(const struct gs_sqlite_short_rows *decoder,
                         const struct gs_sqlite_pick *pick, const uint8_t *page, size_t count)
{
    struct gs_sqlite_batch *out = decoder->out;
    struct gs_slice *texts = (struct gs_slice *)out->columns[pick->output] + out->batch.count;
    size_t field = pick->field;

    for (size_t row = 0; row < count; row++) {
        size_t type = decoder->types[row][field];
        const uint8_t *bytes = page + decoder->offsets[row][field];

        if (GS_UNLIKELY(type < GS_SERIAL_BYTES))
            gs_sqlite_batch_put(out, pick->output, out->batch.count + row,
                                gs_sqlite_decode((uint32_t)type, bytes));
        else
            texts[row] = (struct gs_slice){ (const char *)bytes, (type - GS_SERIAL_BYTES) / 2 };
    }
}

static void decode_other(const struct gs_sqlite_short_rows *decoder,
                         const struct gs_sqlite_pick *pick, const uint8_t *page, size_t count)
{
    struct gs_sqlite_batch *out = decoder->out;

    if (pick->column->is_rowid && pick->type == GS_VALUE_INTEGER) {
        memcpy((int64_t *)out->columns[pick->output] + out->batch.count,
               out->row_numbers + out->batch.count, count * sizeof(int64_t));
        return;
    }
    if (!pick->column->is_rowid && (pick->type == GS_VALUE_TEXT || pick->type == GS_VALUE_BLOB)) {
        decode_texts(decoder, pick, page, count);
        return;
    }
    for (size_t row = 0, at = out->batch.count; row < count; row++, at++) {
        struct gs_sqlite_value value = { GS_SQLITE_INTEGER, .integer = out->row_numbers[at] };

        if (!pick->column->is_rowid)
            value = gs_sqlite_decode(decoder->types[row][pick->field],
                                     page + decoder->offsets[row][pick->field]);
        gs_sqlite_batch_put(out, pick->output, at, value);
    }
}

bool gs_sqlite_take_short_rows(struct gs_sqlite_short_rows *decoder,
                               struct gs_sqlite_cursor *cursor)
{
    size_t count = locate_rows(decoder, cursor);

    if (count == 0)
        return false;
    /* The row after the run may have been turned down for offsets that lead out of the page. */
    memset(decoder->offsets[count], 0, sizeof(decoder->offsets[count]));
    decode_pairs(decoder, cursor->page.data, count);
    for (size_t i = 0; i < decoder->other_count; i++)
        decode_other(decoder, decoder->others[i], cursor->page.data, count);
    decoder->out->batch.count += count;
    return true;
}

#else

int gs_sqlite_short_rows_new(const struct gs_sqlite_selection *selection,
                             struct gs_sqlite_batch *out, struct gs_sqlite_short_rows **decoder,
                             struct gs_error *err)
{
    (void)selection, (void)out, (void)err;
    *decoder = NULL;
    return 0;
}

bool gs_sqlite_take_short_rows(struct gs_sqlite_short_rows *decoder,
                               struct gs_sqlite_cursor *cursor)
{
    (void)decoder, (void)cursor;
    return false;
}

#endif
