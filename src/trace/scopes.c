/* Ranges and operators nest in each other, so the sweeps see them as one table. */
#include <stdlib.h>

#include "trace/nesting.h"
#include "trace/store/table_writer.h"

enum gs_kind gs_sole_scope_kind(const struct gs_trace *trace)
{
    bool has_ranges = trace->events[GS_RANGE].header.row_count;

    if (trace->events[GS_OPERATOR].header.row_count)
        return has_ranges ? GS_KIND_COUNT : GS_OPERATOR;
    return !has_ranges && trace->events[GS_GPU_RANGE].header.row_count ? GS_GPU_RANGE : GS_RANGE;
}

struct copy {
    const struct gs_table *from;
    struct gs_table_writer *to;
};

static int copy_block(void *user, size_t block, size_t worker, struct gs_error *err)
{
    static const enum gs_column columns[] = { GS_COL_START,    GS_COL_DURATION, GS_COL_LABEL,
                                              GS_COL_LANE,     GS_COL_ROW,      GS_COL_SEQUENCE,
                                              GS_COL_OPERATOR, GS_COL_DETAIL };
    const struct copy *copy = user;
    struct gs_rows rows = { gs_table_block_rows(copy->from, block) };
    int64_t(*values)[GS_BLOCK_ROWS] = malloc(GS_COUNT(columns) * sizeof(*values));

    if (!values)
        return gs_fail_memory(err);
    for (size_t i = 0; i < GS_COUNT(columns); i++) {
        gs_table_read(copy->from, block, columns[i], values[i]);
        rows.columns[columns[i]] = values[i];
    }

    int rc = gs_table_add(copy->to, worker, &rows, 0, rows.count, err);

    free(values);
    return rc ? rc : gs_table_end_run(copy->to, worker, err);
}

int gs_merge_scopes(const struct gs_trace *trace, const struct gs_context *context,
                    struct gs_part_writer *part, struct gs_table *scopes, struct gs_error *err)
{
    struct copy copy = { .to = gs_table_writer_new(part, context, gs_kinds[GS_RANGE].columns,
                                                   GS_LONGEST_FIRST) };
    int rc = copy.to ? 0 : gs_fail_memory(err);

    for (enum gs_kind kind = 0; !rc && kind < GS_KIND_COUNT; kind++) {
        copy.from = &trace->events[kind];
        if (GS_KIND(kind) & GS_SCOPE_KINDS)
            rc = gs_parallel_for(context, "Merging ranges and operators",
                                 copy.from->header.block_count, copy_block, &copy, err);
    }
    if (!rc)
        rc = gs_table_finish(copy.to, GS_SECTION_SCOPES, scopes, err);
    gs_table_writer_free(copy.to);
    return rc;
}

/* Both tables have one order, so the nth scope of a kind is that kind's nth event. */
struct picker {
    const struct gs_trace *trace;
    enum gs_kind kind;
    struct gs_cursor labels;
    size_t block, at, rows;
};

static int64_t pick_next(struct picker *picker)
{
    for (;;) {
        if (picker->at == picker->rows) {
            picker->rows = gs_table_block_rows(picker->labels.table, ++picker->block);
            picker->at = 0;
        }
        if (!picker->rows)
            return GS_NONE; /* only in a damaged table */

        int64_t position = gs_position(picker->block, picker->at++);

        if (gs_trace_label(picker->trace, gs_cursor_get(&picker->labels, position))->kind ==
            picker->kind)
            return position;
    }
}

static int split_block(struct picker *picker, const struct gs_table *scope_links, size_t block,
                       struct gs_table_writer *writer, struct gs_error *err)
{
    struct gs_rows rows = { gs_table_block_rows(&picker->trace->events[picker->kind], block) };
    int64_t positions[GS_BLOCK_ROWS], values[GS_SCOPE_LINK_COUNT][GS_BLOCK_ROWS];
    uint64_t left = GS_SCOPE_LINKS;

    for (size_t i = 0; i < rows.count; i++)
        positions[i] = pick_next(picker);
    for (size_t c = 0; left; c++) {
        struct gs_cursor cursor = gs_cursor_on(scope_links, gs_take_column(&left));

        for (size_t i = 0; i < rows.count; i++)
            values[c][i] = positions[i] == GS_NONE ? GS_NONE : gs_cursor_get(&cursor, positions[i]);
        rows.columns[cursor.column] = values[c];
    }
    return gs_table_put_block(writer, 0, block, &rows, err);
}

int gs_split_scope_links(const struct gs_trace *trace, const struct gs_links *links,
                         enum gs_kind kind, const struct gs_context *context,
                         struct gs_part_writer *part, struct gs_error *err)
{
    struct gs_table_writer *writer =
        gs_table_writer_new(part, context, GS_SCOPE_LINKS, GS_BY_BLOCK);
    struct picker picker = { trace, kind, gs_cursor_on(&links->scopes, GS_COL_LABEL),
                             .rows = gs_table_block_rows(&links->scopes, 0) };
    int rc = writer ? 0 : gs_fail_memory(err);

    for (size_t block = 0; !rc && block < trace->events[kind].header.block_count; block++)
        rc = split_block(&picker, &links->scope_links, block, writer, err);
    if (!rc)
        rc = gs_table_finish(writer, GS_SECTION_LINKS + kind, NULL, err);
    gs_table_writer_free(writer);
    return rc;
}
