/* A Parquet file for each relation. */
#include "base/staging.h"
#include "codec/parquet/writer.h"
#include "export/tables.h"

struct parquet {
    struct gs_export_job *job;
    struct gs_sink out; /* only its file is used */
    const char *file;
    struct gs_scan_column columns[GS_MOST_RELATION_COLUMNS];
    struct gs_parquet_writer *writer;
};

/* Gives a failed write the same code and advice as the other formats do. */
static int restate(const struct parquet *parquet, int rc, struct gs_error *err)
{
    return rc && err->system_errno ? gs_fail_unwritten(err, err->system_errno, parquet->job->path)
                                   : rc;
}

static int end(void *user, const struct gs_relation *relation, int64_t rows, int rc,
               struct gs_error *err)
{
    struct parquet *parquet = user;

    if (!rc)
        rc = restate(parquet, gs_parquet_writer_finish(parquet->writer, NULL, err), err);
    gs_parquet_writer_free(parquet->writer);
    parquet->writer = NULL;
    return gs_export_close(parquet->job, &parquet->out,
                           (struct gs_written){ parquet->file, relation->name, rows }, rc, err);
}

static int begin(void *user, const struct gs_relation *relation, struct gs_error *err)
{
    struct parquet *parquet = user;
    struct gs_export_job *job = parquet->job;
    struct gs_parquet_layout layout = { job->path, parquet->columns, relation->column_count };

    for (size_t i = 0; i < relation->column_count; i++)
        parquet->columns[i] = gs_scan_column_of(relation->columns[i]);
    parquet->file = gs_arena_printf(job->arena, "%s.parquet", relation->name);
    if (!parquet->file)
        return gs_fail_memory(err);
    if (gs_export_open(job, parquet->file, &parquet->out, err))
        return -1;
    if (gs_parquet_writer_new(fileno(parquet->out.file), &layout, &parquet->writer, err))
        return end(parquet, relation, 0, restate(parquet, -1, err), err);
    return 0;
}

static int add(void *user, const struct gs_relation *relation, const struct gs_table_batch *batch,
               struct gs_error *err)
{
    struct parquet *parquet = user;
    union gs_parquet_input inputs[GS_MOST_RELATION_COLUMNS];

    for (size_t i = 0; i < relation->column_count; i++) {
        if (relation->columns[i]->type == GS_RELATION_TEXT)
            inputs[i].texts = batch->columns[i].texts;
        else if (relation->columns[i]->type == GS_RELATION_REAL)
            inputs[i].reals = batch->columns[i].reals;
        else
            inputs[i].integers = batch->columns[i].integers;
    }
    return restate(parquet, gs_parquet_writer_add(parquet->writer, inputs, batch->count, err), err);
}

int gs_export_parquet(struct gs_export_job *job, struct gs_error *err)
{
    static const struct gs_table_format format = { begin, add, end };

    return gs_write_tables(job, &format, &(struct parquet){ job }, err);
}
