/* The blocks of a table under construction: packed, written, and listed in memory. */
#ifndef GS_TRACE_STORE_BLOCK_FILE_H
#define GS_TRACE_STORE_BLOCK_FILE_H

#include <pthread.h>

#include "base/context.h"
#include "base/vector.h"
#include "trace/store/row_buffer.h"

struct gs_written_block {
    struct gs_sort_key first, last;
    size_t description; /* index in `descriptions` */
    size_t batch;       /* index in `batches` */
    bool replaced;      /* its rows now live in other blocks */
};

/* Blocks written together: their hot columns in one extent, the others in a second. */
struct gs_block_batch {
    struct gs_extent extents[2];
    size_t live_blocks;
};

struct gs_block_queue {
    GS_WORKER_ALIGNED struct gs_buffer bytes[2];
    struct gs_buffer descriptions;
    GS_VECTOR(struct gs_written_block) blocks;
};

struct gs_block_file {
    struct gs_part_writer *part;
    const struct gs_context *context;
    uint64_t columns;
    enum gs_order order;
    struct gs_block_queue *queues; /* one for each worker */
    pthread_mutex_t lock;
    struct gs_buffer descriptions; /* struct gs_block, each with its chunks */
    GS_VECTOR(struct gs_written_block) blocks;
    GS_VECTOR(struct gs_block_batch) batches;
};

/* Packs up to GS_BLOCK_ROWS sorted rows as one block. `number` orders GS_BY_BLOCK tables. */
int gs_block_file_put(struct gs_block_file *file, size_t worker, size_t number,
                      const struct gs_rows *rows, struct gs_error *err);
/* Sorts the buffer, writes it as blocks and empties it. */
int gs_block_file_put_run(struct gs_block_file *file, size_t worker, struct gs_row_buffer *buffer,
                          struct gs_error *err);
/* Writes what is queued, drops replaced blocks and sorts the list by first key. */
int gs_block_file_settle(struct gs_block_file *file, struct gs_error *err);
const struct gs_block *gs_block_file_describe(const struct gs_block_file *file,
                                              const struct gs_written_block *block);
void gs_block_file_free(struct gs_block_file *file);

/* Rewrites the blocks of a settled file that overlap, so that none do. */
int gs_block_file_merge(struct gs_block_file *file, struct gs_error *err);

#endif
