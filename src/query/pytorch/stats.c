#include "base/text.h"
#include "query/pytorch/dialect.h"
#include "query/stats/groups.h"

#define AXIS_CHOICES \
    "name, type, step, rank, device, stream, shape, comm-kind, python-context and python-path"

/* In the order of their names, which keys follow. */
enum {
    COMM_KIND,
    DEVICE,
    NAME,
    PYTHON_CONTEXT,
    PYTHON_PATH,
    RANK,
    SHAPE,
    STEP,
    STREAM,
    TYPE,
    AXIS_COUNT
};

static const struct {
    const char *name;
    enum gs_axis axis;
} axes[AXIS_COUNT] = {
    [COMM_KIND] = { "comm-kind", GS_AXIS_COMM },
    [DEVICE] = { "device", GS_AXIS_DEVICE },
    [NAME] = { "name", GS_AXIS_DEMANGLED },
    [PYTHON_CONTEXT] = { "python-context", GS_AXIS_PYTHON_CONTEXT },
    [PYTHON_PATH] = { "python-path", GS_AXIS_PYTHON_PATH },
    [RANK] = { "rank", GS_AXIS_PROCESS },
    [SHAPE] = { "shape", GS_AXIS_SHAPE },
    [STEP] = { "step", GS_AXIS_STEP },
    [STREAM] = { "stream", GS_AXIS_STREAM },
    [TYPE] = { "type", GS_AXIS_TYPE },
};

struct row {
    const char *key;
    struct gs_list axes;
    int64_t count, total_ns;
    double avg_ns;
    int64_t min_ns, max_ns, p50_ns, p95_ns, p99_ns;
    const char *values[AXIS_COUNT], *python_callers;
};

#define ROW(member, type, help) GS_FIELD(struct row, member, type, GS_ALWAYS, help)
#define VALUE(name, axis, type)                                           \
    {                                                                     \
        name, offsetof(struct row, values[axis]), type, GS_UNLISTED, name \
    }
static const struct gs_field row_fields[] = {
    ROW(key, GS_TEXT, "Identifies the row"),
    ROW(axes, GS_MEMBERS, "The group's value on each axis, as text; none where it has none"),
    ROW(count, GS_QUANTITY, "Events"),
    ROW(total_ns, GS_DURATION, "Sum of their durations, cut to the window"),
    ROW(avg_ns, GS_REAL_DURATION, "Mean"),
    ROW(min_ns, GS_DURATION, "Shortest"),
    ROW(max_ns, GS_DURATION, "Longest"),
    ROW(p50_ns, GS_DURATION, "Median, by nearest rank"),
    ROW(p95_ns, GS_DURATION, "95th percentile, by nearest rank"),
    ROW(p99_ns, GS_DURATION, "99th percentile, by nearest rank"),
    VALUE("comm_kind", COMM_KIND, GS_TEXT),
    VALUE("device", DEVICE, GS_TEXT),
    VALUE("name", NAME, GS_SYMBOL),
    VALUE("python_context", PYTHON_CONTEXT, GS_TEXT),
    GS_FIELD(struct row, python_callers, GS_TEXT, GS_UNLISTED, "python-path, innermost first"),
    VALUE("rank", RANK, GS_TEXT),
    VALUE("shape", SHAPE, GS_TEXT),
    VALUE("step", STEP, GS_TEXT),
    VALUE("stream", STREAM, GS_TEXT),
    VALUE("type", TYPE, GS_TEXT),
};
static const struct gs_shape row_shape = GS_SHAPE(struct row, row_fields);

static const struct gs_view_column columns[] = {
    { "rank", "Rank" },
    { "step", "Step" },
    { "device", "Device" },
    { "stream", "Stream" },
    { "type", "Type" },
    { "comm_kind", "Collective" },
    { "python_context", "Python frame" },
    { "python_callers", "Python frames" },
    { "name", "Name" },
    { "shape", "Shapes" },
    { "total_ns", "Total" },
    { "count", "Count" },
    { "avg_ns", "Mean" },
    { "p50_ns", "Median" },
    { "max_ns", "Max" },
    { NULL },
};

static const struct gs_field auxiliary_fields[] = {
    GS_TORCH_SCOPE_FIELDS,
    { "group_by", offsetof(struct gs_torch_auxiliary, axes), GS_TEXTS, GS_ALWAYS, "The axes" },
};
static const struct gs_shape auxiliary_shape =
    GS_SHAPE(struct gs_torch_auxiliary, auxiliary_fields);

static const struct gs_field data_fields[] = {
    GS_TORCH_DATA_FIELDS("The groups, by falling total", &row_shape, &auxiliary_shape),
};
static const struct gs_shape data_shape = GS_SHAPE(struct gs_torch_data, data_fields);

struct stats {
    const struct gs_torch *torch;
    struct gs_grouping grouping;
    const char *axis_names[AXIS_COUNT]; /* in the order given */
    size_t axis_count;
};

static int add_axis(struct stats *stats, struct gs_slice word, struct gs_error *err)
{
    struct gs_suggestion suggestion = { word };

    for (size_t i = 0; i < AXIS_COUNT; i++) {
        gs_suggestion_offer(&suggestion, axes[i].name);
        if (!gs_is_one_of(word, axes[i].name))
            continue;
        if (!(stats->grouping.axes & axes[i].axis))
            stats->axis_names[stats->axis_count++] = axes[i].name;
        stats->grouping.axes |= axes[i].axis;
        return 0;
    }
    gs_error_set(err, 0, "pytorch.query.unknown-stats-group-by", "stats cannot group by '%.*s'",
                 (int)word.size, word.data);
    gs_hint_choices(err, suggestion.best, AXIS_CHOICES);
    return -1;
}

static int parse_axes(struct stats *stats, struct gs_error *err)
{
    struct gs_query *query = stats->torch->query;
    struct gs_slice words = gs_slice_of(gs_call_text(query->call, "group-by")), word;

    while (gs_next_item(&words, ',', &word)) {
        if (word.size && add_axis(stats, word, err))
            return -1;
    }
    if (!(stats->grouping.axes & GS_NAME_AXES))
        stats->grouping.axes |= GS_AXIS_NO_NAME;
    return gs_need_axis_traits(query, stats->grouping.axes, err);
}

/* Only the axes part groups here. The key's kind becomes a type, and its process a rank. */
static void rewrite_key(const void *user, int64_t label, struct gs_group_key *key)
{
    const struct stats *stats = user;
    unsigned chosen = stats->grouping.axes;

    key->style = GS_NONE;
    key->kind = chosen & GS_AXIS_TYPE ? stats->torch->type_of_label[label] : GS_NONE;
    key->process = chosen & GS_AXIS_PROCESS
                       ? stats->torch->query->trace->processes.items[key->process].rank
                       : GS_NONE;
}

static void spell_values(const struct stats *stats, const struct gs_group *group,
                         const char **values)
{
    const struct gs_query *query = stats->torch->query;
    const struct gs_group_key *key = &group->key;

    values[COMM_KIND] = gs_comm_kind_name((enum gs_comm_kind)gs_or(key->comm_kind, GS_NOT_COMM));
    values[DEVICE] = gs_torch_number(key->device, query->arena);
    values[NAME] = group->name;
    values[PYTHON_CONTEXT] = gs_trace_string(query->trace, key->python_context);
    values[PYTHON_PATH] = gs_python_path(query, key->python_path, query->arena);
    values[RANK] = gs_torch_number(key->process, query->arena);
    values[SHAPE] = key->input_shapes == GS_NONE ? NULL : stats->grouping.names[key->input_shapes];
    values[STEP] = gs_torch_number(key->step, query->arena);
    values[STREAM] = gs_torch_number(key->stream, query->arena);
    values[TYPE] = key->kind == GS_NONE ? NULL : gs_torch_types[key->kind].name;
    for (size_t i = 0; i < AXIS_COUNT; i++)
        values[i] = !(stats->grouping.axes & axes[i].axis) ? NULL : values[i] ? values[i] : "none";
}

static void fill_row(const struct stats *stats, const struct gs_group *group, struct row *row)
{
    struct gs_arena *arena = stats->torch->query->arena;
    const struct gs_duration_summary *times = &group->durations;
    struct gs_member *members = gs_arena_new(arena, struct gs_member, stats->axis_count);
    struct gs_buffer key = { 0 };

    *row = (struct row){ .axes.items = members,
                         .count = group->count,
                         .total_ns = times->total,
                         .avg_ns = (double)times->total / (double)group->count,
                         .min_ns = times->least,
                         .max_ns = times->most,
                         .p50_ns = times->percentiles[0],
                         .p95_ns = times->percentiles[1],
                         .p99_ns = times->percentiles[2] };
    spell_values(stats, group, row->values);
    row->python_callers = gs_python_callers(stats->torch->query, group->key.python_path, arena);
    gs_buffer_add_text(&key, "stats|");
    for (size_t i = 0; members && i < AXIS_COUNT; i++) {
        if (!row->values[i])
            continue;
        gs_buffer_printf(&key, "%s%s:%s", row->axes.count ? "|" : "", axes[i].name, row->values[i]);
        members[row->axes.count++] =
            (struct gs_member){ axes[i].name, GS_TEXT, .text = row->values[i] };
    }
    row->key = gs_buffer_finish(&key, arena);
}

static int compare_groups(const void *a, const void *b)
{
    return gs_compare(((const struct gs_group *)b)->durations.total,
                      ((const struct gs_group *)a)->durations.total);
}

static int compare_rows(const void *a, const void *b)
{
    const struct row *x = a, *y = b;

    return x->total_ns != y->total_ns ? gs_compare(y->total_ns, x->total_ns)
                                      : strcmp(x->key, y->key);
}

/* Keys break ties, but can be long: only the groups that may be shown get one. */
static struct gs_list first_rows(const struct stats *stats, size_t limit)
{
    struct gs_arena *arena = stats->torch->query->arena;
    struct gs_group *groups = stats->grouping.groups;
    size_t shown = gs_min_size(limit, stats->grouping.count), count = shown;

    if (shown)
        qsort(groups, stats->grouping.count, sizeof(*groups), compare_groups);
    while (count < stats->grouping.count && !compare_groups(&groups[count], &groups[shown - 1]))
        count++;

    struct row *rows = gs_shape_new(&row_shape, count, arena);

    for (size_t i = 0; rows && i < count; i++)
        fill_row(stats, &groups[i], &rows[i]);
    if (!rows || arena->failed)
        return (struct gs_list){ 0 };
    qsort(rows, count, sizeof(*rows), compare_rows);
    return (struct gs_list){ shown, rows };
}

static int answer(struct gs_torch *torch, struct gs_error *err)
{
    struct stats *stats = gs_arena_new(torch->query->arena, struct stats, 1);
    size_t limit;

    if (!stats)
        return gs_fail_memory(err);
    *stats = (struct stats){ torch, { .rewrite_key = rewrite_key, .user = stats } };
    if (gs_query_limit(torch->query, &limit, err) || parse_axes(stats, err) ||
        gs_group_events(torch->query, &torch->filter, &stats->grouping, err))
        return -1;

    struct gs_view table = { GS_VIEW_TABLE, "Sums of durations; nested events each count in full",
                             &row_shape, first_rows(stats, limit), columns };
    struct gs_torch_auxiliary auxiliary = { .axes = { stats->axis_count, stats->axis_names } };

    return gs_torch_answer(torch, table, (int64_t)stats->grouping.count, "groups", auxiliary, err);
}

static int run(const struct gs_call *call, struct gs_result *result, struct gs_error *err)
{
    return gs_torch_run(call, result, answer, err);
}

static const struct gs_flag group_flag = { "group-by", "AXES", "A comma list of " AXIS_CHOICES,
                                           "name" };
static const struct gs_flag *const flags[] = { &group_flag, GS_LIMIT_FLAG("50"),
                                               GS_TORCH_EVENT_FLAGS, NULL };

static const struct gs_example examples[] = {
    { "Operators by their input shapes",
      "pytorch stats trace.json --type cpu-op --group-by name,shape" },
    { "Kernel time of each rank in each step",
      "pytorch stats ranks/ --type kernel --group-by rank,step" },
    { NULL },
};

const struct gs_verb gs_verb_pytorch_stats = {
    .name = "pytorch stats",
    .command = "pytorch.stats",
    .summary = "Total, mean and percentiles of events, by name, step, shape or other axes",
    .description = "Groups events by the axes alone, so without --type or the type axis a group "
                   "adds host time to GPU time. GPU work has the step, shapes and Python frames of "
                   "its launch.",
    .input = "TRACE",
    .flags = flags,
    .examples = examples,
    .effects = GS_READS,
    .data_shape = &data_shape,
    .run = run,
};
