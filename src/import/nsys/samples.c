/* CPU samples, and the extent of the other sampled tables. */
#include "base/text.h"
#include "import/nsys/events.h"

static bool keep_state(void *user, const struct gs_batch *batch, size_t row)
{
    struct nsys_reader *reader = user;

    return gs_tuple_map_at(&reader->state_names, &batch->columns[0].integers[row],
                           gs_builder_string(reader->builder, batch->columns[1].texts[row]));
}

static struct gs_label sample_label(struct nsys_worker *worker, const int64_t *ids)
{
    struct gs_label label =
        gs_label_named(GS_CPU_SAMPLE, gs_tuple_map_get(&worker->reader->state_names, ids));

    label.code = ids[0];
    return label;
}

static void number_by_id(struct nsys_worker *worker)
{
    for (size_t i = 0; i < worker->rows.count; i++)
        worker->spare[0][i] =
            gs_or(worker->rows.columns[GS_COL_STACK][i], worker->rows.columns[GS_COL_ROW][i]);
    worker->rows.columns[GS_COL_ROW] = worker->spare[0];
}

static const struct nsys_table samples = {
    "COMPOSITE_EVENTS",
    GS_CPU_SAMPLE,
    GS_HAS_COMPOSITE_EVENTS,
    .time_column = "start",
    .label_columns = { "threadState" },
    .copied = { { "id", GS_COL_STACK }, { "cpu", GS_COL_CPU }, { "cpuCycles", GS_COL_VALUE } },
    .adjust = number_by_id,
    .label = sample_label,
};

static bool measure_row(void *user, const struct gs_batch *batch, size_t row)
{
    struct gs_source_table *table = user;
    int64_t start = batch->columns[0].integers[row];
    int64_t end = gs_max(batch->columns[1].integers[row], start);

    table->row_count++;
    if (start > -GS_TIME_LIMIT && end < GS_TIME_LIMIT) {
        table->event_count++;
        table->span = gs_span_join(table->span, (struct gs_span){ start, end });
    }
    return true;
}

static int measure(struct nsys_reader *reader, const char *name, const char *time_column,
                   struct gs_error *err)
{
    const struct gs_scan_column columns[] = { { time_column }, { "end" } };
    struct gs_source_table table = { gs_builder_string(reader->builder, gs_slice_of(name)), GS_NONE,
                                     0, 0, GS_NO_SPAN };
    int rc = nsys_visit(reader, name, columns, GS_COUNT(columns), measure_row, &table, err);

    gs_builder_add_table(reader->builder, table);
    return rc;
}

int nsys_read_samples(struct nsys_reader *reader, struct gs_error *err)
{
    static const struct gs_scan_column state[] = { { "id" }, { "name", GS_VALUE_TEXT } };

    reader->visited_kind = GS_CPU_SAMPLE;
    if (nsys_visit(reader, "ENUM_SAMPLING_THREAD_STATE", state, GS_COUNT(state), keep_state, reader,
                   err) ||
        nsys_read_table(reader, &samples, err) || nsys_read_stacks(reader, err) ||
        measure(reader, "SCHED_EVENTS", "start", err) ||
        measure(reader, "GPU_METRICS", "timestamp", err))
        return -1;
    return measure(reader, "NET_NIC_METRIC", "start", err);
}
