/* The part of a scan that runs in order: it reads the file, and finds and numbers its records. */
#ifndef GS_CODEC_CSV_READER_H
#define GS_CODEC_CSV_READER_H

#include "base/vector.h"
#include "codec/csv/encoding.h"
#include "codec/csv/header.h"

struct gs_csv {
    struct gs_byte_stream stream;
    struct csv_decoder decoder;
    struct gs_arena arena;
    struct csv_dialect dialect;
    struct gs_buffer raw;    /* UTF-16 on its way */
    struct gs_buffer unread; /* text that is in no piece yet */
    bool is_at_end;          /* of the stream */
    int64_t line;            /* of `unread` */
    int64_t row_count;
};

struct csv_extent {
    size_t offset, size;
    int64_t line;
};

/* Consecutive rows. A zeroed piece is empty. */
struct csv_piece {
    struct gs_buffer text; /* padded */
    GS_VECTOR(struct csv_extent) rows;
    int64_t first_number;
    size_t longest;
    bool is_unended; /* its last row */
};

static inline bool csv_has_more(const struct gs_csv *csv)
{
    return !csv->is_at_end || csv->unread.size;
}

/* Replaces the piece's rows with the next ones, of about that many bytes. There may be none. */
int csv_read_piece(struct gs_csv *csv, size_t bytes, struct csv_piece *piece, struct gs_error *err);

#endif
