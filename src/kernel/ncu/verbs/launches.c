#include "base/text.h"
#include "kernel/ncu/verbs/request.h"

struct row {
    const char *key, *row_id;
    struct ncu_identity identity;
    double duration_ns, compute_pct, memory_pct, occupancy_pct;
};

#define ROW(...) GS_FIELD(struct row, __VA_ARGS__)
static const struct gs_field row_fields[] = {
    ROW(key, GS_TEXT, GS_ALWAYS, "The same as row_id"),
    ROW(row_id, GS_TEXT, GS_ALWAYS, "launch:N, counted from 0"),
    ROW(identity, GS_INLINE, GS_ALWAYS, "The launch", &ncu_identity_shape),
    ROW(duration_ns, GS_REAL_DURATION, GS_ALWAYS, "Its time on the GPU, under the profiler"),
    ROW(compute_pct, GS_PERCENT, GS_ALWAYS, "The busiest part of the SMs, against its peak"),
    ROW(memory_pct, GS_PERCENT, GS_ALWAYS, "The busiest part of the memory system, likewise"),
    ROW(occupancy_pct, GS_PERCENT, GS_ALWAYS, "Resident warps, against the most an SM holds"),
};
static const struct gs_shape row_shape = GS_SHAPE(struct row, row_fields);

struct auxiliary {
    const char *kernel_glob, *nvtx_range_glob;
    struct gs_list grid_filter, block_filter;
};

#define AUXILIARY(...) GS_FIELD(struct auxiliary, __VA_ARGS__)
static const struct gs_field auxiliary_fields[] = {
    AUXILIARY(kernel_glob, GS_TEXT, GS_OPTIONAL, "--kernel"),
    AUXILIARY(nvtx_range_glob, GS_TEXT, GS_OPTIONAL, "--nvtx-range"),
    AUXILIARY(grid_filter, GS_INTEGERS, GS_OPTIONAL, "--grid"),
    AUXILIARY(block_filter, GS_INTEGERS, GS_OPTIONAL, "--block"),
};
static const struct gs_shape auxiliary_shape = GS_SHAPE(struct auxiliary, auxiliary_fields);

static const struct gs_field data_fields[] = {
    NCU_ROWS("The launches, in the order of profiling", &row_shape),
    NCU_AUXILIARY("The filters", &auxiliary_shape),
};
static const struct gs_shape data_shape = GS_SHAPE(struct ncu_data, data_fields);

static int parse_size(const struct ncu_request *request, const char *flag, struct gs_list *filter,
                      struct gs_error *err)
{
    const char *typed = gs_call_text(request->query.call, flag);
    struct gs_slice list = gs_slice_of(typed), item;
    int64_t size[3] = { 0 };

    for (size_t axis = 0; typed && gs_next_item(&list, 'x', &item); axis++) {
        if (axis == 3 || !gs_parse_integer(item, &size[axis]) || size[axis] < 0) {
            gs_error_set(err, 0, "ncu.command.invalid-dims", "--%s cannot be '%s'", flag, typed);
            return gs_hint(err, "Write for example --%s 256x1x1, where 0 stands for any.", flag);
        }
    }
    if (typed)
        *filter = gs_list_of_integers(request->arena, size, 3);
    return 0;
}

static bool passes_size(struct gs_list filter, const int64_t size[3])
{
    const int64_t *wanted = filter.items;

    for (size_t axis = 0; axis < filter.count; axis++) {
        if (wanted[axis] && wanted[axis] != size[axis])
            return false;
    }
    return true;
}

static bool passes_range(const char *glob, const struct gs_ncu_launch *launch)
{
    for (size_t i = 0; glob && i < launch->nvtx_ranges.count; i++) {
        if (gs_glob_matches(glob, launch->nvtx_ranges.items[i]))
            return true;
    }
    return !glob;
}

static size_t list_launches(const struct ncu_request *request, const struct auxiliary *filters,
                            struct row *rows)
{
    size_t count = 0, in_ranges = 0;

    for (size_t i = 0; i < request->report->launches.count; i++) {
        const struct gs_ncu_launch *launch = &request->report->launches.items[i];
        struct row *row = &rows[count];

        in_ranges += launch->nvtx_ranges.count > 0;
        if (!ncu_passes_kernel(request, launch) ||
            !passes_range(filters->nvtx_range_glob, launch) ||
            !passes_size(filters->grid_filter, launch->grid) ||
            !passes_size(filters->block_filter, launch->block))
            continue;
        row->key = row->row_id = ncu_row_id(request->arena, "launch", i);
        ncu_identify(launch, &row->identity);
        row->duration_ns = gs_ncu_number(launch, GS_NCU_DURATION);
        row->compute_pct = gs_ncu_number(launch, GS_NCU_COMPUTE);
        row->memory_pct = gs_ncu_number(launch, GS_NCU_MEMORY);
        row->occupancy_pct = gs_ncu_number(launch, GS_NCU_OCCUPANCY);
        count++;
    }
    if (filters->nvtx_range_glob && !in_ranges)
        gs_result_warn(request->query.result, "warn", "no-nvtx-ranges",
                       "No launch is in a range. Profile with ncu --nvtx to record them.");
    return count;
}

static int run(const struct gs_call *call, struct gs_result *result, struct gs_error *err)
{
    static const struct gs_view_column columns[] = {
        { "row_id", "Row" },        { "duration_ns", "Time" },        { "compute_pct", "Compute" },
        { "memory_pct", "Memory" }, { "occupancy_pct", "Occupancy" }, { "grid_size", "Grid" },
        { "block_size", "Block" },  { "kernel_demangled", "Kernel" }, { NULL },
    };
    struct ncu_request request;

    if (ncu_open(call, result, &request, err))
        return -1;

    struct row *rows = gs_shape_new(&row_shape, request.report->launches.count, request.arena);
    struct auxiliary *filters = gs_shape_new(&auxiliary_shape, 1, request.arena);

    if (!rows || !filters)
        return gs_fail_memory(err);
    filters->kernel_glob = gs_call_text(call, "kernel");
    filters->nvtx_range_glob = gs_call_text(call, "nvtx-range");
    if (parse_size(&request, "grid", &filters->grid_filter, err) ||
        parse_size(&request, "block", &filters->block_filter, err))
        return -1;

    size_t count = list_launches(&request, filters, rows);

    if (count && rows[0].row_id)
        gs_query_suggest(&request.query, "The findings and metrics of the first", "ncu inspect",
                         gs_arena_printf(request.arena, "--row-id %s", rows[0].row_id));
    return ncu_answer(&request, (struct ncu_data){ .rows = { count, rows }, .auxiliary = filters },
                      (struct gs_view){ GS_VIEW_TABLE, NULL, &row_shape, .columns = columns },
                      "launches", err);
}

static const struct gs_flag *const flags[] = {
    &ncu_flag_kernel,
    &(const struct gs_flag){ "nvtx-range", "GLOB", "Only launches within a matching NVTX range" },
    &(const struct gs_flag){ "grid", "XxYxZ", "Only this grid; 0 stands for any" },
    &(const struct gs_flag){ "block", "XxYxZ", "Only this block size; 0 stands for any" },
    GS_LIMIT_FLAG("100"),
    &gs_flag_strict,
    NULL,
};

static const struct gs_example examples[] = {
    { "Each launch's time and speed of light", "ncu launches profile.ncu-rep" },
    { "Those of one kernel", "ncu launches profile.ncu-rep --kernel 'gemm*' --block 256x0x0" },
    { NULL },
};

const struct gs_verb gs_verb_ncu_launches = {
    .name = "ncu launches",
    .command = "ncu.launches",
    .summary = "The profiled launches, with their time and speed of light",
    .input = "REPORT",
    .flags = flags,
    .examples = examples,
    .effects = GS_READS,
    .data_shape = &data_shape,
    .run = run,
};
