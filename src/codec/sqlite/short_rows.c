#include "codec/sqlite/short_rows.h"

#include "base/cpu.h"

#if GS_HAVE_AVX2

#include <immintrin.h>

enum {
    VECTOR_BYTES = 32,
    MOST_FIELDS = 2 * VECTOR_BYTES,
    RUN_ROWS = 128,
    ZERO_BYTE = 0x80, /* in a shuffle */
};

/* How 16 stored bytes become two integers, for one combination of their types. */
struct pair_form {
    _Alignas(VECTOR_BYTES) uint8_t shuffle[16];
    int64_t flips[2]; /* the value's sign bit; or the value, for a type without bytes */
};

/* An integer field and the one after it. */
struct pair {
    size_t field;
    int64_t *first, *second;
};

struct gs_sqlite_short_rows {
    struct pair_form forms[256];
    /* For each field of each row in the run. */
    uint16_t offsets[RUN_ROWS + 1][MOST_FIELDS];     /* in the page */
    uint8_t form_numbers[RUN_ROWS + 1][MOST_FIELDS]; /* the types of it and the next field */
    uint8_t types[RUN_ROWS][MOST_FIELDS];
    int64_t unwanted[GS_BATCH_ROWS + 1]; /* takes the second of a pair that has only a first */

    struct gs_sqlite_batch *out;
    struct pair pairs[GS_SCAN_MAX_COLUMNS];
    size_t pair_count;
    const struct gs_sqlite_pick *others[GS_SCAN_MAX_COLUMNS];
    size_t other_count;
    uint64_t paired_fields; /* a bit for each */
    size_t least_fields;    /* a shorter record needs a default that is not null */
    bool is_wide;           /* a field past the first vector is picked */
};

/* Fills in one value of the form, and returns how many stored bytes it takes. */
static size_t set_form_half(struct pair_form *form, size_t half, uint32_t type, size_t start)
{
    static const uint8_t no_bytes[8];
    bool is_integer = gs_sqlite_is_integer_or_null(type);
    size_t size = is_integer ? gs_sqlite_serial_size(type) : 0;

    for (size_t i = 0; i < 8; i++)
        form->shuffle[8 * half + i] = i < size ? (uint8_t)(start + size - 1 - i) : ZERO_BYTE;
    if (size == 0)
        form->flips[half] = is_integer ? gs_sqlite_integer(type, no_bytes) : 0;
    else
        form->flips[half] = size < 8 ? (int64_t)1 << (8 * size - 1) : 0;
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
        if (pick->column->default_value.kind != GS_SQLITE_NULL)
            decoder->least_fields = gs_max_size(decoder->least_fields, pick->field + 1);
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
    fresh->is_wide = selection->field_count > VECTOR_BYTES;
    for (uint32_t number = 0; number < GS_COUNT(fresh->forms); number++) {
        struct pair_form *form = &fresh->forms[number];

        set_form_half(form, 1, number / 16, set_form_half(form, 0, number % 16, 0));
    }
    plan_columns(fresh, selection);
    *decoder = fresh;
    return 0;
}

#define VECTOR_STEP GS_TARGET_AVX2 GS_ALWAYS_INLINE

/* The first `count` bytes, and then zeros: fields that a record lacks become nulls. */
VECTOR_STEP __m256i load_types(const uint8_t *at, int count)
{
    const __m256i positions =
        _mm256_setr_epi8(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20,
                         21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31);

    return _mm256_and_si256(_mm256_loadu_si256((const void *)at),
                            _mm256_cmpgt_epi8(_mm256_set1_epi8((char)count), positions));
}

VECTOR_STEP __m256i value_sizes(__m256i types)
{
    const __m256i number_sizes =
        _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 1, 2, 3, 4, 6, 8, 8, 0, 0, 0, 0, 0, 0, 0, 0));
    __m256i numbers =
        _mm256_shuffle_epi8(number_sizes, _mm256_min_epu8(types, _mm256_set1_epi8(15)));
    /* The average rounds up, so this is (type - 12) / 2 rounded down. */
    __m256i texts = _mm256_avg_epu8(_mm256_subs_epu8(types, _mm256_set1_epi8(GS_SERIAL_BYTES + 1)),
                                    _mm256_setzero_si256());

    return _mm256_or_si256(numbers, texts);
}

/* Running totals, which stop at 255. */
VECTOR_STEP __m256i prefix_sums(__m256i sums)
{
    sums = _mm256_adds_epu8(sums, _mm256_slli_epi64(sums, 8));
    sums = _mm256_adds_epu8(sums, _mm256_slli_epi64(sums, 16));
    sums = _mm256_adds_epu8(sums, _mm256_slli_epi64(sums, 32));
    sums = _mm256_adds_epu8(sums,
                            _mm256_shuffle_epi8(sums, _mm256_setr_epi64x(-1, 0x0707070707070707, -1,
                                                                         0x0707070707070707)));

    __m256i low_half_above = _mm256_permute2x128_si256(sums, sums, 0x08);

    return _mm256_adds_epu8(sums, _mm256_shuffle_epi8(low_half_above, _mm256_set1_epi8(15)));
}

/* Locates a vector of the row's fields from `first` on, the first of which lies at `start` in the
 * page. Returns the size of their values; 255 or more if the row is not for this path. */
VECTOR_STEP uint32_t locate_vector(struct gs_sqlite_short_rows *decoder, size_t row,
                                   const uint8_t *header, int field_count, int first,
                                   uint32_t start)
{
    __m256i types = load_types(header + first, field_count - first);
    __m256i next_types = load_types(header + first + 1, field_count - first - 1);
    __m256i not_integers =
        _mm256_or_si256(_mm256_cmpgt_epi8(types, _mm256_set1_epi8(GS_SERIAL_ONE)),
                        _mm256_cmpeq_epi8(types, _mm256_set1_epi8(GS_SERIAL_REAL)));
    uint32_t long_types = (uint32_t)_mm256_movemask_epi8(types);
    uint32_t misfits =
        (uint32_t)_mm256_movemask_epi8(not_integers) & (uint32_t)(decoder->paired_fields >> first);

    if (GS_UNLIKELY(long_types | misfits))
        return UINT8_MAX;

    __m256i sizes = value_sizes(types), ends = prefix_sums(sizes);
    __m256i offsets = _mm256_sub_epi8(ends, sizes), base = _mm256_set1_epi16((short)start);
    __m256i nibble = _mm256_set1_epi8(15);

    _mm256_store_si256((void *)&decoder->types[row][first], types);
    _mm256_store_si256((void *)&decoder->form_numbers[row][first],
                       _mm256_or_si256(_mm256_and_si256(types, nibble),
                                       _mm256_slli_epi16(_mm256_and_si256(next_types, nibble), 4)));
    _mm256_store_si256(
        (void *)&decoder->offsets[row][first],
        _mm256_add_epi16(base, _mm256_cvtepu8_epi16(_mm256_castsi256_si128(offsets))));
    _mm256_store_si256(
        (void *)&decoder->offsets[row][first + 16],
        _mm256_add_epi16(base, _mm256_cvtepu8_epi16(_mm256_extracti128_si256(offsets, 1))));
    return (uint8_t)_mm256_extract_epi8(ends, VECTOR_BYTES - 1);
}

VECTOR_STEP bool locate_fields(struct gs_sqlite_short_rows *decoder, size_t row,
                               const uint8_t *page, const struct gs_sqlite_row *cell)
{
    uint32_t header_size = cell->record[0], field_count = header_size - 1;
    uint32_t start = (uint32_t)(cell->record - page) + header_size;

    if (GS_UNLIKELY(field_count > MOST_FIELDS || field_count < decoder->least_fields))
        return false;

    uint32_t size = locate_vector(decoder, row, cell->record + 1, (int)field_count, 0, start);

    if (field_count > VECTOR_BYTES || decoder->is_wide)
        size += locate_vector(decoder, row, cell->record + 1, (int)field_count, VECTOR_BYTES,
                              start + size);
    /* A record that overflows has more bytes than this allows. */
    return size < UINT8_MAX && header_size + size == cell->size;
}

/* The first pass. Returns how many rows it accepted. */
GS_TARGET_AVX2 static size_t locate_rows(struct gs_sqlite_short_rows *decoder,
                                         struct gs_sqlite_cursor *cursor)
{
    const struct gs_sqlite_page page = cursor->page;
    size_t filled = decoder->out->batch.count, first = cursor->cell, count = 0;
    size_t limit =
        gs_min_size(gs_min_size(page.cell_count - first, GS_BATCH_ROWS - filled), RUN_ROWS);
    int64_t *rowids = decoder->out->row_numbers + filled;
    int64_t least = cursor->least, most = gs_min(cursor->most, INT64_MAX - 1);
    struct gs_sqlite_row cell;

    while (count < limit && gs_sqlite_leaf_row(&page, first + count, &cell) &&
           cell.rowid >= least && cell.rowid <= most &&
           locate_fields(decoder, count, page.data, &cell)) {
        rowids[count++] = cell.rowid;
        least = cell.rowid + 1;
        cursor->cell_bytes += cell.cell_size;
    }
    cursor->cell += count;
    cursor->least = least;
    return count;
}

/* Flipping the sign bit and then subtracting it extends the sign. The constants 1 and GS_NONE use
 * bits that are no sign bit, so those are only flipped. */
VECTOR_STEP __m128i decode_pair(const struct gs_sqlite_short_rows *decoder, const uint8_t *page,
                                size_t row, size_t field)
{
    const struct pair_form *form = &decoder->forms[decoder->form_numbers[row][field]];
    __m128i stored = _mm_loadu_si128((const void *)(page + decoder->offsets[row][field]));
    __m128i values = _mm_shuffle_epi8(stored, _mm_load_si128((const void *)form->shuffle));
    __m128i flips = _mm_load_si128((const void *)form->flips);

    return _mm_sub_epi64(_mm_xor_si128(values, flips),
                         _mm_and_si128(flips, _mm_set1_epi64x(INT64_MAX - 1)));
}

/* An odd count decodes one row too many, from stale offsets that still lie within a page. */
GS_TARGET_AVX2 static void decode_pairs(const struct gs_sqlite_short_rows *decoder,
                                        const uint8_t *page, size_t count)
{
    size_t filled = decoder->out->batch.count;

    for (size_t i = 0; i < decoder->pair_count; i++) {
        const struct pair pair = decoder->pairs[i];

        for (size_t row = 0; row < count; row += 2) {
            __m128i upper = decode_pair(decoder, page, row, pair.field);
            __m128i lower = decode_pair(decoder, page, row + 1, pair.field);

            _mm_storeu_si128((void *)(pair.first + filled + row), _mm_unpacklo_epi64(upper, lower));
            _mm_storeu_si128((void *)(pair.second + filled + row),
                             _mm_unpackhi_epi64(upper, lower));
        }
    }
}

static void decode_other(const struct gs_sqlite_short_rows *decoder,
                         const struct gs_sqlite_pick *pick, const uint8_t *page, size_t count)
{
    struct gs_sqlite_batch *out = decoder->out;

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
