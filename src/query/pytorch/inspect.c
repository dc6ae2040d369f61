#include "base/text.h"
#include "query/pytorch/relatives.h"

struct typed_args {
    int64_t external_id, correlation_id, device_id, stream_id, rank, step;
};

struct details {
    const struct gs_torch_ref *reference;
    int64_t trace_index;
    const char *category, *phase;
    int64_t pid, tid;
    const char *comm_kind;
    int64_t bytes;
    const char *shape;
    struct gs_list args;
    const struct typed_args *typed_args;
    const struct gs_torch_ref *parent, *step, *python_context;
    struct gs_list children, python_stack, links, raw;
};

struct row {
    const char *key, *row_id;
    int64_t found;
    const struct details *event;
};

#define TYPED(member, help) GS_FIELD(struct typed_args, member, GS_INTEGER, GS_OPTIONAL, help)
static const struct gs_field typed_fields[] = {
    TYPED(external_id, "PyTorch's number of the operator call"),
    TYPED(correlation_id, "Ties a call to its GPU work"),
    TYPED(device_id, "Device ordinal"),
    TYPED(stream_id, "Stream"),
    GS_RANK_FIELD(struct typed_args),
    TYPED(step, "The step in which it began, or was launched"),
};
static const struct gs_shape typed_shape = GS_SHAPE(struct typed_args, typed_fields);

#define DETAIL(...) GS_FIELD(struct details, __VA_ARGS__)
static const struct gs_field detail_fields[] = {
    DETAIL(reference, GS_OBJECT, GS_ALWAYS, "As search lists it", &gs_torch_ref_shape),
    DETAIL(trace_index, GS_INTEGER, GS_ALWAYS, "Which of the files it is from"),
    DETAIL(category, GS_TEXT, GS_OPTIONAL, "The record's cat"),
    DETAIL(phase, GS_TEXT, GS_OPTIONAL, "The record's ph"),
    DETAIL(pid, GS_INTEGER, GS_OPTIONAL, "The record's pid, which for GPU work is its device"),
    DETAIL(tid, GS_INTEGER, GS_OPTIONAL, "The record's tid, which for GPU work is its stream"),
    DETAIL(comm_kind, GS_TEXT, GS_OPTIONAL, "As in the reference"),
    DETAIL(bytes, GS_BYTES, GS_OPTIONAL, "As in the reference"),
    DETAIL(shape, GS_TEXT, GS_OPTIONAL, "As in the reference"),
    DETAIL(args, GS_MEMBERS, GS_ALWAYS, "The record's args; lists and objects are JSON text"),
    DETAIL(typed_args, GS_OBJECT, GS_ALWAYS, "Its ids", &typed_shape),
    DETAIL(parent, GS_OBJECT, GS_OPTIONAL, "What directly encloses it", &gs_torch_ref_shape),
    DETAIL(children, GS_OBJECTS, GS_ALWAYS, "What it directly encloses", &gs_torch_ref_shape),
    DETAIL(step, GS_OBJECT, GS_OPTIONAL, "Its step", &gs_torch_ref_shape),
    DETAIL(python_context, GS_OBJECT, GS_OPTIONAL, "The last of python_stack", &gs_torch_ref_shape),
    DETAIL(python_stack, GS_OBJECTS, GS_ALWAYS,
           "The frames around it or its launch, outermost first", &gs_torch_ref_shape),
    DETAIL(links, GS_OBJECTS, GS_ALWAYS, "Its ties to its parent, step, call, children and work",
           &gs_torch_link_shape),
    DETAIL(raw, GS_MEMBERS, GS_ALWAYS, "The record's other fields"),
};
static const struct gs_shape details_shape = GS_SHAPE(struct details, detail_fields);

#define ROW(...) GS_FIELD(struct row, __VA_ARGS__)
static const struct gs_field row_fields[] = {
    ROW(key, GS_TEXT, GS_ALWAYS, "The row id"),
    ROW(row_id, GS_TEXT, GS_ALWAYS, "The event asked about"),
    ROW(found, GS_BOOLEAN, GS_ALWAYS, "Whether there is one"),
    ROW(event, GS_OBJECT, GS_OPTIONAL, "All that is known of it", &details_shape),
};
static const struct gs_shape row_shape = GS_SHAPE(struct row, row_fields);

static const struct gs_field data_fields[] = {
    GS_TORCH_ROW_FIELDS("One for each row id", &row_shape),
};
static const struct gs_shape data_shape = GS_SHAPE(struct gs_torch_data, data_fields);

static const struct gs_member *member_named(struct gs_list members, const char *name)
{
    static const struct gs_member absent = { .integer = GS_NONE };
    const struct gs_member *items = members.items;

    for (size_t i = 0; items && i < members.count; i++) {
        if (strcmp(items[i].name, name) == 0)
            return &items[i];
    }
    return &absent;
}

static int64_t integer_named(struct gs_list members, const char *name)
{
    const struct gs_member *member = member_named(members, name);

    return member->type == GS_INTEGER ? member->integer : GS_NONE;
}

static void fill_record(const struct gs_query *query, struct gs_event event,
                        struct details *details)
{
    static const char prefix[] = "args.";
    struct gs_list source = gs_event_source(query, event);
    struct gs_member *args = gs_arena_new(query->arena, struct gs_member, source.count);
    struct gs_member *raw = gs_arena_new(query->arena, struct gs_member, source.count);

    details->args.items = args;
    details->raw.items = raw;
    for (size_t i = 0; args && raw && i < source.count; i++) {
        struct gs_member member = ((const struct gs_member *)source.items)[i];

        if (gs_starts_with(member.name, prefix)) {
            member.name += strlen(prefix);
            args[details->args.count++] = member;
        } else {
            raw[details->raw.count++] = member;
        }
    }
    details->category = member_named(details->raw, "cat")->text;
    details->phase = member_named(details->raw, "ph")->text;
    details->pid = integer_named(details->raw, "pid");
    details->tid = integer_named(details->raw, "tid");
}

static void fill_python(const struct gs_torch *torch, struct gs_event event,
                        struct details *details)
{
    const struct gs_query *query = torch->query;
    const struct gs_encloser *frame = gs_event_encloser(query, event, GS_TRAIT_PYTHON);
    size_t depth = 0;

    for (const struct gs_encloser *outer = frame; outer; outer = gs_encloser_outer(outer))
        depth++;

    struct gs_event *stack = gs_arena_new(query->arena, struct gs_event, depth);

    if (!stack)
        return;
    for (size_t i = depth; frame; frame = gs_encloser_outer(frame))
        stack[--i] = gs_event_at(query->trace, GS_PYTHON, frame->position);
    details->python_stack = gs_torch_refs(torch, stack, depth);
    details->python_context = depth ? gs_torch_ref_of(torch, stack[depth - 1]) : NULL;
}

static int fill_relatives(const struct gs_torch *torch, struct gs_event event,
                          struct details *details, struct gs_error *err)
{
    const struct gs_query *query = torch->query;
    struct gs_event parent = gs_torch_parent(query, event), step = gs_torch_step(query, event);
    gs_torch_events children = { 0 }, all = { 0 };
    bool ok = gs_torch_add_children(query, event, &children);

    if (gs_torch_settle(query, &children, err))
        return -1;
    for (size_t i = 0; ok && i < children.count; i++)
        ok = gs_vector_push(&all, children.items[i]);
    ok = ok && gs_vector_push(&all, event) && gs_vector_push(&all, parent) &&
         gs_vector_push(&all, step) && gs_vector_push(&all, gs_torch_launch(query, event)) &&
         gs_torch_add_work(query, event, &all);
    if (gs_torch_settle(query, &all, err))
        return -1;
    details->parent = gs_torch_ref_of(torch, parent);
    details->step = gs_torch_ref_of(torch, step);
    details->children = gs_torch_refs(torch, children.items, children.count);
    details->links = gs_torch_links(torch, &all, &event);
    return ok ? 0 : gs_fail_memory(err);
}

static int describe(const struct gs_torch *torch, struct gs_event event, struct row *row,
                    struct gs_error *err)
{
    const struct gs_query *query = torch->query;
    struct details *details = gs_shape_new(&details_shape, 1, query->arena);
    struct typed_args *typed = gs_shape_new(&typed_shape, 1, query->arena);
    const struct gs_torch_ref *ref = gs_torch_ref_of(torch, event);

    if (!details || !typed || !ref)
        return gs_fail_memory(err);
    fill_record(query, event, details);
    fill_python(torch, event, details);
    *typed = (struct typed_args){
        gs_or(ref->external_id, integer_named(details->args, "External id")),
        ref->correlation_id,
        ref->device_id,
        ref->stream_id,
        ref->rank,
        ref->step,
    };
    details->reference = ref;
    details->trace_index = gs_source_row_of(query->trace, gs_event_get(event, GS_COL_ROW)).file;
    details->comm_kind = ref->comm_kind;
    details->bytes = ref->bytes;
    details->shape = ref->shape;
    details->typed_args = typed;
    row->event = details;
    return fill_relatives(torch, event, details, err);
}

static void add_views(struct gs_result *result, const struct row *row)
{
    static const struct gs_view_column columns[] = {
        { "row_id", "Row" },
        { "found", "Found" },
        { "event.reference.name", "Name" },
        { "event.reference.start_ns", "Start" },
        { "event.reference.duration_ns", "Duration" },
        { "event.reference.rank", "Rank" },
        { "event.reference.step", "Step" },
        { "event.comm_kind", "Collective" },
        { "event.shape", "Shapes" },
        { "event.parent.row_id", "Parent" },
        { "event.parent.name", "Parent's name" },
        { "event.python_context.name", "Python frame" },
        { "event.args", "Arguments" },
        { NULL },
    };

    gs_result_add_view(result,
                       (struct gs_view){ GS_VIEW_RECORDS, NULL, &row_shape, { 1, row }, columns });
    if (row->event && row->event->children.count)
        gs_result_add_view(result, (struct gs_view){ GS_VIEW_TABLE, "Children", &gs_torch_ref_shape,
                                                     row->event->children, gs_torch_ref_columns });
}

static int answer(struct gs_torch *torch, struct gs_error *err)
{
    struct gs_query *query = torch->query;
    size_t count = query->call->operand_count;
    struct row *rows = gs_shape_new(&row_shape, count, query->arena);
    unsigned kinds = 0;

    if (!rows)
        return gs_fail_memory(err);
    if (gs_need_trait(query, GS_TRAIT_PYTHON, err))
        return -1;
    for (size_t i = 0; i < count; i++) {
        const char *row_id = query->call->operands[i];
        struct gs_event event = gs_torch_find(torch, row_id);

        rows[i] = (struct row){ row_id, row_id, event.position != GS_NONE };
        if (rows[i].found && describe(torch, event, &rows[i], err))
            return -1;
        add_views(query->result, &rows[i]);
        kinds |= GS_KIND(event.kind);
    }
    if (gs_torch_set_data(query->result, (struct gs_list){ count, rows }, (int64_t)count, NULL,
                          err))
        return -1;
    return gs_query_add_quality(query, kinds, err);
}

static int run(const struct gs_call *call, struct gs_result *result, struct gs_error *err)
{
    return gs_torch_run(call, result, answer, err);
}

static const struct gs_flag *const flags[] = { &gs_flag_strict, NULL };

static const struct gs_example examples[] = {
    { "One kernel", "pytorch inspect trace.json kernel:1" },
    { NULL },
};

const struct gs_verb gs_verb_pytorch_inspect = {
    .name = "pytorch inspect",
    .command = "pytorch.inspect",
    .summary = "Everything that is known of single events",
    .description = "Shows each event with its arguments, step, parent, children and Python frames. "
                   "A row id is TYPE:N, as search lists them.",
    .input = "TRACE",
    .operand = "ROW_ID",
    .flags = flags,
    .examples = examples,
    .effects = GS_READS,
    .data_shape = &data_shape,
    .run = run,
};
