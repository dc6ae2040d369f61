#include <stdlib.h>

#include "base/text.h"
#include "query/common/event_ref.h"
#include "query/common/filter.h"
#include "query/timeline_verbs.h"
#include "trace/call_stacks.h"
#include "trace/range_walk.h"

struct frame {
    int64_t depth;
    const char *ip, *symbol, *module;
    int64_t kernel_mode, unresolved;
    const char *source_file;
    int64_t source_line, inlined;
};

struct row {
    struct gs_event_ref ref;
    int64_t end_ns;
    const char *excluded, *short_name;
    int64_t context_id, correlation_id, global_pid;
    const char *launch_row_id;
    int64_t launch_delay_ns;
    int64_t graph_id, graph_node_id, graph_exec_id, original_graph_id, original_graph_node_id;
    int64_t sync_type, event_id, event_sync_id, event_class, overhead_type;
    const char *sync_type_name, *event_class_name, *overhead_type_name;
    const char *path, *parent_row_id, *parent_name;
    int64_t iter_index, sequence_id, operator_id;
    int64_t pid, cpu, cpu_cycles, thread_state;
    const char *thread_state_name;
    struct gs_list callchain, python_stack;
    const char *file;
    struct gs_list source;
};

struct data {
    int64_t count, total_matched;
    struct gs_list rows;
};

#define FRAME(...) GS_FIELD(struct frame, __VA_ARGS__)
static const struct gs_field frame_fields[] = {
    FRAME(depth, GS_INTEGER, GS_ALWAYS, "0 at the leaf"),
    FRAME(ip, GS_TEXT, GS_ALWAYS, "Address, in hexadecimal"),
    FRAME(symbol, GS_SYMBOL, GS_OPTIONAL, "Function"),
    FRAME(module, GS_TEXT, GS_OPTIONAL, "Program or library"),
    FRAME(kernel_mode, GS_BOOLEAN, GS_ALWAYS, "In the operating system's kernel"),
    FRAME(unresolved, GS_BOOLEAN, GS_ALWAYS, "The address has no symbol"),
    FRAME(source_file, GS_TEXT, GS_OPTIONAL, "Source file"),
    FRAME(source_line, GS_INTEGER, GS_OPTIONAL, "The line that was running, or made the call"),
    FRAME(inlined, GS_BOOLEAN, GS_OPTIONAL, "The compiler put it inside the next frame"),
};
static const struct gs_shape frame_shape = GS_SHAPE(struct frame, frame_fields);

#define ROW(member, type, ...) GS_FIELD(struct row, member, type, GS_OPTIONAL, __VA_ARGS__)
static const struct gs_field row_fields[] = {
    ROW(ref, GS_INLINE, "The event", &gs_event_ref_shape),
    ROW(end_ns, GS_TIMESTAMP, "End"),
    ROW(excluded, GS_TEXT, "Why no other verb counts this record"),
    ROW(short_name, GS_SYMBOL, "The kernel's name without templates or arguments"),
    ROW(context_id, GS_INTEGER, "Context"),
    ROW(correlation_id, GS_INTEGER, "Ties a call to its GPU work, within the process"),
    ROW(global_pid, GS_INTEGER, "Packed machine and process"),
    ROW(launch_row_id, GS_TEXT, "The launching call"),
    ROW(launch_delay_ns, GS_DURATION,
        "From the end of that call to the start, or 0 if it started sooner"),
    ROW(graph_id, GS_INTEGER, "Graph"),
    ROW(graph_node_id, GS_INTEGER, "Graph node"),
    ROW(graph_exec_id, GS_INTEGER, "Executable graph"),
    ROW(original_graph_id, GS_INTEGER, "The graph it was cloned from"),
    ROW(original_graph_node_id, GS_INTEGER, "The node it was cloned from"),
    ROW(sync_type, GS_INTEGER, "As recorded; its meaning differs between versions"),
    ROW(sync_type_name, GS_TEXT, "The API call that waited"),
    ROW(event_id, GS_INTEGER, "CUDA event"),
    ROW(event_sync_id, GS_INTEGER, "One recording of that event"),
    ROW(event_class, GS_INTEGER, "Sort of graph event"),
    ROW(event_class_name, GS_TEXT, "The same in words"),
    ROW(overhead_type, GS_INTEGER, "Sort of overhead"),
    ROW(overhead_type_name, GS_TEXT, "The same in words"),
    ROW(path, GS_SYMBOL, "Names from the outermost range down to this one"),
    ROW(parent_row_id, GS_TEXT, "The range around it"),
    ROW(parent_name, GS_TEXT, "That range's name"),
    ROW(iter_index, GS_INTEGER, "Earlier ranges of its name, thread and domain"),
    ROW(sequence_id, GS_INTEGER, "PyTorch's number that pairs an operator with its backward"),
    ROW(operator_id, GS_INTEGER, "PyTorch's number of the operator call"),
    ROW(pid, GS_INTEGER, "Process of a sample"),
    ROW(cpu, GS_INTEGER, "Core"),
    ROW(cpu_cycles, GS_INTEGER, "As recorded"),
    ROW(thread_state, GS_INTEGER, "State of the thread"),
    ROW(thread_state_name, GS_TEXT, "The same in words"),
    ROW(callchain, GS_OBJECTS, "The stack that was recorded with it, leaf first", &frame_shape),
    ROW(python_stack, GS_TEXTS, "The Python frames around it or its launch, outermost first"),
    ROW(file, GS_TEXT, "Which of several files it is from"),
    ROW(source, GS_MEMBERS, "Every field of the record in its source"),
};
static const struct gs_shape row_shape = GS_SHAPE(struct row, row_fields);

static const struct gs_field data_fields[] = {
    GS_LIST_FIELDS(struct data),
    GS_FIELD(struct data, rows, GS_OBJECTS, GS_ALWAYS,
             "One for each row id; type not_found if it is absent", &row_shape),
};
static const struct gs_shape data_shape = GS_SHAPE(struct data, data_fields);

static void fill_launch(const struct gs_query *query, struct gs_event event, struct row *row)
{
    struct gs_event call = gs_event_at(query->trace, GS_CALL,
                                       gs_link_get(query->trace, query->links, event, GS_COL_CALL));

    row->ref.nvtx_context = gs_range_context_of(query, event, query->arena);
    row->launch_row_id = gs_event_row_id(query->arena, query->trace, call);
    if (gs_event_end(call) != GS_NONE && event.kind != GS_SYNC)
        row->launch_delay_ns = gs_max(row->ref.start_ns - gs_event_end(call), 0);
}

static void fill_range(const struct gs_query *query, struct gs_event event, struct row *row)
{
    const struct gs_trace *trace = query->trace;
    struct gs_event parent =
        gs_scope_at(trace, query->links, gs_link_get(trace, query->links, event, GS_COL_PARENT));

    row->path =
        gs_path_name(query, gs_link_get(trace, query->links, event, GS_COL_PATH), query->arena);
    row->iter_index = gs_link_get(trace, query->links, event, GS_COL_ITERATION);
    row->parent_row_id = gs_event_row_id(query->arena, query->trace, parent);
    if (parent.position != GS_NONE)
        row->parent_name = gs_event_name(trace, parent, query->arena);
}

static void fill_event(const struct gs_query *query, struct gs_event event, struct row *row)
{
    const struct gs_label *label = gs_event_label(query->trace, event);
    const struct gs_place *place = &gs_event_lane(query->trace, event)->place;

    row->end_ns = gs_event_end(event);
    if (event.kind == GS_GPU_EVENT || label->flags & GS_LABEL_MARK)
        row->end_ns = row->ref.duration_ns = GS_NONE;
    row->context_id = place->context;
    row->global_pid = GS_KIND(event.kind) & GS_DEVICE_KINDS ? place->global_id : GS_NONE;
    row->correlation_id = gs_event_get(event, GS_COL_CORRELATION);
    row->graph_id = gs_event_get(event, GS_COL_GRAPH);
    row->graph_node_id = gs_event_get(event, GS_COL_GRAPH_NODE);
    row->graph_exec_id = gs_event_get(event, GS_COL_GRAPH_EXEC);
    row->event_id = gs_event_get(event, GS_COL_EVENT);
    row->event_sync_id = gs_event_get(event, GS_COL_EVENT_SYNC);
    if (GS_KIND(event.kind) & GS_PRIMARY_KINDS)
        fill_launch(query, event, row);
    if (GS_KIND(event.kind) & GS_OWNING_KINDS)
        fill_range(query, event, row);
    switch (event.kind) {
    case GS_KERNEL:
        row->short_name = gs_trace_string(query->trace, label->short_name);
        break;
    case GS_SYNC:
        row->sync_type = label->code;
        row->sync_type_name = row->ref.name;
        break;
    case GS_OPERATOR:
        row->sequence_id = gs_event_get(event, GS_COL_SEQUENCE);
        row->operator_id = gs_event_get(event, GS_COL_OPERATOR);
        break;
    case GS_GRAPH_NODE:
        row->original_graph_node_id = gs_event_get(event, GS_COL_ORIGINAL);
        break;
    case GS_GRAPH_EVENT:
        row->event_class = label->code;
        row->event_class_name = row->ref.name;
        row->original_graph_id = gs_event_get(event, GS_COL_ORIGINAL);
        break;
    case GS_OVERHEAD:
        row->overhead_type = label->code;
        row->overhead_type_name = row->ref.name;
        break;
    default:
        break;
    }
}

static struct gs_list read_stack(const struct gs_trace *samples, int64_t stack,
                                 struct gs_arena *arena)
{
    const struct gs_table *table = &samples->frames;
    size_t count = 0;

    for (int64_t at = GS_NONE; (at = gs_table_find(table, GS_COL_START, stack, at)) != GS_NONE;)
        count++;

    struct frame *frames = gs_shape_new(&frame_shape, count, arena);
    int64_t at = GS_NONE;

    for (size_t i = 0; frames && i < count; i++) {
        at = gs_table_find(table, GS_COL_START, stack, at);

        const struct gs_label *label =
            gs_trace_label(samples, gs_table_get(table, at, GS_COL_LABEL));

        frames[i] = (struct frame){
            gs_table_get(table, at, GS_COL_ROW),
            gs_address_text(gs_table_get(table, at, GS_COL_ADDRESS), arena),
            gs_trace_string(samples, label->name),
            gs_trace_string(samples, label->variant),
            (label->flags & GS_LABEL_KERNEL_MODE) != 0,
            (label->flags & GS_LABEL_UNRESOLVED) != 0,
            gs_trace_string(samples, label->short_name),
            label->code,
            label->flags & GS_LABEL_INLINED ? true : GS_NONE,
        };
    }
    return (struct gs_list){ count, frames };
}

static struct gs_list read_python_stack(const struct gs_query *query, struct gs_event event)
{
    const struct gs_trace *trace = query->trace;
    int64_t start = gs_event_get(event, GS_COL_START), end = gs_event_end(event);
    int64_t thread = gs_event_lane(trace, event)->thread_index;
    GS_VECTOR(const char *) names = { 0 };
    struct gs_range_walk walk;
    struct gs_error ignored;
    bool ok = true;

    if (end == GS_NONE)
        return (struct gs_list){ 0 };
    for (gs_range_walk_begin(&walk, &trace->events[GS_PYTHON], end, start + 1);
         ok && gs_range_walk_reached(&walk, start); gs_range_walk_next(&walk)) {
        if (gs_range_walk_end(&walk) >= end &&
            trace->lanes.items[walk.lane[walk.at]].thread_index == thread)
            ok = gs_vector_push(&names, gs_label_name(trace, walk.label[walk.at]));
    }
    if (!gs_query_keep(query, (void *)names.items, &ignored) && ok)
        return (struct gs_list){ names.count, names.items };
    query->arena->failed = true;
    return (struct gs_list){ 0 };
}

/* GPU work has the stacks of its launch. */
static int fill_stacks(struct gs_query *query, struct gs_event event, struct row *row,
                       struct gs_error *err)
{
    const struct gs_trace *owner = query->trace;
    struct gs_stack_finder finder = { owner };

    if (GS_KIND(event.kind) & GS_DEVICE_KINDS)
        event = gs_event_at(query->trace, GS_CALL,
                            gs_link_get(query->trace, query->links, event, GS_COL_CALL));

    int64_t stack = event.table == &owner->events[GS_CALL] && event.position != GS_NONE
                        ? gs_stack_of_call(&finder, event.position)
                        : gs_event_get(event, GS_COL_STACK);

    gs_stack_finder_free(&finder);
    if (finder.lacks_memory)
        return gs_fail_memory(err);
    if (event.kind == GS_CALL && stack != GS_NONE && !gs_has_stack(owner, stack)) {
        if (gs_query_need(query, GS_PART_SAMPLES, err))
            return -1;
        stack = gs_late_stack(owner, stack);
        owner = query->samples;
    }
    if (gs_has_stack(owner, stack))
        row->callchain = read_stack(owner, stack, query->arena);
    row->python_stack = read_python_stack(query, event);
    return 0;
}

static void fill_sample(const struct gs_query *query, struct gs_event event, struct row *row)
{
    const struct gs_label *label = gs_event_label(query->samples, event);

    row->pid = row->ref.process_id;
    row->cpu = gs_event_get(event, GS_COL_CPU);
    row->cpu_cycles = gs_event_get(event, GS_COL_VALUE);
    row->thread_state = label->code;
    row->thread_state_name = gs_trace_string(query->samples, label->name);
    row->callchain = read_stack(query->samples, gs_event_get(event, GS_COL_STACK), query->arena);
}

static int inspect(struct gs_query *query, struct gs_wanted_row wanted, struct row *row,
                   struct gs_error *err)
{
    bool is_sample = wanted.kind == GS_CPU_SAMPLE;

    if (gs_query_need(query, is_sample ? GS_PART_SAMPLES : GS_PART_LINKS, err))
        return -1;

    struct gs_event event =
        gs_trace_find_row(is_sample ? query->samples : query->trace, wanted.kind, wanted.row);

    if (event.position == GS_NONE) {
        row->ref.type = "not_found";
        row->ref.key = row->ref.row_id =
            gs_row_id(query->arena, query->trace, wanted.kind, wanted.row);
        return 0;
    }

    size_t file = (size_t)gs_source_row_of(query->trace, wanted.row).file;
    int64_t exclusion = gs_event_get(event, GS_COL_EXCLUSION);

    gs_event_ref_fill(query, event, &row->ref, query->arena);
    row->excluded = exclusion == GS_NONE ? NULL : gs_note_name((enum gs_note_code)exclusion);
    if (file < query->trace->files.count)
        row->file = gs_trace_string(query->trace, query->trace->files.items[file].path);
    if (is_sample) {
        fill_sample(query, event, row);
        return 0;
    }
    fill_event(query, event, row);
    row->source = gs_event_source(query, event);
    return fill_stacks(query, event, row, err);
}

static int run(const struct gs_call *call, struct gs_result *result, struct gs_error *err)
{
    struct data *data = gs_shape_new(&data_shape, 1, &result->arena);
    struct row *rows = gs_shape_new(&row_shape, call->operand_count, &result->arena);
    struct gs_wanted_row *wanted;
    struct gs_query *query;
    unsigned kinds = 0;

    if (!data || !rows)
        return gs_fail_memory(err);
    if (gs_query_open(call, result, &query, err) || gs_parse_row_ids(query, &wanted, err))
        return -1;
    for (size_t i = 0; i < call->operand_count; i++) {
        if (inspect(query, wanted[i], &rows[i], err))
            return -1;
        kinds |= GS_KIND(wanted[i].kind);
    }
    data->count = data->total_matched = (int64_t)call->operand_count;
    data->rows = (struct gs_list){ call->operand_count, rows };
    result->data = data;
    gs_result_add_view(result, (struct gs_view){ GS_VIEW_RECORDS, NULL, &row_shape, data->rows });
    return gs_query_add_quality(query, kinds, err);
}

static const struct gs_flag *const flags[] = { &gs_flag_any_thread, &gs_flag_strict, NULL };

static const struct gs_example examples[] = {
    { "A kernel and an API call", "inspect trace.sqlite kernel:1 runtime:1" },
    { NULL },
};

const struct gs_verb gs_verb_inspect = {
    .name = "inspect",
    .command = "nsys.inspect",
    .summary = "Everything that is known of single events",
    .description =
        "Shows each event with its launching call, the range around that call, and every field of "
        "its record in the source. A row id is KIND:N, as search lists them.",
    .input = "TRACE",
    .operand = "ROW_ID",
    .flags = flags,
    .examples = examples,
    .effects = GS_READS,
    .data_shape = &data_shape,
    .run = run,
};
