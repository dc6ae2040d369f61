/* The vector path for the rows that make up nearly all of a trace: under 255 bytes of values, at
 * most 64 fields, no text over 57 bytes, and integers or nulls wherever integers are asked for.
 *
 * It works on a run of rows in two passes. The first turns each header into offsets, by a prefix
 * sum. The second goes down the columns two at a time, and makes both values with one shuffle that
 * their types pick from a table. Nothing branches on a value's width, so speed does not depend on
 * how much the rows vary. */
#ifndef GS_CODEC_SQLITE_SHORT_ROWS_H
#define GS_CODEC_SQLITE_SHORT_ROWS_H

#include "codec/sqlite/rows.h"

/* One worker's decoder. Release it with free(). */
struct gs_sqlite_short_rows;

/* `*decoder` is NULL where the processor or the selection does not allow one. */
int gs_sqlite_short_rows_new(const struct gs_sqlite_selection *selection,
                             struct gs_sqlite_batch *out, struct gs_sqlite_short_rows **decoder,
                             struct gs_error *err);

/* Adds a run of such rows to the batch, and moves the cursor past them. False if the row at the
 * cursor is of another kind, or damaged. */
bool gs_sqlite_take_short_rows(struct gs_sqlite_short_rows *decoder,
                               struct gs_sqlite_cursor *cursor);

#endif
