/* Turns each row of a trace file into its event. */
#include <ctype.h>

#include "base/text.h"
#include "import/labels.h"
#include "import/rocprof_csv/run.h"

/* Such as a row of totals, whose sums would pass for times. */
static bool is_stray(const struct rocprof_columns *columns, const struct gs_csv_row *row,
                     struct gs_slice name)
{
    struct gs_slice kind = gs_csv_text(row, columns->kind), first = row->fields[0];

    if (!name.size && columns->kind != GS_CSV_NO_COLUMN)
        return !gs_slice_contains(kind, "_");
    if (kind.size || (first.size && isxdigit((uint8_t)*first.data)))
        return false;
    return !name.size || gs_is_one_of(gs_csv_trimmed(first), "total,totals,sum");
}

/* A time or duration that is the file's last value can be checked against the row's others. */
static void check_end(const struct rocprof_columns *columns, struct rocprof_worker *worker,
                      const struct gs_csv_row *row)
{
    int64_t start = worker->record.values[ROCPROF_START], end = worker->record.values[ROCPROF_END];
    size_t last = row->header->count - 1;
    bool is_end = last == columns->values[ROCPROF_END],
         is_start = last == columns->values[ROCPROF_START];
    int64_t duration;

    if (start < 0 || end < 0)
        return;
    if ((is_end && end < start) || (is_start && start <= end / 10 && end > INT32_MAX))
        worker->faults.cut_line = row->line;
    worker->faults.is_end_whole =
        is_end || is_start ||
        (last == columns->duration &&
         gs_parse_integer(row->withheld.data ? row->withheld : row->fields[last], &duration) &&
         duration == end - start);
}

/* Returns 1 if the row is left out. */
static int read_times(const struct rocprof_columns *columns, struct rocprof_worker *worker,
                      const struct gs_csv_row *row, struct gs_error *err)
{
    for (enum rocprof_value time = ROCPROF_START; time <= ROCPROF_END; time++) {
        int rc = gs_csv_take_time(&worker->faults, row, columns->values[time],
                                  &worker->record.values[time], err);

        if (rc)
            return rc;
    }
    if (GS_UNLIKELY(row->is_unended))
        check_end(columns, worker, row);
    return worker->faults.cut_line != 0;
}

static int64_t remember(struct rocprof_run *run, struct gs_tuple_map *memo, const int64_t *key,
                        int64_t value)
{
    if (!gs_tuple_map_at(memo, key, value))
        gs_builder_fail_memory(run->builder);
    return value;
}

static int64_t process_of(struct rocprof_run *run, struct rocprof_worker *worker)
{
    const int64_t *values = worker->record.values;
    const int64_t key[] = { worker->guid, values[ROCPROF_PID], values[ROCPROF_THREAD] };
    int64_t known = gs_tuple_find_fixed(&worker->processes.keys, key, GS_COUNT(key));

    if (known >= 0)
        return worker->processes.values.items[known];
    return remember(run, &worker->processes, key,
                    rocprof_process(&run->owners, key[0], key[1], key[2]));
}

static int64_t device_of(struct rocprof_run *run, struct rocprof_worker *worker,
                         struct gs_slice agent, bool may_be_cpu)
{
    const int64_t key[] = { worker->guid, gs_emitter_string(worker->writer.emitter, agent),
                            may_be_cpu };
    int64_t known = gs_tuple_find_fixed(&worker->devices.keys, key, GS_COUNT(key));

    if (known >= 0)
        return worker->devices.values.items[known];
    return remember(run, &worker->devices, key,
                    rocprof_device(&run->owners, worker->guid, gs_csv_trimmed(agent), may_be_cpu));
}

static struct rocprof_record *numbered(const struct rocprof_run *run, struct rocprof_worker *worker,
                                       const struct gs_csv_row *row, enum gs_kind kind)
{
    worker->record.row = run->rows_before[kind] + row->number;
    return &worker->record;
}

static void read_call(struct rocprof_run *run, struct rocprof_worker *worker,
                      const struct gs_csv_row *row, struct gs_slice name)
{
    struct gs_slice domain = gs_csv_trimmed(gs_csv_text(row, run->columns.kind));
    int64_t string = gs_emitter_string(worker->writer.emitter, domain);
    const int64_t *values = worker->record.values;

    if (string == GS_NONE)
        worker->category = (struct gs_rocm_category){ GS_CALL };
    else if (string != worker->domain)
        worker->category = gs_rocm_category(domain);
    worker->domain = string;

    enum gs_kind kind = worker->category.kind;

    if (kind == GS_RANGE)
        /* A range that was started and stopped, not pushed and popped, belongs to no thread. */
        rocprof_add_range(&worker->writer, numbered(run, worker, row, kind), name,
                          values[ROCPROF_START] == values[ROCPROF_END] ? GS_LABEL_MARK
                          : values[ROCPROF_THREAD] == 0                ? GS_LABEL_START_END
                                                                       : GS_LABEL_PUSH_POP);
    else if (kind == GS_CALL || kind == GS_OS_CALL || kind == GS_PYTHON || kind == GS_MPI)
        rocprof_add_call(&worker->writer, numbered(run, worker, row, kind), kind, name,
                         worker->category.api);
    else
        worker->unmodelled++;
}

static bool read_kernel(struct rocprof_run *run, struct rocprof_worker *worker,
                        const struct gs_csv_row *row, struct gs_slice name)
{
    worker->record.device = device_of(run, worker, gs_csv_text(row, run->columns.agent), false);
    if (run->columns.table == ROCPROF_COUNTERS)
        return rocprof_read_counter_row(run, worker, row, name);

    const struct rocprof_record *record = numbered(run, worker, row, GS_KERNEL);
    int64_t label = rocprof_kernel_label(&worker->writer, name);
    int64_t lane = rocprof_gpu_lane(&worker->writer, record);

    rocprof_add_kernel(&worker->writer, record, label, lane);
    if (run->counters.count)
        rocprof_read_counter_columns(run, worker, row, lane);
    return !run->has_counter_rows || rocprof_keep_dispatch(run, worker, label, lane);
}

/* A copy is on its destination if that is a GPU, and else on its source. */
static void read_copy(struct rocprof_run *run, struct rocprof_worker *worker,
                      const struct gs_csv_row *row, struct gs_slice name)
{
    int64_t *device = &worker->record.device;

    *device = GS_NONE;
    if (!gs_slice_contains(name, "TO_HOST"))
        *device = device_of(run, worker, gs_csv_text(row, run->columns.agent), true);
    if (*device == GS_NONE && !gs_slice_contains(name, "HOST_TO"))
        *device = device_of(run, worker, gs_csv_text(row, run->columns.source_agent), true);
    rocprof_add_transfer(&worker->writer, numbered(run, worker, row, GS_MEMCPY), GS_MEMCPY, name);
}

static int64_t address_of(struct gs_csv_faults *faults, const struct gs_csv_row *row, size_t column)
{
    struct gs_slice text = gs_csv_trimmed(gs_csv_text(row, column));
    char digits[sizeof("0x0123456789abcdef")] = "", *end;

    if (text.size < 3 || text.size >= sizeof(digits) || tolower((uint8_t)text.data[1]) != 'x')
        return gs_csv_take_integer(faults, row, column);
    memcpy(digits, text.data, text.size);

    uint64_t address = strtoull(digits, &end, 16);

    if (end == digits + text.size)
        return (int64_t)address;
    gs_csv_find_fault(&faults->mistyped, row, column);
    return GS_NONE;
}

static bool read_allocation(struct rocprof_run *run, struct rocprof_worker *worker,
                            const struct gs_csv_row *row, struct gs_slice operation)
{
    struct gs_emitter *emitter = worker->writer.emitter;
    const struct rocprof_record *record = numbered(run, worker, row, GS_ALLOC);
    const int64_t *values = record->values;
    bool is_scratch = gs_slice_contains(operation, "SCRATCH");
    bool is_free = gs_slice_contains(operation, "FREE") || gs_slice_contains(operation, "RECLAIM");
    const struct gs_allocation allocation = {
        record->row,
        record->origin,
        values[ROCPROF_START],
        values[ROCPROF_END],
        values[ROCPROF_CORRELATION] > 0 ? values[ROCPROF_CORRELATION] : GS_NONE,
        gs_emitter_label(emitter,
                         gs_alloc_label(run->builder, is_free, gs_allocation_sort(operation))),
        is_free,
        record->process,
        values[ROCPROF_THREAD],
        device_of(run, worker, gs_csv_text(row, run->columns.agent), true),
        address_of(&worker->faults, row, run->columns.address),
        values[ROCPROF_BYTES],
        is_scratch ? values[ROCPROF_QUEUE] : GS_NONE,
    };

    worker->writer.kinds |= GS_KIND(GS_ALLOC);
    pthread_mutex_lock(&run->lock);
    bool is_held = gs_vector_push(&run->allocations.held, allocation);

    pthread_mutex_unlock(&run->lock);
    return is_held;
}

int rocprof_read_row(void *user, size_t worker_index, const struct gs_csv_row *row,
                     struct gs_error *err)
{
    struct rocprof_run *run = user;
    struct rocprof_worker *worker = &run->workers[worker_index];
    const struct rocprof_columns *columns = &run->columns;
    struct gs_slice name = gs_csv_trimmed(gs_csv_text(row, columns->name));

    if (columns->table == ROCPROF_UNMODELLED) {
        worker->unmodelled++;
        return 0;
    }
    if (GS_UNLIKELY(is_stray(columns, row, name))) {
        gs_csv_find_fault(&worker->faults.malformed, row, 0);
        return 0;
    }

    int rc = read_times(columns, worker, row, err);

    if (rc)
        return rc < 0 ? -1 : 0;
    for (size_t i = 0; i < run->present_count; i++)
        worker->record.values[run->present[i]] =
            gs_csv_take_integer(&worker->faults, row, columns->values[run->present[i]]);
    worker->guid = rocprof_guid(worker->writer.emitter, columns, row);
    worker->record.process = process_of(run, worker);
    worker->record.origin = row->number * (int64_t)run->file_count + (int64_t)run->file;

    bool ok = true;

    if (columns->table == ROCPROF_CALLS)
        read_call(run, worker, row, name);
    else if (columns->table == ROCPROF_COPIES)
        read_copy(run, worker, row, name);
    else if (columns->table == ROCPROF_ALLOCATIONS || columns->table == ROCPROF_SCRATCH)
        ok = read_allocation(run, worker, row, name);
    else
        ok = read_kernel(run, worker, row, name);
    return ok ? 0 : gs_fail_memory(err);
}
