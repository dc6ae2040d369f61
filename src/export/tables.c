#include "export/tables.h"

#include "base/text.h"

struct writing {
    struct gs_export_job *job;
    const struct gs_table_format *format;
    void *user;
    struct gs_table_batch *batch;
    struct gs_arena texts;
};

static size_t choose_rows(const struct gs_export_job *job, const struct gs_relation_rows *rows,
                          uint16_t *indexes)
{
    size_t count = 0, all = gs_relation_block_rows(rows->trace, rows->relation, rows->block);

    for (size_t i = 0; i < all; i++) {
        indexes[count] = (uint16_t)i;
        count += rows->relation >= GS_KIND_COUNT ||
                 gs_export_has(job, (enum gs_kind)rows->relation, gs_position(rows->block, i));
    }
    return count;
}

/* The next block from `block` on that may have chosen rows. */
static size_t next_block(const struct gs_export_job *job, size_t relation, size_t block)
{
    if (relation >= GS_KIND_COUNT)
        return block;

    int64_t position = gs_export_next(job, (enum gs_kind)relation, gs_position(block, 0));

    return position == GS_NONE ? SIZE_MAX : (size_t)position / GS_BLOCK_ROWS;
}

static void read_batch(struct writing *writing, const struct gs_relation *relation,
                       const struct gs_relation_rows *rows)
{
    struct gs_table_batch *batch = writing->batch;

    gs_arena_reset(&writing->texts);
    batch->count = rows->count;
    for (size_t column = 0; column < relation->column_count; column++) {
        struct gs_slice *texts = batch->columns[column].texts;

        if (relation->columns[column]->type == GS_RELATION_INTEGER) {
            gs_relation_read_integers(rows, relation->columns[column],
                                      batch->columns[column].integers);
            continue;
        }
        gs_relation_read_texts(rows, relation->columns[column], texts, &writing->texts);
        for (size_t i = 0; rows->relation == GS_RELATION_PROCESSES && i < rows->count; i++)
            texts[i] = gs_slice_of(gs_without_folder(texts[i].data));
    }
}

static int write_relation(struct writing *writing, size_t id, struct gs_error *err)
{
    struct gs_export_job *job = writing->job;
    const struct gs_table_format *format = writing->format;
    struct gs_relation relation = gs_relation_of(id);
    uint16_t indexes[GS_BLOCK_ROWS];
    struct gs_relation_rows rows = { gs_export_source(job, id), job->links, id,
                                     next_block(job, id, 0), .indexes = indexes };
    size_t blocks = gs_relation_block_count(rows.trace, id);
    int64_t total = 0;
    int rc = 0;

    for (; !rc && rows.block < blocks; rows.block = next_block(job, id, rows.block + 1)) {
        rows.count = choose_rows(job, &rows, indexes);
        if (!rows.count)
            continue;
        if (!total && format->begin(writing->user, &relation, err))
            return -1;
        total += (int64_t)rows.count;
        read_batch(writing, &relation, &rows);
        if (writing->texts.failed)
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
    struct writing writing = { job, format, user, malloc(sizeof(*writing.batch)) };
    int rc = writing.batch ? 0 : gs_fail_memory(err);

    for (size_t id = 0; !rc && id < GS_RELATION_COUNT; id++)
        rc = write_relation(&writing, id, err);
    gs_arena_free(&writing.texts);
    free(writing.batch);
    return rc;
}
