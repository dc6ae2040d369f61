/* A file for each relation, as RFC 4180 has it. Null is an empty field, and empty text is "". */
#include "base/staging.h"
#include "base/text.h"
#include "export/tables.h"
#include "output/json.h"

struct csv {
    struct gs_export_job *job;
    struct gs_sink out;
    const char *file;
};

static void put_text(struct csv *csv, struct gs_slice text)
{
    /* Some spreadsheets split at semicolons or tabs. */
    bool is_quoted = !text.size || strpbrk(text.data, ",\"\r\n;\t");

    if (is_quoted)
        gs_sink_char(&csv->out, '"');
    if (gs_csv_guards(text)) {
        gs_sink_char(&csv->out, '\'');
        csv->job->guarded_texts++;
    }
    for (const char *quote; is_quoted && (quote = strchr(text.data, '"'));) {
        size_t size = (size_t)(quote + 1 - text.data);

        gs_sink_add(&csv->out, text.data, size);
        gs_sink_char(&csv->out, '"');
        text = (struct gs_slice){ quote + 1, text.size - size };
    }
    gs_sink_add(&csv->out, text.data, text.size);
    if (is_quoted)
        gs_sink_char(&csv->out, '"');
}

static void put_real(struct csv *csv, double real)
{
    if (isfinite(real))
        gs_json_put_real(&(struct gs_json_writer){ &csv->out }, real);
    else if (isinf(real))
        gs_sink_text(&csv->out, real < 0 ? "-inf" : "inf");
}

static int begin(void *user, const struct gs_relation *relation, struct gs_error *err)
{
    struct csv *csv = user;

    csv->file = gs_arena_printf(csv->job->arena, "%s.csv", relation->name);
    if (csv->file ? gs_export_open(csv->job, csv->file, &csv->out, err) : gs_fail_memory(err))
        return -1;
    for (size_t column = 0; column < relation->column_count; column++) {
        gs_sink_text(&csv->out, relation->columns[column]->name);
        gs_sink_text(&csv->out, column + 1 < relation->column_count ? "," : "\r\n");
    }
    return 0;
}

static int add(void *user, const struct gs_relation *relation, const struct gs_table_batch *batch,
               struct gs_error *err)
{
    struct csv *csv = user;

    for (size_t row = 0; row < batch->count; row++) {
        for (size_t column = 0; column < relation->column_count; column++) {
            if (column)
                gs_sink_char(&csv->out, ',');
            if (relation->columns[column]->type == GS_RELATION_TEXT) {
                if (batch->columns[column].texts[row].data)
                    put_text(csv, batch->columns[column].texts[row]);
            } else if (relation->columns[column]->type == GS_RELATION_REAL) {
                put_real(csv, batch->columns[column].reals[row]);
            } else if (batch->columns[column].integers[row] != GS_NONE) {
                gs_sink_integer(&csv->out, batch->columns[column].integers[row]);
            }
        }
        gs_sink_add(&csv->out, "\r\n", 2);
    }
    return csv->out.failure ? gs_fail_unwritten(err, csv->out.failure, csv->job->path) : 0;
}

static int end(void *user, const struct gs_relation *relation, int64_t rows, int rc,
               struct gs_error *err)
{
    struct csv *csv = user;

    return gs_export_close(csv->job, &csv->out,
                           (struct gs_written){ csv->file, relation->name, rows }, rc, err);
}

int gs_export_csv(struct gs_export_job *job, struct gs_error *err)
{
    static const struct gs_table_format format = { begin, add, end };

    return gs_write_tables(job, &format, &(struct csv){ job }, err);
}
