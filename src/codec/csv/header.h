/* Finds the header among a file's first lines, and how the rows below it are written. */
#ifndef GS_CODEC_CSV_HEADER_H
#define GS_CODEC_CSV_HEADER_H

#include "codec/csv/csv.h"
#include "codec/csv/records.h"

struct csv_dialect {
    struct gs_csv_header header; /* without columns if there is none */
    struct gs_slice header_text;
    struct csv_layout layout; /* its width includes empty columns at the end */
    size_t rows_offset;       /* in the text */
    int64_t rows_line;
};

/* The text is padded. What is returned lives in the arena, which also records a lack of memory. */
struct csv_dialect csv_find_dialect(struct gs_slice text, const char *signs,
                                    struct gs_arena *arena);

#endif
