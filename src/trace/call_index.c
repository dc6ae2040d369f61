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

static int64_t call_value(const struct gs_table *calls, uint64_t entry, enum gs_column column)
{
    return gs_table_get(calls, (uint32_t)entry, column);
}

static int64_t call_end(const struct gs_table *calls, uint64_t entry)
{
    return call_value(calls, entry, GS_COL_START) +
           gs_or(call_value(calls, entry, GS_COL_DURATION), 0);
}

static bool spans_over_32_bits(const struct gs_table *calls)
{
    struct gs_span ids = GS_NO_SPAN;

    for (size_t block = 0; block < calls->header.block_count; block++) {
        struct gs_chunk chunk = gs_table_chunk(calls, block, GS_COL_CORRELATION);

        ids = gs_span_join(ids, (struct gs_span){ chunk.least, chunk.most });
    }
    return (uint64_t)ids.end - (uint64_t)ids.start > UINT32_MAX;
}

/* A call inside another of its id launches nothing. Those of id 0 stay, to be counted. */
static void drop_nested(const struct gs_table *calls, struct gs_process_calls *process)
{
    uint64_t *entries = process->entries.items;
    size_t kept = 0;

    for (size_t i = 0; i < process->entries.count; i++) {
        if (!kept || entries[kept - 1] >> 32 != entries[i] >> 32 ||
            call_value(calls, entries[i], GS_COL_CORRELATION) == 0 ||
            call_end(calls, entries[kept - 1]) < call_end(calls, entries[i]))
            entries[kept++] = entries[i];
    }
    process->entries.count = kept;
}

int gs_call_index_build(struct gs_call_index *index, const struct gs_table *calls,
                        const int64_t *process_of_lane, const struct gs_id_filter *filter,
                        struct gs_error *err)
{
    *index = (struct gs_call_index){ .calls = calls, .ids_collide = spans_over_32_bits(calls) };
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
        if (!index->ids_collide)
            drop_nested(calls, process);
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

/* Chooses among several calls, which are in time order. */
static uint64_t choose(const struct gs_call_finder *finder, const uint64_t *entries, size_t count,
                       int64_t start)
{
    size_t chosen = 0;

    for (size_t high = count; high - chosen > 1;) {
        size_t middle = chosen + (high - chosen) / 2;

        if (call_value(finder->index->calls, entries[middle], GS_COL_START) <= start)
            chosen = middle;
        else
            high = middle;
    }
    return entries[chosen];
}

/* The same choice among entries that may have other ids, and may nest. */
static int64_t choose_slowly(const struct gs_table *calls, const uint64_t *entries, size_t count,
                             int64_t correlation, int64_t start)
{
    int64_t chosen = GS_NONE;

    for (size_t i = 0; i < count; i++) {
        if (call_value(calls, entries[i], GS_COL_CORRELATION) != correlation)
            continue;
        if (chosen != GS_NONE && correlation == 0)
            return GS_NONE;
        if (chosen == GS_NONE || (call_value(calls, entries[i], GS_COL_START) <= start &&
                                  call_end(calls, entries[i]) > call_end(calls, (uint64_t)chosen)))
            chosen = (uint32_t)entries[i];
    }
    return chosen;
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

    if (matches > 1 && finder->index->ids_collide)
        return choose_slowly(finder->index->calls, entries + first, matches, correlation, start);
    /* Id 0 on many calls means "none". */
    if (!matches || (matches > 1 && correlation == 0))
        return GS_NONE;

    int64_t call =
        (uint32_t)(matches == 1 ? entries[first] : choose(finder, entries + first, matches, start));

    return gs_cursor_get(&finder->correlation, call) == correlation ? call : GS_NONE;
}
