#include "query/common/work_sweep.h"

enum {
    LEAST_SLICE_BLOCKS = 16
};

static size_t first_block_from(const struct gs_table *table, int64_t time)
{
    size_t low = 0, high = table->header.block_count;

    while (low < high) {
        size_t middle = (low + high) / 2;

        if (gs_table_block_span(table, middle).start < time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

size_t gs_slice_work(const struct gs_trace *trace, const struct gs_filter *filter,
                     struct gs_span slices[GS_MOST_SLICES])
{
    const struct gs_table *largest = &trace->events[GS_KERNEL];
    size_t count = 1;

    for (enum gs_kind kind = 0; kind < GS_WORK_KIND_COUNT; kind++) {
        if (trace->events[kind].header.row_count > largest->header.row_count)
            largest = &trace->events[kind];
    }

    size_t first = first_block_from(largest, filter->from),
           end = first_block_from(largest, filter->to);
    size_t step =
        gs_max_size(LEAST_SLICE_BLOCKS, (end - gs_min_size(first, end)) / GS_MOST_SLICES + 1);

    slices[0] = (struct gs_span){ filter->from, filter->to };
    for (size_t block = first + step; block < end; block += step) {
        int64_t cut = gs_table_block_span(largest, block).start;

        if (cut > slices[count - 1].start && cut < filter->to) {
            slices[count - 1].end = cut;
            slices[count++] = (struct gs_span){ cut, filter->to };
        }
    }
    return count;
}

struct source {
    const struct gs_table *table;
    struct gs_work_run run; /* `first` is the next row to give */
    size_t rows;
    int64_t start[GS_BLOCK_ROWS], duration[GS_BLOCK_ROWS], lane[GS_BLOCK_ROWS];
};

static void load(struct source *source, size_t block, struct gs_span slice)
{
    block = gs_table_next_during(source->table, block, slice.start, slice.end);
    source->run.block = block;
    source->run.first = 0;
    source->rows = gs_table_block_rows(source->table, block);
    if (!source->rows)
        return;
    gs_table_read(source->table, block, GS_COL_START, source->start);
    gs_table_read(source->table, block, GS_COL_DURATION, source->duration);
    gs_table_read(source->table, block, GS_COL_LANE, source->lane);
    while (source->run.first + 1 < source->rows &&
           source->start[source->run.first] + source->duration[source->run.first] < slice.start)
        source->run.first++;
}

static int64_t head(const struct source *source)
{
    return source->rows ? source->start[source->run.first] : INT64_MAX;
}

static int64_t head_row(const struct source *source)
{
    return gs_table_get(source->table, gs_position(source->run.block, source->run.first),
                        GS_COL_ROW);
}

void gs_sweep_work(const struct gs_trace *trace, struct gs_span slice,
                   void (*visit)(void *user, const struct gs_work_run *run), void *user)
{
    struct source sources[GS_WORK_KIND_COUNT];

    for (enum gs_kind kind = 0; kind < GS_WORK_KIND_COUNT; kind++) {
        struct source *source = &sources[kind];

        source->table = &trace->events[kind];
        source->run = (struct gs_work_run){ kind, .start = source->start,
                                            .duration = source->duration, .lane = source->lane };
        load(source, 0, slice);
    }
    for (;;) {
        struct source *next = &sources[0];
        int64_t others = slice.end; /* the earliest start elsewhere */

        for (struct source *source = sources + 1; source < sources + GS_WORK_KIND_COUNT; source++) {
            bool is_earlier =
                head(source) < head(next) ||
                (head(source) == head(next) && source->rows && head_row(source) < head_row(next));

            others = gs_min(others, head(is_earlier ? next : source));
            next = is_earlier ? source : next;
        }
        if (head(next) >= slice.end)
            return;

        size_t end = next->run.first + 1;

        while (end < next->rows && next->start[end] < others)
            end++;
        next->run.end = end;
        visit(user, &next->run);
        next->run.first = end;
        if (end == next->rows)
            load(next, next->run.block + 1, slice);
    }
}
