#include "import/importer.h"
#include "open/counter_inputs.h"
#include "query/common/query.h"
#include "verbs/verbs.h"

struct source {
    const char *key, *kind, *version;
};

static const struct gs_field source_fields[] = {
    GS_FIELD(struct source, key, GS_TEXT, GS_ALWAYS, "source:KIND"),
    GS_FIELD(struct source, kind, GS_TEXT, GS_ALWAYS, "The envelope's source.kind"),
    GS_FIELD(struct source, version, GS_TEXT, GS_ALWAYS, "The version of its JSON"),
};
static const struct gs_shape source_shape = GS_SHAPE(struct source, source_fields);

struct format {
    const char *kind, *description;
};

static const struct gs_field format_fields[] = {
    GS_FIELD(struct format, kind, GS_TEXT, GS_ALWAYS, "The envelope's trace.kind"),
    GS_FIELD(struct format, description, GS_TEXT, GS_ALWAYS, "The format in words"),
};
static const struct gs_shape format_shape = GS_SHAPE(struct format, format_fields);

struct auxiliary {
    const char *veloq_version, *gpuscope_version;
    struct gs_list formats;
};

#define AUXILIARY(...) GS_FIELD(struct auxiliary, __VA_ARGS__)
static const struct gs_field auxiliary_fields[] = {
    AUXILIARY(veloq_version, GS_TEXT, GS_ALWAYS, "The release of VeloQ whose JSON this is"),
    AUXILIARY(gpuscope_version, GS_TEXT, GS_ALWAYS, "This program's version"),
    AUXILIARY(formats, GS_OBJECTS, GS_ALWAYS, "The formats that are read", &format_shape),
};
static const struct gs_shape auxiliary_shape = GS_SHAPE(struct auxiliary, auxiliary_fields);

struct data {
    int64_t count, total_matched;
    struct gs_list rows;
    const struct auxiliary *auxiliary;
};

static const struct gs_field data_fields[] = {
    GS_LIST_FIELDS(struct data),
    GS_FIELD(struct data, rows, GS_OBJECTS, GS_ALWAYS, "The families of verbs", &source_shape),
    GS_FIELD(struct data, auxiliary, GS_OBJECT, GS_ALWAYS, "Versions and formats",
             &auxiliary_shape),
};
static const struct gs_shape data_shape = GS_SHAPE(struct data, data_fields);

static const struct source sources[] = {
    { "source:nsys", "nsys", "v4" },
    { "source:ncu", "ncu", "v1" },
    { "source:pytorch", "pytorch", "v0" },
};

static const struct format kernel_formats[] = {
    { GS_WORKLOAD_KIND, "Counters of rocprof-compute or rocprofv3, for the kernel verbs" },
    { GS_ANALYSIS_DATABASE_KIND, "Analysis database, for the kernel verbs" },
};

static int run(const struct gs_call *call, struct gs_result *result, struct gs_error *err)
{
    static const struct gs_view_column format_columns[] = {
        { "kind", "Format" },
        { "description", "What it is" },
        { NULL },
    };
    static const struct gs_view_column source_columns[] = {
        { "kind", "Verbs" },
        { "version", "Version of their JSON" },
        { NULL },
    };
    size_t count = 0;

    (void)call;
    while (gs_importers[count])
        count++;

    struct format *formats =
        gs_shape_new(&format_shape, count + GS_COUNT(kernel_formats), &result->arena);
    struct auxiliary *auxiliary = gs_shape_new(&auxiliary_shape, 1, &result->arena);
    struct data *data = gs_shape_new(&data_shape, 1, &result->arena);

    if (!formats || !auxiliary || !data)
        return gs_fail_memory(err);
    for (size_t i = 0; i < count; i++)
        formats[i] = (struct format){ gs_importers[i]->name, gs_importers[i]->description };
    for (size_t i = 0; i < GS_COUNT(kernel_formats); i++)
        formats[count++] = kernel_formats[i];
    *auxiliary = (struct auxiliary){ "0.5.1", GS_VERSION, { count, formats } };
    *data = (struct data){
        GS_COUNT(sources), GS_COUNT(sources), { GS_COUNT(sources), sources }, auxiliary
    };
    result->data = data;
    gs_result_add_view(result, (struct gs_view){ GS_VIEW_TABLE, NULL, &format_shape,
                                                 auxiliary->formats, format_columns });
    gs_result_add_view(
        result, (struct gs_view){ GS_VIEW_TABLE, NULL, &source_shape, data->rows, source_columns });
    return 0;
}

static const struct gs_example examples[] = {
    { "What this version reads", "sources" },
    { NULL },
};

const struct gs_verb gs_verb_sources = {
    .name = "sources",
    .command = "sources",
    .summary = "The formats that are read, and the versions of the JSON",
    .description = "A source names a family of verbs and the contract of its JSON. The nsys and "
                   "pytorch verbs read every format of trace, and the ncu verbs Nsight Compute's.",
    .examples = examples,
    .effects = GS_READS,
    .data_shape = &data_shape,
    .run = run,
};
