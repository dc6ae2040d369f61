#include "base/text.h"
#include "query/stats/groups.h"

#define AXIS_CHOICES                                                                            \
    "short, demangled, mangled, no-name, process, device, stream, context, graph, graph_node, " \
    "grid_block, nvtx-parent, nvtx-path, type, step, shape, comm-kind, python-context, "        \
    "python-path"

static const struct {
    enum gs_axis axis;
    const char *name, *aliases;
} axis_names[] = {
    { GS_AXIS_SHORT, "short" },
    { GS_AXIS_DEMANGLED, "demangled", "variant" },
    { GS_AXIS_MANGLED, "mangled" },
    { GS_AXIS_NO_NAME, "no-name", "no_name,none" },
    { GS_AXIS_PROCESS, "process", "rank,pid" },
    { GS_AXIS_DEVICE, "device", "dev" },
    { GS_AXIS_STREAM, "stream" },
    { GS_AXIS_CONTEXT, "context", "ctx,queue" },
    { GS_AXIS_GRAPH, "graph" },
    { GS_AXIS_GRAPH_NODE, "graph_node", "graph-node,node" },
    { GS_AXIS_GRID_BLOCK, "grid_block", "grid-block" },
    { GS_AXIS_RANGE, "nvtx-parent", "nvtx_parent" },
    { GS_AXIS_PATH, "nvtx-path", "nvtx_path" },
    { GS_AXIS_TYPE, "type", "kind" },
    { GS_AXIS_STEP, "step" },
    { GS_AXIS_SHAPE, "shape", "shapes" },
    { GS_AXIS_COMM, "comm-kind", "comm_kind" },
    { GS_AXIS_PYTHON_CONTEXT, "python-context", "python_context" },
    { GS_AXIS_PYTHON_PATH, "python-path", "python_path" },
};

static int add_axis(struct gs_slice word, unsigned *axes, struct gs_error *err)
{
    struct gs_suggestion suggestion = { word };

    for (size_t i = 0; i < GS_COUNT(axis_names); i++) {
        if (gs_is_one_of(word, axis_names[i].name) || gs_is_one_of(word, axis_names[i].aliases)) {
            *axes |= axis_names[i].axis;
            return 0;
        }
        gs_suggestion_offer(&suggestion, axis_names[i].name);
    }
    gs_error_set(err, 0, "nsys.query.stats-group-by-unknown-token", "stats cannot group by '%.*s'",
                 (int)word.size, word.data);
    gs_hint_choices(err, suggestion.best, AXIS_CHOICES);
    return -1;
}

static int check_conflicts(unsigned axes, const struct gs_filter *filter, struct gs_error *err)
{
    if (__builtin_popcount(axes & GS_NAME_AXES) > 1) {
        gs_error_set(err, 0, "nsys.query.stats-group-by-name-axis-conflict",
                     "--group-by has more than one name axis");
        return gs_hint(err, "Keep one of short, demangled, mangled and no-name.");
    }
    if (axes & GS_LOCATION_AXES && !(filter->kinds & GS_LOCATED_KINDS)) {
        gs_error_set(err, 0, "nsys.query.stats-group-by-location-axis-conflict",
                     "host events have no device, stream, context or graph to group by");
        return gs_hint(err, "Add a GPU kind to --type, or group by name alone.");
    }
    if ((axes & GS_RANGE_AXES) == GS_RANGE_AXES || (axes & GS_RANGE_AXES && axes & GS_GRAPH_AXES)) {
        gs_error_set(err, 0, "nsys.query.stats-group-by-nvtx-axis-conflict",
                     "nvtx-parent and nvtx-path exclude each other and the graph axes");
        return gs_hint(err, "Keep one of them.");
    }
    return 0;
}

int gs_need_axis_traits(struct gs_query *query, unsigned axes, struct gs_error *err)
{
    if ((axes & GS_AXIS_STEP && gs_expect_trait(query, GS_TRAIT_STEP, "grouping by step", err)) ||
        (axes & GS_AXIS_SHAPE &&
         gs_expect_trait(query, GS_TRAIT_SHAPE, "grouping by shape", err)) ||
        (axes & GS_AXIS_COMM &&
         gs_expect_trait(query, GS_TRAIT_COMM, "grouping by comm-kind", err)))
        return -1;
    return axes & GS_PYTHON_AXES
               ? gs_require_trait(query, GS_TRAIT_PYTHON, "grouping by Python frame", err)
               : 0;
}

int gs_parse_axes(struct gs_query *query, struct gs_filter *filter, unsigned *axes,
                  struct gs_error *err)
{
    struct gs_slice words = gs_slice_of(gs_call_text(query->call, "group-by")), word;
    size_t devices = 0;

    *axes = 0;
    while (gs_next_item(&words, ',', &word)) {
        if (add_axis(word, axes, err))
            return -1;
    }
    if (check_conflicts(*axes, filter, err) || gs_need_axis_traits(query, *axes, err))
        return -1;
    if (!(*axes & GS_NAME_AXES))
        *axes |= *axes & GS_AXIS_TYPE ? GS_AXIS_NO_NAME : GS_AXIS_SHORT;
    for (size_t i = 0; i < query->trace->devices.count; i++)
        devices += gs_device_passes(filter, query->trace, &query->trace->devices.items[i]);
    if (*axes & (GS_AXIS_STREAM | GS_AXIS_CONTEXT) && devices > 1)
        *axes |= GS_AXIS_DEVICE;
    if (*axes & GS_LOCATION_AXES && !filter->kinds_named &&
        !gs_call_has(query->call, "all-devices"))
        filter->kinds &= GS_DEVICE_KINDS;
    if (*axes & GS_AXIS_GRID_BLOCK &&
        gs_filter_narrow(filter, GS_KIND(GS_KERNEL),
                         "nsys.query.stats-group-by-grid-block-kind-conflict",
                         "--group-by grid_block", err))
        return -1;
    if (!(*axes & GS_RANGE_AXES))
        return 0;
    if (gs_filter_narrow(filter, GS_PRIMARY_KINDS, "nsys.query.kind-nvtx-attribution-unsupported",
                         "grouping by range", err))
        return -1;
    return gs_need_attribution(query, "nsys.query.nvtx-attribution-prereq-missing",
                               "grouping by range", err);
}
