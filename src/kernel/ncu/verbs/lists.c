/* ncu ranges, ncu graphs and ncu sources. */
#include "kernel/ncu/verbs/request.h"

struct whole {
    const char *key, *row_id, *name;
    int64_t context_id, device_id, stream_id, metric_count, rule_count;
    double duration_ns;
};

#define WHOLE(...) GS_FIELD(struct whole, __VA_ARGS__)
static const struct gs_field whole_fields[] = {
    WHOLE(key, GS_TEXT, GS_ALWAYS, "The same as row_id"),
    WHOLE(row_id, GS_TEXT, GS_ALWAYS, "range:N or graph:N"),
    WHOLE(name, GS_TEXT, GS_ALWAYS, "Null for a range of a .ncu-rep file, whose layout is unknown"),
    WHOLE(context_id, GS_INTEGER, GS_OPTIONAL, "The CUDA context"),
    WHOLE(device_id, GS_INTEGER, GS_OPTIONAL, "The GPU"),
    WHOLE(stream_id, GS_INTEGER, GS_OPTIONAL, "The stream"),
    WHOLE(metric_count, GS_QUANTITY, GS_ALWAYS, "Its metrics"),
    WHOLE(rule_count, GS_QUANTITY, GS_ALWAYS, "Its findings"),
    WHOLE(duration_ns, GS_REAL_DURATION, GS_ALWAYS, "Its time on the GPU"),
};
static const struct gs_shape whole_shape = GS_SHAPE(struct whole, whole_fields);
static const struct gs_field wholes_fields[] = { NCU_ROWS("In order", &whole_shape) };
static const struct gs_shape wholes_shape = GS_SHAPE(struct ncu_data, wholes_fields);

struct source {
    const char *key, *row_id, *cuda_sm_name;
    int64_t has_disasm, binary_bytes;
};

#define SOURCE(...) GS_FIELD(struct source, __VA_ARGS__)
static const struct gs_field source_fields[] = {
    SOURCE(key, GS_TEXT, GS_ALWAYS, "The same as row_id"),
    SOURCE(row_id, GS_TEXT, GS_ALWAYS, "source:N, for launch:N"),
    SOURCE(cuda_sm_name, GS_TEXT, GS_OPTIONAL, "The GPU's compute capability, such as sm_90"),
    SOURCE(has_disasm, GS_BOOLEAN, GS_ALWAYS, "Whether the GPU binary is in the report"),
    SOURCE(binary_bytes, GS_BYTES, GS_OPTIONAL, "Its size"),
};
static const struct gs_shape source_shape = GS_SHAPE(struct source, source_fields);
static const struct gs_field sources_fields[] = { NCU_ROWS("One for each launch", &source_shape) };
static const struct gs_shape sources_shape = GS_SHAPE(struct ncu_data, sources_fields);

static int list_wholes(const struct gs_call *call, struct gs_result *result, struct gs_error *err)
{
    static const struct gs_view_column columns[] = {
        { "row_id", "Row" },       { "duration_ns", "Time" },     { "stream_id", "Stream" },
        { "device_id", "Device" }, { "metric_count", "Metrics" }, { NULL },
    };
    bool wants_graphs = call->verb == &gs_verb_ncu_graphs;
    struct ncu_request request;

    if (ncu_open(call, result, &request, err))
        return -1;

    const gs_ncu_launches *list = wants_graphs ? &request.report->graphs : &request.report->ranges;
    struct whole *rows = gs_shape_new(&whole_shape, list->count, request.arena);

    for (size_t i = 0; rows && i < list->count; i++) {
        const struct gs_ncu_launch *each = &list->items[i];
        const char *row_id = ncu_row_id(request.arena, wants_graphs ? "graph" : "range", i);

        rows[i] = (struct whole){ row_id,
                                  row_id,
                                  each->name,
                                  each->context,
                                  each->device,
                                  each->stream,
                                  each->name ? (int64_t)each->metrics.count : GS_NONE,
                                  each->name ? (int64_t)each->rules.count : GS_NONE,
                                  gs_ncu_number(each, GS_NCU_DURATION) };
    }
    return ncu_answer(&request, (struct ncu_data){ .rows = { list->count, rows } },
                      (struct gs_view){ GS_VIEW_TABLE, NULL, &whole_shape, .columns = columns },
                      wants_graphs ? "graphs" : "ranges", err);
}

static int list_sources(const struct gs_call *call, struct gs_result *result, struct gs_error *err)
{
    static const struct gs_view_column columns[] = {
        { "row_id", "Row" },
        { "cuda_sm_name", "Architecture" },
        { "has_disasm", "Binary" },
        { "binary_bytes", "Size" },
        { NULL },
    };
    struct ncu_request request;

    if (ncu_open(call, result, &request, err))
        return -1;

    const gs_ncu_launches *list = &request.report->launches;
    struct source *rows = gs_shape_new(&source_shape, list->count, request.arena);

    for (size_t i = 0; rows && i < list->count; i++) {
        const struct gs_ncu_launch *each = &list->items[i];

        rows[i].key = rows[i].row_id = ncu_row_id(request.arena, "source", i);
        rows[i].cuda_sm_name = gs_ncu_architecture(each, request.arena);
        rows[i].has_disasm = each->binary.size > 0;
        rows[i].binary_bytes = each->binary.size ? (int64_t)each->binary.size : GS_NONE;
    }
    return ncu_answer(&request, (struct ncu_data){ .rows = { list->count, rows } },
                      (struct gs_view){ GS_VIEW_TABLE, NULL, &source_shape, .columns = columns },
                      "launches", err);
}

static const struct gs_flag *const flags[] = { GS_LIMIT_FLAG("100"), &gs_flag_strict, NULL };

#define LIST_VERB(word, line, shape, function)                                             \
    {                                                                                      \
        .name = "ncu " word, .command = "ncu." word, .summary = (line), .input = "REPORT", \
        .flags = flags, .effects = GS_READS, .data_shape = &(shape), .run = (function),    \
        .examples = (const struct gs_example[])                                            \
        {                                                                                  \
            { "List them", "ncu " word " profile.ncu-rep" }, { NULL },                     \
        }                                                                                  \
    }

const struct gs_verb gs_verb_ncu_ranges =
    LIST_VERB("ranges", "The ranges that were measured whole", wholes_shape, list_wholes);
const struct gs_verb gs_verb_ncu_graphs =
    LIST_VERB("graphs", "The CUDA graphs that were measured whole", wholes_shape, list_wholes);
const struct gs_verb gs_verb_ncu_sources =
    LIST_VERB("sources", "The GPU binary of each launch", sources_shape, list_sources);
