#include "trace/call_stacks.h"

int64_t gs_late_stack(const struct gs_trace *events, int64_t stack)
{
    if (stack < 0)
        return GS_NONE;

    struct gs_source_row source = gs_source_row_of(events, stack);
    int64_t late;

    source.row = gs_late_id(source.row);
    return gs_pack_row(source, gs_max(events->facts.file_count, 1), &late) ? late : GS_NONE;
}

/* The position of the stack's leaf, or GS_NONE. */
static int64_t find_stack(const struct gs_table *frames, int64_t stack)
{
    size_t block = 0, at = 0;

    for (size_t end = frames->header.block_count; block < end;) {
        size_t middle = block + (end - block) / 2;

        if (gs_table_chunk(frames, middle, GS_COL_START).most < stack)
            block = middle + 1;
        else
            end = middle;
    }
    if (stack == GS_NONE || block == frames->header.block_count)
        return GS_NONE;

    struct gs_chunk_view ids = gs_table_view(frames, block, GS_COL_START);
    size_t rows = gs_table_block_rows(frames, block);

    for (size_t end = rows; at < end;) {
        size_t middle = at + (end - at) / 2;

        if (gs_chunk_value(&ids, middle) < stack)
            at = middle + 1;
        else
            end = middle;
    }
    return at < rows && gs_chunk_value(&ids, at) == stack ? gs_position(block, at) : GS_NONE;
}

bool gs_has_stack(const struct gs_trace *trace, int64_t stack)
{
    return find_stack(&trace->frames, stack) != GS_NONE;
}

bool gs_samples_are_weighed(const struct gs_trace *samples)
{
    const struct gs_table *table = &samples->events[GS_CPU_SAMPLE];

    for (size_t block = 0; block < table->header.block_count; block++) {
        if (gs_table_chunk(table, block, GS_COL_DURATION).least <= 0)
            return false;
    }
    return table->header.row_count &&
           gs_trace_label(samples, gs_table_get(table, 0, GS_COL_LABEL))->code != GS_NONE;
}

static bool names_absent_stack(const struct gs_trace *events, const struct gs_table *calls)
{
    for (size_t block = 0; block < calls->header.block_count; block++) {
        struct gs_chunk stacks = gs_table_chunk(calls, block, GS_COL_STACK);

        if (stacks.least != GS_NONE &&
            !(gs_has_stack(events, stacks.least) && gs_has_stack(events, stacks.most)))
            return true;
    }
    return false;
}

bool gs_has_late_stacks(const struct gs_trace *events)
{
    return names_absent_stack(events, &events->events[GS_CALL]) ||
           names_absent_stack(events, &events->set_aside[GS_CALL]);
}

static void keep_repeats(struct gs_stack_finder *finder, const struct gs_table *table, size_t block)
{
    struct gs_chunk_view stacks = gs_table_view(table, block, GS_COL_STACK);
    struct gs_chunk_view lanes = gs_table_view(table, block, GS_COL_LANE);
    struct gs_chunk_view correlations = gs_table_view(table, block, GS_COL_CORRELATION);

    for (size_t i = 0, rows = gs_table_block_rows(table, block); i < rows; i++) {
        int64_t key[] = { gs_chunk_value(&lanes, i), gs_chunk_value(&correlations, i) };
        int64_t stack = gs_chunk_value(&stacks, i);

        if (stack != GS_NONE && key[1] != GS_NONE && !gs_tuple_map_at(&finder->repeats, key, stack))
            finder->lacks_memory = true;
    }
}

static void load_block(struct gs_stack_finder *finder, size_t block)
{
    const struct gs_table *calls = &finder->trace->events[GS_CALL];
    const struct gs_table *repeats = &finder->trace->set_aside[GS_CALL];
    struct gs_chunk starts = gs_table_chunk(calls, block, GS_COL_START);

    gs_tuple_map_free(&finder->repeats);
    finder->repeats.keys.width = 2;
    finder->loaded = block + 1;
    finder->stacks = gs_table_view(calls, block, GS_COL_STACK);
    finder->lanes = gs_table_view(calls, block, GS_COL_LANE);
    finder->correlations = gs_table_view(calls, block, GS_COL_CORRELATION);
    /* A repeat encloses its call. */
    for (size_t at = 0; (at = gs_table_next_during(repeats, at, starts.least, starts.most + 1)) <
                        repeats->header.block_count;
         at++)
        keep_repeats(finder, repeats, at);
}

int64_t gs_stack_of_call(struct gs_stack_finder *finder, int64_t position)
{
    size_t block = (size_t)position / GS_BLOCK_ROWS, at = (size_t)position % GS_BLOCK_ROWS;

    if (finder->loaded != block + 1)
        load_block(finder, block);

    int64_t own = gs_chunk_value(&finder->stacks, at);

    if (own != GS_NONE || !finder->repeats.keys.count)
        return own;
    return gs_tuple_map_get(&finder->repeats,
                            (int64_t[]){ gs_chunk_value(&finder->lanes, at),
                                         gs_chunk_value(&finder->correlations, at) });
}

void gs_stack_finder_free(struct gs_stack_finder *finder)
{
    gs_tuple_map_free(&finder->repeats);
}

bool gs_read_stack(const struct gs_trace *trace, int64_t stack, gs_stack_labels *labels)
{
    const struct gs_table *frames = &trace->frames;
    int64_t leaf = find_stack(frames, stack);
    size_t at = (size_t)leaf % GS_BLOCK_ROWS;

    labels->count = 0;
    for (size_t block = (size_t)leaf / GS_BLOCK_ROWS;
         leaf != GS_NONE && block < frames->header.block_count; block++, at = 0) {
        struct gs_chunk_view ids = gs_table_view(frames, block, GS_COL_START);
        struct gs_chunk_view names = gs_table_view(frames, block, GS_COL_LABEL);

        for (size_t rows = gs_table_block_rows(frames, block); at < rows; at++) {
            if (gs_chunk_value(&ids, at) != stack)
                return true;
            if (!gs_vector_push(labels, gs_chunk_value(&names, at)))
                return false;
        }
    }
    return true;
}
