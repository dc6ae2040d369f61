#include "query/pytorch/relatives.h"

struct row {
    const char *key, *seed_row_id;
    const struct gs_torch_ref *seed;
    struct gs_list events, links;
};

#define ROW(...) GS_FIELD(struct row, __VA_ARGS__)
static const struct gs_field row_fields[] = {
    ROW(key, GS_TEXT, GS_ALWAYS, "The row id"),
    ROW(seed_row_id, GS_TEXT, GS_ALWAYS, "The event asked about"),
    ROW(seed, GS_OBJECT, GS_OPTIONAL, "That event, if there is one", &gs_torch_ref_shape),
    ROW(events, GS_OBJECTS, GS_ALWAYS, "It and those tied to it, by start", &gs_torch_ref_shape),
    ROW(links, GS_OBJECTS, GS_ALWAYS, "The ties among them", &gs_torch_link_shape),
};
static const struct gs_shape row_shape = GS_SHAPE(struct row, row_fields);

static const struct gs_field data_fields[] = {
    GS_TORCH_ROW_FIELDS("One for each row id", &row_shape),
};
static const struct gs_shape data_shape = GS_SHAPE(struct gs_torch_data, data_fields);

static bool gather(const struct gs_query *query, struct gs_event seed, gs_torch_events *events)
{
    struct gs_event launch = gs_torch_launch(query, seed);

    if (!gs_vector_push(events, seed) || !gs_torch_add_children(query, seed, events))
        return false;
    for (size_t i = 0, count = events->count; i < count; i++) {
        if (!gs_torch_add_work(query, events->items[i], events))
            return false;
    }
    return gs_vector_push(events, launch) && gs_vector_push(events, gs_torch_step(query, seed)) &&
           gs_vector_push(events,
                          gs_torch_parent(query, launch.position == GS_NONE ? seed : launch));
}

static int correlate(struct gs_torch *torch, const char *row_id, struct row *row,
                     struct gs_error *err)
{
    struct gs_query *query = torch->query;
    struct gs_event seed = gs_torch_find(torch, row_id);
    gs_torch_events events = { 0 };

    if (seed.kind == GS_PYTHON && gs_need_trait(query, GS_TRAIT_PYTHON, err))
        return -1;

    bool ok = seed.position == GS_NONE || gather(query, seed, &events);

    if (gs_torch_settle(query, &events, err))
        return -1;
    *row = (struct row){ row_id, row_id, gs_torch_ref_of(torch, seed),
                         gs_torch_refs(torch, events.items, events.count),
                         gs_torch_links(torch, &events, NULL) };
    gs_result_add_view(query->result,
                       (struct gs_view){ GS_VIEW_TABLE, row_id, &gs_torch_ref_shape, row->events,
                                         gs_torch_ref_columns,
                                         row->seed ? NULL : "There is no such event." });
    return ok ? 0 : gs_fail_memory(err);
}

static int answer(struct gs_torch *torch, struct gs_error *err)
{
    const struct gs_query *query = torch->query;
    size_t count = query->call->operand_count;
    struct row *rows = gs_shape_new(&row_shape, count, query->arena);

    if (!rows)
        return gs_fail_memory(err);
    for (size_t i = 0; i < count; i++) {
        if (correlate(torch, query->call->operands[i], &rows[i], err))
            return -1;
    }
    if (gs_torch_set_data(query->result, (struct gs_list){ count, rows }, (int64_t)count, NULL,
                          err))
        return -1;
    return gs_query_add_quality(query, GS_PRIMARY_KINDS, err);
}

static int run(const struct gs_call *call, struct gs_result *result, struct gs_error *err)
{
    return gs_torch_run(call, result, answer, err);
}

static const struct gs_flag *const flags[] = { &gs_flag_strict, NULL };

static const struct gs_example examples[] = {
    { "The call, operator and step behind a kernel", "pytorch correlate trace.json kernel:1" },
    { NULL },
};

const struct gs_verb gs_verb_pytorch_correlate = {
    .name = "pytorch correlate",
    .command = "pytorch.correlate",
    .summary = "Follow an event between its operator, its call and its GPU work",
    .description = "For GPU work, gives its call, the operator around that, and their step. For "
                   "an event on the host, gives its parent, step and children, and the work that "
                   "it or its children launched.",
    .input = "TRACE",
    .operand = "ROW_ID",
    .flags = flags,
    .examples = examples,
    .effects = GS_READS,
    .data_shape = &data_shape,
    .run = run,
};
