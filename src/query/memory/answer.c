/* The rows, buckets and tables of `memory`. */
#include <inttypes.h>

#include "output/units.h"
#include "query/common/keys.h"
#include "query/memory/memory.h"

enum {
    SKETCH_WIDTH = 16,
    TABLED_PEAKS = 3,
};

struct row {
    const char *key, *stable_key;
    int64_t process_id, rank, device_id;
    const char *location, *source, *counter;
    int64_t peak_bytes, peak_ns;
    const char *peak_row_id;
    int64_t is_lower_bound, start_bytes, end_bytes, peak_reserved_bytes, capacity_bytes;
    int64_t allocations, frees, allocated_bytes, freed_bytes, unpaired_frees, samples;
    int64_t before_capture_bytes, live_allocations, live_stack_count;
    struct gs_list live_at_peak;
    const char *where, *sketch;
    const struct gs_pool *pool;
    size_t first_bucket, skipped_buckets; /* in the answer's list; unknown at its start */
};

struct bucket {
    const char *key, *memory_key;
    int64_t t_start_ns, t_end_ns, peak_bytes, end_bytes, peak_reserved_bytes;
    int64_t process_id;
    const char *where;
};

struct auxiliary {
    struct gs_list time_window_ns;
    int64_t bucket_ns;
    struct gs_list buckets;
};

struct data {
    int64_t count, total_matched;
    struct gs_list rows;
    const struct auxiliary *auxiliary;
    const struct gs_memory *memory;
};

#define ROW(...) GS_FIELD(struct row, __VA_ARGS__)
static const struct gs_field row_fields[] = {
    GS_KEY_FIELDS(struct row),
    ROW(process_id, GS_INTEGER, GS_ALWAYS, "The process"),
    GS_RANK_FIELD(struct row),
    ROW(device_id, GS_INTEGER, GS_OPTIONAL, "The device, as the process numbers it"),
    ROW(location, GS_TEXT, GS_OPTIONAL, "device or host"),
    ROW(source, GS_TEXT, GS_ALWAYS, "allocator (its own totals), allocations or counter"),
    ROW(counter, GS_TEXT, GS_OPTIONAL, "The counter's name"),
    ROW(peak_bytes, GS_BYTES, GS_ALWAYS, "The most in use"),
    ROW(peak_ns, GS_TIMESTAMP, GS_ALWAYS, "When that was first reached"),
    ROW(peak_row_id, GS_TEXT, GS_OPTIONAL, "The allocation or reading that reached it"),
    ROW(is_lower_bound, GS_BOOLEAN, GS_ALWAYS, "Whether the source can miss some use"),
    ROW(start_bytes, GS_BYTES, GS_ALWAYS, "In use at the start of the trace or window"),
    ROW(end_bytes, GS_BYTES, GS_ALWAYS, "In use at its end"),
    ROW(peak_reserved_bytes, GS_BYTES, GS_OPTIONAL, "The most that the allocator held"),
    ROW(capacity_bytes, GS_BYTES, GS_OPTIONAL, "The GPU's memory"),
    ROW(allocations, GS_QUANTITY, GS_OPTIONAL, "Allocations"),
    ROW(frees, GS_QUANTITY, GS_OPTIONAL, "Frees"),
    ROW(allocated_bytes, GS_BYTES, GS_OPTIONAL, "Sum of the allocations"),
    ROW(freed_bytes, GS_BYTES, GS_OPTIONAL, "Sum of the frees"),
    ROW(unpaired_frees, GS_QUANTITY, GS_OPTIONAL, "Frees with no allocation, in the whole trace"),
    ROW(samples, GS_QUANTITY, GS_OPTIONAL, "The counter's readings"),
    ROW(before_capture_bytes, GS_BYTES, GS_OPTIONAL, "The peak's part with no recorded allocation"),
    ROW(live_allocations, GS_QUANTITY, GS_OPTIONAL, "Recorded allocations that were live then"),
    ROW(live_stack_count, GS_QUANTITY, GS_OPTIONAL, "Entries of live_at_peak before --top"),
    ROW(live_at_peak, GS_OBJECTS, GS_OPTIONAL, "By stack, the largest first", &gs_live_stack_shape),
    ROW(where, GS_TEXT, GS_UNLISTED, "The device and counter"),
    ROW(sketch, GS_TEXT, GS_UNLISTED, "Use over time"),
};
static const struct gs_shape row_shape = GS_SHAPE(struct row, row_fields);

#define BUCKET(...) GS_FIELD(struct bucket, __VA_ARGS__)
static const struct gs_field bucket_fields[] = {
    BUCKET(key, GS_TEXT, GS_ALWAYS, "Identifies the row"),
    BUCKET(memory_key, GS_TEXT, GS_ALWAYS, "The key of the row that it is part of"),
    BUCKET(t_start_ns, GS_TIMESTAMP, GS_ALWAYS, "Start of the bucket"),
    BUCKET(t_end_ns, GS_TIMESTAMP, GS_ALWAYS, "End of the bucket"),
    BUCKET(peak_bytes, GS_BYTES, GS_ALWAYS, "The most in use, from its start to its end"),
    BUCKET(end_bytes, GS_BYTES, GS_ALWAYS, "In use at its end"),
    BUCKET(peak_reserved_bytes, GS_BYTES, GS_OPTIONAL, "The most that the allocator held"),
    BUCKET(process_id, GS_INTEGER, GS_UNLISTED, "The process"),
    BUCKET(where, GS_TEXT, GS_UNLISTED, "The device and counter"),
};
static const struct gs_shape bucket_shape = GS_SHAPE(struct bucket, bucket_fields);

#define AUXILIARY(...) GS_FIELD(struct auxiliary, __VA_ARGS__)
static const struct gs_field auxiliary_fields[] = {
    AUXILIARY(time_window_ns, GS_INTEGERS, GS_OPTIONAL, "Start and end of the window"),
    AUXILIARY(bucket_ns, GS_DURATION, GS_ALWAYS, "Width of a bucket"),
    AUXILIARY(buckets, GS_OBJECTS, GS_ALWAYS, "Use over time, row by row", &bucket_shape),
};
static const struct gs_shape auxiliary_shape = GS_SHAPE(struct auxiliary, auxiliary_fields);

static const struct gs_field data_fields[] = {
    GS_LIST_FIELDS(struct data),
    GS_FIELD(struct data, rows, GS_OBJECTS, GS_ALWAYS,
             "Devices, the host and then counters, each by peak", &row_shape),
    GS_FIELD(struct data, auxiliary, GS_OBJECT, GS_ALWAYS, "Use over time", &auxiliary_shape),
};
const struct gs_shape gs_memory_shape = GS_SHAPE(struct data, data_fields);

static int compare_pools(const void *a, const void *b, void *user)
{
    const struct gs_pool *x = ((const struct row *)a)->pool, *y = ((const struct row *)b)->pool;
    const struct gs_process *processes = user;
    int64_t differences[] = {
        (x->counter != GS_NONE) - (y->counter != GS_NONE),
        (x->device == GS_NONE) - (y->device == GS_NONE),
        gs_compare(y->used.peak, x->used.peak),
        gs_compare(processes[x->process].order, processes[y->process].order),
        gs_compare(x->device, y->device),
    };

    for (size_t i = 0; i < GS_COUNT(differences); i++) {
        if (differences[i])
            return (int)differences[i];
    }
    return (x > y) - (x < y);
}

static const char *sketch_of(const struct gs_level *level, struct gs_arena *arena)
{
    static const char *const heights[] = { "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
    struct gs_buffer sketch = { 0 };

    if (level->peak <= 0)
        return NULL;
    for (size_t cell = 0; cell < SKETCH_WIDTH; cell++) {
        size_t at = cell * level->filled / SKETCH_WIDTH;
        int64_t most = gs_max(level->buckets[at].peak, 0);

        while (++at < (cell + 1) * level->filled / SKETCH_WIDTH)
            most = gs_max(most, level->buckets[at].peak);
        gs_buffer_add_text(&sketch,
                           heights[lround(fmin((double)most / (double)level->peak, 1) * 7)]);
    }
    return gs_buffer_finish(&sketch, arena);
}

static int64_t capacity_of(const struct gs_trace *trace, const struct gs_pool *pool)
{
    for (size_t i = 0; pool->device != GS_NONE && i < trace->devices.count; i++) {
        const struct gs_device *device = &trace->devices.items[i];

        if (device->process == pool->process && device->ordinal == pool->device &&
            device->gpu != GS_NONE)
            return trace->gpus.items[device->gpu].memory_bytes;
    }
    return GS_NONE;
}

static void name_row(const struct gs_query *query, struct row *row)
{
    static const char *const sources[] = { "allocator", "allocations", "counter" };
    const struct gs_pool *pool = row->pool;
    const struct gs_process *process = &query->trace->processes.items[pool->process];
    bool is_counter = pool->source == GS_FROM_COUNTER;
    struct gs_keys keys = { 0 };

    row->process_id = process->pid;
    row->rank = process->rank;
    row->device_id = pool->device;
    row->location = pool->device != GS_NONE ? "device" : is_counter ? NULL : "host";
    row->source = sources[pool->source];
    row->counter = is_counter ? gs_label_name(query->trace, pool->counter) : NULL;
    if (pool->device == GS_NONE)
        row->where = is_counter ? row->counter : row->location;
    else
        row->where = gs_arena_printf(query->arena, "device %" PRId64 "%s%s", pool->device,
                                     is_counter ? ", " : "", is_counter ? row->counter : "");
    gs_keys_text(&keys, "", "memory");
    gs_keys_process(&keys, query->trace, pool->process, GS_NONE);
    gs_keys_number(&keys, "dev:", pool->device);
    gs_keys_text(&keys, "", pool->device == GS_NONE ? row->location : NULL);
    gs_keys_text(&keys, "counter:", row->counter);
    gs_keys_finish(&keys, query->arena, &row->key, &row->stable_key);
}

static const char *peak_row_id(const struct gs_memory *memory, const struct gs_pool *pool)
{
    const struct gs_trace *trace = memory->query->trace;
    enum gs_kind kind = pool->source == GS_FROM_COUNTER ? GS_COUNTER : GS_ALLOC;
    int64_t step = pool->used.peak_step;
    char id[GS_ROW_ID_BYTES];

    if (step < 0)
        return NULL;
    gs_spell_row_id(trace, kind,
                    gs_table_get(&trace->events[kind],
                                 kind == GS_COUNTER ? step : memory->changes.items[step].position,
                                 GS_COL_ROW),
                    id);
    return gs_arena_text(memory->query->arena, id);
}

static void fill_row(const struct gs_memory *memory, struct row *row)
{
    const struct gs_pool *pool = row->pool;

    name_row(memory->query, row);
    row->peak_bytes = pool->used.peak;
    row->peak_ns = pool->used.peak_time;
    row->peak_row_id = peak_row_id(memory, pool);
    /* PyTorch counts host memory only while it is profiling. */
    row->is_lower_bound = pool->source != GS_FROM_ALLOCATOR || pool->device == GS_NONE;
    row->start_bytes = pool->used.start_bytes;
    row->end_bytes = pool->used.bytes;
    row->peak_reserved_bytes = pool->reserved.peak > 0 ? pool->reserved.peak : GS_NONE;
    row->capacity_bytes = capacity_of(memory->query->trace, pool);
    row->sketch = sketch_of(&pool->used, memory->query->arena);
    if (pool->source == GS_FROM_COUNTER) {
        row->samples = pool->readings;
        return;
    }
    row->allocations = pool->allocations;
    row->frees = pool->frees;
    row->allocated_bytes = pool->allocated_bytes;
    row->freed_bytes = pool->freed_bytes;
    row->unpaired_frees = pool->unpaired_frees;
    if (pool->used.peak == GS_NONE)
        return;
    row->before_capture_bytes = gs_pool_older_bytes(pool);
    row->live_allocations = pool->live_allocations;
    row->live_stack_count = pool->stack_count;
    row->live_at_peak = pool->stacks.count ? pool->stacks : (struct gs_list){ 0, row };
}

static void fetch_bucket(const void *source, size_t index, void *item, struct gs_arena *scratch)
{
    const struct data *data = source;
    const struct gs_level_axis *axis = &data->memory->axis;
    const struct row *row = data->rows.items;

    for (size_t count = data->rows.count; count > 1; count -= count / 2)
        row += row[count / 2].first_bucket <= index ? count / 2 : 0;

    size_t at = index - row->first_bucket + row->skipped_buckets;
    int64_t start = gs_bucket_start(axis->buckets, axis->first_bucket + (int64_t)at);

    *(struct bucket *)item = (struct bucket){
        gs_arena_printf(scratch, "bucket|%" PRId64 "|%s", start, row->key),
        row->key,
        start,
        start + axis->buckets.width,
        row->pool->used.buckets[at].peak,
        row->pool->used.buckets[at].end,
        row->peak_reserved_bytes == GS_NONE ? GS_NONE : row->pool->reserved.buckets[at].peak,
        row->process_id,
        row->where,
    };
}

static size_t number_buckets(struct row *rows, size_t count)
{
    size_t total = 0;

    for (struct row *row = rows; row < rows + count; row++) {
        const struct gs_level *level = &row->pool->used;

        row->first_bucket = total;
        row->skipped_buckets = 0;
        while (row->skipped_buckets < level->filled &&
               level->buckets[row->skipped_buckets].peak == GS_NONE)
            row->skipped_buckets++;
        total += level->filled - row->skipped_buckets;
    }
    return total;
}

static void add_stack_view(const struct gs_query *query, const struct row *row)
{
    static const struct gs_view_column columns[] = {
        { "bytes", "Live" },        { "percentage", "Share" }, { "allocations", "Blocks" },
        { "name", "Allocated by" }, { "callers", "Under" },    { NULL },
    };
    const char *title = gs_arena_printf(query->arena, "Live at the peak of %s on %s%s",
                                        gs_human_bytes(row->peak_bytes).text,
                                        row->device_id == GS_NONE ? "the " : "", row->where);

    if (query->trace->facts.active_process_count > 1 && row->process_id != GS_NONE && title)
        title = gs_arena_printf(query->arena, "%s, in process %" PRId64, title, row->process_id);
    gs_result_add_view(
        query->result,
        (struct gs_view){ GS_VIEW_TABLE, title, &gs_live_stack_shape, row->live_at_peak, columns,
                          row->live_stack_count == (int64_t)row->live_at_peak.count
                              ? NULL
                              : gs_arena_printf(query->arena,
                                                "Showing %zu of %s stacks; --top 0 shows all.",
                                                row->live_at_peak.count,
                                                gs_human_count(row->live_stack_count).text) });
}

static void add_views(const struct gs_query *query, const struct data *data)
{
    static const struct gs_view_column columns[] = {
        { "process_id", "Pid" },
        { "where", "Memory" },
        { "peak_bytes", "Peak" },
        { "peak_ns", "At" },
        { "sketch", "Over time" },
        { "end_bytes", "At the end" },
        { "peak_reserved_bytes", "Reserved" },
        { "capacity_bytes", "Capacity" },
        { "allocations", "Allocations" },
        { NULL },
    };
    static const struct gs_view_column bucket_columns[] = {
        { "process_id", "Pid" },
        { "where", "Memory" },
        { "t_start_ns", "Start" },
        { "peak_bytes", "Peak" },
        { "end_bytes", "At the end" },
        { "peak_reserved_bytes", "Reserved" },
        { NULL },
    };
    const struct row *rows = data->rows.items;

    gs_result_add_view(
        query->result,
        (struct gs_view){ GS_VIEW_TABLE, "Memory in use", &row_shape, data->rows, columns,
                          gs_query_footer(query, data->count, data->total_matched, "rows") });
    if (gs_call_has(query->call, "bucket")) {
        query->result->series_path = "auxiliary.buckets";
        gs_result_add_view(query->result,
                           (struct gs_view){ GS_VIEW_TABLE, NULL, &bucket_shape,
                                             data->auxiliary->buckets, bucket_columns });
        return;
    }
    for (size_t i = 0; i < gs_min_size(data->rows.count, TABLED_PEAKS); i++) {
        if (rows[i].live_at_peak.count)
            add_stack_view(query, &rows[i]);
    }
}

int gs_memory_answer(struct gs_memory *memory, size_t limit, size_t top, struct gs_error *err)
{
    const struct gs_query *query = memory->query;
    size_t count = gs_min_size(memory->pools.count, limit);
    struct row *rows = gs_shape_new(&row_shape, memory->pools.count, query->arena);
    struct data *data = gs_arena_new(query->arena, struct data, 1);
    struct auxiliary *auxiliary = gs_arena_new(query->arena, struct auxiliary, 1);

    if (!rows || !data || !auxiliary)
        return gs_fail_memory(err);
    for (size_t i = 0; i < memory->pools.count; i++)
        rows[i].pool = &memory->pools.items[i];
    qsort_r(rows, memory->pools.count, sizeof(*rows), compare_pools,
            (void *)query->trace->processes.items);
    for (size_t i = 0; i < count; i++)
        memory->pools.items[rows[i].pool - memory->pools.items].is_shown = true;
    if (gs_memory_find_stacks(memory, top, err))
        return -1;
    for (size_t i = 0; i < count; i++)
        fill_row(memory, &rows[i]);
    *auxiliary = (struct auxiliary){
        gs_filter_window(&memory->filter, query->arena),
        memory->axis.buckets.width,
        { number_buckets(rows, count), .fetch = fetch_bucket, .source = data },
    };
    *data = (struct data){
        (int64_t)count, (int64_t)memory->pools.count, { count, rows }, auxiliary, memory
    };
    query->result->data = data;
    add_views(query, data);
    return 0;
}
