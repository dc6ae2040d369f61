/* Hardware counters. Each value lies on its kernel's lane, for its kernel's time. */
#include <string.h>

#include "import/rocprof_csv/run.h"

/* A kernel that is replayed for more counters keeps its id, so without a kernel trace its start
 * tells the passes apart. */
static void key_of(const struct rocprof_run *run, const struct rocprof_worker *worker, int64_t *key)
{
    const struct rocprof_record *record = &worker->record;

    key[0] = worker->guid;
    key[1] = record->values[ROCPROF_DISPATCH];
    key[2] = run->has_kernel_trace ? record->values[ROCPROF_THREAD] : record->process;
    key[3] = run->has_kernel_trace ? 0 : record->values[ROCPROF_START];
}

bool rocprof_keep_dispatch(struct rocprof_run *run, struct rocprof_worker *worker, int64_t label,
                           int64_t lane)
{
    const struct rocprof_dispatch dispatch = { worker->record, label, lane };
    int64_t key[GS_COUNT(worker->last_dispatch)];

    key_of(run, worker, key);
    pthread_mutex_lock(&run->lock);
    int64_t at = gs_vector_reserve(&run->dispatches, run->dispatches.count + 1)
                     ? gs_tuple_add(&run->dispatch_keys, key)
                     : -1;

    /* Threads meet the rows in any order, so the first in the file wins. */
    if (at == (int64_t)run->dispatches.count)
        run->dispatches.items[run->dispatches.count++] = dispatch;
    else if (at >= 0 && dispatch.record.row < run->dispatches.items[at].record.row)
        run->dispatches.items[at] = dispatch;
    pthread_mutex_unlock(&run->lock);
    return at >= 0;
}

/* The kernel trace has the stream, and the times that early counter files lack. */
static int64_t join_kernel(const struct rocprof_run *run, struct rocprof_worker *worker,
                           const int64_t *key)
{
    int64_t at = gs_tuple_find(&run->dispatch_keys, key), *values = worker->record.values;

    if (at < 0)
        return rocprof_gpu_lane(&worker->writer, &worker->record);

    const struct rocprof_dispatch *kernel = &run->dispatches.items[at];

    if (values[ROCPROF_START] == GS_NONE) {
        values[ROCPROF_START] = kernel->record.values[ROCPROF_START];
        values[ROCPROF_END] = kernel->record.values[ROCPROF_END];
    }
    return kernel->lane;
}

bool rocprof_read_counter_row(struct rocprof_run *run, struct rocprof_worker *worker,
                              const struct gs_csv_row *row, struct gs_slice kernel_name)
{
    struct rocprof_writer *writer = &worker->writer;
    struct gs_slice name = gs_csv_trimmed(gs_csv_text(row, run->columns.counter_name));
    int64_t key[GS_COUNT(worker->last_dispatch)];
    double value;

    key_of(run, worker, key);

    int64_t lane = run->has_kernel_trace ? join_kernel(run, worker, key)
                                         : rocprof_gpu_lane(writer, &worker->record);

    if (gs_csv_real(row, run->columns.counter_value, &value) == GS_CSV_INVALID)
        gs_csv_find_fault(&worker->faults.mistyped, row, run->columns.counter_value);
    worker->record.row = run->rows_before[GS_COUNTER] + row->number;
    rocprof_add_counter(writer, &worker->record, rocprof_counter_label(writer, name), lane, value);
    if (run->has_kernel_trace || !rocprof_has_times(&run->columns) ||
        (lane == worker->last_lane && memcmp(key, worker->last_dispatch, sizeof(key)) == 0))
        return true;
    memcpy(worker->last_dispatch, key, sizeof(key));
    worker->last_lane = lane;
    worker->record.row = run->rows_before[GS_KERNEL] + row->number;
    return rocprof_keep_dispatch(run, worker, rocprof_kernel_label(writer, kernel_name), lane);
}

void rocprof_read_counter_columns(struct rocprof_run *run, struct rocprof_worker *worker,
                                  const struct gs_csv_row *row, int64_t lane)
{
    int64_t before =
        run->rows_before[GS_COUNTER] + (row->number - 1) * (int64_t)run->counters.count;

    for (size_t i = 0; i < run->counters.count; i++) {
        struct rocprof_counter_column counter = run->counters.items[i];
        double value;

        /* An empty cell was not measured, and a column of words is someone's notes. */
        if (gs_csv_real(row, counter.column, &value) == GS_CSV_NUMBER) {
            worker->record.row = before + (int64_t)i + 1;
            rocprof_add_counter(&worker->writer, &worker->record, counter.label, lane, value);
            continue;
        }

        struct gs_slice text = gs_csv_trimmed(row->fields[counter.column]);

        if (text.size && strchr("#0123456789", *text.data))
            gs_csv_find_fault(&worker->faults.mistyped, row, counter.column);
    }
}

void rocprof_add_counted_kernels(struct rocprof_run *run)
{
    for (size_t i = 0; !run->has_kernel_trace && i < run->dispatches.count; i++) {
        const struct rocprof_dispatch *kernel = &run->dispatches.items[i];

        rocprof_add_kernel(&run->workers[0].writer, &kernel->record, kernel->label, kernel->lane);
    }
}
