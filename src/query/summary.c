#include <string.h>

#include "output/units.h"
#include "query/common/capabilities.h"
#include "query/common/query.h"
#include "query/timeline_verbs.h"

struct row {
    const char *key, *name, *type;
    int64_t row_count, event_count, start_ns, end_ns;
};

struct time_range {
    int64_t start, end, duration;
};

struct file {
    int64_t index;
    const char *path, *format;
    int64_t rank, start_ns, end_ns;
    const char *alignment;
    int64_t clock_offset_ns;
};

struct auxiliary {
    const struct time_range *full_time_range_ns;
    const struct gs_capabilities *capabilities;
    struct gs_list files;
};

struct data {
    int64_t count, total_matched;
    const char *schema_version, *product_version;
    struct gs_list rows;
    const struct auxiliary *auxiliary;
};

#define ROW(...) GS_FIELD(struct row, __VA_ARGS__)
static const struct gs_field row_fields[] = {
    ROW(key, GS_TEXT, GS_ALWAYS, "Identifies the row"),
    ROW(name, GS_TEXT, GS_ALWAYS, "The table's name in the source"),
    ROW(type, GS_TEXT, GS_OPTIONAL, "The kind of its events"),
    ROW(row_count, GS_QUANTITY, GS_ALWAYS, "Rows"),
    ROW(event_count, GS_QUANTITY, GS_ALWAYS, "Those that count as events"),
    ROW(start_ns, GS_TIMESTAMP, GS_ALWAYS, "First start"),
    ROW(end_ns, GS_TIMESTAMP, GS_ALWAYS, "Last end"),
};
static const struct gs_shape row_shape = GS_SHAPE(struct row, row_fields);

static const struct gs_field range_fields[] = {
    GS_FIELD(struct time_range, start, GS_TIMESTAMP, GS_ALWAYS, "First start"),
    GS_FIELD(struct time_range, end, GS_TIMESTAMP, GS_ALWAYS, "Last end"),
    GS_FIELD(struct time_range, duration, GS_DURATION, GS_ALWAYS, "The time between"),
};
static const struct gs_shape range_shape = GS_SHAPE(struct time_range, range_fields);

#define FILE_FIELD(...) GS_FIELD(struct file, __VA_ARGS__)
static const struct gs_field file_fields[] = {
    FILE_FIELD(index, GS_INTEGER, GS_ALWAYS, "What follows the @ in its row ids"),
    FILE_FIELD(path, GS_TEXT, GS_ALWAYS, "Within the folder, or as it was given"),
    FILE_FIELD(format, GS_TEXT, GS_ALWAYS, "Its format"),
    FILE_FIELD(rank, GS_INTEGER, GS_OPTIONAL, "Its rank"),
    FILE_FIELD(start_ns, GS_TIMESTAMP, GS_OPTIONAL, "First start, on the trace's clock"),
    FILE_FIELD(end_ns, GS_TIMESTAMP, GS_OPTIONAL, "Last end"),
    FILE_FIELD(alignment, GS_TEXT, GS_ALWAYS, "reference, same-clock, wall-clock, assumed or none"),
    FILE_FIELD(clock_offset_ns, GS_INTEGER, GS_ALWAYS, "Added to the file's own times"),
};
static const struct gs_shape file_shape = GS_SHAPE(struct file, file_fields);

static const struct gs_field auxiliary_fields[] = {
    GS_FIELD(struct auxiliary, full_time_range_ns, GS_OBJECT, GS_ALWAYS,
             "The span with ranges and OS calls", &range_shape),
    GS_FIELD(struct auxiliary, capabilities, GS_OBJECT, GS_ALWAYS,
             "What was recorded, even if nothing happened", &gs_capabilities_shape),
    GS_FIELD(struct auxiliary, files, GS_OBJECTS, GS_OPTIONAL, "The traces in a folder or list",
             &file_shape),
};
static const struct gs_shape auxiliary_shape = GS_SHAPE(struct auxiliary, auxiliary_fields);

#define DATA(...) GS_FIELD(struct data, __VA_ARGS__)
static const struct gs_field data_fields[] = {
    GS_LIST_FIELDS(struct data),
    DATA(schema_version, GS_TEXT, GS_OPTIONAL, "Version of the export's format"),
    DATA(product_version, GS_TEXT, GS_OPTIONAL, "Version of the program that exported it"),
    DATA(rows, GS_OBJECTS, GS_ALWAYS, "The tables that hold timed records", &row_shape),
    DATA(auxiliary, GS_OBJECT, GS_ALWAYS, "About the whole trace", &auxiliary_shape),
};
static const struct gs_shape data_shape = GS_SHAPE(struct data, data_fields);

static struct row *add_rows(const struct gs_trace *trace, struct row *row)
{
    for (size_t i = 0; i < trace->source_tables.count; i++) {
        const struct gs_source_table *table = &trace->source_tables.items[i];
        const char *kind = table->kind == GS_NONE ? "" : gs_kinds[table->kind].name;

        *row++ = (struct row){ .name = table->name == GS_NONE ? kind
                                                              : gs_trace_string(trace, table->name),
                               *kind ? kind : NULL,
                               table->row_count,
                               table->event_count,
                               table->span.start,
                               table->span.end };
    }
    return row;
}

/* One table of the source can hold several kinds, and each then adds its own to the key. */
static void add_keys(struct row *rows, size_t count, struct gs_arena *arena)
{
    for (size_t i = 0; i < count; i++) {
        bool is_shared = false;

        for (size_t j = 0; rows[i].type && j < count; j++)
            is_shared |= j != i && strcmp(rows[j].name, rows[i].name) == 0;
        rows[i].key = gs_arena_printf(arena, "table|%s%s%s", rows[i].name, is_shared ? "|" : "",
                                      is_shared ? rows[i].type : "");
    }
}

static struct gs_list list_files(const struct gs_trace *trace, struct gs_arena *arena)
{
    struct file *files =
        trace->files.count ? gs_shape_new(&file_shape, trace->files.count, arena) : NULL;

    for (size_t i = 0; files && i < trace->files.count; i++) {
        const struct gs_file *file = &trace->files.items[i];

        files[i] = (struct file){ (int64_t)i,
                                  gs_trace_string(trace, file->path),
                                  gs_trace_string(trace, file->format),
                                  file->rank,
                                  file->span.start,
                                  file->span.end,
                                  gs_alignment_names[file->alignment],
                                  file->clock_offset };
    }
    return (struct gs_list){ files ? trace->files.count : 0, files };
}

static void add_file_view(const struct gs_query *query, struct gs_list files)
{
    static const struct gs_view_column columns[] = {
        { "index", "@" },        { "path", "File" },
        { "rank", "Rank" },      { "alignment", "Clock" },
        { "start_ns", "First" }, { "end_ns", "Last" },
        { "format", "Format" },  { NULL },
    };

    if (files.count)
        gs_result_add_view(query->result,
                           (struct gs_view){ GS_VIEW_TABLE, NULL, &file_shape, files, columns });
}

static void add_view(const struct gs_query *query, const struct data *data)
{
    static const struct gs_view_column columns[] = {
        { "name", "Table" },
        { "type", "Kind" },
        { "event_count", "Events" },
        { "start_ns", "First" },
        { "end_ns", "Last" },
        { "row_count", "Rows" },
        { NULL },
    };
    const char *title = gs_arena_printf(
        query->arena, "%s%s%s trace%s%s", query->input->importer->description,
        data->product_version ? " " : "", data->product_version ? data->product_version : "",
        query->span.start == GS_NONE ? "" : " of ",
        query->span.start == GS_NONE ? "" : gs_human_duration(query->result->span_ns).text);
    const char *recorded = gs_capabilities_text(query->trace, query->arena);

    gs_result_add_view(query->result,
                       (struct gs_view){ GS_VIEW_TABLE, title, &row_shape, data->rows, columns,
                                         gs_arena_printf(query->arena, "Recorded: %s.",
                                                         recorded ? recorded : "") });
}

static int run(const struct gs_call *call, struct gs_result *result, struct gs_error *err)
{
    struct data *data = gs_shape_new(&data_shape, 1, &result->arena);
    struct auxiliary *auxiliary = gs_shape_new(&auxiliary_shape, 1, &result->arena);
    struct time_range *range = gs_shape_new(&range_shape, 1, &result->arena);
    struct gs_query *query;

    if (gs_query_open(call, result, &query, err) || gs_query_need(query, GS_PART_LINKS, err) ||
        gs_query_need(query, GS_PART_SAMPLES, err))
        return -1;

    const struct gs_trace *trace = query->trace;
    size_t count = trace->source_tables.count + query->samples->source_tables.count;
    struct row *rows = gs_shape_new(&row_shape, count, query->arena);
    struct gs_span full = gs_span_join(trace->facts.full_span, query->span);

    if (!data || !auxiliary || !range || !rows)
        return gs_fail_memory(err);
    add_keys(rows, (size_t)(add_rows(query->samples, add_rows(trace, rows)) - rows), query->arena);
    if (full.start != GS_NONE)
        *range = (struct time_range){ full.start, full.end, full.end - full.start };
    *auxiliary = (struct auxiliary){ range, gs_capabilities_of(trace, query->arena),
                                     list_files(trace, query->arena) };
    *data = (struct data){ (int64_t)count,
                           (int64_t)count,
                           gs_trace_string(trace, trace->facts.schema_version),
                           gs_trace_string(trace, trace->facts.product_version),
                           { count, rows },
                           auxiliary };
    result->data = data;
    add_view(query, data);
    add_file_view(query, auxiliary->files);
    return gs_query_add_quality(query, GS_ALL_KINDS, err);
}

static const struct gs_flag *const flags[] = { &gs_flag_strict, NULL };

static const struct gs_example examples[] = {
    { "What a trace holds", "summary trace.sqlite" },
    { NULL },
};

const struct gs_verb gs_verb_summary = {
    .name = "summary",
    .command = "nsys.summary",
    .summary = "What a trace holds, and all that is wrong with it",
    .description = "Lists the trace's timed tables with their counts and spans, what it was "
                   "recorded with, and every finding about its quality.",
    .input = "TRACE",
    .flags = flags,
    .examples = examples,
    .effects = GS_READS,
    .data_shape = &data_shape,
    .run = run,
};
