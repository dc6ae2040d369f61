#include "query/pytorch/dialect.h"

#include <inttypes.h>

#include "base/text.h"

#define TYPE_CHOICES                                                                            \
    "cpu-op, annotation, step, runtime, driver, kernel, memcpy, memset, graph, memory, python " \
    "and comm"

const struct gs_torch_type_info gs_torch_types[GS_TORCH_TYPE_COUNT] = {
    [GS_TORCH_ANNOTATION] = { "annotation", "annotation", GS_RANGE },
    [GS_TORCH_COMM] = { "comm", "comm", GS_MPI },
    [GS_TORCH_CPU_OP] = { "cpu-op", "cpu_op", GS_OPERATOR },
    [GS_TORCH_DRIVER] = { "driver", "driver", GS_CALL },
    [GS_TORCH_GRAPH] = { "graph", "graph", GS_GRAPH },
    [GS_TORCH_KERNEL] = { "kernel", "kernel", GS_KERNEL },
    [GS_TORCH_MEMCPY] = { "memcpy", "memcpy", GS_MEMCPY },
    [GS_TORCH_MEMORY] = { "memory", "memory", GS_ALLOC },
    [GS_TORCH_MEMSET] = { "memset", "memset", GS_MEMSET },
    [GS_TORCH_PYTHON] = { "python", "python", GS_PYTHON },
    [GS_TORCH_RUNTIME] = { "runtime", "runtime", GS_CALL },
    [GS_TORCH_STEP] = { "step", "step", GS_RANGE },
};

const struct gs_flag gs_torch_flag_type = {
    "type", "TYPES", "A comma list of " TYPE_CHOICES ", which is communication of any type", "all"
};
const struct gs_flag gs_torch_flag_all_ranks = { "all-ranks", NULL,
                                                 "Cover every rank, as is the default",
                                                 .excludes = "rank" };

struct gs_torch_scope {
    int64_t rank, step;
    struct gs_list aggregated_over;
};

#define SCOPE(member, type, help) GS_FIELD(struct gs_torch_scope, member, type, GS_OPTIONAL, help)
static const struct gs_field scope_fields[] = {
    SCOPE(rank, GS_INTEGER, "The value of --rank"),
    SCOPE(step, GS_INTEGER, "The value of --step"),
    SCOPE(aggregated_over, GS_TEXTS, "Holds rank if the answer covers all of several"),
};
const struct gs_shape gs_torch_scope_shape = GS_SHAPE(struct gs_torch_scope, scope_fields);

static enum gs_torch_type type_of(const struct gs_query *query, int64_t number)
{
    const struct gs_label *label = gs_trace_label(query->trace, number);
    enum gs_torch_type type = 0;

    if (label->kind == GS_RANGE)
        return query->traits->step_of_label[number] == GS_NONE ? GS_TORCH_ANNOTATION
                                                               : GS_TORCH_STEP;
    if (label->kind == GS_CALL)
        return gs_is_one_of(gs_slice_of(gs_trace_string(query->trace, label->variant)),
                            "cuda_driver,hsa")
                   ? GS_TORCH_DRIVER
                   : GS_TORCH_RUNTIME;
    while (type < GS_TORCH_TYPE_COUNT && gs_torch_types[type].kind != label->kind)
        type++;
    return type;
}

static int add_type(struct gs_slice word, unsigned *types, struct gs_error *err)
{
    struct gs_suggestion suggestion = { word };

    for (enum gs_torch_type type = 0; type < GS_TORCH_TYPE_COUNT; type++) {
        if (gs_is_one_of(word, gs_torch_types[type].name) ||
            gs_is_one_of(word, gs_torch_types[type].prefix)) {
            *types |= 1U << type;
            return 0;
        }
        gs_suggestion_offer(&suggestion, gs_torch_types[type].name);
    }
    gs_error_set(err, 0, "pytorch.query.unknown-type", "there is no type of event called '%.*s'",
                 (int)word.size, word.data);
    gs_hint_choices(err, suggestion.best, "all, " TYPE_CHOICES);
    return -1;
}

/* `*types` is 0 for all of them. */
static int parse_types(const struct gs_call *call, unsigned *types, struct gs_error *err)
{
    struct gs_slice words = gs_slice_of(gs_call_text(call, "type")), word;

    *types = 0;
    if (!words.data || gs_is_one_of(gs_slice_of("all"), words.data))
        return 0;
    while (gs_next_item(&words, ',', &word)) {
        if (word.size && add_type(word, types, err))
            return -1;
    }
    if (*types)
        return 0;
    gs_error_set(err, 0, "pytorch.query.empty-type-selection", "--type names no type");
    gs_hint_choices(err, NULL, "all, " TYPE_CHOICES);
    return -1;
}

static int choose_types(struct gs_torch *torch, struct gs_error *err)
{
    const struct gs_query *query = torch->query;
    struct gs_filter *filter = &torch->filter;
    size_t count = query->trace->label_count;
    uint8_t *type_of_label = gs_arena_new(query->arena, uint8_t, count);
    bool *passes = gs_arena_new(query->arena, bool, count);
    unsigned types;

    if (!type_of_label || !passes)
        return gs_fail_memory(err);
    if (parse_types(query->call, &types, err))
        return -1;
    for (size_t label = 0; label < count; label++) {
        enum gs_torch_type type = type_of(query, (int64_t)label);
        unsigned own = 1U << type | (query->traits->comm_of_label[label] ? 1U << GS_TORCH_COMM : 0);

        type_of_label[label] = (uint8_t)type;
        passes[label] = type != GS_TORCH_TYPE_COUNT && (!types || types & own) &&
                        (!filter->label_passes || filter->label_passes[label]);
        filter->kinds |= passes[label] ? GS_KIND(gs_torch_types[type].kind) : 0;
    }
    /* What is wrong with a type's records matters even if none of them was kept. */
    for (enum gs_torch_type type = 0; type < GS_TORCH_TYPE_COUNT; type++)
        filter->kinds |= !types || types & 1U << type ? GS_KIND(gs_torch_types[type].kind) : 0;
    torch->type_of_label = type_of_label;
    filter->kinds_named = types != 0;
    if (types)
        filter->label_passes = passes;
    return 0;
}

void gs_torch_widen_span(struct gs_query *query)
{
    for (enum gs_torch_type type = 0; type < GS_TORCH_TYPE_COUNT; type++) {
        const struct gs_table *table = &query->trace->events[gs_torch_types[type].kind];

        for (size_t block = 0; block < table->header.block_count; block++)
            query->span = gs_span_join(query->span, gs_table_block_span(table, block));
    }
    if (query->span.start == GS_NONE)
        return;
    query->result->origin_ns = query->span.start;
    query->result->span_ns = query->span.end - query->span.start;
}

/* Backward passes launch from a thread of their own, so the family always has --any-thread. */
static const struct gs_call *with_any_thread(const struct gs_call *call, struct gs_arena *arena)
{
    struct gs_call *copy = gs_arena_new(arena, struct gs_call, 1);
    struct gs_setting *settings = gs_arena_new(arena, struct gs_setting, call->setting_count + 1);

    if (!copy || !settings)
        return NULL;
    for (size_t i = 0; i < call->setting_count; i++)
        settings[i] = call->settings[i];
    *copy = *call;
    copy->settings = settings;
    settings[copy->setting_count++] = (struct gs_setting){ gs_flag_any_thread.name, "" };
    return copy;
}

static int begin(const struct gs_call *call, struct gs_result *result, struct gs_torch *torch,
                 struct gs_error *err)
{
    if (gs_query_open(call, result, &torch->query, err))
        return -1;
    gs_torch_widen_span(torch->query);
    if (gs_need_trait(torch->query, GS_TRAIT_STEP, err) ||
        gs_need_trait(torch->query, GS_TRAIT_COMM, err) ||
        gs_filter_parse(torch->query, 0, &torch->filter, err) || choose_types(torch, err))
        return -1;
    return gs_filter_parse_names_and_lengths(torch->query, &torch->filter, err);
}

int gs_torch_run(const struct gs_call *call, struct gs_result *result, gs_torch_answer_fn *answer,
                 struct gs_error *err)
{
    struct gs_torch *torch = gs_arena_new(&result->arena, struct gs_torch, 1);

    call = with_any_thread(call, &result->arena);
    if (!torch || !call)
        return gs_fail_memory(err);
    return gs_torch_conclude(begin(call, result, torch, err) ? -1 : answer(torch, err), result,
                             err);
}

int gs_torch_conclude(int rc, struct gs_result *result, struct gs_error *err)
{
    static const char *const renamed[][2] = {
        { "nsys.command.missing-time-bound", ".query.missing-time-bound" },
        { "nsys.command.invalid-from", ".query.invalid-from" },
        { "nsys.command.invalid-to", ".query.invalid-to" },
        { "nsys.query.time-window-resolve", ".query.empty-time-window" },
        { "nsys.query.name-regex-invalid", ".query.invalid-name-regex" },
        { "nsys.query.timeline-interval-too-small", ".query.interval-too-small" },
    };

    result->source_kind = "pytorch";
    result->source_version = "v0";
    if (!rc || !gs_starts_with(err->code, "nsys."))
        return rc;

    const char *rest = err->code + strlen("nsys");
    char code[sizeof(err->code)];

    for (size_t i = 0; i < GS_COUNT(renamed); i++)
        rest = gs_error_is(err, renamed[i][0]) ? renamed[i][1] : rest;
    snprintf(code, sizeof(code), "pytorch%.70s", rest);
    memcpy(err->code, code, sizeof(code));
    return rc;
}

int gs_torch_set_data(struct gs_result *result, struct gs_list rows, int64_t total_matched,
                      const void *auxiliary, struct gs_error *err)
{
    struct gs_torch_data *data = gs_arena_new(&result->arena, struct gs_torch_data, 1);

    if (!data)
        return gs_fail_memory(err);
    *data = (struct gs_torch_data){ (int64_t)rows.count, total_matched, rows, auxiliary };
    result->data = data;
    return 0;
}

int gs_torch_answer(const struct gs_torch *torch, struct gs_view table, int64_t total_matched,
                    const char *things, struct gs_torch_auxiliary auxiliary, struct gs_error *err)
{
    static const char *const over_ranks[] = { "rank" };
    const struct gs_query *query = torch->query;
    struct gs_torch_auxiliary *kept = gs_arena_new(query->arena, struct gs_torch_auxiliary, 1);
    struct gs_torch_scope *scope = gs_shape_new(&gs_torch_scope_shape, 1, query->arena);
    const struct gs_filter *filter = &torch->filter;

    if (!kept || !scope)
        return gs_fail_memory(err);
    scope->rank = filter->rank;
    scope->step = filter->step ? *filter->step : GS_NONE;
    if (gs_call_has(query->call, "all-ranks") ||
        (filter->rank == GS_NONE && query->trace->facts.active_process_count > 1))
        scope->aggregated_over = (struct gs_list){ 1, over_ranks };
    *kept = auxiliary;
    kept->scope = scope;
    kept->time_window_ns = gs_filter_window(filter, query->arena);
    table.footer = gs_query_footer(query, (int64_t)table.items.count, total_matched, things);
    gs_result_add_view(query->result, table);
    if (gs_torch_set_data(query->result, table.items, total_matched, kept, err) ||
        gs_filter_report(query, filter, total_matched, err))
        return -1;
    query->result->applied_scope = NULL; /* it speaks of the plain verbs' kinds */
    return 0;
}

const char *gs_torch_number(int64_t number, struct gs_arena *arena)
{
    return number == GS_NONE ? "none" : gs_arena_printf(arena, "%" PRId64, number);
}
