#include "trace/call_index.h"

#include "base/sort.h"

static bool passes(const struct gs_id_filter *filter, int64_t id)
{
    return !filter || filter->words[(uint64_t)id % GS_ID_FILTER_BITS / 64] >> (uint64_t)id % 64 & 1;
}

static bool index_block(struct gs_call_index *index, size_t block, const int64_t *process_of_lane,
                        const struct gs_id_filter *filter)
{
    size_t rows = gs_table_block_rows(index->calls, block);
    struct gs_chunk_view lanes = gs_table_view(index->calls, block, GS_COL_LANE);
    int64_t correlation[GS_BLOCK_ROWS];

    gs_table_read(index->calls, block, GS_COL_CORRELATION, correlation);
    for (size_t i = 0; i < rows; i++) {
        if (!passes(filter, correlation[i]) || correlation[i] == GS_NONE)
            continue;

        size_t process = (size_t)process_of_lane[gs_chunk_value(&lanes, i)];

        if (!gs_vector_extend(&index->processes, process + 1) ||
            !gs_vector_push(&index->processes.items[process].entries,
                            (uint64_t)correlation[i] << 32 | (uint64_t)gs_position(block, i)))
            return false;
    }
    return true;
}

int gs_call_index_build(struct gs_call_index *index, const struct gs_table *calls,
                        const int64_t *process_of_lane, const struct gs_id_filter *filter,
                        struct gs_error *err)
{
    *index = (struct gs_call_index){ .calls = calls };
    if (calls->header.block_count > UINT32_MAX / GS_BLOCK_ROWS) {
        gs_error_set(err, 0, "input.too-large", "it has more than about four billion API calls");
        return gs_hint(err, "Export a shorter stretch of the run.");
    }
    for (size_t block = 0; block < calls->header.block_count; block++) {
        if (!index_block(index, block, process_of_lane, filter))
            return gs_fail_memory(err);
    }
    for (size_t i = 0; i < index->processes.count; i++) {
        struct gs_process_calls *process = &index->processes.items[i];

        if (!gs_sort_runs(process->entries.items, process->entries.count))
            return gs_fail_memory(err);
    }
    return 0;
}

void gs_call_index_free(struct gs_call_index *index)
{
    for (size_t i = 0; i < index->processes.count; i++)
        gs_vector_free(&index->processes.items[i].entries);
    gs_vector_free(&index->processes);
}

struct gs_call_finder gs_call_finder_on(const struct gs_call_index *index)
{
    return (struct gs_call_finder){ index, gs_cursor_on(index->calls, GS_COL_CORRELATION) };
}

/* The first entry that is not below `key`, found in widening steps from `near`. */
static size_t gallop(const uint64_t *entries, size_t count, size_t near, uint64_t key)
{
    size_t low = gs_min_size(near, count), high = low;

    for (size_t step = 1; low > 0 && entries[low - 1] >= key; step *= 2) {
        high = low - 1;
        low -= gs_min_size(step, low);
    }
    for (size_t step = 1; high < count && entries[high] < key; step *= 2) {
        low = high + 1;
        high = gs_min_size(high + step, count);
    }
    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (entries[middle] < key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static int64_t call_start(const struct gs_call_finder *finder, uint64_t entry)
{
    return gs_table_get(finder->index->calls, (uint32_t)entry, GS_COL_START);
}

static int64_t call_end(const struct gs_call_finder *finder, uint64_t entry)
{
    return call_start(finder, entry) +
           gs_or(gs_table_get(finder->index->calls, (uint32_t)entry, GS_COL_DURATION), 0);
}

/* Chooses among several calls, which are in time order. */
static uint64_t choose(const struct gs_call_finder *finder, const uint64_t *entries, size_t count,
                       int64_t start)
{
    size_t chosen = 0;

    for (size_t high = count; high - chosen > 1;) {
        size_t middle = chosen + (high - chosen) / 2;

        if (call_start(finder, entries[middle]) <= start)
            chosen = middle;
        else
            high = middle;
    }
    while (chosen > 0 && call_end(finder, entries[chosen - 1]) >= call_end(finder, entries[chosen]))
        chosen--;
    return entries[chosen];
}

int64_t gs_find_call(struct gs_call_finder *finder, int64_t process, int64_t correlation,
                     int64_t start)
{
    if (correlation == GS_NONE || (size_t)process >= finder->index->processes.count)
        return GS_NONE;

    const struct gs_process_calls *calls = &finder->index->processes.items[process];
    const uint64_t *entries = calls->entries.items;
    size_t count = calls->entries.count;
    size_t *last = &finder->last_entry[(size_t)process % GS_COUNT(finder->last_entry)];
    uint64_t key = (uint64_t)correlation << 32;
    size_t first = *last = gallop(entries, count, *last, key);
    size_t matches = gallop(entries, count, first, key | UINT32_MAX) - first;

    /* Id 0 on many calls means "none". */
    if (!matches || (matches > 1 && correlation == 0))
        return GS_NONE;

    int64_t call =
        (uint32_t)(matches == 1 ? entries[first] : choose(finder, entries + first, matches, start));

    return gs_cursor_get(&finder->correlation, call) == correlation ? call : GS_NONE;
}
