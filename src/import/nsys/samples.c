/* CPU samples and the scheduler's switches. */
#include "base/text.h"
#include "import/nsys/events.h"
#include "import/nsys/logs.h"

static bool keep_state(void *user, const struct gs_batch *batch, size_t row)
{
    struct nsys_reader *reader = user;

    return gs_tuple_map_at(&reader->state_names, &batch->columns[0].integers[row],
                           gs_builder_string(reader->builder, batch->columns[1].texts[row]));
}

static struct gs_label state_label(const struct nsys_reader *reader, const int64_t *state)
{
    struct gs_label label =
        gs_label_named(GS_CPU_SAMPLE, gs_tuple_map_get(&reader->state_names, state));

    label.code = *state;
    return label;
}

static struct gs_label sample_label(struct nsys_worker *worker, const int64_t *ids)
{
    return state_label(worker->reader, ids);
}

static int64_t switch_label(void *user, const int64_t *ids)
{
    const struct nsys_reader *reader = user;

    return gs_builder_label(reader->builder, state_label(reader, ids));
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

int nsys_read_samples(struct nsys_reader *reader, struct gs_error *err)
{
    static const struct gs_scan_column state[] = { { "id" }, { "name", GS_VALUE_TEXT } };
    const struct nsys_log switches = {
        "SCHED_EVENTS",    GS_SWITCH_LOG, "start", "isSchedIn",
        { "threadState" }, switch_label,  reader,
    };

    reader->visited_kind = GS_CPU_SAMPLE;
    if (nsys_visit(reader, "ENUM_SAMPLING_THREAD_STATE", state, GS_COUNT(state), keep_state, reader,
                   err) ||
        nsys_read_table(reader, &samples, err) || nsys_read_stacks(reader, err) ||
        nsys_read_log(reader, &switches, err))
        return -1;
    return nsys_read_counters(reader, err);
}
