/* Blocks that overlap form clusters. Each cluster is cut, at sampled keys, into partitions that fit
 * in memory; a worker gathers one partition's slice of every block, sorts it and writes it anew. */
#include <string.h>

#include "base/hash.h"
#include "trace/store/block_file.h"

enum {
    SAMPLES_PER_BLOCK = 8,
    LEAST_PARTITION_BLOCKS = 8,
    /* Each partition visits its whole cluster, so huge clusters get larger ones instead of more. */
    MOST_PARTITIONS = 512,
};

struct partition {
    size_t first_block, end_block;
    struct gs_sort_key from, to; /* from <= key < to, unless that side is open */
    bool open_below, open_above;
};

struct gatherer {
    GS_WORKER_ALIGNED struct gs_row_buffer rows;
};

struct merge {
    struct gs_block_file *file;
    /* A copy of the list as it was: the file's own grows, and moves, while workers read this. */
    struct gs_block_file before;
    const struct gs_part *written;
    GS_VECTOR(struct partition) partitions;
    struct gatherer *gatherers;
};

static struct gs_chunk_view view_of(const struct merge *merge, size_t block, enum gs_column column)
{
    const struct gs_block *description =
        gs_block_file_describe(&merge->before, &merge->before.blocks.items[block]);
    struct gs_chunk chunk = description->chunks[gs_column_slot(merge->before.columns, column)];

    return (struct gs_chunk_view){ gs_part_bytes(merge->written, chunk.offset, 0), chunk.least,
                                   chunk.width, chunk.has_missing };
}

struct block_keys {
    enum gs_order order;
    size_t rows;
    struct gs_chunk_view start, duration, row;
};

static struct block_keys keys_of(const struct merge *merge, size_t block)
{
    return (struct block_keys){
        merge->before.order,
        gs_block_file_describe(&merge->before, &merge->before.blocks.items[block])->rows,
        view_of(merge, block, GS_COL_START),
        view_of(merge, block, GS_COL_DURATION),
        view_of(merge, block, GS_COL_ROW),
    };
}

static struct gs_sort_key key_at(const struct block_keys *keys, size_t index)
{
    return gs_sort_key(keys->order, gs_chunk_value(&keys->start, index),
                       gs_chunk_value(&keys->duration, index), gs_chunk_value(&keys->row, index));
}

static size_t rows_before(const struct block_keys *keys, struct gs_sort_key key)
{
    size_t low = 0, high = keys->rows;

    while (low < high) {
        size_t middle = (low + high) / 2;

        if (gs_compare_keys(key_at(keys, middle), key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool gather_block(const struct merge *merge, const struct partition *partition, size_t block,
                         struct gs_row_buffer *buffer)
{
    struct block_keys keys = keys_of(merge, block);
    size_t first = partition->open_below ? 0 : rows_before(&keys, partition->from);
    size_t count = (partition->open_above ? keys.rows : rows_before(&keys, partition->to)) - first;
    size_t needed = buffer->count + count;

    if (!count)
        return true;
    if (needed > buffer->capacity && !gs_row_buffer_reserve(buffer, needed + needed / 4))
        return false;
    for (uint64_t left = buffer->stored; left;) {
        enum gs_column column = gs_take_column(&left);
        struct gs_chunk_view view = view_of(merge, block, column);

        gs_chunk_unpack(&view, first, count, buffer->columns[column] + buffer->count);
    }
    buffer->count = needed;
    return true;
}

static int merge_partition(void *user, size_t task, size_t worker, struct gs_error *err)
{
    struct merge *merge = user;
    const struct partition *partition = &merge->partitions.items[task];
    struct gs_row_buffer *buffer = &merge->gatherers[worker].rows;

    buffer->stored = merge->before.columns;
    buffer->order = merge->before.order;
    for (size_t block = partition->first_block; block < partition->end_block; block++) {
        const struct gs_written_block *bounds = &merge->before.blocks.items[block];

        if (!partition->open_above && gs_compare_keys(bounds->first, partition->to) >= 0)
            break;
        if (!partition->open_below && gs_compare_keys(bounds->last, partition->from) < 0)
            continue;
        if (!gather_block(merge, partition, block, buffer))
            return gs_fail_memory(err);
    }
    return gs_block_file_put_run(merge->file, worker, buffer, err);
}

static int compare_samples(const void *a, const void *b)
{
    return gs_compare_keys(*(const struct gs_sort_key *)a, *(const struct gs_sort_key *)b);
}

static bool cut_cluster(struct merge *merge, size_t first_block, size_t end_block)
{
    size_t block_count = end_block - first_block, sample_count = block_count * SAMPLES_PER_BLOCK;
    size_t step =
        gs_max_size(LEAST_PARTITION_BLOCKS, block_count / MOST_PARTITIONS) * SAMPLES_PER_BLOCK;
    struct partition partition = { first_block, end_block, .open_below = true };
    struct gs_sort_key *samples = malloc(sample_count * sizeof(*samples));
    bool ok = samples != NULL;

    for (size_t i = 0; ok && i < sample_count; i++) {
        struct block_keys keys = keys_of(merge, first_block + i / SAMPLES_PER_BLOCK);

        /* At fixed offsets, the samples of shuffled blocks would bunch at the same few keys. */
        samples[i] =
            key_at(&keys, (i % SAMPLES_PER_BLOCK * keys.rows + gs_hash_integer(i) % keys.rows) /
                              SAMPLES_PER_BLOCK);
    }
    if (ok)
        qsort(samples, sample_count, sizeof(*samples), compare_samples);
    for (size_t i = step; ok && i < sample_count; i += step) {
        partition.to = samples[i];
        ok = gs_vector_push(&merge->partitions, partition);
        partition.from = partition.to;
        partition.open_below = false;
    }
    free(samples);
    partition.open_above = true;
    return ok && gs_vector_push(&merge->partitions, partition);
}

static size_t end_of_cluster(const struct gs_block_file *file, size_t first)
{
    const struct gs_written_block *blocks = file->blocks.items;
    struct gs_sort_key last = blocks[first].last;
    size_t end = first + 1;

    for (; end < file->blocks.count && gs_compare_keys(blocks[end].first, last) <= 0; end++) {
        if (gs_compare_keys(blocks[end].last, last) > 0)
            last = blocks[end].last;
    }
    return end;
}

static bool plan(struct merge *merge)
{
    struct gs_block_file *file = merge->file, *before = &merge->before;

    gs_buffer_add(&before->descriptions, file->descriptions.data, file->descriptions.size);
    if (before->descriptions.failed || !gs_vector_extend(&before->blocks, file->blocks.count))
        return false;
    memcpy(before->blocks.items, file->blocks.items,
           file->blocks.count * sizeof(*file->blocks.items));
    for (size_t first = 0, end; first < file->blocks.count; first = end) {
        end = end_of_cluster(file, first);
        if (end - first == 1)
            continue;
        if (!cut_cluster(merge, first, end))
            return false;
        for (size_t block = first; block < end; block++)
            file->blocks.items[block].replaced = true;
    }
    return true;
}

static bool has_overlap(const struct gs_block_file *file)
{
    for (size_t block = 0; block < file->blocks.count; block++) {
        if (end_of_cluster(file, block) > block + 1)
            return true;
    }
    return false;
}

int gs_block_file_merge(struct gs_block_file *file, struct gs_error *err)
{
    struct merge merge = { file, { .columns = file->columns, .order = file->order } };

    if (!has_overlap(file))
        return 0;

    int rc = gs_part_snapshot(file->part, &merge.written, err);

    merge.gatherers = gs_worker_array(file->context, sizeof(*merge.gatherers));
    if (!rc && (!merge.gatherers || !plan(&merge)))
        rc = gs_fail_memory(err);
    if (!rc)
        rc = gs_parallel_for(file->context, "Sorting by time", merge.partitions.count,
                             merge_partition, &merge, err);
    for (size_t worker = 0; merge.gatherers && worker < file->context->threads; worker++)
        gs_row_buffer_free(&merge.gatherers[worker].rows);
    free(merge.gatherers);
    gs_vector_free(&merge.partitions);
    gs_block_file_free(&merge.before);
    return rc ? rc : gs_block_file_settle(file, err);
}
