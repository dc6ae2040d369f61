/* The hot loop: all kinds of GPU work, merged by start. Unlike gs_sweep_work it finds where a run
 * of one kind ends while it takes the run, which saves a pass and a mispredicted branch a run. */
#include <string.h>

#include "query/viz/tally.h"

/* The open block of one kind. A start of INT64_MAX follows its last row, and harmless values to
 * read ahead. */
struct source {
    size_t block, at;
    int64_t start[GS_BLOCK_ROWS + 1], duration[GS_BLOCK_ROWS], lane[GS_BLOCK_ROWS + 2];
    uint8_t color[GS_BLOCK_ROWS + 1];
};

static void load(struct source *source, const struct gs_viz_figure *figure, enum gs_kind kind,
                 size_t block, struct gs_span slice)
{
    const struct gs_table *table = &figure->query->trace->events[kind];

    block = gs_table_next_during(table, block, slice.start, slice.end);

    size_t rows = gs_table_block_rows(table, block);

    source->block = block;
    source->at = 0;
    source->start[rows] = INT64_MAX;
    source->lane[rows] = source->lane[rows + 1] = 0;
    if (!rows)
        return;
    memset(source->color, (int)kind, rows + 1);
    if (kind == GS_KERNEL && figure->highlights.count) {
        gs_table_read(table, block, GS_COL_LABEL, source->lane);
        for (size_t i = 0; i < rows; i++)
            source->color[i] = (uint8_t)gs_viz_kernel_color(
                gs_viz_highlight_of(figure, gs_position(block, i), source->lane[i]));
    }
    gs_table_read(table, block, GS_COL_START, source->start);
    gs_table_read(table, block, GS_COL_DURATION, source->duration);
    gs_table_read(table, block, GS_COL_LANE, source->lane);
    while (source->at + 1 < rows &&
           source->start[source->at] + source->duration[source->at] < slice.start)
        source->at++;
}

/* Stops at the first event that starts after `last`, or is not plain. Out of line, all it needs
 * stays in registers. Each event's route is read ahead, because a CPU that may not bypass stores,
 * as in many virtual machines, holds every load until the stores before it have their addresses. */
__attribute__((noinline)) static void add_plain_events(const struct gs_viz_tallies *tallies,
                                                       struct source *source, int64_t last)
{
    const struct gs_viz_route *routes = tallies->routes;
    int64_t bin_end = tallies->bin_end, least_bar_ns = tallies->figure->grain.least_bar_ns;
    size_t i = source->at, color = source->color[i];
    struct gs_viz_route route = routes[source->lane[i]];

    for (int64_t next_lane = source->lane[i + 1]; source->start[i] <= last; i++) {
        int64_t start = source->start[i], duration = source->duration[i];
        int64_t edge = route.summary->edge, gap = start - edge;

        if (GS_UNLIKELY(!gs_viz_is_plain(route.stream, start, duration, bin_end, least_bar_ns) ||
                        gap >= least_bar_ns))
            break;

        struct gs_viz_route next_route = routes[next_lane];
        size_t next_color = source->color[i + 1];

        next_lane = source->lane[i + 2];
        route.summary->edge = gs_max(edge, start + duration);
        route.summary->plain_idle_ns += gs_max(gap, 0);
        route.summary->plain_gap_count += gap > 0;
        gs_viz_add_plain(route.stream, start, duration, color);
        route = next_route;
        color = next_color;
    }
    source->at = i;
}

static void add_run(struct gs_viz_tallies *tallies, struct source *source, enum gs_kind kind,
                    int64_t last)
{
    for (;; source->at++) {
        add_plain_events(tallies, source, last);

        size_t i = source->at;

        if (source->start[i] > last)
            return;

        struct gs_viz_bar event = { tallies->routes[source->lane[i]].stream - tallies->of,
                                    { source->start[i], source->start[i] + source->duration[i] },
                                    gs_position(source->block, i),
                                    (int)kind };

        gs_viz_add_event(tallies, event, source->color[i]);
    }
}

void gs_viz_add_work(struct gs_viz_tallies *tallies, struct gs_span slice)
{
    struct source sources[GS_WORK_KIND_COUNT];

    for (enum gs_kind kind = 0; kind < GS_WORK_KIND_COUNT; kind++)
        load(&sources[kind], tallies->figure, kind, 0, slice);
    for (;;) {
        int64_t first = INT64_MAX, second = slice.end - 1;
        enum gs_kind next = GS_KERNEL;

        for (enum gs_kind kind = 0; kind < GS_WORK_KIND_COUNT; kind++) {
            int64_t head = sources[kind].start[sources[kind].at];

            second = gs_min(second, gs_max(first, head));
            next = head < first ? kind : next;
            first = gs_min(first, head);
        }
        if (first >= slice.end)
            return;
        add_run(tallies, &sources[next], next, second);
        if (sources[next].start[sources[next].at] == INT64_MAX)
            load(&sources[next], tallies->figure, next, sources[next].block + 1, slice);
    }
}
