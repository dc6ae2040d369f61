/* The figure as SVG. Styles are attributes, which word processors and converters keep. */
#ifndef GS_QUERY_VIZ_CANVAS_H
#define GS_QUERY_VIZ_CANVAS_H

#include "output/svg.h"
#include "query/viz/figure.h"

#define GS_VIZ_INK "#1f2630"
#define GS_VIZ_FAINT_INK "#5c6672"
#define GS_VIZ_RULE "#dde1e6"
#define GS_VIZ_IDLE_COLOR "#fbe3e0"
#define GS_VIZ_CALL_COLOR "#b4bcc6"
#define GS_VIZ_RANGE_COLOR "#ecd28c"
/* Names from the trace are set in a fixed width, so that it is known how much of one fits. */
#define GS_VIZ_NAME_FONT "font-family=\"Menlo,Consolas,'DejaVu Sans Mono',monospace\""
#define GS_VIZ_NAME_ADVANCE 0.61 /* of the font's size */

struct gs_viz_canvas {
    struct gs_viz_figure *figure;
    struct gs_sink *out;
    double px_per_ns;
    double y;       /* of what comes next */
    unsigned kinds; /* that were drawn, with GS_VIZ_GAP; for the legend */
};

static inline double gs_viz_x(const struct gs_viz_canvas *canvas, int64_t time)
{
    return GS_VIZ_LEFT_PX + (double)(time - canvas->figure->window.start) * canvas->px_per_ns;
}

static inline const char *gs_viz_kind_color(int kind)
{
    if (kind < GS_WORK_KIND_COUNT)
        return gs_viz_colors[kind];
    return kind == GS_VIZ_GAP ? GS_VIZ_IDLE_COLOR
           : kind == GS_CALL  ? GS_VIZ_CALL_COLOR
                              : GS_VIZ_RANGE_COLOR;
}

enum {
    GS_VIZ_MOST_LANES = 8,   /* deeper overlaps are drawn over each other */
    GS_VIZ_LEAST_INK_PX = 1, /* whatever is there must show, however short */
};

/* One track while it is drawn. */
struct gs_viz_row {
    struct gs_viz_canvas *canvas;
    const struct gs_viz_track *track;
    const struct gs_viz_bar *bars;
    const struct gs_viz_bin *bins;
    size_t bar_count, bin_count;
    double height; /* of a lane */
    int64_t lane_edges[GS_VIZ_MOST_LANES];
    size_t lane_count, next_bin;
    struct gs_sink labels; /* they go over all the bars */
};

/* draw_bins.c. Bars take their lanes in order, after the bins are drawn. */
void gs_viz_draw_bins(const struct gs_viz_row *row);
size_t gs_viz_take_lane(struct gs_viz_row *row, struct gs_span bar);
/* draw_items.c: draws a track's bars and bins at `y`, counts labels, and returns their height. */
double gs_viz_draw_items(struct gs_viz_canvas *canvas, const struct gs_viz_track *track);
/* draw_page.c */
void gs_viz_draw(struct gs_viz_figure *figure, struct gs_sink *out);

#endif
