#include "query/common/finder.h"
#include "query/pytorch/event.h"

static const struct gs_field auxiliary_fields[] = { GS_TORCH_SCOPE_FIELDS };
static const struct gs_shape auxiliary_shape =
    GS_SHAPE(struct gs_torch_auxiliary, auxiliary_fields);

static const struct gs_field data_fields[] = {
    GS_TORCH_DATA_FIELDS("The events", &gs_torch_ref_shape, &auxiliary_shape),
};
static const struct gs_shape data_shape = GS_SHAPE(struct gs_torch_data, data_fields);

struct search {
    const struct gs_torch *torch;
    struct gs_ranking found;
};

static void fetch_row(const void *source, size_t index, void *item, struct gs_arena *scratch)
{
    const struct search *search = source;

    gs_torch_ref_fill(search->torch,
                      gs_found_event(search->torch->query->trace, &search->found, index), item,
                      scratch);
}

static int answer(struct gs_torch *torch, struct gs_error *err)
{
    struct search *search = gs_arena_new(torch->query->arena, struct search, 1);

    if (!search)
        return gs_fail_memory(err);
    search->torch = torch;
    if (gs_find_events(torch->query, &torch->filter, &search->found, err))
        return -1;

    struct gs_list rows = { search->found.count, .fetch = fetch_row, .source = search };
    struct gs_view table = { GS_VIEW_TABLE, NULL, &gs_torch_ref_shape, rows, gs_torch_ref_columns };

    return gs_torch_answer(torch, table, search->found.offered, "events",
                           (struct gs_torch_auxiliary){ 0 }, err);
}

static int run(const struct gs_call *call, struct gs_result *result, struct gs_error *err)
{
    return gs_torch_run(call, result, answer, err);
}

static const struct gs_flag *const flags[] = { &gs_flag_event_order, GS_LIMIT_FLAG("100"),
                                               GS_TORCH_EVENT_FLAGS, NULL };

static const struct gs_example examples[] = {
    { "The five longest operators",
      "pytorch search trace.json --type cpu-op --sort duration --limit 5" },
    { "The NCCL kernels of one rank", "pytorch search ranks/ --type kernel --is-comm --rank 0" },
    { NULL },
};

const struct gs_verb gs_verb_pytorch_search = {
    .name = "pytorch search",
    .command = "pytorch.search",
    .summary = "List single events by type, name, length, step and time",
    .description = "Finds events and gives their row ids, which inspect and correlate take. An "
                   "event that touches the window is listed whole.",
    .input = "TRACE",
    .flags = flags,
    .examples = examples,
    .effects = GS_READS,
    .data_shape = &data_shape,
    .run = run,
};
