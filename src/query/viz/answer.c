/* The answer that describes a figure. */
#include <inttypes.h>

#include "output/units.h"
#include "query/viz/figure.h"

struct row {
    const char *key, *path, *format;
    struct gs_list time_window_ns;
    int64_t track_count, rendered_item_count, total_item_count, density_item_count;
    int64_t density_bin_count, density_duration_ns, omitted_explicit_item_count, aggregated;
    int64_t omitted_track_count, suppressed_label_count, truncated_label_count;
    const char *full_path;
    int64_t bytes, density_below_ns, density_bin_ns;
};

#define ROW(member, type, help) GS_FIELD(struct row, member, type, GS_ALWAYS, help)
static const struct gs_field row_fields[] = {
    ROW(key, GS_TEXT, "Identifies the window and the request"),
    ROW(path, GS_TEXT, "The file; under the name veloq and without -o, relative to INPUT.veloq"),
    ROW(format, GS_TEXT, "svg"),
    ROW(time_window_ns, GS_INTEGERS, "Start and end of what is drawn"),
    ROW(track_count, GS_QUANTITY, "Tracks drawn, devices' headings included"),
    ROW(rendered_item_count, GS_QUANTITY, "Bars and bins: total - density - omitted + bins"),
    ROW(total_item_count, GS_QUANTITY, "Events, once for each track that they are on, and gaps"),
    ROW(density_item_count, GS_QUANTITY, "Items merged into bins"),
    ROW(density_bin_count, GS_QUANTITY, "Those bins"),
    ROW(density_duration_ns, GS_DURATION, "Sum of those items' durations in the window"),
    ROW(omitted_explicit_item_count, GS_QUANTITY, "Items left out for --max-items"),
    ROW(aggregated, GS_BOOLEAN, "Items were merged or left out"),
    ROW(omitted_track_count, GS_QUANTITY, "Tracks left out for --max-tracks"),
    ROW(suppressed_label_count, GS_QUANTITY, "Bars without a label"),
    ROW(truncated_label_count, GS_QUANTITY, "Labels that were cut"),
    ROW(full_path, GS_TEXT, "The file's absolute path"),
    ROW(bytes, GS_BYTES, "Its size"),
    GS_FIELD(struct row, density_below_ns, GS_DURATION, GS_OPTIONAL, "Shorter items were merged"),
    GS_FIELD(struct row, density_bin_ns, GS_DURATION, GS_OPTIONAL, "Length of a bin"),
};
static const struct gs_shape row_shape = GS_SHAPE(struct row, row_fields);

struct axis {
    const char *name, *value;
};

static const struct gs_field axis_fields[] = {
    GS_FIELD(struct axis, name, GS_TEXT, GS_ALWAYS, "process, device, stream or depth"),
    GS_FIELD(struct axis, value, GS_TEXT, GS_ALWAYS, "Its number"),
};
static const struct gs_shape axis_shape = GS_SHAPE(struct axis, axis_fields);

struct track {
    const char *track_key, *label, *kind, *role;
    struct gs_list axes, source_axes, placement_axes;
    const char *placement_source, *render_policy, *label_policy;
    int64_t rank, item_count, busy_ns;
};

#define TRACK(...) GS_FIELD(struct track, __VA_ARGS__)
static const struct gs_field track_fields[] = {
    TRACK(track_key, GS_TEXT, GS_ALWAYS, "Identifies the track, also in the SVG"),
    TRACK(label, GS_TEXT, GS_ALWAYS, "Its name in the figure"),
    TRACK(kind, GS_TEXT, GS_ALWAYS, "gpu-device, gpu-summary, cuda-stream, cuda-api or nvtx"),
    TRACK(role, GS_TEXT, GS_ALWAYS, "group, summary, detail or annotation"),
    TRACK(axes, GS_OBJECTS, GS_ALWAYS, "What sets it apart", &axis_shape),
    TRACK(source_axes, GS_OBJECTS, GS_ALWAYS, "Those that its events have", &axis_shape),
    TRACK(placement_axes, GS_OBJECTS, GS_ALWAYS, "Those that place it", &axis_shape),
    TRACK(placement_source, GS_TEXT, GS_ALWAYS,
          "native; nvtx_parent_sidecar, under the GPU that it launched on; or fallback"),
    TRACK(render_policy, GS_TEXT, GS_ALWAYS, "default"),
    TRACK(label_policy, GS_TEXT, GS_ALWAYS, "default"),
    GS_RANK_FIELD(struct track),
    TRACK(item_count, GS_QUANTITY, GS_OPTIONAL, "Its items"),
    TRACK(busy_ns, GS_DURATION, GS_OPTIONAL, "Time of the window that its events cover"),
};
static const struct gs_shape track_shape = GS_SHAPE(struct track, track_fields);

#define HIGHLIGHT(...) GS_FIELD(struct gs_viz_highlight, __VA_ARGS__)
static const struct gs_field highlight_fields[] = {
    HIGHLIGHT(key, GS_TEXT, GS_ALWAYS, "Identifies the highlight, also in the SVG"),
    HIGHLIGHT(rank, GS_INTEGER, GS_ALWAYS, "Its place in its ranking, from 1"),
    HIGHLIGHT(color, GS_TEXT, GS_ALWAYS, "As #rrggbb"),
    HIGHLIGHT(label, GS_SYMBOL, GS_ALWAYS, "The kernel's short name"),
    HIGHLIGHT(full_name, GS_SYMBOL, GS_ALWAYS, "Its full name"),
    HIGHLIGHT(scope, GS_TEXT, GS_ALWAYS, "name or instance"),
    HIGHLIGHT(metric, GS_TEXT, GS_ALWAYS, "The field that it was ranked by"),
    HIGHLIGHT(score, GS_QUANTITY, GS_ALWAYS, "That field's value"),
    HIGHLIGHT(score_total, GS_QUANTITY, GS_OPTIONAL, "Its sum over all kernels that were ranked"),
    HIGHLIGHT(total_duration_ns, GS_DURATION, GS_ALWAYS, "Sum of its durations in the window"),
    HIGHLIGHT(instance_count, GS_QUANTITY, GS_ALWAYS, "Its runs"),
    HIGHLIGHT(max_duration_ns, GS_DURATION, GS_ALWAYS, "The longest, in the window"),
    HIGHLIGHT(row_id, GS_TEXT, GS_OPTIONAL, "The kernel, if it is one alone"),
};
static const struct gs_shape highlight_shape = GS_SHAPE(struct gs_viz_highlight, highlight_fields);

struct unresolved {
    const char *spec, *reason;
};

static const struct gs_field unresolved_fields[] = {
    GS_FIELD(struct unresolved, spec, GS_TEXT, GS_ALWAYS, "As it was given"),
    GS_FIELD(struct unresolved, reason, GS_TEXT, GS_ALWAYS, "no_matching_kernel_events"),
};
static const struct gs_shape unresolved_shape = GS_SHAPE(struct unresolved, unresolved_fields);

struct policy {
    int64_t width_px, max_tracks, max_items;
    double min_interval_px, density_bin_px;
    const char *aggregation, *mode;
    double min_label_px;
};

#define POLICY(member, type, help) GS_FIELD(struct policy, member, type, GS_ALWAYS, help)
static const struct gs_field render_fields[] = {
    POLICY(width_px, GS_QUANTITY, "--width"),
    POLICY(max_tracks, GS_QUANTITY, "--max-tracks"),
    POLICY(max_items, GS_QUANTITY, "--max-items"),
    POLICY(min_interval_px, GS_REAL, "--min-interval-px"),
    POLICY(density_bin_px, GS_REAL, "--density-bin-px"),
    POLICY(aggregation, GS_TEXT, "density_bins, or item_limit with --no-density"),
};
static const struct gs_field label_fields[] = {
    POLICY(mode, GS_TEXT, "auto"),
    POLICY(min_label_px, GS_REAL, "--min-label-px"),
};
static const struct gs_shape render_shape = GS_SHAPE(struct policy, render_fields),
                             label_shape = GS_SHAPE(struct policy, label_fields);

struct auxiliary {
    struct gs_list requested_tracks, resolved_tracks;
    struct gs_list requested_highlights, resolved_highlights, unresolved_highlights;
    const struct policy *render_policy, *label_policy;
};

#define AUXILIARY(member, type, ...) \
    GS_FIELD(struct auxiliary, member, type, GS_ALWAYS, __VA_ARGS__)
static const struct gs_field auxiliary_fields[] = {
    AUXILIARY(requested_tracks, GS_TEXTS, "Each --track, or the usual ones"),
    AUXILIARY(resolved_tracks, GS_OBJECTS, "The tracks drawn, from the top", &track_shape),
    AUXILIARY(requested_highlights, GS_TEXTS, "Each --highlight-kernels"),
    AUXILIARY(resolved_highlights, GS_OBJECTS, "The kernels that stand out", &highlight_shape),
    AUXILIARY(unresolved_highlights, GS_OBJECTS, "Requests that found none", &unresolved_shape),
    AUXILIARY(render_policy, GS_OBJECT, "How items were to be drawn", &render_shape),
    AUXILIARY(label_policy, GS_OBJECT, "And their labels", &label_shape),
};
static const struct gs_shape auxiliary_shape = GS_SHAPE(struct auxiliary, auxiliary_fields);

struct data {
    int64_t count, total_matched;
    struct gs_list rows;
    const struct auxiliary *auxiliary;
};

static const struct gs_field data_fields[] = {
    GS_LIST_FIELDS(struct data),
    GS_FIELD(struct data, rows, GS_OBJECTS, GS_ALWAYS, "The one figure", &row_shape),
    GS_FIELD(struct data, auxiliary, GS_OBJECT, GS_ALWAYS, "What it shows", &auxiliary_shape),
};
const struct gs_shape gs_viz_data_shape = GS_SHAPE(struct data, data_fields);

static struct gs_list list_axes(struct gs_arena *arena, int64_t pid, int64_t device, int64_t stream,
                                int64_t depth)
{
    static const char *const names[] = { "process", "device", "stream", "depth" };
    const int64_t values[] = { pid, device, stream, depth };
    struct axis *axes = gs_shape_new(&axis_shape, GS_COUNT(names), arena);
    size_t count = 0;

    for (size_t i = 0; axes && i < GS_COUNT(names); i++) {
        if (values[i] != GS_NONE)
            axes[count++] =
                (struct axis){ names[i], gs_arena_printf(arena, "%" PRId64, values[i]) };
    }
    return (struct gs_list){ count, axes };
}

static struct track describe_track(const struct gs_query *query, const struct gs_viz_track *track)
{
    const struct gs_trace *trace = query->trace;
    const struct gs_process *process = &trace->processes.items[track->process];
    bool on_host = track->device == GS_NONE, is_group = track->kind == GS_VIZ_GROUP;
    bool is_moved = track->kind == GS_VIZ_RANGES && !query->links->is_projected;
    int64_t device = on_host ? GS_NONE : trace->devices.items[track->device].ordinal;
    int64_t stream = track->stream == GS_NONE ? GS_NONE : trace->streams.items[track->stream].id;

    return (struct track){
        track->key,
        track->label,
        gs_viz_track_words[track->kind].kind,
        gs_viz_track_words[track->kind].role,
        list_axes(query->arena, process->pid, device, stream, track->depth),
        list_axes(query->arena, process->pid, is_moved ? GS_NONE : device, stream, track->depth),
        list_axes(query->arena, process->pid, device, stream, GS_NONE),
        on_host    ? "fallback"
        : is_moved ? "nvtx_parent_sidecar"
                   : "native",
        "default",
        "default",
        process->rank,
        is_group ? GS_NONE : track->item_count,
        is_group ? GS_NONE : track->busy_ns,
    };
}

static const struct auxiliary *describe(const struct gs_viz_figure *figure)
{
    const struct gs_viz_request *request = &figure->request;
    struct gs_arena *arena = figure->query->arena;
    struct auxiliary *auxiliary = gs_arena_new(arena, struct auxiliary, 1);
    struct policy *policy = gs_arena_new(arena, struct policy, 1);
    const char **specs = gs_arena_new(arena, const char *, request->spec_count);
    const char **rankings = gs_arena_new(arena, const char *, request->ranking_count + 1);
    struct track *tracks = gs_shape_new(&track_shape, figure->drawn.count, arena);
    struct unresolved *unresolved = gs_shape_new(&unresolved_shape, request->ranking_count, arena);
    size_t found = figure->highlights.count;
    const void *none = gs_shape_new(&highlight_shape, 0, arena);

    if (arena->failed)
        return NULL;
    for (size_t i = 0; i < request->spec_count; i++)
        specs[i] = request->specs[i].text;
    for (size_t i = 0; i < request->ranking_count; i++) {
        rankings[i] = request->rankings[i].text;
        unresolved[i] = (struct unresolved){ rankings[i], "no_matching_kernel_events" };
    }
    for (size_t i = 0; i < figure->drawn.count; i++)
        tracks[i] = describe_track(figure->query, figure->drawn.items[i]);
    *policy = (struct policy){ request->width_px,
                               request->max_tracks,
                               request->max_items,
                               request->min_interval_px,
                               request->density_bin_px,
                               request->has_density ? "density_bins" : "item_limit",
                               "auto",
                               request->min_label_px };
    /* Every ranking has the same kernels to choose from, so all find some or none does. */
    *auxiliary = (struct auxiliary){ { request->spec_count, (const void *)specs },
                                     { figure->drawn.count, tracks },
                                     { request->ranking_count, (const void *)rankings },
                                     { found, found ? figure->highlights.items : none },
                                     { found ? 0 : request->ranking_count, unresolved },
                                     policy,
                                     policy };
    return auxiliary;
}

static void add_views(struct gs_result *result, const struct row *row,
                      const struct auxiliary *auxiliary)
{
    static const struct gs_view_column track_columns[] = {
        { "track_key", "Track" }, { "rank", "Rank" }, { "item_count", "Items" },
        { "busy_ns", "Busy" },    { NULL },
    };
    static const struct gs_view_column highlight_columns[] = {
        { "rank", "#" },
        { "total_duration_ns", "Total" },
        { "instance_count", "Count" },
        { "max_duration_ns", "Longest" },
        { "row_id", "Row" },
        { "full_name", "Kernel" },
        { NULL },
    };
    const char *footer = gs_arena_printf(
        &result->arena, "Items drawn: %s. Bars: %s. Bins: %s.\nWrote %s (%s)",
        gs_human_count(row->total_item_count - row->omitted_explicit_item_count).text,
        gs_human_count(row->rendered_item_count - row->density_bin_count).text,
        gs_human_count(row->density_bin_count).text, row->full_path,
        gs_human_bytes(row->bytes).text);

    if (auxiliary->resolved_highlights.count)
        gs_result_add_view(result,
                           (struct gs_view){ GS_VIEW_TABLE, "Highlights", &highlight_shape,
                                             auxiliary->resolved_highlights, highlight_columns });
    gs_result_add_view(result,
                       (struct gs_view){ GS_VIEW_TABLE, "Tracks", &track_shape,
                                         auxiliary->resolved_tracks, track_columns, footer });
}

int gs_viz_answer(const struct gs_viz_figure *figure, uint64_t request_hash,
                  struct gs_viz_file file, struct gs_error *err)
{
    struct gs_arena *arena = figure->query->arena;
    struct gs_span window = figure->window;
    struct data *data = gs_arena_new(arena, struct data, 1);
    struct row *row = gs_arena_new(arena, struct row, 1);
    const struct auxiliary *auxiliary = describe(figure);

    if (!data || !row || !auxiliary)
        return gs_fail_memory(err);
    *row = (struct row){
        .key = gs_arena_printf(arena, "figure|timeline|%" PRId64 "..%" PRId64 "|req:%016" PRIx64,
                               window.start, window.end, request_hash),
        .path = file.path,
        .format = "svg",
        .time_window_ns = gs_list_of_integers(arena, (int64_t[]){ window.start, window.end }, 2),
        .track_count = (int64_t)figure->drawn.count,
        .rendered_item_count = (int64_t)figure->bars.count + figure->bin_count,
        .total_item_count = figure->item_count,
        .density_item_count = figure->merged_count,
        .density_bin_count = figure->bin_count,
        .density_duration_ns = figure->merged_ns,
        .omitted_explicit_item_count = figure->omitted_count,
        .aggregated = figure->merged_count || figure->omitted_count,
        .omitted_track_count = figure->omitted_track_count,
        .suppressed_label_count = figure->suppressed_label_count,
        .truncated_label_count = figure->truncated_label_count,
        .full_path = file.full_path,
        .bytes = file.bytes,
        .density_below_ns = figure->merged_count ? figure->grain.least_bar_ns : GS_NONE,
        .density_bin_ns = figure->merged_count ? figure->grain.bin_ns : GS_NONE,
    };
    *data = (struct data){ 1, 1, { 1, row }, auxiliary };
    figure->query->result->data = data;
    add_views(figure->query->result, row, auxiliary);
    return 0;
}
