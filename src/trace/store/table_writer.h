/* Builds a table in a part from rows that arrive in any order, on any number of workers, in bounded
 * memory. Blocks go to disk as they fill; only those that overlap in time are merged afterwards. */
#ifndef GS_TRACE_STORE_TABLE_WRITER_H
#define GS_TRACE_STORE_TABLE_WRITER_H

#include "base/context.h"
#include "trace/store/row_buffer.h"

struct gs_table_writer;

/* NULL when memory runs out. */
struct gs_table_writer *gs_table_writer_new(struct gs_part_writer *part,
                                            const struct gs_context *context, uint64_t columns,
                                            enum gs_order order);
void gs_table_writer_free(struct gs_table_writer *writer);

/* Adds `count` of the rows, from `first` on. */
int gs_table_add(struct gs_table_writer *writer, size_t worker, const struct gs_rows *rows,
                 size_t first, size_t count, struct gs_error *err);
/* Says that the worker's next rows do not follow on from its last ones. It only saves work. */
int gs_table_end_run(struct gs_table_writer *writer, size_t worker, struct gs_error *err);

/* For GS_BY_BLOCK: every block is put once, with all its columns. */
int gs_table_put_block(struct gs_table_writer *writer, size_t worker, size_t block,
                       const struct gs_rows *rows, struct gs_error *err);

/* The offset is added to every start when the table is finished. */
void gs_table_shift_starts(struct gs_table_writer *writer, int64_t offset);

/* Writes the table as a section. `view`, if not NULL, can read it while the part's writer lives. */
int gs_table_finish(struct gs_table_writer *writer, uint32_t section, struct gs_table *view,
                    struct gs_error *err);

#endif
