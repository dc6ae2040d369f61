/* A track's bins, and the lanes that keep bars from hiding them or each other. */
#include "query/viz/canvas.h"

static struct gs_span span_of(const struct gs_viz_row *row, size_t bin)
{
    const struct gs_viz_figure *figure = row->canvas->figure;
    int64_t start = figure->window.start + row->bins[bin].number * figure->grain.bin_ns;

    return (struct gs_span){ start, gs_min(start + figure->grain.bin_ns, figure->window.end) };
}

static bool would_hide_a_bin(struct gs_viz_row *row, struct gs_span bar)
{
    while (row->next_bin < row->bin_count && span_of(row, row->next_bin).start < bar.start)
        row->next_bin++;
    return row->next_bin < row->bin_count && span_of(row, row->next_bin).end <= bar.end;
}

/* Bins have the first lane. */
size_t gs_viz_take_lane(struct gs_viz_row *row, struct gs_span bar)
{
    size_t lane = would_hide_a_bin(row, bar);

    while (lane + 1 < GS_VIZ_MOST_LANES && row->lane_edges[lane] > bar.start)
        lane++;
    row->lane_edges[lane] = gs_max(row->lane_edges[lane], bar.end);
    row->lane_count = gs_max_size(row->lane_count, lane + 1);
    return lane;
}

/* Adds up, by bin, the time that bars will be drawn over. It rehearses on a copy of the row. */
static void find_hidden(struct gs_viz_row row, int64_t *hidden_ns)
{
    int64_t edge = INT64_MIN;
    size_t first = 0;

    for (size_t i = 0; i < row.bar_count; i++) {
        struct gs_span bar = row.bars[i].span;

        if (row.track->kind == GS_VIZ_SUMMARY ? row.bars[i].kind == GS_VIZ_GAP
                                              : gs_viz_take_lane(&row, bar) > 0)
            continue;
        bar.start = gs_max(bar.start, edge);
        edge = gs_max(edge, bar.end);
        while (first < row.bin_count && span_of(&row, first).end <= bar.start)
            first++;
        for (size_t bin = first; bin < row.bin_count && span_of(&row, bin).start < bar.end; bin++) {
            struct gs_span span = span_of(&row, bin);

            hidden_ns[bin] += gs_max(gs_min(span.end, bar.end) - gs_max(span.start, bar.start), 0);
        }
    }
}

/* What shows of a bin has as much ink as its events would have had as bars, and its colours share
 * that as they share its time. Highlights are at the bottom, where heights are easiest to compare.
 */
static void add_layers(const struct gs_viz_row *row, size_t index, int64_t hidden_ns,
                       struct gs_sink *paths)
{
    const struct gs_viz_bin *bin = &row->bins[index];
    struct gs_span span = span_of(row, index);
    double x = gs_viz_x(row->canvas, span.start), right = gs_viz_x(row->canvas, span.end);
    double share = (double)bin->busy_ns / (double)gs_max(span.end - span.start - hidden_ns, 1);
    double height = fmax(fmin(share, 1) * row->height, GS_VIZ_LEAST_INK_PX);
    double y = row->canvas->y + row->height, sum = 0;

    for (size_t color = 0; color < GS_VIZ_COLORS; color++)
        sum += (double)bin->ns[color];
    /* Events of no length have no share, and still get their mark. */
    if (sum == 0 && !bin->idle_ns)
        gs_svg_format(&paths[0], "M%f %fH%fv%fH%fz", x, y, right, -height, x);
    for (size_t i = 0; i < GS_VIZ_COLORS; i++) {
        size_t color = (i + GS_WORK_KIND_COUNT) % GS_VIZ_COLORS;
        double layer = bin->ns[color] ? height * (double)bin->ns[color] / sum : 0;

        if (layer >= 0.02)
            gs_svg_format(&paths[color], "M%f %fH%fv%fH%fz", x, y, right, -layer, x);
        y -= layer;
    }
}

/* One path a colour, since neighbouring rectangles would show seams. */
void gs_viz_draw_bins(const struct gs_viz_row *row)
{
    struct gs_viz_canvas *canvas = row->canvas;
    struct gs_sink paths[GS_VIZ_COLORS] = { 0 };
    int64_t *hidden_ns = calloc(row->bin_count + 1, sizeof(*hidden_ns));
    int host_kind = row->track->kind == GS_VIZ_CALLS    ? GS_CALL
                    : row->track->kind == GS_VIZ_RANGES ? GS_RANGE
                                                        : 0;

    if (!hidden_ns) {
        gs_sink_fail_memory(canvas->out);
        return;
    }
    find_hidden(*row, hidden_ns);
    for (size_t i = 0; i < row->bin_count; i++)
        add_layers(row, i, hidden_ns[i], paths);
    free(hidden_ns);
    for (int color = 0; color < GS_VIZ_COLORS; color++) {
        if (paths[color].size) {
            gs_svg_format(canvas->out, "<path class=\"density\" fill=\"%s\" d=\"",
                          host_kind ? gs_viz_kind_color(host_kind) : gs_viz_colors[color]);
            gs_sink_add(canvas->out, paths[color].data, paths[color].size);
            gs_sink_text(canvas->out, "\"/>\n");
            canvas->kinds |= color < GS_WORK_KIND_COUNT ? GS_KIND(host_kind + color) : 0;
        }
        gs_sink_release(&paths[color], canvas->out);
    }
}
