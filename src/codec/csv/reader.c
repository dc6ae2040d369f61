#include "codec/csv/reader.h"

#include <inttypes.h>

#include "base/text.h"

enum {
    HEAD_BYTES = 1 << 18, /* a header of thousands of columns fits */
    STEP_BYTES = 1 << 18, /* records are found while their text is still in the cache */
    MOST_PIECE_ROWS = 1 << 16,
    LONGEST_LINE = 1 << 26,
};

static int read_bytes(struct gs_csv *csv, size_t size, struct gs_buffer *out, struct gs_error *err)
{
    char *room = gs_buffer_extend(out, size);
    size_t got;

    if (!room)
        return gs_fail_memory(err);
    if (gs_stream_read(&csv->stream, room, size, &got, err))
        return -1;
    out->size -= size - got;
    csv->is_at_end = got < size;
    return 0;
}

static int read_text(struct gs_csv *csv, size_t size, struct gs_buffer *out, struct gs_error *err)
{
    if (csv->decoder.encoding == CSV_BYTES)
        return read_bytes(csv, size, out, err);
    gs_buffer_clear(&csv->raw);
    if (read_bytes(csv, size + size % 2, &csv->raw, err))
        return -1;
    csv_decode_utf16(&csv->decoder, (struct gs_slice){ csv->raw.data, csv->raw.size }, out);
    return 0;
}

/* Drops the lines before the one that begins with `start`, and counts them. A text that has none,
 * but has a header where one is expected, stays whole. */
static int skip_lines(struct gs_csv *csv, const char *start, const char *signs, int64_t *skipped,
                      struct gs_error *err)
{
    struct gs_buffer *text = &csv->unread;

    for (bool is_head = true;; is_head = false) {
        const char *line = gs_buffer_text(text), *end = line + text->size, *next;
        int64_t count = 0;

        for (; !gs_starts_with(line, start) && (next = memchr(line, '\n', (size_t)(end - line)));
             line = next + 1)
            count++;

        bool is_found = gs_starts_with(line, start);
        struct gs_csv_header header;

        if (!is_found && is_head &&
            gs_csv_find_header((struct gs_slice){ text->data, text->size }, signs, &csv->arena,
                               &header))
            return 0;
        *skipped += count;
        text->size = (size_t)(end - line);
        if (text->data)
            memmove(text->data, line, text->size);
        if (!csv->is_at_end && read_text(csv, gs_max_size(HEAD_BYTES, text->size), text, err))
            return -1;
        if (!csv_pad(text))
            return gs_fail_memory(err);
        if (is_found || (csv->is_at_end && !count) || text->size > LONGEST_LINE)
            return 0;
    }
}

static int read_header(struct gs_csv *csv, const char *start, const char *signs,
                       struct gs_error *err)
{
    int64_t skipped = 0;
    struct gs_buffer *text = &csv->unread;

    if (read_bytes(csv, HEAD_BYTES, &csv->raw, err))
        return -1;
    csv_decode_head(&csv->decoder, (struct gs_slice){ csv->raw.data, csv->raw.size }, text);
    if (start && skip_lines(csv, start, signs, &skipped, err))
        return -1;
    for (;;) {
        if (!csv_pad(text))
            return gs_fail_memory(err);
        csv->dialect =
            csv_find_dialect((struct gs_slice){ text->data, text->size }, signs, &csv->arena);
        if (csv->arena.failed)
            return gs_fail_memory(err);
        /* The header may go on beyond the head. */
        if (csv->is_at_end || csv->dialect.rows_offset < text->size || text->size > 16 * HEAD_BYTES)
            break;
        if (read_text(csv, text->size, text, err))
            return -1;
    }
    if (!csv->dialect.header.count || (!csv->is_at_end && csv->dialect.rows_offset == text->size)) {
        gs_error_set(err, 0, "input.no-header",
                     "%s has no whole header line with any of the columns %s", csv->stream.path,
                     signs);
        return gs_hint(err, "Pass the file as it was written, with its column names at the top.");
    }
    text->size -= csv->dialect.rows_offset;
    memmove(text->data, text->data + csv->dialect.rows_offset, text->size);
    csv->line = csv->dialect.rows_line + skipped;
    return 0;
}

int gs_csv_open(const char *path, const char *signs, struct gs_csv **out, struct gs_error *err)
{
    return gs_csv_open_from(path, NULL, signs, out, err);
}

int gs_csv_open_from(const char *path, const char *start, const char *signs, struct gs_csv **out,
                     struct gs_error *err)
{
    struct gs_csv *csv = calloc(1, sizeof(*csv));

    *out = NULL;
    if (!csv)
        return gs_fail_memory(err);
    if (gs_stream_open(&csv->stream, path, err) || read_header(csv, start, signs, err)) {
        gs_csv_close(csv);
        return -1;
    }
    *out = csv;
    return 0;
}

void gs_csv_close(struct gs_csv *csv)
{
    if (!csv)
        return;
    gs_stream_close(&csv->stream);
    gs_arena_free(&csv->arena);
    gs_buffer_free(&csv->raw);
    gs_buffer_free(&csv->unread);
    free(csv);
}

const struct gs_csv_header *gs_csv_header(const struct gs_csv *csv)
{
    return &csv->dialect.header;
}

const struct gs_byte_stream *gs_csv_stream(const struct gs_csv *csv)
{
    return &csv->stream;
}

/* Joined files repeat their header, and a table copied from Markdown ends with its fence. */
static bool is_row(const struct csv_dialect *dialect, struct gs_slice record)
{
    record = csv_without_bom(record);
    if (record.size == dialect->header_text.size &&
        memcmp(record.data, dialect->header_text.data, record.size) == 0)
        return false;
    return !gs_slice_is(record, "```") && !csv_is_blank(record, dialect->layout.separator);
}

/* Takes the whole records from `*offset` on, and moves it past them. */
static bool find_rows(struct gs_csv *csv, struct csv_piece *piece, size_t *offset)
{
    const char *text = piece->text.data;
    struct csv_cursor cursor = { text + *offset, text + piece->text.size, csv->is_at_end,
                                 csv->dialect.layout.separator, csv->line };
    struct csv_record record;

    while (csv_next_record(&cursor, &record)) {
        struct csv_extent row = { (size_t)(record.text.data - text), record.text.size,
                                  record.line };

        if (!is_row(&csv->dialect, record.text))
            continue;
        if (!gs_vector_push(&piece->rows, row))
            return false;
        piece->longest = gs_max_size(piece->longest, row.size);
        piece->is_unended = record.is_unended;
    }
    *offset = (size_t)(cursor.at - text);
    csv->line = cursor.line;
    return true;
}

int csv_read_piece(struct gs_csv *csv, size_t bytes, struct csv_piece *piece, struct gs_error *err)
{
    size_t taken = 0;

    gs_buffer_clear(&piece->text);
    gs_buffer_add(&piece->text, csv->unread.data, csv->unread.size);
    piece->rows.count = piece->longest = 0;
    piece->is_unended = false;
    piece->first_number = csv->row_count + 1;
    for (;;) {
        if (!csv_pad(&piece->text) || !find_rows(csv, piece, &taken))
            return gs_fail_memory(err);
        if (csv->is_at_end || taken >= bytes || piece->rows.count >= MOST_PIECE_ROWS)
            break;

        size_t pending = piece->text.size - taken;

        if (pending > LONGEST_LINE) {
            gs_error_set(err, 0, "input.corrupt", "line %" PRId64 " of %s is longer than %d MiB",
                         csv->line, csv->stream.path, LONGEST_LINE >> 20);
            return gs_hint(err, "Remove that line, or copy the file again from where it was made.");
        }
        if (read_text(csv, gs_max_size(gs_min_size(bytes, STEP_BYTES), pending), &piece->text, err))
            return -1;
    }
    csv->row_count += (int64_t)piece->rows.count;
    gs_buffer_clear(&csv->unread);
    gs_buffer_add(&csv->unread, piece->text.data + taken, piece->text.size - taken);
    return csv->unread.failed ? gs_fail_memory(err) : 0;
}
