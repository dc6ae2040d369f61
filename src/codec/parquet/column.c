#include "codec/parquet/column.h"

#include <math.h>

#include "codec/parquet/convert.h"

static int check_chunk(const struct gs_parquet_file *file, const struct gs_parquet_chunk *chunk,
                       const char *name, struct gs_error *err)
{
    if (chunk->is_encrypted)
        gs_error_set(err, 0, GS_PARQUET_UNSUPPORTED, "column %s of %s is encrypted", name,
                     file->path);
    else if (chunk->is_in_another_file)
        gs_error_set(err, 0, GS_PARQUET_UNSUPPORTED, "column %s of %s is kept in another file",
                     name, file->path);
    else if (!gs_parquet_codec_is_supported(chunk->codec))
        gs_error_set(err, 0, GS_PARQUET_UNSUPPORTED,
                     "column %s of %s is compressed with %s, which is not supported", name,
                     file->path, gs_parquet_codec_name(chunk->codec));
    else
        return 0;
    return gs_hint(err, GS_PARQUET_REWRITE_HINT);
}

int gs_parquet_column_start(struct gs_parquet_column *column,
                            const struct gs_parquet_source *source,
                            const struct gs_parquet_field *field, struct gs_error *err)
{
    column->file = source->file;
    column->chunk = gs_parquet_find_chunk(source->footer, source->group, field);
    column->decompressor = source->decompressor;
    column->rows = source->group->rows;
    column->pages.data.count = 0;
    column->pages_entered = 0;
    column->page_end = 0;
    column->is_dictionary_read = false;
    column->decoder.field = field;
    column->decoder.dictionary_size = 0;
    if (!column->chunk)
        return 0;
    if (check_chunk(column->file, column->chunk, field->name, err))
        return -1;
    return gs_parquet_list_pages(column->file, column->chunk, column->rows, &column->page_bytes,
                                 &column->pages, err);
}

/* NULL for the rows after the listed pages, which act as one damaged page. */
static const struct gs_parquet_page *current_page(const struct gs_parquet_column *column)
{
    size_t index = column->pages_entered - 1;

    return index < column->pages.data.count ? &column->pages.data.items[index] : NULL;
}

int64_t gs_parquet_column_seek(struct gs_parquet_column *column, int64_t row)
{
    while (column->page_end <= row && column->page_end < column->rows) {
        column->pages_entered++;

        const struct gs_parquet_page *page = current_page(column);

        column->next_row = column->page_end;
        column->page_end = page ? column->page_end + page->values : column->rows;
        column->is_page_read = false;
    }
    return column->page_end;
}

/* An encoding that the footer declares too is the writer's choice; any other is damage. */
static int refuse_encoding(const struct gs_parquet_column *column, int encoding,
                           struct gs_error *err)
{
    if (!(column->chunk->encodings & gs_parquet_encoding_bit(encoding)))
        return GS_PARQUET_DAMAGED;
    gs_error_set(err, 0, GS_PARQUET_UNSUPPORTED,
                 "column %s of %s uses Parquet encoding %d, which is not supported",
                 column->decoder.field->name, column->file->path, encoding);
    return gs_hint(err, GS_PARQUET_REWRITE_HINT);
}

static int read_bytes(struct gs_parquet_column *column, const struct gs_parquet_page *page,
                      struct gs_parquet_block *block, struct gs_parquet_bytes *bytes,
                      struct gs_error *err)
{
    int rc = gs_parquet_read_page(column->file, page, column->chunk->codec, column->decompressor,
                                  block, err);

    if (!rc)
        *bytes = (struct gs_parquet_bytes){ block->data, block->data + page->size };
    return rc;
}

/* A dictionary that is damaged stays empty, which fails each page that refers to it. */
static int read_dictionary(struct gs_parquet_column *column, struct gs_error *err)
{
    const struct gs_parquet_page *page = &column->pages.dictionary;
    struct gs_parquet_bytes in;

    column->is_dictionary_read = true;
    if (page->encoding != GS_PARQUET_PLAIN && page->encoding != GS_PARQUET_PLAIN_DICTIONARY)
        return refuse_encoding(column, page->encoding, err);

    int rc = read_bytes(column, page, &column->dictionary_bytes, &in, err);

    return rc ? rc
              : gs_parquet_decoder_set_dictionary(&column->decoder, in, (size_t)page->values, err);
}

static int read_data_page(struct gs_parquet_column *column, struct gs_error *err)
{
    const struct gs_parquet_page *page = current_page(column);
    bool is_optional = column->decoder.field->is_optional;
    struct gs_parquet_bytes in;

    if (!page)
        return GS_PARQUET_DAMAGED;
    if (!gs_parquet_encoding_is_supported(page->encoding))
        return refuse_encoding(column, page->encoding, err);
    if (is_optional && page->definition_encoding != GS_PARQUET_RLE)
        return refuse_encoding(column, page->definition_encoding, err);

    int rc = read_bytes(column, page, &column->page_bytes, &in, err);
    uint64_t levels_size = (uint64_t)page->definition_size;

    if (rc)
        return rc;
    gs_parquet_take(&in, (uint64_t)page->repetition_size);
    if (is_optional && page->type == GS_PARQUET_DATA_PAGE)
        levels_size = gs_parquet_fixed(&in, 4);
    column->levels = (struct gs_parquet_runs){ gs_parquet_take(&in, levels_size), .width = 1 };
    column->encoded = in;
    column->is_page_read = true;
    column->is_decoder_started = false;
    return in.failed ? GS_PARQUET_DAMAGED : 0;
}

/* This waits for the first value, because a page of nulls may leave out its encoding's header. */
static int start_decoder(struct gs_parquet_column *column, struct gs_error *err)
{
    int encoding = current_page(column)->encoding;
    bool needs_dictionary =
        encoding == GS_PARQUET_PLAIN_DICTIONARY || encoding == GS_PARQUET_RLE_DICTIONARY;

    if (needs_dictionary && column->pages.has_dictionary && !column->is_dictionary_read) {
        int rc = read_dictionary(column, err);

        if (rc)
            return rc;
    }
    column->is_decoder_started = true;
    return gs_parquet_decoder_start(&column->decoder, encoding, column->encoded, err);
}

/* Counts the nulls of the next rows. Where only some are null, `present` has 0 or 1 for each. */
static bool read_levels(struct gs_parquet_column *column, size_t count, uint64_t *present)
{
    bool repeats;
    size_t taken = gs_parquet_runs_next(&column->levels, count, present, &repeats);

    if (taken == count && repeats) {
        column->nulls = present[0] ? 0 : count;
        return true;
    }
    if (!taken || !gs_parquet_runs_read(&column->levels, count - taken, present + taken))
        return false;
    for (size_t i = 1; repeats && i < taken; i++)
        present[i] = present[0];

    size_t nulls = count;

    for (size_t i = 0; i < count; i++)
        nulls -= present[i];
    column->nulls = nulls;
    return true;
}

/* Leaves the values of the rows that are not null at the front of column->values. */
static int decode_rows(struct gs_parquet_column *column, size_t count, uint64_t *present,
                       struct gs_error *err)
{
    column->next_row += (int64_t)count;
    column->nulls = 0;
    if (column->decoder.field->is_optional && !read_levels(column, count, present))
        return GS_PARQUET_DAMAGED;
    if (column->nulls == count)
        return 0;

    int rc = column->is_decoder_started ? 0 : start_decoder(column, err);

    return rc ? rc
              : gs_parquet_decode(&column->decoder, count - column->nulls, &column->values, err);
}

/* Moves each value to its row, from the back, and puts missing values between them. */
static void spread(struct gs_parquet_column *column, enum gs_value_type type,
                   const uint64_t *present, size_t count)
{
    union gs_parquet_values *values = &column->values;
    size_t from = count - column->nulls;

    if (type == GS_VALUE_TEXT || type == GS_VALUE_BLOB) {
        for (size_t row = count; row-- > 0;)
            values->texts[row] = present[row] ? values->texts[--from] : (struct gs_slice){ 0 };
        return;
    }

    union {
        int64_t integer;
        double real;
        uint64_t word;
    } missing = { GS_NONE };

    if (type == GS_VALUE_REAL)
        missing.real = NAN;
    for (size_t row = count; row-- > 0;) {
        uint64_t keep = 0 - present[row]; /* no branch: nulls can be scattered at random */

        from -= present[row];
        values->words[row] = (values->words[from] & keep) | (missing.word & ~keep);
    }
}

int gs_parquet_column_read(struct gs_parquet_column *column, int64_t row, size_t count,
                           enum gs_value_type type, struct gs_error *err)
{
    uint64_t present[GS_BATCH_ROWS];
    int rc = column->is_page_read ? 0 : read_data_page(column, err);

    while (!rc && column->next_row < row)
        rc = decode_rows(column, (size_t)gs_min(row - column->next_row, GS_BATCH_ROWS), present,
                         err);
    if (!rc)
        rc = decode_rows(column, count, present, err);
    if (rc)
        return rc;
    column->mistyped =
        gs_parquet_convert(column->decoder.field, type, &column->values, count - column->nulls);
    if (column->nulls == count)
        gs_parquet_set_missing(type, &column->values, count);
    else if (column->nulls)
        spread(column, type, present, count);
    return 0;
}

void gs_parquet_column_free(struct gs_parquet_column *column)
{
    gs_vector_free(&column->pages.data);
    free(column->page_bytes.data);
    free(column->dictionary_bytes.data);
    gs_parquet_decoder_free(&column->decoder);
}
