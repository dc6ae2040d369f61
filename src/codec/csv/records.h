/* The grammar: where a record ends, and what its fields are.
 *
 * A record is a line. It runs on over line ends only inside quotes, and only if all its quotes are
 * as RFC 4180 has them, so a stray quote costs one line and not the rest of the file. */
#ifndef GS_CODEC_CSV_RECORDS_H
#define GS_CODEC_CSV_RECORDS_H

#include "base/basics.h"

/* CSV_BLOCK bytes after `end` are readable. */
struct csv_cursor {
    const char *at, *end;
    bool is_final; /* no text follows `end` */
    char separator;
    int64_t line; /* of `at` */
};

struct csv_record {
    struct gs_slice text; /* without its line end */
    int64_t line;
    bool is_unended;
};

/* False when the text holds no more whole records. */
bool csv_next_record(struct csv_cursor *cursor, struct csv_record *record);
/* True if it holds nothing but separators, spaces and empty quotes. */
bool csv_is_blank(struct gs_slice record, char separator);

struct csv_layout {
    char separator;
    bool is_spaced; /* a space follows each separator, and is no part of the field */
    size_t width;   /* the room in `fields` */
};

/* Returns the count of fields, of which the first `width` are stored; or 0 for a stray quote.
 * Doubled quotes are undone in `scratch`, which is a block longer than the record. */
size_t csv_split(struct gs_slice record, const struct csv_layout *layout, char *scratch,
                 struct gs_slice *fields);
/* Makes exactly `width` fields of a record whose stray quotes all lie in one column, by counting
 * from both ends. False if that cannot be done. */
bool csv_split_around(struct gs_slice record, const struct csv_layout *layout, size_t column,
                      char *scratch, struct gs_slice *fields);

#endif
