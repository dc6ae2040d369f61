#include "export/relations.h"

#include "base/text.h"

/* Stands for an event's position, where a value needs more than one stored column. */
#define POSITION GS_COLUMN_COUNT

#define HOST_KINDS (GS_ALL_KINDS & ~GS_DEVICE_KINDS)
#define CORRELATED_KINDS (GS_DEVICE_KINDS | GS_KIND(GS_CALL) | GS_KIND(GS_OVERHEAD))

static const char *const kind_help[GS_KIND_COUNT] = {
    [GS_KERNEL] = "Kernels that ran on a GPU",
    [GS_MEMCPY] = "Copies to, from or on a GPU",
    [GS_MEMSET] = "Fills of GPU memory",
    [GS_GRAPH] = "Graph replays that were recorded whole",
    [GS_SYNC] = "Waits and queries by the host",
    [GS_GPU_EVENT] = "Events recorded on a stream",
    [GS_CALL] = "Calls to a GPU runtime or driver",
    [GS_OS_CALL] = "Calls to the C library",
    [GS_RANGE] = "Ranges and marks",
    [GS_GRAPH_NODE] = "Creations of graph nodes",
    [GS_GRAPH_EVENT] = "Creations of graphs",
    [GS_OVERHEAD] = "The profiler's own work",
    [GS_CPU_SAMPLE] = "Samples of CPU threads",
};

#define DERIVE(name, expression)                                            \
    static int64_t name(const struct gs_relation_rows *rows, int64_t value) \
    {                                                                       \
        return expression;                                                  \
    }
#define SPELL(name, string)                                                         \
    static struct gs_slice name(const struct gs_relation_rows *rows, int64_t value, \
                                struct gs_arena *arena)                             \
    {                                                                               \
        (void)arena;                                                                \
        return gs_slice_of(gs_trace_string(rows->trace, string));                   \
    }
#define ITEM(array, index) (rows->trace->array.items[index])
#define PLACE ITEM(lanes, value).place
#define LABEL gs_trace_label(rows->trace, value)
#define DEVICE ITEM(devices, value)

DERIVE(lane_pid, ITEM(processes, PLACE.process).pid)
DERIVE(lane_device, PLACE.device)
DERIVE(lane_context, PLACE.context)
DERIVE(lane_stream, PLACE.stream)
DERIVE(lane_thread, PLACE.thread)
DERIVE(lane_domain, PLACE.domain)
DERIVE(is_mark, (LABEL->flags & GS_LABEL_MARK) != 0)
DERIVE(is_unfinished, (LABEL->flags & GS_LABEL_UNFINISHED) != 0)
DERIVE(event_end, gs_event_end(gs_event_at(rows->trace, (enum gs_kind)rows->relation, value)))
DERIVE(process_pid, ITEM(processes, value).pid)
DERIVE(process_host, ITEM(processes, value).host)
DERIVE(process_rank, ITEM(processes, value).rank)
DERIVE(device_pid, ITEM(processes, DEVICE.process).pid)
DERIVE(device_host, ITEM(processes, DEVICE.process).host)
DERIVE(device_ordinal, DEVICE.ordinal)
DERIVE(device_gpu, gs_device_gpu_id(rows->trace, &DEVICE))
DERIVE(lane_host, ITEM(processes, PLACE.process).host)
SPELL(label_name, LABEL->name)
SPELL(label_short_name, gs_or(LABEL->short_name, LABEL->name))
SPELL(label_variant, LABEL->variant)
SPELL(process_name, ITEM(processes, value).name)
SPELL(device_name, DEVICE.name)

static struct gs_slice kind_name(const struct gs_relation_rows *rows, int64_t value,
                                 struct gs_arena *arena)
{
    (void)value, (void)arena;
    return gs_slice_of(gs_kinds[rows->relation].name);
}

/* Without printf, since an export spells millions. */
static struct gs_slice spell_row_id(size_t kind, int64_t row, struct gs_arena *arena)
{
    char digits[24], *end = digits + sizeof(digits), *first = end;
    uint64_t rest = row < 0 ? -(uint64_t)row : (uint64_t)row;

    do
        *--first = (char)('0' + rest % 10);
    while (rest /= 10);
    if (row < 0)
        *--first = '-';
    *--first = ':';

    size_t prefix = strlen(gs_kinds[kind].name), suffix = (size_t)(end - first);
    char *text = gs_arena_new(arena, char, prefix + suffix + 1);

    if (!text)
        return (struct gs_slice){ 0 };
    memcpy(text, gs_kinds[kind].name, prefix);
    memcpy(text + prefix, first, suffix);
    return (struct gs_slice){ text, prefix + suffix };
}

static struct gs_slice own_row_id(const struct gs_relation_rows *rows, int64_t row,
                                  struct gs_arena *arena)
{
    return spell_row_id(rows->relation, row, arena);
}

static struct gs_slice call_row_id(const struct gs_relation_rows *rows, int64_t position,
                                   struct gs_arena *arena)
{
    return spell_row_id(GS_CALL, gs_table_get(&rows->trace->events[GS_CALL], position, GS_COL_ROW),
                        arena);
}

static struct gs_slice range_row_id(const struct gs_relation_rows *rows, int64_t position,
                                    struct gs_arena *arena)
{
    return spell_row_id(GS_RANGE,
                        gs_table_get(&rows->trace->events[GS_RANGE], position, GS_COL_ROW), arena);
}

static struct gs_slice path_text(const struct gs_relation_rows *rows, int64_t path,
                                 struct gs_arena *arena)
{
    struct gs_buffer text = { 0 };

    gs_path_text(rows->trace, rows->links, path, &text);
    return gs_slice_of(gs_buffer_finish(&text, arena));
}

static struct gs_slice full_name(const struct gs_relation_rows *rows, int64_t position,
                                 struct gs_arena *arena)
{
    struct gs_buffer text = { 0 };

    gs_event_full_name(rows->trace,
                       gs_event_at(rows->trace, (enum gs_kind)rows->relation, position), &text);
    return gs_slice_of(gs_buffer_finish(&text, arena));
}

static struct gs_slice domain_name(const struct gs_relation_rows *rows, int64_t value,
                                   struct gs_arena *arena)
{
    (void)arena;
    return gs_slice_of(gs_domain_name(rows->trace, PLACE.process, PLACE.domain));
}

#define INTEGER GS_RELATION_INTEGER
#define TEXT GS_RELATION_TEXT
#define STORED(name, column, help)              \
    {                                           \
        name, INTEGER, help, 0, GS_COL_##column \
    }
#define KERNELS GS_KIND(GS_KERNEL)
#define RANGES GS_KIND(GS_RANGE)

static const struct gs_relation_column kind_column = {
    "kind", TEXT, "The table that has the event", 0, GS_COL_LABEL, .spell = kind_name
};

static const struct gs_relation_column event_columns[] = {
    { "row_id", TEXT, "KIND:N, as inspect takes it", 0, GS_COL_ROW, .spell = own_row_id },
    { "name", TEXT, "Demangled for a kernel; for a range, without what varies by call",
      GS_NAMED_KINDS, GS_COL_LABEL, .spell = label_name },
    STORED("start_ns", START, "Start, on the trace's clock"),
    { "end_ns", INTEGER, "Start plus duration", GS_NAMED_KINDS, POSITION, .derive = event_end },
    { "duration_ns", INTEGER, "Length; 0 for an instant", GS_NAMED_KINDS, GS_COL_DURATION },
    { "process_id", INTEGER, "Process", 0, GS_COL_LANE, .derive = lane_pid },
    { "host_id", INTEGER, "Machine that the process ran on", 0, GS_COL_LANE, .derive = lane_host },
    { "device_id", INTEGER, "Device ordinal within the process", GS_DEVICE_KINDS, GS_COL_LANE,
      .derive = lane_device },
    { "context_id", INTEGER, "Context within the process", GS_DEVICE_KINDS, GS_COL_LANE,
      .derive = lane_context },
    { "stream_id", INTEGER, "Stream within the process", GS_DEVICE_KINDS, GS_COL_LANE,
      .derive = lane_stream },
    { "tid", INTEGER, "Thread", HOST_KINDS, GS_COL_LANE, .derive = lane_thread },
    { "correlation_id", INTEGER, "Shared by a call and its work, within the process",
      CORRELATED_KINDS, GS_COL_CORRELATION },
    { "short_name", TEXT, "The kernel's name without scope, template or parameters", KERNELS,
      GS_COL_LABEL, .spell = label_short_name },
    { "mangled_name", TEXT, "The kernel's symbol", KERNELS, GS_COL_LABEL, .spell = label_variant },
    STORED("grid_x", GRID_X, "Blocks in x"),
    STORED("grid_y", GRID_Y, "Blocks in y"),
    STORED("grid_z", GRID_Z, "Blocks in z"),
    STORED("block_x", BLOCK_X, "Threads of a block in x"),
    STORED("block_y", BLOCK_Y, "Threads of a block in y"),
    STORED("block_z", BLOCK_Z, "Threads of a block in z"),
    STORED("registers_per_thread", REGISTERS, "Registers of each thread"),
    STORED("static_shared_memory", STATIC_SHARED, "Bytes of static shared memory of each block"),
    STORED("dynamic_shared_memory", DYNAMIC_SHARED, "Bytes of dynamic shared memory of each block"),
    STORED("bytes", BYTES, "Bytes copied or set"),
    { "value", INTEGER, "Value that memory was set to", GS_KIND(GS_MEMSET), GS_COL_VALUE },
    STORED("graph_id", GRAPH, "Graph"),
    STORED("graph_node_id", GRAPH_NODE, "Node of a graph"),
    STORED("graph_exec_id", GRAPH_EXEC, "Executable graph"),
    STORED("original_id", ORIGINAL, "The graph or node that this one was cloned from"),
    STORED("event_id", EVENT, "The stream event that was recorded or waited for"),
    STORED("cpu", CPU, "CPU that the thread ran on"),
    { "full_name", TEXT, "The range's whole text", RANGES, POSITION, .spell = full_name },
    STORED("sequence_id", SEQUENCE, "PyTorch's number that pairs an operator with its backward"),
    STORED("operator_id", OPERATOR, "PyTorch's number of the operator call"),
    { "domain_id", INTEGER, "Domain within the process", RANGES, GS_COL_LANE,
      .derive = lane_domain },
    { "domain", TEXT, "The domain's name", RANGES, GS_COL_LANE, .spell = domain_name },
    { "is_mark", INTEGER, "1 for a mark, 0 for a range", RANGES, GS_COL_LABEL, .derive = is_mark },
    { "unfinished", INTEGER, "1 if no end was recorded, and the trace's end stands in", RANGES,
      GS_COL_LABEL, .derive = is_unfinished },
    { "depth", INTEGER, "Ranges around this one in its thread and domain", RANGES, GS_COL_DEPTH,
      true },
    { "path", TEXT, "Names from the outermost range down to this one, joined by /", RANGES,
      GS_COL_PATH, true, .spell = path_text },
    { "parent_row_id", TEXT, "The range directly around this one", RANGES, GS_COL_PARENT, true,
      .spell = range_row_id },
    { "launch_row_id", TEXT, "The call that launched it", GS_LAUNCHED_KINDS, GS_COL_CALL, true,
      .spell = call_row_id },
    { "range_row_id", TEXT, "The innermost range around the call, on the call's thread",
      GS_PRIMARY_KINDS, GS_COL_RANGE, true, .spell = range_row_id },
    { "range_path", TEXT, "The path of that range", GS_PRIMARY_KINDS, GS_COL_PATH, true,
      .spell = path_text },
};

_Static_assert(GS_COUNT(event_columns) < GS_MOST_RELATION_COLUMNS, "`events` has one more");

static const struct gs_relation_column process_columns[] = {
    { "process_id", INTEGER, "Process", .derive = process_pid },
    { "host_id", INTEGER, "Machine that the process ran on", .derive = process_host },
    { "name", TEXT, "The program's name", .spell = process_name },
    { "rank", INTEGER, "Rank in a distributed job", .derive = process_rank },
};

static const struct gs_relation_column device_columns[] = {
    { "process_id", INTEGER, "Process", .derive = device_pid },
    { "host_id", INTEGER, "Machine that the process ran on", .derive = device_host },
    { "device_id", INTEGER, "Device ordinal within the process", .derive = device_ordinal },
    { "gpu_id", INTEGER, "The physical GPU within the machine", .derive = device_gpu },
    { "name", TEXT, "The GPU's model", .spell = device_name },
};

static bool kind_has(size_t kind, const struct gs_relation_column *column)
{
    return column->kinds ? column->kinds >> kind & 1 : gs_kinds[kind].columns >> column->stored & 1;
}

static void add_event_columns(struct gs_relation *relation, unsigned kinds)
{
    for (size_t i = 0; i < GS_COUNT(event_columns); i++) {
        bool wanted = false;

        for (size_t kind = 0; kind < GS_KIND_COUNT; kind++)
            wanted |= kinds >> kind & 1 && kind_has(kind, &event_columns[i]);
        if (wanted)
            relation->columns[relation->column_count++] = &event_columns[i];
    }
}

static struct gs_relation small_relation(const char *name, const char *help,
                                         const struct gs_relation_column *columns, size_t count)
{
    struct gs_relation relation = { name, help, count };

    for (size_t i = 0; i < count; i++)
        relation.columns[i] = &columns[i];
    return relation;
}

struct gs_relation gs_relation_of(size_t relation)
{
    if (relation == GS_RELATION_PROCESSES)
        return small_relation("processes", "Processes that the trace knows", process_columns,
                              GS_COUNT(process_columns));
    if (relation >= GS_RELATION_DEVICES)
        return small_relation("devices", "GPUs, as each process sees them", device_columns,
                              GS_COUNT(device_columns));

    struct gs_relation events = { gs_kinds[relation].name,
                                  kind_help[relation] ? kind_help[relation] : "Events of a kind" };

    add_event_columns(&events, GS_KIND(relation));
    return events;
}

struct gs_relation gs_relation_of_kinds(unsigned kinds)
{
    struct gs_relation events = { "events", "Events of every kind", 1, { &kind_column } };

    add_event_columns(&events, kinds);
    return events;
}

static size_t small_row_count(const struct gs_trace *trace, size_t relation)
{
    return relation == GS_RELATION_PROCESSES ? trace->processes.count : trace->devices.count;
}

size_t gs_relation_block_count(const struct gs_trace *trace, size_t relation)
{
    if (relation < GS_KIND_COUNT)
        return trace->events[relation].header.block_count;
    return (small_row_count(trace, relation) + GS_BLOCK_ROWS - 1) / GS_BLOCK_ROWS;
}

size_t gs_relation_block_rows(const struct gs_trace *trace, size_t relation, size_t block)
{
    if (relation < GS_KIND_COUNT)
        return gs_table_block_rows(&trace->events[relation], block);
    return gs_min_size(small_row_count(trace, relation) - block * GS_BLOCK_ROWS, GS_BLOCK_ROWS);
}

static void read_stored(const struct gs_relation_rows *rows, const struct gs_table *table,
                        enum gs_column column, int64_t *out)
{
    struct gs_chunk_view view = gs_table_view(table, rows->block, column);

    if (!rows->indexes)
        gs_chunk_unpack(&view, 0, rows->count, out);
    for (size_t i = 0; rows->indexes && i < rows->count; i++)
        out[i] = gs_chunk_value(&view, rows->indexes[i]);
}

/* What the column's values are made from. */
static void read_sources(const struct gs_relation_rows *rows,
                         const struct gs_relation_column *column, int64_t *out)
{
    bool is_event = rows->relation < GS_KIND_COUNT;

    if (is_event && !kind_has(rows->relation, column)) {
        for (size_t i = 0; i < rows->count; i++)
            out[i] = GS_NONE;
    } else if (!is_event || column->stored == POSITION) {
        for (size_t i = 0; i < rows->count; i++)
            out[i] = gs_position(rows->block, rows->indexes ? rows->indexes[i] : i);
    } else {
        read_stored(rows,
                    column->needs_links ? &rows->links->of[rows->relation]
                                        : &rows->trace->events[rows->relation],
                    column->stored, out);
    }
}

/* The same as event_end gives, a block at a time. */
static void read_ends(const struct gs_relation_rows *rows, int64_t *out)
{
    const struct gs_table *table = &rows->trace->events[rows->relation];
    int64_t durations[GS_BLOCK_ROWS];

    read_stored(rows, table, GS_COL_START, out);
    read_stored(rows, table, GS_COL_DURATION, durations);
    for (size_t i = 0; i < rows->count; i++)
        out[i] = out[i] == GS_NONE || durations[i] == GS_NONE ? GS_NONE : out[i] + durations[i];
}

void gs_relation_read_integers(const struct gs_relation_rows *rows,
                               const struct gs_relation_column *column, int64_t *out)
{
    if (column->derive == event_end && kind_has(rows->relation, column)) {
        read_ends(rows, out);
        return;
    }
    read_sources(rows, column, out);
    for (size_t i = 0; column->derive && i < rows->count; i++) {
        if (out[i] != GS_NONE)
            out[i] = column->derive(rows, out[i]);
    }
}

void gs_relation_read_texts(const struct gs_relation_rows *rows,
                            const struct gs_relation_column *column, struct gs_slice *out,
                            struct gs_arena *arena)
{
    size_t count = rows->count;
    int64_t sources[GS_BLOCK_ROWS];
    /* Labels and paths repeat, so each is spelt once: the row that last had a source, plus one. */
    uint16_t seen[256] = { 0 };

    read_sources(rows, column, sources);
    for (size_t i = 0; i < count; i++) {
        uint16_t *last = &seen[(uint64_t)sources[i] % GS_COUNT(seen)];

        if (sources[i] == GS_NONE)
            out[i] = (struct gs_slice){ 0 };
        else if (*last && sources[*last - 1] == sources[i])
            out[i] = out[*last - 1];
        else
            out[i] = column->spell(rows, sources[i], arena);
        *last = (uint16_t)(i + 1);
    }
}
