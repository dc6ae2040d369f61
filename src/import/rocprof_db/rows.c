/* Turns the rows of each table into events. */
#include "base/text.h"
#include "import/rocprof_db/reader.h"

/* A call's arguments read "( dst(0x7f0) src(0xbf7) sizeBytes(32768) kind(1))". */
static void keep_size(struct reader *reader, const struct rocprof_record *record,
                      struct gs_slice arguments)
{
    static const char word[] = " sizeBytes(";
    const char *at =
        arguments.size ? memmem(arguments.data, arguments.size, word, strlen(word)) : NULL;
    struct gs_slice rest, digits;
    int64_t bytes;

    if (!at)
        return;
    at += strlen(word);
    rest = (struct gs_slice){ at, (size_t)(arguments.data + arguments.size - at) };
    if (!gs_next_item(&rest, ')', &digits) || !gs_parse_integer(digits, &bytes) || bytes < 0)
        return;
    pthread_mutex_lock(&reader->lock);
    int64_t *known = gs_tuple_map_at(
        &reader->sizes, (int64_t[]){ record->process, record->values[ROCPROF_CORRELATION] }, bytes);

    if (!known)
        gs_builder_fail_memory(reader->builder);
    else if (*known != bytes)
        *known = GS_NONE;
    pthread_mutex_unlock(&reader->lock);
}

static struct rocprof_record record_of(const struct reader *reader, struct worker *worker,
                                       const struct gs_batch *batch, size_t i)
{
    static const struct {
        enum rocprof_value value;
        enum column column;
    } sources[] = {
        { ROCPROF_START, BEGIN },   { ROCPROF_END, END },
        { ROCPROF_THREAD, TID },    { ROCPROF_QUEUE, QUEUE },
        { ROCPROF_STREAM, STREAM }, { ROCPROF_GRID_X, GRID },
        { ROCPROF_LDS, LDS },       { ROCPROF_BLOCK_X, WORKGROUP },
        { ROCPROF_VGPRS, VGPRS },   { ROCPROF_ACCUM_VGPRS, ACCUM_VGPRS },
    };
    struct rocprof_record record = rocprof_blank_record();
    int64_t pid = reader->has_pids ? batch->columns[PID].integers[i] : GS_NONE;
    int64_t index = batch->columns[INDEX].integers[i];

    if (worker->process == GS_NONE || pid != worker->pid)
        worker->process = gs_builder_process(reader->builder, 0, worker->pid = pid);
    for (size_t each = 0; each < GS_COUNT(sources); each++)
        record.values[sources[each].value] = batch->columns[sources[each].column].integers[i];
    /* Only HIP's calls and their work share an index. Early versions count it from 0. */
    if ((reader->table == HIP || reader->has_devices) && index >= 0 && index < INT64_MAX)
        record.values[ROCPROF_CORRELATION] = index + !reader->has_pids;
    record.row = batch->row_numbers[i];
    record.origin = record.row * TABLE_COUNT + reader->table;
    record.process = worker->process;
    record.device = batch->columns[DEVICE].integers[i];
    record.is_flat = reader->table >= KERN;
    return record;
}

static void add_marker(struct worker *worker, struct rocprof_record *record, struct gs_slice text,
                       int64_t lane)
{
    int64_t *values = record->values;
    /* rocprof gives a mark one nanosecond. */
    bool is_mark = (uint64_t)values[ROCPROF_END] - (uint64_t)values[ROCPROF_START] <= 1;

    if (is_mark)
        values[ROCPROF_END] = values[ROCPROF_START];
    rocprof_add_range(&worker->writer, record, text,
                      is_mark     ? GS_LABEL_MARK
                      : lane == 0 ? GS_LABEL_START_END
                                  : GS_LABEL_PUSH_POP);
}

static void add_operation(const struct reader *reader, struct worker *worker,
                          struct rocprof_record *record, struct gs_slice name)
{
    struct rocprof_writer *writer = &worker->writer;
    const int64_t key[] = { record->process, record->values[ROCPROF_CORRELATION] };

    if (reader->table == COPY) {
        record->values[ROCPROF_BYTES] = gs_tuple_map_get(&reader->sizes, key);
        rocprof_add_transfer(writer, record,
                             gs_slice_contains(name, "Fill") ? GS_MEMSET : GS_MEMCPY, name);
    } else if (gs_slice_contains(name, "<barrier packet>") || gs_slice_is(name, "Marker")) {
        worker->barriers++;
    } else {
        rocprof_add_kernel(writer, record, rocprof_kernel_label(writer, name),
                           rocprof_gpu_lane(writer, record));
    }
}

static void add_dispatch(const struct reader *reader, struct rocprof_writer *writer,
                         struct rocprof_record *record, const struct gs_batch *batch, size_t i)
{
    int64_t lane = rocprof_gpu_lane(writer, record);
    int64_t before =
        (record->row - 1) * (int64_t)reader->all_counters + (int64_t)reader->first_counter;

    if (reader->adds_kernels)
        rocprof_add_kernel(writer, record,
                           rocprof_kernel_label(writer, batch->columns[NAME].texts[i]), lane);
    for (size_t counter = 0; counter < reader->counter_count; counter++) {
        double value = batch->columns[FIRST_COUNTER + counter].reals[i];

        record->row = before + (int64_t)counter + 1;
        if (!isnan(value))
            rocprof_add_counter(writer, record, reader->counter_labels[counter], lane, value);
    }
}

int rocprof_db_read_batch(void *user, size_t worker_index, const struct gs_batch *batch,
                          struct gs_error *err)
{
    static const char *const apis[] = { [HIP] = "hip", [HSA] = "hsa", [KFD] = "kfd" };
    struct reader *reader = user;
    struct worker *worker = &reader->workers[worker_index];

    (void)err;
    for (size_t i = 0; i < batch->count; i++) {
        if (batch->row_numbers[i] <= 0 || batch->row_numbers[i] > UINT32_MAX) {
            gs_tally_add(gs_builder_tally(reader->builder, worker_index), GS_NOTE_DAMAGED_SOURCE,
                         GS_KIND_COUNT, GS_NONE, 1);
            continue;
        }

        struct rocprof_record record = record_of(reader, worker, batch, i);
        struct gs_slice name = batch->columns[NAME].texts[i];

        if (reader->table == HIP && gs_slice_contains(name, "hipMem"))
            keep_size(reader, &record, batch->columns[ARGS].texts[i]);
        if (reader->table < ROCTX) {
            record.row += reader->calls_before;
            worker->last_row = gs_max(worker->last_row, record.row);
            rocprof_add_call(&worker->writer, &record, GS_CALL, name, apis[reader->table]);
        } else if (reader->table == ROCTX) {
            add_marker(worker, &record, name, batch->columns[LANE].integers[i]);
        } else if (reader->table < KERN) {
            add_operation(reader, worker, &record, name);
        } else {
            add_dispatch(reader, &worker->writer, &record, batch, i);
        }
    }
    return 0;
}
