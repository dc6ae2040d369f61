#include "kernel/profile/sets.h"

#include "base/text.h"
#include "query/common/query.h"

enum {
    MOST_TABLES = 3,
    MOST_METRICS = 8,
};

/* Positions differ between GPUs, so metrics go by table and name. */
static const struct set {
    const char *name, *description;
    struct {
        int panel, number;
        const char *metrics;
    } tables[MOST_TABLES];
} sets[] = {
    { "compute_thruput_util",
      "How busy the pipelines are",
      { { 11, 2, "SALU Utilization,VALU Utilization,VMEM Utilization,Branch Utilization" } } },
    { "compute_thruput_flops",
      "Matrix operations a second",
      { { 2, 1,
          "MFMA FLOPs (F8),MFMA FLOPs (BF16),MFMA FLOPs (F16),MFMA FLOPs (F32),MFMA FLOPs (F64),"
          "MFMA IOPs (Int8)" } } },
    { "mem_thruput",
      "LDS traffic, and how busy L1 and L2 are",
      { { 2, 1, "Theoretical LDS Bandwidth,LDS Bank Conflicts/Access" },
        { 16, 1, "Utilization" },
        { 17, 1, "Utilization" } } },
    { "launch_stats",
      "Sizes, waves, registers and scratch",
      { { 7, 1,
          "Grid Size,Workgroup Size,Total Wavefronts,VGPRs,AGPRs,SGPRs,LDS Allocation,"
          "Scratch Allocation" } } },
};

struct row {
    const char *key, *name, *description;
    struct gs_list metric_ids;
};

#define ROW(...) GS_FIELD(struct row, __VA_ARGS__)
static const struct gs_field row_fields[] = {
    ROW(key, GS_TEXT, GS_ALWAYS, "set:NAME"),
    ROW(name, GS_TEXT, GS_ALWAYS, "As --set takes it"),
    ROW(description, GS_TEXT, GS_ALWAYS, "What it measures"),
    ROW(metric_ids, GS_TEXTS, GS_ALWAYS, "Its metrics on this GPU, as --block takes them"),
};
static const struct gs_shape row_shape = GS_SHAPE(struct row, row_fields);

struct data {
    const char *arch;
    int64_t count, total_matched;
    struct gs_list rows;
};

static const struct gs_field data_fields[] = {
    GS_FIELD(struct data, arch, GS_TEXT, GS_ALWAYS, "The architecture"),
    GS_LIST_FIELDS(struct data),
    GS_FIELD(struct data, rows, GS_OBJECTS, GS_ALWAYS, "With --list-sets, the sets", &row_shape),
};
const struct gs_shape gs_metric_sets_shape = GS_SHAPE(struct data, data_fields);

/* Those that this GPU can count, in the arena. */
static struct gs_list ids_of(const struct gs_definitions *definitions, const struct set *set,
                             struct gs_arena *arena)
{
    const char **ids = gs_arena_new(arena, const char *, MOST_METRICS);
    size_t count = 0;

    for (size_t t = 0; ids && t < MOST_TABLES; t++) {
        const struct gs_metric_table *table =
            gs_definitions_table(definitions, set->tables[t].panel, set->tables[t].number);

        for (size_t m = 0; table && m < table->metrics.count && count < MOST_METRICS; m++) {
            const struct gs_metric *metric = &table->metrics.items[m];

            if (gs_is_one_of(gs_slice_of(metric->name), set->tables[t].metrics) &&
                definitions->cells.items[metric->first_cell] != GS_EXPR_NONE)
                ids[count++] = gs_arena_text(arena, metric->id);
        }
    }
    return (struct gs_list){ arena->failed ? 0 : count, (const void *)ids };
}

int gs_metric_set_blocks(const struct gs_definitions *definitions, const char *name,
                         struct gs_arena *arena, const char **blocks, struct gs_error *err)
{
    struct gs_list ids = { 0 };
    struct gs_buffer text = { 0 };

    for (size_t i = 0; i < GS_COUNT(sets); i++) {
        if (strcmp(sets[i].name, name) == 0)
            ids = ids_of(definitions, &sets[i], arena);
    }
    if (!ids.count && !arena->failed) {
        gs_error_set(err, 0, GS_ERROR_USAGE, "%s has no set '%s'", definitions->request.arch, name);
        return gs_hint(err, "gpuscope kernel profile --list-sets --arch %s lists its sets.",
                       definitions->request.arch);
    }
    for (size_t i = 0; i < ids.count; i++)
        gs_buffer_printf(&text, "%s%s", i ? "," : "", ((const char *const *)ids.items)[i]);
    *blocks = gs_buffer_finish(&text, arena);
    return arena->failed ? gs_fail_memory(err) : 0;
}

int gs_list_metric_sets(const struct gs_definitions *definitions, struct gs_result *result,
                        struct gs_error *err)
{
    static const struct gs_view_column columns[] = {
        { "name", "Set" },
        { "description", "Measures" },
        { "metric_ids", "Metrics" },
        { NULL },
    };
    struct gs_arena *arena = &result->arena;
    struct row *rows = gs_shape_new(&row_shape, GS_COUNT(sets), arena);
    struct data *data = gs_arena_new(arena, struct data, 1);
    size_t count = 0;

    for (size_t i = 0; rows && i < GS_COUNT(sets); i++) {
        rows[count] = (struct row){ gs_arena_printf(arena, "set:%s", sets[i].name), sets[i].name,
                                    sets[i].description, ids_of(definitions, &sets[i], arena) };
        count += rows[count].metric_ids.count > 0;
    }

    const char *arch = gs_arena_text(arena, definitions->request.arch);
    const char *title = gs_arena_printf(arena, "Sets of one pass on %s", definitions->request.arch);

    if (!data || arena->failed)
        return gs_fail_memory(err);
    *data = (struct data){ arch, (int64_t)count, (int64_t)count, { count, rows } };
    result->data = data;
    result->data_shape = &gs_metric_sets_shape;
    gs_result_add_view(result,
                       (struct gs_view){ GS_VIEW_TABLE, title, &row_shape, data->rows, columns });
    return 0;
}
