/* One track's bars and their labels. */
#include "output/display.h"
#include "output/units.h"
#include "query/viz/canvas.h"

enum {
    LANE_PX = 18,
    SUMMARY_PX = 26,
    LANE_GAP_PX = 2,
    LABEL_PX = 10,
    LABEL_INSET_PX = 3,
    LEAST_LABEL_COLUMNS = 3,
    TOOLTIP_COLUMNS = 80,
};

struct box {
    double x, y, width;
};

static struct box box_of(const struct gs_viz_row *row, struct gs_span span, size_t lane)
{
    double width =
        fmax((double)(span.end - span.start) * row->canvas->px_per_ns, GS_VIZ_LEAST_INK_PX);

    return (struct box){ gs_viz_x(row->canvas, span.start),
                         row->canvas->y + (double)lane * (row->height + LANE_GAP_PX), width };
}

static void open_bar(const struct gs_viz_row *row, struct box box, const char *kind,
                     const char *color)
{
    gs_svg_format(row->canvas->out,
                  "<rect class=\"bar %s\" x=\"%f\" y=\"%f\" width=\"%f\" height=\"%f\" fill=\"%s\"",
                  kind, box.x, box.y, box.width, row->height, color);
}

static void add_cut_text(struct gs_sink *out, const char *text, size_t columns)
{
    struct gs_slice whole = gs_slice_of(text);

    if (gs_display_prefix(whole, columns).size == whole.size) {
        gs_svg_text(out, whole);
        return;
    }
    gs_svg_text(out, gs_display_prefix(whole, columns - 1));
    gs_sink_text(out, GS_ELLIPSIS);
}

static size_t label_columns(const struct gs_viz_row *row, struct box box)
{
    double columns = (box.width - 2 * LABEL_INSET_PX) / (LABEL_PX * GS_VIZ_NAME_ADVANCE);

    return box.width < row->canvas->figure->request.min_label_px || columns < LEAST_LABEL_COLUMNS
               ? 0
               : (size_t)columns;
}

/* No columns suppress it. */
static void add_label(struct gs_viz_row *row, struct box box, const char *text, size_t columns,
                      const char *ink)
{
    struct gs_viz_figure *figure = row->canvas->figure;

    if (!columns) {
        figure->suppressed_label_count++;
        return;
    }
    figure->truncated_label_count += gs_display_width(gs_slice_of(text)) > columns;
    gs_svg_format(&row->labels, "<text class=\"label\" x=\"%f\" y=\"%f\" fill=\"%s\">",
                  box.x + LABEL_INSET_PX, box.y + row->height / 2 + 0.35 * LABEL_PX, ink);
    add_cut_text(&row->labels, text, columns);
    gs_sink_text(&row->labels, "</text>\n");
}

static void draw_gap(struct gs_viz_row *row, struct gs_span gap)
{
    struct box box = box_of(row, gap, 0);
    struct gs_words length = gs_human_duration(gap.end - gap.start);
    size_t columns = label_columns(row, box), needed = gs_display_width(gs_slice_of(length.text));
    char text[sizeof(length.text) + 8];

    open_bar(row, box, "gap", GS_VIZ_IDLE_COLOR);
    gs_svg_format(row->canvas->out, "><title>idle %s</title></rect>\n", length.text);
    snprintf(text, sizeof(text), "%s%s", columns >= needed + strlen("idle ") ? "idle " : "",
             length.text);
    add_label(row, box, text, columns < needed ? 0 : columns, "#a2463c");
    row->canvas->kinds |= GS_KIND(GS_VIZ_GAP);
}

static void add_tooltip(struct gs_sink *out, const struct gs_trace *trace, struct gs_event event,
                        const char *name, bool is_unfinished)
{
    char row_id[GS_ROW_ID_BYTES];

    gs_spell_row_id(trace, event.kind, gs_event_get(event, GS_COL_ROW), row_id);
    gs_sink_text(out, "<title>");
    add_cut_text(out, name, TOOLTIP_COLUMNS);
    gs_svg_format(out, ", %s, %s</title>",
                  is_unfinished ? "unfinished"
                                : gs_human_duration(gs_event_get(event, GS_COL_DURATION)).text,
                  row_id);
}

static struct gs_event event_of(const struct gs_query *query, const struct gs_viz_bar *bar)
{
    return bar->kind == GS_RANGE ? gs_scope_at(query->trace, query->links, bar->position)
                                 : gs_event_at(query->trace, bar->kind, bar->position);
}

static int64_t highlight_of(const struct gs_viz_figure *figure, const struct gs_viz_bar *bar)
{
    if (bar->kind != GS_KERNEL || !figure->highlights.count)
        return -1;
    return gs_viz_highlight_of(figure, bar->position,
                               gs_event_get(event_of(figure->query, bar), GS_COL_LABEL));
}

static void draw_event(struct gs_viz_row *row, const struct gs_viz_bar *bar, size_t lane)
{
    const struct gs_viz_figure *figure = row->canvas->figure;
    const struct gs_trace *trace = figure->query->trace;
    struct gs_sink *out = row->canvas->out;
    struct gs_event event = event_of(figure->query, bar);
    int64_t label = gs_event_get(event, GS_COL_LABEL), highlight = highlight_of(figure, bar);
    const struct gs_label *what = gs_trace_label(trace, label);
    const char *name = gs_trace_string(trace, what->short_name);
    bool is_summary = row->track->kind == GS_VIZ_SUMMARY;
    bool is_unfinished = what->flags & GS_LABEL_UNFINISHED;
    struct box box = box_of(row, bar->span, lane);

    name = name ? name : gs_label_name(trace, label);
    open_bar(row, box, gs_kinds[event.kind].name,
             highlight < 0 ? gs_viz_kind_color(bar->kind)
                           : figure->highlights.items[highlight].color);
    if (highlight >= 0)
        gs_svg_format(out, " data-highlight-key=\"%s\"", figure->highlights.items[highlight].key);
    else
        row->canvas->kinds |= GS_KIND(bar->kind);
    if (is_unfinished)
        gs_sink_text(out, " stroke=\"#000\" stroke-dasharray=\"4 3\" fill-opacity=\".5\"");
    else if (!is_summary && box.width >= 4)
        gs_sink_text(out, " stroke=\"#000\"");
    gs_sink_char(out, '>');
    add_tooltip(out, trace, event, name, is_unfinished);
    gs_sink_text(out, "</rect>\n");
    add_label(row, box, name, is_summary ? 0 : label_columns(row, box),
              highlight < 0 ? "#10151c" : "#fff");
}

/* On a summary everything shares one lane. What matters more is drawn later, over the rest. */
static int layer_of(const struct gs_viz_figure *figure, const struct gs_viz_bar *bar)
{
    if (bar->kind != GS_KERNEL)
        return bar->kind != GS_VIZ_GAP;
    return highlight_of(figure, bar) < 0 ? 2 : 3;
}

static void draw_layer(struct gs_viz_row *row, int layer)
{
    for (const struct gs_viz_bar *bar = row->bars; bar < row->bars + row->bar_count; bar++) {
        if (layer_of(row->canvas->figure, bar) != layer)
            continue;
        if (bar->kind == GS_VIZ_GAP)
            draw_gap(row, bar->span);
        else
            draw_event(row, bar, 0);
    }
}

/* Gaps too short for a bar show as what the work leaves uncovered: but only if all work is there.
 */
static void draw_idle_ground(const struct gs_viz_row *row)
{
    const struct gs_viz_figure *figure = row->canvas->figure;
    struct gs_span work = figure->query->trace->devices.items[row->track->device].work;

    work.start = gs_max(work.start, figure->window.start);
    work.end = gs_min(work.end, figure->window.end);
    if (!row->track->has_gaps || figure->omitted_count || work.end <= work.start)
        return;

    struct box box = box_of(row, work, 0);

    gs_svg_format(row->canvas->out,
                  "<rect x=\"%f\" y=\"%f\" width=\"%f\" height=\"%f\" fill=\"" GS_VIZ_IDLE_COLOR
                  "\"/>\n",
                  box.x, box.y, box.width, row->height);
    row->canvas->kinds |= GS_KIND(GS_VIZ_GAP);
}

/* A single kernel may be far thinner than a pixel, so a pointer marks it. */
static void point_at_instances(const struct gs_viz_row *row)
{
    const struct gs_viz_figure *figure = row->canvas->figure;
    const struct gs_trace *trace = figure->query->trace;

    for (size_t i = 0; i < figure->highlights.count; i++) {
        const struct gs_viz_highlight *highlight = &figure->highlights.items[i];

        if (highlight->position == GS_NONE)
            continue;

        struct gs_event kernel = gs_event_at(trace, GS_KERNEL, highlight->position);
        const struct gs_lane *lane = gs_event_lane(trace, kernel);
        int64_t start = gs_max(gs_event_get(kernel, GS_COL_START), figure->window.start);

        if (row->track->kind == GS_VIZ_SUMMARY ? lane->device_index == row->track->device
                                               : lane->stream_index == row->track->stream)
            gs_svg_format(row->canvas->out,
                          "<path class=\"pointer\" d=\"M%f %fl-4-7h8z\" fill=\"%s\" stroke=\"#fff\""
                          " stroke-width=\".7\" data-highlight-key=\"%s\"/>\n",
                          gs_viz_x(row->canvas, start + highlight->max_duration_ns / 2),
                          row->canvas->y + 3, highlight->color, highlight->key);
    }
}

/* Bars and bins both begin with their track, and are sorted by it. */
static size_t count_before(const void *items, size_t count, size_t size, int64_t track)
{
    size_t low = 0;

    while (low < count) {
        size_t middle = (low + count) / 2;

        if (*(const int64_t *)((const char *)items + middle * size) < track)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

#define BEFORE(vector, track) \
    count_before((vector).items, (vector).count, sizeof(*(vector).items), track)

static struct gs_viz_row row_of(struct gs_viz_canvas *canvas, const struct gs_viz_track *track)
{
    const struct gs_viz_figure *figure = canvas->figure;
    int64_t number = track - figure->tracks.items;
    size_t bar = BEFORE(figure->bars, number), bin = BEFORE(figure->bins, number);
    struct gs_viz_row row = { canvas,
                              track,
                              .bar_count = BEFORE(figure->bars, number + 1) - bar,
                              .bin_count = BEFORE(figure->bins, number + 1) - bin,
                              .height = track->kind == GS_VIZ_SUMMARY ? SUMMARY_PX : LANE_PX,
                              .lane_count = 1 };
    static const struct gs_viz_bar no_bars[1];
    static const struct gs_viz_bin no_bins[1];

    row.bars = row.bar_count ? figure->bars.items + bar : no_bars;
    row.bins = row.bin_count ? figure->bins.items + bin : no_bins;
    for (size_t lane = 0; lane < GS_VIZ_MOST_LANES; lane++)
        row.lane_edges[lane] = INT64_MIN;
    return row;
}

double gs_viz_draw_items(struct gs_viz_canvas *canvas, const struct gs_viz_track *track)
{
    struct gs_viz_row row = row_of(canvas, track);
    bool is_summary = track->kind == GS_VIZ_SUMMARY;

    if (is_summary) {
        draw_idle_ground(&row);
        draw_layer(&row, 0);
    }
    gs_viz_draw_bins(&row);
    gs_sink_text(canvas->out, "<g stroke-width=\".6\" stroke-opacity=\".45\">\n");
    for (int layer = 1; is_summary && layer <= 3; layer++)
        draw_layer(&row, layer);
    for (size_t i = 0; !is_summary && i < row.bar_count; i++)
        draw_event(&row, &row.bars[i], gs_viz_take_lane(&row, row.bars[i].span));
    gs_svg_format(canvas->out,
                  "</g>\n<g " GS_VIZ_NAME_FONT " font-size=\"%f\" pointer-events=\"none\">\n",
                  (double)LABEL_PX);
    gs_sink_add(canvas->out, gs_sink_content(&row.labels).data, row.labels.size);
    gs_sink_release(&row.labels, canvas->out);
    gs_sink_text(canvas->out, "</g>\n");
    point_at_instances(&row);
    return (double)row.lane_count * (row.height + LANE_GAP_PX) - LANE_GAP_PX;
}
