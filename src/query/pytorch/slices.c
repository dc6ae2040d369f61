#include "query/slices/slices.h"

#include <inttypes.h>

#include "base/text.h"
#include "query/pytorch/event.h"

struct row {
    const char *mode, *key, *row_id, *name;
    int64_t start_ns, duration_ns, rank, step, unfinished, child_count;
    int64_t attributed_gpu_ns, attributed_comm_ns;
    const char *scope;
    int64_t instances, unfinished_instances, total_cpu_ns, total_gpu_ns, total_comm_ns;
    double avg_cpu_ns;
};

#define ROW(member, type, help) GS_FIELD(struct row, member, type, GS_OPTIONAL, help)
static const struct gs_field row_fields[] = {
    GS_FIELD(struct row, mode, GS_TEXT, GS_ALWAYS, "instance or aggregate"),
    GS_FIELD(struct row, key, GS_TEXT, GS_ALWAYS, "Identifies the row"),
    ROW(row_id, GS_TEXT, "The range"),
    ROW(name, GS_SYMBOL, "Its name"),
    ROW(start_ns, GS_TIMESTAMP, "Start"),
    ROW(duration_ns, GS_DURATION, "Length on the host"),
    GS_RANK_FIELD(struct row),
    ROW(step, GS_INTEGER, "The step in which it began"),
    ROW(unfinished, GS_BOOLEAN, "It has no end, and is drawn to the trace's or its thread's"),
    ROW(child_count, GS_QUANTITY, "Ranges, operators and calls directly inside it on its thread"),
    ROW(attributed_gpu_ns, GS_DURATION, "Sum of the GPU work launched during it, if that is known"),
    ROW(attributed_comm_ns, GS_DURATION, "The part of that which is communication"),
    ROW(scope, GS_SYMBOL, "The group's name or step"),
    ROW(instances, GS_QUANTITY, "Ranges in the group"),
    ROW(unfinished_instances, GS_QUANTITY, "Those with no end, whose lengths are not known"),
    ROW(total_cpu_ns, GS_DURATION, "Sum of the others' lengths"),
    ROW(total_gpu_ns, GS_DURATION, "Sum of their attributed_gpu_ns"),
    ROW(total_comm_ns, GS_DURATION, "Sum of their attributed_comm_ns"),
    ROW(avg_cpu_ns, GS_REAL_DURATION, "Their mean length"),
};
static const struct gs_shape row_shape = GS_SHAPE(struct row, row_fields);

static const struct gs_view_column columns[] = {
    { "row_id", "Row" },
    { "name", "Range" },
    { "start_ns", "Start" },
    { "duration_ns", "On host" },
    { "attributed_gpu_ns", "GPU sum" },
    { "attributed_comm_ns", "In collectives" },
    { "rank", "Rank" },
    { "step", "Step" },
    { "unfinished", "Unfinished" },
    { "scope", "Group" },
    { "total_cpu_ns", "On host" },
    { "total_gpu_ns", "GPU sum" },
    { "total_comm_ns", "In collectives" },
    { "instances", "Ranges" },
    { "unfinished_instances", "Unfinished" },
    { NULL },
};

static const struct gs_field auxiliary_fields[] = {
    GS_TORCH_SCOPE_FIELDS,
    GS_TORCH_AUXILIARY(aggregate, GS_BOOLEAN, GS_ALWAYS, "Whether the rows are groups"),
    GS_TORCH_AUXILIARY(group_by, GS_TEXT, GS_OPTIONAL, "name or step"),
};
static const struct gs_shape auxiliary_shape =
    GS_SHAPE(struct gs_torch_auxiliary, auxiliary_fields);

static const struct gs_field data_fields[] = {
    GS_TORCH_DATA_FIELDS("The ranges by start, or their groups by falling host time", &row_shape,
                         &auxiliary_shape),
};
static const struct gs_shape data_shape = GS_SHAPE(struct gs_torch_data, data_fields);

/* The arrays run beside the chosen ranges. */
struct slices {
    const struct gs_torch *torch;
    struct gs_slices chosen;
    struct gs_owned_work *comm; /* NULL if the trace cannot tie GPU work to ranges */
    int64_t *child_counts;
};

static int choose(struct slices *slices, struct gs_error *err)
{
    const struct gs_torch *torch = slices->torch;
    size_t count = torch->query->trace->label_count;
    bool *passes = gs_arena_new(torch->query->arena, bool, count);

    if (!passes)
        return gs_fail_memory(err);
    for (size_t label = 0; label < count; label++)
        passes[label] = torch->type_of_label[label] == GS_TORCH_STEP ||
                        torch->type_of_label[label] == GS_TORCH_ANNOTATION;
    slices->chosen = (struct gs_slices){ torch->query, torch->filter };
    return gs_slices_choose(&slices->chosen, passes, err);
}

static int attribute(struct slices *slices, struct gs_error *err)
{
    struct gs_slices *chosen = &slices->chosen;
    struct gs_query *query = chosen->query;
    struct gs_filter of_comm = chosen->filter;
    size_t count = chosen->ranges.count;
    struct gs_error lack;

    if (gs_slices_need_evidence(query, &lack)) {
        if (!gs_error_is(&lack, GS_SLICES_LACK_EVIDENCE)) {
            *err = lack;
            return -1;
        }
        gs_result_warn(query->result, "warn", "no-gpu-attribution",
                       gs_arena_printf(query->arena, "GPU times are left out: %s. %s", lack.message,
                                       lack.hint));
        return 0;
    }
    slices->comm = gs_arena_new(query->arena, struct gs_owned_work, count);
    if (!slices->comm)
        return gs_fail_memory(err);
    for (size_t i = 0; i < count; i++)
        slices->comm[i].range = chosen->ranges.items[i].range;
    if (gs_total_owned_work(query, &chosen->filter, chosen->ranges.items, count, err) ||
        gs_filter_keep_comm(query, &of_comm, err))
        return -1;
    return gs_total_owned_work(query, &of_comm, slices->comm, count, err);
}

static int compare_positions(const void *position, const void *work)
{
    return gs_compare(*(const int64_t *)position, ((const struct gs_owned_work *)work)->range);
}

static void count_children_in(struct slices *slices, const struct gs_table *links,
                              enum gs_column column)
{
    const struct gs_owned_work *ranges = slices->chosen.ranges.items;
    size_t count = slices->chosen.ranges.count;
    int64_t parent[GS_BLOCK_ROWS];

    for (size_t block = 0; count && block < links->header.block_count; block++) {
        struct gs_chunk bounds = gs_table_chunk(links, block, column);

        if (bounds.most < ranges[0].range || bounds.least > ranges[count - 1].range)
            continue;
        gs_table_read(links, block, column, parent);
        for (size_t i = 0, rows = gs_table_block_rows(links, block); i < rows; i++) {
            const struct gs_owned_work *found =
                bsearch(&parent[i], ranges, count, sizeof(*ranges), compare_positions);

            if (found)
                slices->child_counts[found - ranges]++;
        }
    }
}

static struct gs_event range_at(const struct slices *slices, size_t index)
{
    const struct gs_query *query = slices->torch->query;

    return gs_scope_at(query->trace, query->links, slices->chosen.ranges.items[index].range);
}

static void fetch_instance(const void *source, size_t index, void *item, struct gs_arena *scratch)
{
    const struct slices *slices = source;
    const struct gs_query *query = slices->torch->query;
    struct gs_event range = range_at(slices, index);
    const struct gs_process *process =
        gs_lane_process(query->trace, gs_event_lane(query->trace, range));
    const char *segment = gs_torch_process_segment(query->trace, process, false, scratch);
    struct row *row = item;

    row->mode = "instance";
    row->row_id = gs_torch_row_id(slices->torch, range, scratch);
    row->name = gs_event_name(query->trace, range, scratch);
    row->start_ns = gs_event_get(range, GS_COL_START);
    row->duration_ns = gs_event_get(range, GS_COL_DURATION);
    row->rank = process->rank;
    row->step = gs_event_trait(query, range, GS_TRAIT_STEP);
    row->child_count = slices->child_counts[index];
    if (gs_event_label(query->trace, range)->flags & GS_LABEL_UNFINISHED)
        row->unfinished = 1;
    if (row->name && segment)
        row->key =
            gs_arena_printf(scratch, "slice|%s|@%" PRId64 "%s", row->name, row->start_ns, segment);
    if (slices->comm) {
        row->attributed_gpu_ns = slices->chosen.ranges.items[index].total_ns;
        row->attributed_comm_ns = slices->comm[index].total_ns;
    }
}

static int list_instances(struct slices *slices, size_t limit, struct gs_list *rows,
                          struct gs_error *err)
{
    const struct gs_query *query = slices->torch->query;
    size_t count = slices->chosen.ranges.count = gs_min_size(limit, slices->chosen.ranges.count);

    slices->child_counts = gs_arena_new(query->arena, int64_t, count);
    if (!slices->child_counts)
        return gs_fail_memory(err);
    count_children_in(slices, &query->links->scope_links, GS_COL_PARENT);
    count_children_in(slices, &query->links->of[GS_CALL], GS_COL_RANGE);
    *rows = (struct gs_list){ count, .fetch = fetch_instance, .source = slices };
    return attribute(slices, err);
}

struct groups {
    bool by_step;
    struct gs_tuple_set ids;     /* a step, or a name's string */
    struct gs_tuple_map reaches; /* by group and process: the greatest end so far */
    GS_VECTOR(struct row) rows;
};

/* NULL when memory runs out. */
static struct row *group_of(const struct slices *slices, struct groups *groups,
                            struct gs_event range)
{
    const struct gs_query *query = slices->torch->query;
    int64_t id = groups->by_step ? gs_event_trait(query, range, GS_TRAIT_STEP)
                                 : gs_event_label(query->trace, range)->name;
    int64_t number = gs_tuple_add(&groups->ids, &id);
    struct row fresh;

    if (number < 0 || (size_t)number < groups->rows.count)
        return number < 0 ? NULL : &groups->rows.items[number];
    gs_shape_blank(&row_shape, &fresh);
    fresh.mode = "aggregate";
    fresh.scope = groups->by_step ? gs_torch_number(id, query->arena)
                                  : gs_label_name(query->trace, gs_event_get(range, GS_COL_LABEL));
    fresh.key = fresh.scope ? gs_arena_printf(query->arena, "scope|%s", fresh.scope) : NULL;
    fresh.instances = 0;
    fresh.total_gpu_ns = fresh.total_comm_ns = slices->comm ? 0 : GS_NONE;
    return fresh.key && gs_vector_push(&groups->rows, fresh) ? &groups->rows.items[number] : NULL;
}

static bool add_to_group(const struct slices *slices, struct groups *groups, size_t index)
{
    struct gs_event range = range_at(slices, index);
    struct row *row = group_of(slices, groups, range);

    if (!row)
        return false;

    int64_t owner[] = { row - groups->rows.items,
                        gs_event_lane(slices->torch->query->trace, range)->place.process };
    int64_t *reach = gs_tuple_map_at(&groups->reaches, owner, INT64_MIN);

    if (!reach)
        return false;
    row->instances++;
    if (gs_event_label(slices->torch->query->trace, range)->flags & GS_LABEL_UNFINISHED) {
        row->unfinished_instances = gs_or(row->unfinished_instances, 0) + 1;
    } else {
        row->total_cpu_ns = gs_or(row->total_cpu_ns, 0) + gs_event_get(range, GS_COL_DURATION);
        row->avg_cpu_ns = (double)row->total_cpu_ns /
                          (double)(row->instances - gs_or(row->unfinished_instances, 0));
    }
    /* A range inside another of its group has no work of its own to add. */
    if (slices->comm && gs_event_end(range) > *reach) {
        row->total_gpu_ns += slices->chosen.ranges.items[index].total_ns;
        row->total_comm_ns += slices->comm[index].total_ns;
        *reach = gs_event_end(range);
    }
    return true;
}

static int compare_groups(const void *a, const void *b)
{
    const struct row *x = a, *y = b;

    return x->total_cpu_ns != y->total_cpu_ns ? gs_compare(y->total_cpu_ns, x->total_cpu_ns)
                                              : strcmp(x->key, y->key);
}

static int list_groups(struct slices *slices, bool by_step, struct gs_list *rows,
                       struct gs_error *err)
{
    struct groups groups = { by_step, .ids.width = 1, .reaches.keys.width = 2 };
    bool ok = true;

    if (attribute(slices, err))
        return -1;
    for (size_t i = 0; ok && i < slices->chosen.ranges.count; i++)
        ok = add_to_group(slices, &groups, i);
    gs_tuple_set_free(&groups.ids);
    gs_tuple_map_free(&groups.reaches);
    gs_vector_sort(&groups.rows, compare_groups);
    *rows = (struct gs_list){ groups.rows.count,
                              groups.rows.count ? (const void *)groups.rows.items : "" };
    if (gs_query_keep(slices->torch->query, groups.rows.items, err))
        return -1;
    return ok ? 0 : gs_fail_memory(err);
}

static int answer(struct gs_torch *torch, struct gs_error *err)
{
    const struct gs_call *call = torch->query->call;
    struct slices *slices = gs_arena_new(torch->query->arena, struct slices, 1);
    struct gs_slice axis = gs_slice_of(gs_call_text(call, "group-by"));
    bool aggregate = gs_call_has(call, "aggregate"), by_step = gs_is_one_of(axis, "step");
    struct gs_view table = { GS_VIEW_TABLE,
                             "Steps and annotations, with the GPU work they launched", &row_shape,
                             .columns = columns };
    size_t limit;

    if (!slices)
        return gs_fail_memory(err);
    if (!by_step && !gs_is_one_of(axis, "name")) {
        gs_error_set(err, 0, "pytorch.query.unknown-slices-group-by", "slices cannot group by '%s'",
                     axis.data);
        gs_hint_choices(err, NULL, "name, step");
        return -1;
    }
    slices->torch = torch;
    if (gs_query_limit(torch->query, &limit, err) || choose(slices, err))
        return -1;

    size_t total = slices->chosen.ranges.count;
    struct gs_torch_auxiliary auxiliary = { .aggregate = aggregate };

    if (aggregate ? list_groups(slices, by_step, &table.items, err)
                  : list_instances(slices, limit, &table.items, err))
        return -1;
    if (aggregate) {
        auxiliary.group_by = by_step ? "step" : "name";
        total = table.items.count;
        table.items.count = gs_min_size(limit, total);
    }
    return gs_torch_answer(torch, table, (int64_t)total, aggregate ? "groups" : "ranges", auxiliary,
                           err);
}

static int run(const struct gs_call *call, struct gs_result *result, struct gs_error *err)
{
    return gs_torch_run(call, result, answer, err);
}

static const struct gs_flag aggregate_flag = { "aggregate", NULL,
                                               "Give a row for each group, not for each range" };
static const struct gs_flag group_flag = { "group-by", "AXIS", "With --aggregate: name or step",
                                           "name" };
static const struct gs_flag *const flags[] = {
    &gs_flag_name, &gs_flag_name_regex,  &aggregate_flag,
    &group_flag,   GS_LIMIT_FLAG("100"), GS_TORCH_SCOPE_FLAGS,
    NULL
};

static const struct gs_example examples[] = {
    { "Each step, with its GPU work", "pytorch slices trace.json --name 'ProfilerStep#*'" },
    { "The annotations, by name", "pytorch slices trace.json --aggregate" },
    { NULL },
};

const struct gs_verb gs_verb_pytorch_slices = {
    .name = "pytorch slices",
    .command = "pytorch.slices",
    .summary = "Steps and annotations with the GPU work that they launched",
    .description = "A range owns what any thread of its process launches during it, however late "
                   "the work runs. A range that touches the window is listed with all its work. "
                   "--device and --stream choose among the work.",
    .input = "TRACE",
    .flags = flags,
    .examples = examples,
    .effects = GS_READS,
    .data_shape = &data_shape,
    .run = run,
};
