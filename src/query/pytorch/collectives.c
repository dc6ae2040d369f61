#include <inttypes.h>

#include "base/text.h"
#include "query/common/collectives.h"
#include "query/common/ranking.h"
#include "query/pytorch/event.h"

struct rank_row {
    int64_t rank;
    const char *row_id, *cpu_row_id;
    struct gs_list kernel_row_ids, event_row_ids;
    const char *name;
    int64_t start_ns, duration_ns;
};

struct row {
    const char *key, *collective_kind;
    int64_t rank, step, ordinal;
    const char *confidence;
    int64_t start_ns, duration_ns, kernel_ns;
    const char *arguments;
    int64_t bytes, peer_rank, communicator_id, communicator_size;
    struct gs_list per_rank;
    const char *row_id;
};

#define RANK(...) GS_FIELD(struct rank_row, __VA_ARGS__)
static const struct gs_field rank_fields[] = {
    GS_RANK_FIELD(struct rank_row),
    RANK(row_id, GS_TEXT, GS_ALWAYS, "Its outermost operator, range or call, or else its kernel"),
    RANK(cpu_row_id, GS_TEXT, GS_OPTIONAL, "The same, if it is on the host"),
    RANK(kernel_row_ids, GS_TEXTS, GS_ALWAYS, "Its kernels"),
    RANK(event_row_ids, GS_TEXTS, GS_ALWAYS, "All its operators, ranges, calls and kernels"),
    RANK(name, GS_SYMBOL, GS_ALWAYS, "The name of row_id"),
    RANK(start_ns, GS_TIMESTAMP, GS_ALWAYS, "First start of its events"),
    RANK(duration_ns, GS_DURATION, GS_ALWAYS, "From there to their last end"),
};
static const struct gs_shape rank_shape = GS_SHAPE(struct rank_row, rank_fields);

#define ROW(...) GS_FIELD(struct row, __VA_ARGS__)
static const struct gs_field row_fields[] = {
    ROW(key, GS_TEXT, GS_ALWAYS, "Identifies the row"),
    ROW(collective_kind, GS_TEXT, GS_ALWAYS, "Such as all_reduce"),
    GS_RANK_FIELD(struct row),
    ROW(step, GS_INTEGER, GS_OPTIONAL, "The step in which it was issued"),
    ROW(ordinal, GS_INTEGER, GS_ALWAYS, "Earlier ones of its kind, process and step"),
    ROW(confidence, GS_TEXT, GS_ALWAYS,
        "link, cpu-only, kernel-only, or ordinal where Gloo's work is matched by order"),
    ROW(start_ns, GS_TIMESTAMP, GS_ALWAYS, "First start of its events"),
    ROW(duration_ns, GS_DURATION, GS_ALWAYS, "From there to their last end, queueing included"),
    ROW(kernel_ns, GS_DURATION, GS_OPTIONAL, "Sum of its kernels, waits for other ranks included"),
    ROW(arguments, GS_TEXT, GS_OPTIONAL, "Its first kernel's message size and group, as JSON"),
    ROW(bytes, GS_BYTES, GS_OPTIONAL, "The size of its message, if it has one library call"),
    ROW(peer_rank, GS_INTEGER, GS_OPTIONAL, "That call's peer or root, within the communicator"),
    ROW(communicator_id, GS_INTEGER, GS_OPTIONAL, "The same number on all of its ranks"),
    ROW(communicator_size, GS_INTEGER, GS_OPTIONAL, "Ranks in the communicator"),
    ROW(per_rank, GS_OBJECTS, GS_ALWAYS, "Its one rank's events", &rank_shape),
    ROW(row_id, GS_TEXT, GS_UNLISTED, "As in per_rank"),
};
static const struct gs_shape row_shape = GS_SHAPE(struct row, row_fields);

static const struct gs_field auxiliary_fields[] = {
    GS_TORCH_SCOPE_FIELDS,
    GS_TORCH_AUXILIARY(cross_rank_skew, GS_BOOLEAN, GS_ALWAYS,
                       "Always false: rows are not matched across ranks"),
};
static const struct gs_shape auxiliary_shape =
    GS_SHAPE(struct gs_torch_auxiliary, auxiliary_fields);

static const struct gs_field data_fields[] = {
    GS_TORCH_DATA_FIELDS("The collectives, longest first", &row_shape, &auxiliary_shape),
};
static const struct gs_shape data_shape = GS_SHAPE(struct gs_torch_data, data_fields);

struct listing {
    const struct gs_torch *torch;
    struct gs_collectives found;
    struct gs_ranking ranking;
};

static void list_events(const struct gs_torch *torch, const struct gs_collective *collective,
                        struct row *row, struct rank_row *own, struct gs_arena *arena)
{
    size_t most = collective->member_count + 1;
    const char **events = gs_arena_new(arena, const char *, most);
    const char **kernels = gs_arena_new(arena, const char *, most);

    if (!events || !kernels)
        return;
    own->event_row_ids.items = events;
    own->kernel_row_ids.items = kernels;
    for (size_t i = 0; i < most; i++) {
        struct gs_event event =
            i < collective->member_count ? collective->members[i].event : collective->execution;
        const char *row_id = gs_torch_row_id(torch, event, arena);

        if (row_id)
            events[own->event_row_ids.count++] = row_id;
        if (!row_id || event.kind != GS_KERNEL)
            continue;
        if (!own->kernel_row_ids.count)
            row->arguments =
                gs_trace_string(torch->query->trace, gs_event_get(event, GS_COL_DETAIL));
        kernels[own->kernel_row_ids.count++] = row_id;
    }
}

static void describe_message(struct gs_event call, struct row *row)
{
    if (call.position == GS_NONE)
        return;
    row->bytes = gs_event_get(call, GS_COL_BYTES);
    row->peer_rank = gs_event_get(call, GS_COL_PEER);
    row->communicator_id = gs_event_get(call, GS_COL_COMMUNICATOR);
    row->communicator_size = gs_event_get(call, GS_COL_COMMUNICATOR_SIZE);
}

static void fetch_row(const void *source, size_t index, void *item, struct gs_arena *scratch)
{
    const struct listing *listing = source;
    const struct gs_trace *trace = listing->torch->query->trace;
    const struct gs_collective *collective =
        &listing->found.items[*gs_ranking_tail(&listing->ranking, index, 1)];
    const struct gs_process *process = &trace->processes.items[collective->process];
    const char *segment = gs_torch_process_segment(trace, process, true, scratch);
    const char *rank = gs_torch_number(process->rank, scratch);
    const char *step = gs_torch_number(collective->step, scratch);
    struct rank_row *own = gs_shape_new(&rank_shape, 1, scratch);
    struct gs_event head = collective->members[0].event;
    struct row *row = item;

    if (!own || !segment || !rank || !step)
        return;
    row->collective_kind = gs_comm_kind_name(collective->kind);
    row->key = gs_arena_printf(scratch, "collective|%s|rank:%s|step:%s|ordinal:%" PRId64 "%s",
                               row->collective_kind, rank, step, collective->ordinal, segment);
    row->rank = own->rank = process->rank;
    row->step = collective->step;
    row->ordinal = collective->ordinal;
    row->confidence = head.kind == GS_KERNEL                      ? "kernel-only"
                      : collective->kernel_ns != GS_NONE          ? "link"
                      : collective->execution.position != GS_NONE ? "ordinal"
                                                                  : "cpu-only";
    row->start_ns = own->start_ns = collective->span.start;
    row->duration_ns = own->duration_ns = collective->span.end - collective->span.start;
    row->kernel_ns = collective->kernel_ns;
    row->row_id = own->row_id = gs_torch_row_id(listing->torch, head, scratch);
    row->per_rank = (struct gs_list){ 1, own };
    own->cpu_row_id = head.kind == GS_KERNEL ? NULL : own->row_id;
    own->name = gs_event_name(trace, head, scratch);
    describe_message(collective->call, row);
    list_events(listing->torch, collective, row, own, scratch);
}

static int answer(struct gs_torch *torch, struct gs_error *err)
{
    static const struct gs_view_column columns[] = {
        { "row_id", "Row" },
        { "collective_kind", "Collective" },
        { "rank", "Rank" },
        { "step", "Step" },
        { "ordinal", "Ordinal" },
        { "start_ns", "Start" },
        { "duration_ns", "Issue to end" },
        { "kernel_ns", "In kernels" },
        { "bytes", "Bytes" },
        { "confidence", "Evidence" },
        { NULL },
    };
    struct gs_query *query = torch->query;
    struct listing *listing = gs_arena_new(query->arena, struct listing, 1);

    if (!listing)
        return gs_fail_memory(err);
    *listing = (struct listing){ torch, .ranking.width = 4 };
    if (gs_query_limit(query, &listing->ranking.limit, err) ||
        gs_expect_trait(query, GS_TRAIT_COMM, "collectives", err) ||
        gs_find_collectives(query, &torch->filter, &listing->found, err))
        return -1;
    for (size_t i = 0; i < listing->found.count; i++) {
        const struct gs_collective *each = &listing->found.items[i];

        gs_ranking_offer(&listing->ranking,
                         (int64_t[]){ each->span.start - each->span.end, each->span.start,
                                      query->trace->processes.items[each->process].order,
                                      (int64_t)i });
    }
    if (gs_ranking_finish(&listing->ranking, query, err))
        return -1;

    struct gs_list rows = { listing->ranking.count, .fetch = fetch_row, .source = listing };

    return gs_torch_answer(
        torch, (struct gs_view){ GS_VIEW_TABLE, NULL, &row_shape, rows, columns },
        listing->ranking.offered, "collectives", (struct gs_torch_auxiliary){ 0 }, err);
}

static int run(const struct gs_call *call, struct gs_result *result, struct gs_error *err)
{
    return gs_torch_run(call, result, answer, err);
}

static const struct gs_flag *const flags[] = { GS_LIMIT_FLAG("100"), GS_TORCH_RANK_FLAGS, NULL };

static const struct gs_example examples[] = {
    { "The ten longest collectives of a job", "pytorch collectives ranks/ --limit 10" },
    { NULL },
};

const struct gs_verb gs_verb_pytorch_collectives = {
    .name = "pytorch collectives",
    .command = "pytorch.collectives",
    .summary = "Each rank's collectives, from the operator to its kernels",
    .description = "Gives one row for each collective of each rank: its outermost operator, "
                   "range or call, and the NCCL or RCCL kernels that were launched inside it.",
    .input = "TRACE",
    .flags = flags,
    .examples = examples,
    .effects = GS_READS,
    .data_shape = &data_shape,
    .run = run,
};
