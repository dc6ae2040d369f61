#include "export/tables.h"

#include "base/tuple_set.h"

struct writing {
    struct gs_export_job *job;
    const struct gs_table_format *format;
    void *user;
    struct gs_table_batch *batch;
    struct gs_arena texts;
    struct gs_tuple_set stacks[2]; /* that written rows refer to: of events, and of samples */
};

/* The chosen events, the frames of their stacks, and all facts. */
static size_t choose_rows(const struct writing *writing, const struct gs_relation_rows *rows,
                          uint16_t *indexes)
{
    const struct gs_tuple_set *stacks = &writing->stacks[gs_relation_is_sampled(rows->relation)];
    struct gs_cursor stack_ids = gs_cursor_on(&rows->trace->frames, GS_COL_START);
    size_t count = 0, all = gs_relation_block_rows(rows);

    for (size_t i = 0; i < all; i++) {
        int64_t position = gs_position(rows->block, i);

        indexes[count] = (uint16_t)i;
        if (rows->relation < GS_KIND_COUNT)
            count += gs_export_has(writing->job, (enum gs_kind)rows->relation, position);
        else if (rows->relation < GS_FIRST_FACT_RELATION)
            count += gs_tuple_find(stacks, (int64_t[]){ gs_cursor_get(&stack_ids, position) }) >= 0;
        else
            count++;
    }
    return count;
}

/* The next block from `block` on that may have chosen rows. */
static size_t next_block(const struct writing *writing, size_t relation, size_t block)
{
    if (relation >= GS_FIRST_FACT_RELATION)
        return block;
    if (relation >= GS_KIND_COUNT)
        return writing->stacks[gs_relation_is_sampled(relation)].count ? block : SIZE_MAX;

    int64_t position = gs_export_next(writing->job, (enum gs_kind)relation, gs_position(block, 0));

    return position == GS_NONE ? SIZE_MAX : (size_t)position / GS_BLOCK_ROWS;
}

static bool keep_stacks(struct writing *writing, const struct gs_relation_rows *rows,
                        const int64_t *ids)
{
    struct gs_tuple_set *stacks = &writing->stacks[gs_relation_is_sampled(rows->relation)];

    for (size_t i = 0; rows->trace->frames.header.row_count && i < rows->count; i++) {
        if (ids[i] != GS_NONE && gs_tuple_add(stacks, &ids[i]) < 0)
            return false;
    }
    return true;
}

/* False when memory runs out. */
static bool read_batch(struct writing *writing, const struct gs_relation *relation,
                       const struct gs_relation_rows *rows)
{
    gs_arena_reset(&writing->texts);
    writing->batch->count = rows->count;
    for (size_t i = 0; i < relation->column_count; i++) {
        const struct gs_relation_column *column = relation->columns[i];
        union gs_table_values *values = &writing->batch->columns[i];

        if (column->type == GS_RELATION_TEXT)
            gs_relation_read_texts(rows, column, values->texts, &writing->texts);
        else if (column->type == GS_RELATION_REAL)
            gs_relation_read_reals(rows, column, values->reals);
        else
            gs_relation_read_integers(rows, column, values->integers);
        if (column->slot == GS_COL_STACK && !keep_stacks(writing, rows, values->integers))
            return false;
    }
    return !writing->texts.failed;
}

static int write_relation(struct writing *writing, size_t id, struct gs_error *err)
{
    struct gs_export_job *job = writing->job;
    const struct gs_table_format *format = writing->format;
    struct gs_relation relation = gs_relation_of(id);
    uint16_t indexes[GS_BLOCK_ROWS];
    struct gs_relation_rows rows = { gs_export_source(job, id),
                                     job->links,
                                     id,
                                     next_block(writing, id, 0),
                                     0,
                                     indexes,
                                     &job->header };
    size_t blocks = gs_relation_block_count(&rows);
    int64_t total = 0;
    int rc = 0;

    for (; !rc && rows.block < blocks; rows.block = next_block(writing, id, rows.block + 1)) {
        rows.count = choose_rows(writing, &rows, indexes);
        if (!rows.count)
            continue;
        if (!total && format->begin(writing->user, &relation, err))
            return -1;
        total += (int64_t)rows.count;
        if (!read_batch(writing, &relation, &rows))
            rc = gs_fail_memory(err);
        else if (format->add(writing->user, &relation, writing->batch, err) ||
                 gs_export_step(job, (int64_t)rows.count, err))
            rc = -1;
    }
    return total ? format->end(writing->user, &relation, total, rc, err) : 0;
}

int gs_write_tables(struct gs_export_job *job, const struct gs_table_format *format, void *user,
                    struct gs_error *err)
{
    struct writing writing = { job, format, user, malloc(sizeof(*writing.batch)),
                               .stacks = { { .width = 1 }, { .width = 1 } } };
    int rc = writing.batch ? 0 : gs_fail_memory(err);

    /* Facts go first, so that a database that is cut off still has them. */
    for (size_t i = 0; !rc && i < GS_RELATION_COUNT; i++)
        rc = write_relation(&writing, (GS_FIRST_FACT_RELATION + i) % GS_RELATION_COUNT, err);
    for (size_t i = 0; i < GS_COUNT(writing.stacks); i++)
        gs_tuple_set_free(&writing.stacks[i]);
    gs_arena_free(&writing.texts);
    free(writing.batch);
    return rc;
}
