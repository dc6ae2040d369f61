#include "att/verbs/stacks.h"

#include "att/analysis/pipes.h"
#include "att/verbs/rows.h"
#include "base/text.h"
#include "base/tuple_set.h"

/* From this time on, a slot's waves are in that scope's node, or in none if it is the root. */
struct change {
    int64_t place, time;
    size_t order;
    uint32_t node;
};

struct stacking {
    const struct gs_att_query *query;
    enum gs_att_weight weight;
    struct gs_tree *tree;
    struct gs_att_markers markers;
    uint32_t *nodes; /* of the scopes among them */
    GS_VECTOR(struct change) changes;
    struct gs_tuple_map weights; /* by node and line */
};

static uint32_t child(struct gs_tree *tree, uint32_t parent, struct gs_slice name,
                      enum gs_frame_sort sort)
{
    return gs_tree_child(tree, parent, gs_tree_frame(tree, name, sort));
}

static void add_instruction(const struct stacking *stacking, uint32_t node, size_t line,
                            int64_t weight)
{
    const struct gs_att_trace *trace = stacking->query->trace;
    struct gs_slice chain = gs_att_chain_of(trace, line);
    struct gs_tree *tree = stacking->tree;
    struct gs_att_location at;

    if (weight <= 0)
        return;
    if (!chain.size)
        node = child(tree, node, gs_slice_of("[no source]"), GS_FRAME_NOTE);
    for (bool is_outermost = true; gs_att_last_location(&chain, &at); is_outermost = false) {
        if (is_outermost)
            node = child(tree, node, at.file, GS_FRAME_NOTE);
        node = child(tree, node, gs_att_base_name(at.whole), GS_FRAME_GPU);
    }
    gs_tree_add(
        tree, child(tree, node, gs_slice_of(gs_att_instruction(trace, line)), GS_FRAME_INSTRUCTION),
        GS_CURRENT, weight);
}

static int64_t weight_of(enum gs_att_weight weight, struct gs_att_cost cost)
{
    if (weight == GS_ATT_BY_STALL)
        return cost.stall;
    return cost.latency + (weight == GS_ATT_BY_LATENCY ? 0 : cost.idle);
}

static int add_lines(const struct stacking *stacking, struct gs_error *err)
{
    const struct gs_att_query *query = stacking->query;
    int64_t *hidden = gs_att_new(query, int64_t, query->trace->lines.count);
    struct gs_att_cost *costs;

    if (!hidden)
        return gs_fail_memory(err);
    if (gs_att_query_costs(query, &costs, err) ||
        (stacking->weight == GS_ATT_BY_EXPOSED &&
         gs_att_hidden_latency(&query->scope, hidden, err)))
        return -1;
    for (size_t i = 0; i < query->trace->lines.count; i++)
        add_instruction(stacking, GS_ROOT, i, weight_of(stacking->weight, costs[i]) - hidden[i]);
    if (stacking->tree->total[GS_CURRENT] || !gs_att_samples_of(query, 0))
        return 0;
    stacking->tree->unit = GS_UNIT_SAMPLES;
    for (size_t i = 0; i < query->trace->lines.count; i++) {
        const struct gs_att_samples *samples = gs_att_samples_of(query, i);

        add_instruction(stacking, GS_ROOT, i,
                        samples->stalled +
                            (stacking->weight == GS_ATT_BY_STALL ? 0 : samples->issued));
    }
    return 0;
}

static uint32_t node_around(const struct stacking *stacking, const struct gs_att_marker *marker)
{
    return marker->parent == GS_ATT_NO_MARKER ? GS_ROOT : stacking->nodes[marker->parent];
}

/* False if there is no scope. */
static bool make_nodes(struct stacking *stacking)
{
    const struct gs_att_query *query = stacking->query;
    struct gs_tuple_map frames = { .keys.width = 2 };
    bool has_scopes = false;

    for (size_t i = 0; i < stacking->markers.list.count; i++) {
        const struct gs_att_marker *marker = &stacking->markers.list.items[i];

        if (!marker->is_scope)
            continue;

        /* Demangling is slow, so each name is found once. */
        int64_t *known =
            gs_tuple_map_at(&frames, (int64_t[]){ (intptr_t)marker->name, marker->id }, (int64_t)i);
        uint32_t parent = node_around(stacking, marker);

        stacking->tree->lacks_memory |= !known;
        stacking->nodes[i] =
            known && (size_t)*known < i
                ? gs_tree_child(stacking->tree, parent,
                                stacking->tree->nodes.items[stacking->nodes[*known]].frame)
                : child(stacking->tree, parent,
                        gs_slice_of(gs_att_marker_label(query->trace, marker, query->arena)),
                        GS_FRAME_RANGE);
        has_scopes = true;
    }
    gs_tuple_map_free(&frames);
    return has_scopes;
}

/* A scope that was never left weighs at least 1, so that it shows. */
static int add_scopes(const struct stacking *stacking, struct gs_error *err)
{
    const struct gs_att_scope *scope = &stacking->query->scope;
    int64_t *inner = gs_att_new(stacking->query, int64_t, stacking->markers.list.count);

    if (!inner)
        return gs_fail_memory(err);
    for (size_t i = stacking->markers.list.count; i-- > 0;) {
        const struct gs_att_marker *marker = &stacking->markers.list.items[i];
        int64_t cycles = gs_max(
            inner[i], gs_att_overlap(scope, marker->start, gs_max(marker->end, marker->start + 1)));

        if (!marker->is_scope || !stacking->nodes[i])
            continue;
        gs_tree_add(stacking->tree, stacking->nodes[i], GS_CURRENT, cycles - inner[i]);
        if (marker->parent != GS_ATT_NO_MARKER)
            inner[marker->parent] += cycles;
    }
    return 0;
}

static int compare_changes(const void *first, const void *second)
{
    const struct change *a = first, *b = second;

    if (a->place != b->place)
        return gs_compare(a->place, b->place);
    return a->time != b->time ? gs_compare(a->time, b->time)
                              : gs_compare((int64_t)a->order, (int64_t)b->order);
}

/* At one time, exits come first and the inner before the outer; then entries, the outer first. */
static bool list_changes(struct stacking *stacking)
{
    size_t count = stacking->markers.list.count;
    bool ok = true;

    for (size_t i = 0; ok && i < count; i++) {
        const struct gs_att_marker *marker = &stacking->markers.list.items[i];
        int64_t place = gs_att_place_key(marker->place);

        if (!marker->is_unclosed && marker->start == marker->end)
            continue;
        ok = gs_vector_push(&stacking->changes, (struct change){ place, marker->start, count + i,
                                                                 stacking->nodes[i] }) &&
             (marker->is_unclosed ||
              gs_vector_push(&stacking->changes, (struct change){ place, marker->end, count - 1 - i,
                                                                  node_around(stacking, marker) }));
    }
    gs_vector_sort(&stacking->changes, compare_changes);
    return ok;
}

static size_t first_change(const struct stacking *stacking, const struct gs_att_wave *wave)
{
    struct change first = { gs_att_place_key(wave->place), wave->begin };
    size_t low = 0, high = stacking->changes.count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (compare_changes(&stacking->changes.items[middle], &first) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool weigh_wave(void *user, size_t worker, const struct gs_att_wave *wave,
                       const struct gs_att_content *content)
{
    struct stacking *stacking = user;
    const struct change *change = stacking->changes.items + first_change(stacking, wave);
    const struct change *last = stacking->changes.items + stacking->changes.count;
    int64_t busy_until = wave->begin, place = gs_att_place_key(wave->place), node = GS_ROOT;

    (void)worker;
    for (size_t i = 0; i < content->records.count; i++) {
        const struct gs_att_record *record = &content->records.items[i];

        for (; change < last && change->place == place && change->time <= record->time; change++)
            node = change->node;
        if (record->line == GS_ATT_NO_LINE)
            continue;

        struct gs_att_cost cost = gs_att_cost_of(record, &busy_until);
        int64_t *total = gs_tuple_map_at(&stacking->weights, (int64_t[]){ node, record->line }, 0);

        if (!total)
            return false;
        if (gs_att_has_time(&stacking->query->scope, record->time))
            *total += weight_of(stacking->weight, cost);
    }
    return true;
}

static int add_lines_in_scopes(struct stacking *stacking, struct gs_error *err)
{
    if (!list_changes(stacking))
        return gs_fail_memory(err);
    if (!stacking->changes.count)
        return add_lines(stacking, err);
    if (gs_att_scan_in_order(&stacking->query->scope, weigh_wave, stacking, err))
        return -1;
    for (size_t i = 0; i < stacking->weights.keys.count; i++) {
        const int64_t *key = gs_tuple_at(&stacking->weights.keys, i);
        uint32_t node =
            key[0] ? (uint32_t)key[0]
                   : child(stacking->tree, GS_ROOT, gs_slice_of("[no scope]"), GS_FRAME_NOTE);

        add_instruction(stacking, node, (size_t)key[1], stacking->weights.values.items[i]);
    }
    return 0;
}

static int fill(struct stacking *stacking, struct gs_error *err)
{
    const struct gs_att_query *query = stacking->query;

    if (stacking->weight != GS_ATT_BY_EXPOSED && query->trace->marker_names.count &&
        gs_att_query_markers(query, &stacking->markers, err))
        return -1;
    stacking->nodes = gs_att_new(query, uint32_t, stacking->markers.list.count);
    if (!stacking->nodes)
        return gs_fail_memory(err);

    bool has_scopes = make_nodes(stacking);

    if (stacking->weight != GS_ATT_BY_MARKERS) {
        gs_att_expect_waves(query);
        return has_scopes ? add_lines_in_scopes(stacking, err) : add_lines(stacking, err);
    }
    if (!has_scopes)
        gs_result_warn(query->result, "warn", "no-markers",
                       "No wave that passes the filters marked a scope that the code names.");
    return add_scopes(stacking, err);
}

int gs_att_build_tree(const struct gs_att_query *query, enum gs_att_weight weight,
                      struct gs_tree *tree, struct gs_error *err)
{
    struct stacking stacking = { query, weight, tree, .weights.keys.width = 2 };
    bool failed =
        gs_tree_init(tree, GS_UNIT_CYCLES, err) || fill(&stacking, err) || gs_tree_check(tree, err);

    gs_vector_free(&stacking.changes);
    gs_tuple_map_free(&stacking.weights);
    return failed ? -1 : 0;
}
