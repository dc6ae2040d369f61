#include "import/rocpd/id_table.h"

#include <string.h>

enum {
    BLOCK_ROWS = 1024,
    WORKER_BITS = 8, /* of a text's value; the rest is its place in that worker's buffer */
};

_Static_assert(GS_MAX_THREADS <= 1 << WORKER_BITS, "a text's value names its worker");

struct gs_id_worker {
    GS_WORKER_ALIGNED struct gs_arena chunks;
    struct gs_buffer scratch;
    struct gs_buffer texts; /* each is its size, its bytes and a terminator */
    gs_id_blocks blocks;
};

bool gs_id_table_start(struct gs_id_table *table, size_t width, const struct gs_context *context)
{
    table->width = width;
    table->workers = gs_worker_array(context, sizeof(*table->workers));
    table->worker_count = table->workers ? context->threads : 0;
    return table->workers;
}

void gs_id_table_free(struct gs_id_table *table)
{
    for (size_t i = 0; i < table->worker_count; i++) {
        gs_arena_free(&table->workers[i].chunks);
        gs_buffer_free(&table->workers[i].scratch);
        gs_buffer_free(&table->workers[i].texts);
        gs_vector_free(&table->workers[i].blocks);
    }
    free(table->workers);
    gs_vector_free(&table->blocks);
    *table = (struct gs_id_table){ 0 };
}

static struct gs_chunk_view pack(struct gs_id_worker *worker, const int64_t *values, size_t count)
{
    struct gs_buffer *scratch = &worker->scratch;

    if (!values)
        return (struct gs_chunk_view){ .least = GS_NONE };
    gs_buffer_clear(scratch);

    struct gs_chunk chunk = gs_chunk_pack(values, count, scratch);
    void *bytes = scratch->size ? gs_arena_array(&worker->chunks, scratch->size, 1) : NULL;

    worker->chunks.failed |= scratch->failed;
    if (bytes)
        memcpy(bytes, scratch->data, scratch->size);
    return (struct gs_chunk_view){ bytes, chunk.least, chunk.width, chunk.has_missing };
}

/* How many ids count up by one from the first. */
static size_t run_length(const int64_t *ids, size_t count)
{
    size_t length = 1;

    if (ids[0] > INT64_MAX - (int64_t)count)
        return length;
    while (length < count && ids[length] == ids[0] + (int64_t)length)
        length++;
    return length;
}

static bool is_dense(const struct gs_id_block *block)
{
    return block->is_ordered && (uint64_t)block->most - (uint64_t)block->least == block->count - 1;
}

bool gs_id_table_add(struct gs_id_table *table, size_t worker_index, const int64_t *ids,
                     const int64_t *const *columns, size_t count)
{
    struct gs_id_worker *worker = &table->workers[worker_index];

    if (!count)
        return true;

    size_t run = run_length(ids, count);
    struct gs_id_block block = { ids[0], ids[run - 1], count, true };

    for (size_t i = run; i < count; i++) {
        block.is_ordered &= ids[i] > ids[i - 1];
        block.least = gs_min(block.least, ids[i]);
        block.most = gs_max(block.most, ids[i]);
    }
    if (!is_dense(&block))
        block.ids = pack(worker, ids, count);
    for (size_t c = 0; c < table->width; c++)
        block.columns[c] = pack(worker, columns[c], count);
    return !worker->chunks.failed && !worker->texts.failed &&
           gs_vector_push(&worker->blocks, block);
}

static int64_t id_at(const struct gs_id_block *block, size_t index)
{
    return is_dense(block) ? block->least + (int64_t)index : gs_chunk_value(&block->ids, index);
}

static int compare_rows(const void *a, const void *b, void *size)
{
    const int64_t *left = a, *right = b;
    size_t last = *(const size_t *)size - 1, c = 0;

    while (c < last && left[c] == right[c])
        c++;
    return gs_compare(left[c], right[c]);
}

/* Adds sorted rows, each an id and its columns, as blocks of the first worker. */
static bool add_distinct(struct gs_id_table *table, const int64_t *row, size_t count)
{
    int64_t values[1 + GS_ID_TABLE_MAX_WIDTH][BLOCK_ROWS];
    const int64_t *columns[GS_ID_TABLE_MAX_WIDTH];
    size_t width = table->width, filled = 0;

    for (size_t c = 0; c < GS_ID_TABLE_MAX_WIDTH; c++)
        columns[c] = values[1 + c];
    for (; count--; row += 1 + width) {
        if (filled && row[0] == values[0][filled - 1]) {
            if (table->sums_last_column)
                values[width][filled - 1] = gs_add_total(values[width][filled - 1], row[width]);
            continue;
        }
        if (filled == BLOCK_ROWS && !gs_id_table_add(table, 0, values[0], columns, filled))
            return false;
        filled %= BLOCK_ROWS;
        for (size_t c = 0; c <= width; c++)
            values[c][filled] = row[c];
        filled++;
    }
    return gs_id_table_add(table, 0, values[0], columns, filled);
}

static bool merge(struct gs_id_table *table, const struct gs_id_block *blocks, size_t block_count)
{
    size_t row_size = 1 + table->width, count = 0;

    for (size_t b = 0; b < block_count; b++)
        count += blocks[b].count;

    int64_t *rows = calloc(count + 1, row_size * sizeof(*rows)), *next = rows;

    if (!rows)
        return false;
    for (const struct gs_id_block *block = blocks; block < blocks + block_count; block++) {
        for (size_t i = 0; i < block->count; i++) {
            *next++ = id_at(block, i);
            for (size_t c = 0; c < table->width; c++)
                *next++ = gs_chunk_value(&block->columns[c], i);
        }
    }
    qsort_r(rows, count, row_size * sizeof(*rows), compare_rows, &row_size);

    bool ok = add_distinct(table, rows, count);

    free(rows);
    return ok;
}

static int compare_blocks(const void *a, const void *b)
{
    return gs_compare(((const struct gs_id_block *)a)->least,
                      ((const struct gs_id_block *)b)->least);
}

/* Moves the blocks to the first worker's list, merging those that overlap or are out of order. */
static bool untangle(struct gs_id_table *table)
{
    const struct gs_id_block *blocks = table->blocks.items;

    for (size_t first = 0, end; first < table->blocks.count; first = end) {
        int64_t reach = blocks[first].most;

        for (end = first + 1; end < table->blocks.count && blocks[end].least <= reach; end++)
            reach = gs_max(reach, blocks[end].most);
        if (end == first + 1 && blocks[first].is_ordered
                ? !gs_vector_push(&table->workers[0].blocks, blocks[first])
                : !merge(table, blocks + first, end - first))
            return false;
    }
    return true;
}

bool gs_id_table_finish(struct gs_id_table *table)
{
    for (size_t i = 0; i < table->worker_count; i++) {
        gs_id_blocks *own = &table->workers[i].blocks;

        for (size_t b = 0; b < own->count; b++) {
            if (!gs_vector_push(&table->blocks, own->items[b]))
                return false;
        }
        gs_vector_free(own);
    }
    gs_vector_sort(&table->blocks, compare_blocks);
    if (!untangle(table))
        return false;
    gs_vector_free(&table->blocks);
    table->blocks = table->workers[0].blocks;
    table->workers[0].blocks = (gs_id_blocks){ 0 };
    return true;
}

int64_t gs_id_table_keep_text(struct gs_id_table *table, size_t worker, struct gs_slice text)
{
    struct gs_buffer *texts = &table->workers[worker].texts;
    size_t place = texts->size;

    if (!text.data)
        return GS_NONE;
    gs_buffer_add(texts, &text.size, sizeof(text.size));
    gs_buffer_add(texts, text.data, text.size);
    gs_buffer_add_char(texts, '\0');
    return (int64_t)(place << WORKER_BITS | worker);
}

struct gs_slice gs_id_table_text(const struct gs_id_table *table, int64_t id, size_t column)
{
    int64_t value = gs_id_table_get(table, id, column);
    struct gs_slice text = { 0 };

    if (value == GS_NONE)
        return text;

    const char *at = table->workers[value % (1 << WORKER_BITS)].texts.data + (value >> WORKER_BITS);

    memcpy(&text.size, at, sizeof(text.size));
    text.data = at + sizeof(text.size);
    return text;
}

/* The block whose bounds hold the id, or NULL. */
static const struct gs_id_block *find_block(const struct gs_id_table *table, int64_t id)
{
    const struct gs_id_block *blocks = table->blocks.items;
    size_t low = 0, high = table->blocks.count;

    while (low < high) {
        size_t middle = (low + high) / 2;

        if (blocks[middle].most < id)
            low = middle + 1;
        else
            high = middle;
    }
    return low < table->blocks.count && blocks[low].least <= id ? &blocks[low] : NULL;
}

/* The place of an id within the block's bounds, or -1. */
static int64_t find_row(const struct gs_id_block *block, int64_t id)
{
    size_t low = 0, high = block->count - 1;

    if (is_dense(block))
        return id - block->least;
    while (low < high) {
        size_t middle = (low + high) / 2;

        if (gs_chunk_value(&block->ids, middle) < id)
            low = middle + 1;
        else
            high = middle;
    }
    return gs_chunk_value(&block->ids, low) == id ? (int64_t)low : -1;
}

int64_t gs_id_table_get(const struct gs_id_table *table, int64_t id, size_t column)
{
    const struct gs_id_block *block = id == GS_NONE ? NULL : find_block(table, id);
    int64_t row = block ? find_row(block, id) : -1;

    return row < 0 ? GS_NONE : gs_chunk_value(&block->columns[column], (size_t)row);
}

size_t gs_id_table_read(const struct gs_id_table *table, const int64_t *ids, size_t count,
                        int64_t *const *out, size_t width)
{
    const struct gs_id_block *block = NULL;
    size_t found = 0;

    for (size_t i = 0, run; i < count; i += run) {
        if (!block || ids[i] < block->least || ids[i] > block->most)
            block = find_block(table, ids[i]);

        int64_t row = block && ids[i] != GS_NONE ? find_row(block, ids[i]) : -1;

        run = row >= 0 && is_dense(block)
                  ? run_length(ids + i, gs_min_size(count - i, block->count - (size_t)row))
                  : 1;
        found += row >= 0 ? run : 0;
        for (size_t c = 0; c < width; c++) {
            if (out[c] && run > 1)
                gs_chunk_unpack(&block->columns[c], (size_t)row, run, out[c] + i);
            else if (out[c])
                out[c][i] = row < 0 ? GS_NONE : gs_chunk_value(&block->columns[c], (size_t)row);
        }
    }
    return found;
}
