#include "kernel/ncu/verbs/request.h"

#include <inttypes.h>

#include "base/text.h"

const struct gs_flag ncu_flag_kernel = { "kernel", "GLOB",
                                         "Only kernels whose demangled or mangled name matches" };
const struct gs_flag ncu_flag_row_id = { "row-id", "ID", "The launch, such as launch:0",
                                         .required = true };
const struct gs_flag ncu_flag_counter = { "counter", "GLOBS", "The metrics, as a comma list",
                                          .required = true };
const struct gs_flag ncu_flag_file = { "file", "GLOB", "Only source files whose path matches" };

#define IDENTITY(...) GS_FIELD(struct ncu_identity, __VA_ARGS__)
static const struct gs_field identity_fields[] = {
    IDENTITY(kernel_demangled, GS_SYMBOL, GS_ALWAYS, "The kernel"),
    IDENTITY(kernel_mangled, GS_TEXT, GS_ALWAYS, "Its symbol, which CSV pages lack"),
    IDENTITY(kernel_function, GS_TEXT, GS_ALWAYS, "Its name without scope and arguments"),
    IDENTITY(grid_size, GS_INTEGERS, GS_ALWAYS, "Blocks in x, y and z"),
    IDENTITY(block_size, GS_INTEGERS, GS_ALWAYS, "Threads of a block in x, y and z"),
    IDENTITY(process_id, GS_INTEGER, GS_OPTIONAL, "The process"),
    IDENTITY(context_id, GS_INTEGER, GS_OPTIONAL, "The CUDA context"),
    IDENTITY(device_id, GS_INTEGER, GS_OPTIONAL, "The GPU, as the process numbers it"),
    IDENTITY(stream_id, GS_INTEGER, GS_OPTIONAL, "The stream"),
    IDENTITY(nvtx_ranges, GS_TEXTS, GS_OPTIONAL, "The ranges around the launch, with ncu --nvtx"),
};
const struct gs_shape ncu_identity_shape = GS_SHAPE(struct ncu_identity, identity_fields);

static const struct gs_field line_fields[] = {
    GS_FIELD(struct ncu_line, file, GS_TEXT, GS_ALWAYS, "The source file"),
    GS_FIELD(struct ncu_line, line, GS_INTEGER, GS_ALWAYS, "The line"),
};
const struct gs_shape ncu_line_shape = GS_SHAPE(struct ncu_line, line_fields);

void gs_ncu_name_contract(struct gs_result *result)
{
    result->source_kind = "ncu";
    result->source_version = "v1";
}

static void release(void *report)
{
    gs_ncu_free(report);
}

static int open_report(const struct gs_call *call, int64_t detail, struct gs_result *result,
                       struct ncu_request *request, struct gs_error *err)
{
    struct gs_ncu_report *report;

    *request = (struct ncu_request){ { call, &call->context, result, &result->arena },
                                     &result->arena,
                                     .limit = SIZE_MAX };
    gs_ncu_name_contract(result);
    result->trace_kind = "ncu";
    result->trace_path = gs_call_input(call);
    if (call->input_count > 1)
        return gs_fail(err, GS_ERROR_USAGE, "%s reads one report; kernel analyze compares several",
                       call->verb->name);
    if ((gs_verb_flag(call->verb, "limit") &&
         gs_query_limit(&request->query, &request->limit, err)) ||
        gs_ncu_open(gs_call_input(call), detail, &call->context, &report, err) ||
        gs_result_keep(result, (struct gs_result_resource){ report, release }, err))
        return -1;
    request->report = report;
    for (size_t i = 0; i < report->quality.count; i++) {
        struct gs_quality note = report->quality.items[i];

        if (gs_call_has(call, "strict") && strcmp(note.severity, "warn") == 0) {
            gs_error_set(err, 0, "input.damaged", "--strict refuses %s: %s", report->path,
                         note.message);
            return gs_hint(err, "Copy it again, or leave out --strict to use what is whole.");
        }
        gs_result_add_quality(result, note);
    }
    return 0;
}

int ncu_open(const struct gs_call *call, struct gs_result *result, struct ncu_request *request,
             struct gs_error *err)
{
    return open_report(call, GS_NCU_NO_DETAIL, result, request, err);
}

int64_t ncu_launch_number(const char *row_id)
{
    int64_t number;

    return gs_starts_with(row_id, "launch:") &&
                   gs_parse_integer(gs_slice_of(row_id + strlen("launch:")), &number) && number >= 0
               ? number
               : GS_NONE;
}

int ncu_open_launch(const struct gs_call *call, struct gs_result *result,
                    struct ncu_request *request, struct gs_error *err)
{
    const char *typed = gs_call_text(call, "row-id");
    int64_t number = ncu_launch_number(typed);

    if (open_report(call, number, result, request, err))
        return -1;
    if (number == GS_NONE || (size_t)number >= request->report->launches.count) {
        gs_error_set(err, 0,
                     number == GS_NONE ? "ncu.command.invalid-launch-row-id"
                                       : "ncu.command.launch-row-id-out-of-range",
                     "'%s' is none of the %zu launches of %s", typed,
                     request->report->launches.count, request->report->path);
        return gs_hint(err, "The first is launch:0, and gpuscope ncu launches lists them all.");
    }
    request->launch = &request->report->launches.items[number];
    request->row_id = ncu_row_id(request->arena, "launch", (size_t)number);
    return request->row_id ? 0 : gs_fail_memory(err);
}

const char *ncu_row_id(struct gs_arena *arena, const char *kind, size_t number)
{
    return gs_arena_printf(arena, "%s:%zu", kind, number);
}

static struct gs_list size_list(const int64_t size[3])
{
    bool is_known = size[0] != GS_NONE && size[1] != GS_NONE && size[2] != GS_NONE;

    return is_known ? (struct gs_list){ 3, size } : (struct gs_list){ 0 };
}

void ncu_identify(const struct gs_ncu_launch *launch, struct ncu_identity *identity)
{
    *identity = (struct ncu_identity){
        launch->name,
        launch->mangled,
        launch->function,
        size_list(launch->grid),
        size_list(launch->block),
        launch->process,
        launch->context,
        launch->device,
        launch->stream,
        { launch->nvtx_ranges.count, (const void *)launch->nvtx_ranges.items },
    };
}

bool ncu_passes_kernel(const struct ncu_request *request, const struct gs_ncu_launch *launch)
{
    const char *glob = gs_call_text(request->query.call, "kernel");

    return !glob || gs_glob_matches(glob, launch->name) ||
           (launch->mangled && gs_glob_matches(glob, launch->mangled)) ||
           (launch->function && gs_glob_matches(glob, launch->function));
}

int ncu_counter_globs(const struct ncu_request *request, const char ***globs, struct gs_error *err)
{
    struct gs_slice list = gs_slice_of(gs_call_text(request->query.call, "counter")), item;
    size_t count = 0;

    *globs = gs_arena_new(request->arena, const char *, list.size + 1);
    while (*globs && gs_next_item(&list, ',', &item)) {
        if (item.size)
            (*globs)[count++] = gs_arena_copy(request->arena, item.data, item.size);
    }
    if (request->arena->failed)
        return gs_fail_memory(err);
    if (count)
        return 0;
    gs_error_set(err, 0, "ncu.command.counter-glob-empty", "--counter names no metric");
    return gs_hint(err, "Write for example --counter 'dram__*'.");
}

bool ncu_matches_any(const char *const *globs, const char *name)
{
    while (*globs && !gs_glob_matches(*globs, name))
        globs++;
    return *globs != NULL;
}

struct gs_member ncu_value_of(const struct gs_ncu_metric *metric)
{
    int64_t whole = gs_ncu_count(metric->number);

    if (metric->text)
        return (struct gs_member){ metric->name, GS_TEXT, .text = metric->text };
    return whole != GS_NONE ? (struct gs_member){ metric->name, GS_INTEGER, whole }
                            : (struct gs_member){ metric->name, GS_REAL, .real = metric->number };
}

int ncu_choose_axis(const struct gs_call *call, const char *choices, const char *code, size_t *axis,
                    struct gs_error *err)
{
    struct gs_slice list = gs_slice_of(choices), item;
    const char *typed = gs_call_text(call, "by");

    for (*axis = 0; gs_next_item(&list, ',', &item); ++*axis) {
        if (gs_slice_is(item, typed))
            return 0;
    }
    gs_error_set(err, 0, code, "--by cannot be '%s'", typed);
    gs_hint_choices(err, NULL, choices);
    return -1;
}

const char *ncu_place_key(const struct ncu_request *request, const struct gs_ncu_place *place,
                          enum gs_ncu_axis axis)
{
    if (axis == GS_NCU_BY_INSTRUCTION)
        return gs_arena_printf(request->arena, "%s|sass:0x%" PRIx64, request->row_id,
                               place->offsets[0]);
    if (axis == GS_NCU_BY_FILE)
        return gs_arena_printf(request->arena, "%s|file:%s", request->row_id, place->file);
    return gs_arena_printf(request->arena, "%s|line:%s:%" PRId64, request->row_id, place->file,
                           place->line);
}

bool ncu_passes_place(const struct ncu_request *request, const struct gs_ncu_place *place)
{
    const struct gs_call *call = request->query.call;
    const char *glob = gs_call_text(call, "file");

    if (glob && !(place->file && gs_glob_matches(glob, place->file)))
        return false;
    return !gs_call_has(call, "line") || gs_call_integer(call, "line") == place->line;
}

const char *ncu_explain_places(const struct ncu_request *request,
                               const struct gs_ncu_places *places)
{
    const char *code = "no-source-lines", *message;

    if (strcmp(request->report->kind, "ncu-csv") == 0)
        message = "A CSV page has no values by instruction. Pass the .ncu-rep file.";
    else if (!places->count && !places->lineless.offset_count)
        message = "The launch has no such values by instruction. Profile it with ncu --set full.";
    else if (!places->has_lines)
        message = "The report has no source lines for this kernel. Compile it with -lineinfo, or "
                  "use --by sass.";
    else
        return NULL;
    if (strcmp(gs_call_text(request->query.call, "by"), "sass") != 0 || !places->count)
        gs_result_warn(request->query.result, "warn",
                       places->lineless.offset_count ? code : "no-source-counters", message);
    return message;
}

int ncu_answer(const struct ncu_request *request, struct ncu_data data, struct gs_view view,
               const char *things, struct gs_error *err)
{
    struct ncu_data *kept = gs_arena_new(request->arena, struct ncu_data, 1);

    if (!kept || request->arena->failed)
        return gs_fail_memory(err);
    data.total_matched = (int64_t)data.rows.count;
    data.rows.count = gs_min_size(data.rows.count, request->limit);
    data.count = (int64_t)data.rows.count;
    *kept = data;
    request->query.result->data = kept;
    view.items = view.items.fetch ? view.items : data.rows;
    view.items.count = data.rows.count;
    view.footer = gs_query_footer(&request->query, data.count, data.total_matched, things);
    gs_result_add_view(request->query.result, view);
    return 0;
}
