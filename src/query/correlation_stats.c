#include "base/sort.h"
#include "base/tuple_set.h"
#include "import/describe/describe.h"
#include "query/common/query.h"
#include "query/launch_verbs.h"

struct data {
    int64_t elapsed_ms, cache_present_after, contexts, processes, unique_groups;
    int64_t rows[GS_KIND_COUNT];
    int64_t linked_rows, unlinked_rows;
};

#define DATA(member, type, help) GS_FIELD(struct data, member, type, GS_ALWAYS, help)
#define ROWS(name, kind, what)                                                   \
    {                                                                            \
        name "_rows", offsetof(struct data, rows[kind]), GS_QUANTITY, GS_ALWAYS, \
            what " with an id"                                                   \
    }
static const struct gs_field data_fields[] = {
    DATA(elapsed_ms, GS_INTEGER, "How long this took"),
    DATA(cache_present_after, GS_BOOLEAN, "The links are in the cache"),
    DATA(contexts, GS_QUANTITY, "Contexts that the trace lists, or else those with work"),
    DATA(processes, GS_QUANTITY, "Processes that have them"),
    DATA(unique_groups, GS_QUANTITY, "Distinct pairs of a process and a correlation id"),
    ROWS("kernel", GS_KERNEL, "Kernels"),
    ROWS("memcpy", GS_MEMCPY, "Copies"),
    ROWS("memset", GS_MEMSET, "Memsets"),
    ROWS("runtime", GS_CALL, "API calls"),
    ROWS("sync", GS_SYNC, "Syncs"),
    ROWS("graph", GS_GRAPH, "Whole-graph replays"),
    DATA(linked_rows, GS_QUANTITY, "GPU work whose launching call is in the trace"),
    DATA(unlinked_rows, GS_QUANTITY, "The rest of it"),
};
static const struct gs_shape data_shape = GS_SHAPE(struct data, data_fields);

struct process_ids {
    GS_VECTOR(uint64_t) ids;
};

struct census {
    const struct gs_query *query;
    struct data *data;
    struct process_ids *by_process;
    bool *lane_has_work;
};

static bool count_block(struct census *census, enum gs_kind kind, size_t block)
{
    const struct gs_trace *trace = census->query->trace;
    int64_t lane[GS_BLOCK_ROWS], id[GS_BLOCK_ROWS], call[GS_BLOCK_ROWS];
    size_t rows = gs_table_block_rows(&trace->events[kind], block);
    bool is_work = GS_KIND(kind) & GS_WORK_KINDS;
    struct data *data = census->data;

    gs_table_read(&trace->events[kind], block, GS_COL_LANE, lane);
    gs_table_read(&trace->events[kind], block, GS_COL_CORRELATION, id);
    gs_table_read(&census->query->links->of[kind], block, GS_COL_CALL, call);
    for (size_t i = 0; i < rows; i++) {
        struct process_ids *own = &census->by_process[trace->lanes.items[lane[i]].place.process];
        bool is_linked = kind != GS_CALL && call[i] != GS_NONE;

        census->lane_has_work[lane[i]] |= is_work;
        data->rows[kind] += id[i] != GS_NONE;
        data->linked_rows += is_work && is_linked;
        data->unlinked_rows += is_work && !is_linked;
        /* What has a call is in that call's group. */
        if (id[i] != GS_NONE && !is_linked && !gs_vector_push(&own->ids, (uint64_t)id[i]))
            return false;
    }
    return true;
}

static bool count_groups(struct census *census)
{
    const struct gs_trace *trace = census->query->trace;
    bool ok = true;

    for (enum gs_kind kind = 0; kind < GS_KIND_COUNT; kind++) {
        size_t blocks =
            GS_KIND(kind) & GS_PRIMARY_KINDS ? trace->events[kind].header.block_count : 0;

        for (size_t block = 0; ok && block < blocks; block++)
            ok = count_block(census, kind, block);
    }
    for (struct process_ids *own = census->by_process;
         own < census->by_process + trace->processes.count; own++) {
        ok = ok && gs_sort_runs(own->ids.items, own->ids.count);
        for (size_t i = 0; ok && i < own->ids.count; i++)
            census->data->unique_groups += i == 0 || own->ids.items[i] != own->ids.items[i - 1];
        gs_vector_free(&own->ids);
    }
    return ok;
}

static bool count_used_contexts(const struct census *census)
{
    const struct gs_trace *trace = census->query->trace;
    struct gs_tuple_set contexts = { .width = 3 }, owners = { .width = 1 };
    bool ok = true;

    for (size_t i = 0; ok && i < trace->lanes.count; i++) {
        const struct gs_place *place = &trace->lanes.items[i].place;
        const int64_t ids[] = { place->process, place->device, place->context };

        if (census->lane_has_work[i])
            ok = gs_tuple_add(&contexts, ids) >= 0 && gs_tuple_add(&owners, ids) >= 0;
    }
    census->data->contexts = (int64_t)contexts.count;
    census->data->processes = (int64_t)owners.count;
    gs_tuple_set_free(&contexts);
    gs_tuple_set_free(&owners);
    return ok;
}

/* The cache knows only the contexts with events. A list of all, in a sole file, says more. */
static int count_listed_contexts(const struct gs_query *query, struct data *data,
                                 struct gs_error *err)
{
    struct gs_description description = { query->arena };

    if (!gs_trace_has(query->trace, GS_HAS_CUDA_CONTEXTS) || !gs_is_one_run(query->trace))
        return 0;

    int rc = gs_input_visit_file(query->input, 0, gs_describe, &description, err);

    if (description.context_count) {
        data->contexts = description.context_count;
        data->processes = description.context_owner_count;
    }
    gs_description_free(&description);
    return rc;
}

static int run(const struct gs_call *call, struct gs_result *result, struct gs_error *err)
{
    static const struct gs_view_column columns[] = {
        { "processes", "Processes" },
        { "contexts", "Contexts" },
        { "unique_groups", "Correlation ids" },
        { "runtime_rows", "API calls with an id" },
        { "kernel_rows", "Kernels with an id" },
        { "memcpy_rows", "Copies with an id" },
        { "memset_rows", "Memsets with an id" },
        { "graph_rows", "Whole replays with an id" },
        { "sync_rows", "Syncs with an id" },
        { "linked_rows", "GPU work with its launch" },
        { "unlinked_rows", "GPU work without its launch" },
        { NULL },
    };
    int64_t began = gs_monotonic_ns();
    struct gs_query *query;

    if (gs_query_open(call, result, &query, err) || gs_query_need(query, GS_PART_LINKS, err))
        return -1;

    struct data *data = gs_arena_new(query->arena, struct data, 1);
    struct census census = { query, data,
                             gs_arena_new(query->arena, struct process_ids,
                                          query->trace->processes.count + 1),
                             gs_arena_new(query->arena, bool, query->trace->lanes.count + 1) };

    if (!data || !census.by_process || !census.lane_has_work || !count_groups(&census) ||
        !count_used_contexts(&census))
        return gs_fail_memory(err);
    if (count_listed_contexts(query, data, err))
        return -1;
    data->cache_present_after = query->input->part_folders[GS_PART_LINKS] != NULL;
    data->elapsed_ms = (gs_monotonic_ns() - began) / 1000000;
    result->data = data;
    gs_result_add_view(
        result, (struct gs_view){ GS_VIEW_RECORDS, NULL, &data_shape, { 1, data }, columns });
    return gs_query_add_quality(query, GS_PRIMARY_KINDS, err);
}

static const struct gs_flag *const flags[] = { &gs_flag_strict, NULL };

static const struct gs_example examples[] = {
    { "How much GPU work can be traced to its launch", "correlation-stats trace.sqlite" },
    { NULL },
};

const struct gs_verb gs_verb_correlation_stats = {
    .name = "correlation-stats",
    .command = "nsys.correlation-stats",
    .summary = "How many events are tied to a launching call",
    .description =
        "Links GPU work to the calls that launched it, keeps the links in the cache, and "
        "counts them. correlate, slices and --nvtx rest on these links.",
    .input = "TRACE",
    .flags = flags,
    .examples = examples,
    .effects = GS_READS,
    .data_shape = &data_shape,
    .run = run,
};
