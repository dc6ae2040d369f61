#include "query/common/scan.h"

#include <string.h>

#include "base/cpu.h"
#include "query/common/traits.h"

/* Neighbouring blocks share pages, so one worker takes several. */
enum {
    TASK_BLOCKS = 16
};

struct located_block {
    enum gs_kind kind;
    size_t block;
};

struct job {
    const struct gs_query *query;
    const struct gs_filter *filter;
    gs_selection_fn *visit;
    void *user;
    GS_VECTOR(struct located_block) blocks;
};

GS_ALWAYS_INLINE void keep_in_window_loop(struct gs_filter filter, const int64_t *start,
                                          const int64_t *duration, size_t rows,
                                          uint8_t *restrict keep)
{
    for (size_t i = 0; i < rows; i++)
        keep[i] = gs_in_window(&filter, start[i], start[i] + duration[i]);
}
GS_VECTORISED(keep_in_window,
              (struct gs_filter filter, const int64_t *start, const int64_t *duration, size_t rows,
               uint8_t *keep),
              (filter, start, duration, rows, keep))

static void keep_in_ranges(const struct job *job, const struct gs_selection *selection, size_t rows,
                           uint8_t *keep)
{
    struct gs_chunk_view calls =
        gs_table_view(&job->query->links->of[selection->kind], selection->block, GS_COL_CALL);
    const uint64_t *own = job->filter->in_range[selection->kind];
    const uint64_t *bits = own ? own : job->filter->in_range[GS_CALL];

    for (size_t i = 0; i < rows; i++) {
        int64_t at = own ? gs_position(selection->block, i) : gs_chunk_value(&calls, i);

        keep[i] &= at != GS_NONE && bits[at / 64] >> at % 64 & 1;
    }
}

static void select_rows(const struct job *job, struct gs_selection *selection)
{
    const struct gs_filter *filter = job->filter;
    const struct gs_table *table = selection->table;
    size_t block = selection->block, rows = gs_table_block_rows(table, block), count = 0;
    struct gs_span span = gs_table_block_span(table, block);
    int64_t first[GS_BLOCK_ROWS], second[GS_BLOCK_ROWS];
    uint8_t keep[GS_BLOCK_ROWS];

    selection->is_inside = span.start >= filter->from && span.end < filter->to;
    selection->is_whole = selection->is_inside && !filter->lane_passes && !filter->range_pattern;
    selection->count = rows;
    if (selection->is_whole)
        return;
    memset(keep, 1, rows);
    if (!selection->is_inside) {
        gs_table_read(table, block, GS_COL_START, first);
        gs_table_read(table, block, GS_COL_DURATION, second);
        keep_in_window(*filter, first, second, rows, keep);
    }
    if (filter->lane_passes) {
        gs_table_read(table, block, GS_COL_LANE, first);
        for (size_t i = 0; i < rows; i++)
            keep[i] &= filter->lane_passes[first[i]];
    }
    if (filter->range_pattern)
        keep_in_ranges(job, selection, rows, keep);
    for (size_t i = 0; i < rows; i++) {
        selection->indexes[count] = (uint16_t)i;
        count += keep[i];
    }
    selection->count = count;
    selection->is_whole = count == rows;
}

static void drop_rows(struct gs_selection *selection, const bool *keep)
{
    size_t rows = selection->count, count = 0;
    bool was_whole = selection->is_whole;

    if (!memchr(keep, false, rows))
        return;
    for (size_t i = 0; i < rows; i++) {
        selection->indexes[count] = was_whole ? (uint16_t)i : selection->indexes[i];
        count += keep[i];
    }
    selection->is_whole = false;
    selection->count = count;
}

/* The costlier tests come last, and see only the rows that are left. */
static void refine_rows(const struct job *job, struct gs_selection *selection)
{
    const struct gs_filter *filter = job->filter;
    int64_t values[GS_BLOCK_ROWS];
    bool keep[GS_BLOCK_ROWS];

    if (filter->durations && selection->count) {
        struct gs_duration_filter durations = *filter->durations;

        gs_selection_read(selection, selection->table, GS_COL_DURATION, values);
        for (size_t i = 0, count = selection->count; i < count; i++)
            keep[i] = gs_duration_passes(durations, values[i]);
        drop_rows(selection, keep);
    }
    if ((filter->label_passes || filter->names) && selection->count) {
        gs_selection_read(selection, selection->table, GS_COL_LABEL, values);
        for (size_t i = 0; i < selection->count; i++)
            keep[i] = (!filter->label_passes || filter->label_passes[values[i]]) &&
                      (!filter->names ||
                       gs_name_filter_passes(filter->names, selection->kind,
                                             gs_selection_position(selection, i), values[i]));
        drop_rows(selection, keep);
    }
    if (filter->step && selection->count) {
        gs_selection_read_trait(job->query, selection, GS_TRAIT_STEP, values);
        for (size_t i = 0; i < selection->count; i++)
            keep[i] = values[i] == *filter->step;
        drop_rows(selection, keep);
    }
}

static int scan_blocks(void *user, size_t task, size_t worker, struct gs_error *err)
{
    const struct job *job = user;
    struct gs_selection selection = { job->filter };

    for (size_t i = task * TASK_BLOCKS;
         i < gs_min_size((task + 1) * TASK_BLOCKS, job->blocks.count); i++) {
        selection.kind = job->blocks.items[i].kind;
        selection.block = job->blocks.items[i].block;
        selection.table = &job->query->trace->events[selection.kind];
        select_rows(job, &selection);
        refine_rows(job, &selection);
        if (selection.count && !job->visit(job->user, worker, &selection))
            return gs_fail_memory(err);
    }
    return 0;
}

static bool list_blocks(struct job *job, enum gs_kind kind)
{
    const struct gs_table *table = &job->query->trace->events[kind];

    for (size_t block = 0;; block++) {
        block = gs_table_next_during(table, block, job->filter->from, job->filter->to);
        if (block == table->header.block_count)
            return true;
        if (!gs_vector_push(&job->blocks, (struct located_block){ kind, block }))
            return false;
    }
}

int gs_scan_events(const struct gs_query *query, const struct gs_filter *filter,
                   gs_selection_fn *visit, void *user, struct gs_error *err)
{
    struct job job = { query, filter, visit, user };
    int rc = 0;

    for (enum gs_kind kind = 0; !rc && kind < GS_KIND_COUNT; kind++) {
        if (filter->kinds & GS_KIND(kind) && !list_blocks(&job, kind))
            rc = gs_fail_memory(err);
    }
    if (!rc)
        rc = gs_parallel_for(query->context, NULL,
                             (job.blocks.count + TASK_BLOCKS - 1) / TASK_BLOCKS, scan_blocks, &job,
                             err);
    gs_vector_free(&job.blocks);
    return rc;
}

void gs_selection_read(const struct gs_selection *selection, const struct gs_table *table,
                       enum gs_column column, int64_t *out)
{
    gs_table_read(table, selection->block, column, out);
    for (size_t i = 0; !selection->is_whole && i < selection->count; i++)
        out[i] = out[selection->indexes[i]];
}

void gs_selection_clip(const struct gs_selection *selection, int64_t *start, int64_t *duration)
{
    for (size_t i = 0; !selection->is_inside && i < selection->count; i++) {
        int64_t end = gs_min(start[i] + duration[i], selection->filter->to);

        start[i] = gs_max(start[i], selection->filter->from);
        duration[i] = gs_max(end - start[i], 0);
    }
}
