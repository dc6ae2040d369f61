/* The hot loop: all kinds of GPU work, merged by start. Unlike gs_sweep_work it finds where a run
 * of one kind ends while it takes the run, which saves a pass and a mispredicted branch a run. */
#include "base/cpu.h"
#include "query/viz/tally.h"

enum {
    PIECE_ROWS = 512 /* unpacked at a time, so that they stay in the nearest cache */
};

/* One kind's events, a piece at a time. A start of INT64_MAX follows the piece's last row. */
struct source {
    enum gs_kind kind;
    bool has_colors;
    size_t block, block_rows;
    struct gs_chunk_view starts, durations, lanes, labels;
    size_t first, rows, at; /* the piece's place in the block, and the next row of the piece */
    int64_t start[PIECE_ROWS + 1], duration[PIECE_ROWS], lane[PIECE_ROWS + 1], color[PIECE_ROWS];
};

static void open_block(struct source *source, const struct gs_viz_figure *figure, size_t block,
                       struct gs_span slice)
{
    const struct gs_table *table = &figure->query->trace->events[source->kind];

    source->block = block = gs_table_next_during(table, block, slice.start, slice.end);
    source->block_rows = gs_table_block_rows(table, block);
    source->starts = gs_table_view(table, block, GS_COL_START);
    source->durations = gs_table_view(table, block, GS_COL_DURATION);
    source->lanes = gs_table_view(table, block, GS_COL_LANE);
    if (source->has_colors)
        source->labels = gs_table_view(table, block, GS_COL_LABEL);
    source->first = source->rows = 0;
}

static void next_piece(struct source *source, const struct gs_viz_figure *figure,
                       struct gs_span slice)
{
    if (source->first + source->rows == source->block_rows)
        open_block(source, figure, source->block + 1, slice);

    size_t first = source->first += source->rows;
    size_t rows = source->rows = gs_min_size(source->block_rows - first, PIECE_ROWS), at = 0;

    gs_chunk_unpack(&source->starts, first, rows, source->start);
    gs_chunk_unpack(&source->durations, first, rows, source->duration);
    gs_chunk_unpack(&source->lanes, first, rows, source->lane);
    source->start[rows] = INT64_MAX;
    source->lane[rows] = 0;
    for (size_t i = 0; source->has_colors && i < rows; i++)
        source->color[i] = (int64_t)gs_viz_kernel_color(
            gs_viz_highlight_of(figure, gs_position(source->block, first + i),
                                gs_chunk_value(&source->labels, first + i)));
    while (at + 1 < rows && source->start[at] + source->duration[at] < slice.start)
        at++;
    source->at = at;
}

/* Keeps compilers from joining tests that always pass into slower code without branches. */
#define STOP_IF(condition)      \
    if (GS_UNLIKELY(condition)) \
        break;                  \
    __asm__ volatile("")

/* Takes plain events until one starts after `last`. Stores are what it costs, so each total has its
 * count packed into it. Routes are read ahead, because in many virtual machines a load must wait
 * until the stores before it have their addresses. */
GS_ALWAYS_INLINE void add_plain_events(const struct gs_viz_tallies *tallies, struct source *source,
                                       int64_t last, bool has_colors)
{
    const struct gs_viz_route *routes = tallies->routes;
    int64_t bin_end = tallies->bin_end, least_bar_ns = tallies->figure->grain.least_bar_ns;
    size_t i = source->at, kind = source->kind;

    for (struct gs_viz_route route = routes[source->lane[i]], next; source->start[i] <= last;
         i++, route = next) {
        int64_t start = source->start[i], duration = source->duration[i], end = start + duration;
        int64_t edge = route.summary->edge, gap = start - edge;

        next = routes[source->lane[i + 1]];
        STOP_IF(start < route.stream->edge);
        STOP_IF(end >= bin_end);
        STOP_IF(duration >= least_bar_ns);
        STOP_IF(gap >= least_bar_ns);
        route.summary->edge = gs_max(edge, end);
        route.summary->plain_gaps += (gap + GS_VIZ_PACKED_ONE) & -(int64_t)(gap > 0);
        route.stream->edge = end;
        route.stream->plain[has_colors ? (size_t)source->color[i] : kind] +=
            duration + GS_VIZ_PACKED_ONE;
    }
    source->at = i;
}

/* Out of line, all that the loop needs stays in registers. */
__attribute__((noinline)) static void add_plain_run(const struct gs_viz_tallies *tallies,
                                                    struct source *source, int64_t last)
{
    if (source->has_colors)
        add_plain_events(tallies, source, last, true);
    else
        add_plain_events(tallies, source, last, false);
}

static void add_run(struct gs_viz_tallies *tallies, struct source *source, int64_t last)
{
    /* A bin's gaps can add up to twice its length. */
    bool can_pack = tallies->figure->grain.bin_ns < GS_VIZ_PACKED_ONE / 2;

    for (;; source->at++) {
        if (can_pack)
            add_plain_run(tallies, source, last);

        size_t i = source->at;

        if (source->start[i] > last)
            return;

        struct gs_viz_bar event = { tallies->routes[source->lane[i]].stream - tallies->of,
                                    { source->start[i], source->start[i] + source->duration[i] },
                                    gs_position(source->block, source->first + i),
                                    (int)source->kind };

        gs_viz_add_event(tallies, event,
                         source->has_colors ? (size_t)source->color[i] : source->kind);
    }
}

void gs_viz_add_work(struct gs_viz_tallies *tallies, struct gs_span slice)
{
    const struct gs_viz_figure *figure = tallies->figure;
    struct source sources[GS_WORK_KIND_COUNT] = { 0 };

    for (enum gs_kind kind = 0; kind < GS_WORK_KIND_COUNT; kind++) {
        struct source *source = &sources[kind];

        source->kind = kind;
        source->has_colors = kind == GS_KERNEL && figure->highlights.count;
        source->block = SIZE_MAX; /* the first is the next */
        next_piece(source, figure, slice);
    }
    for (size_t pieces = 0;;) {
        int64_t first = INT64_MAX, second = slice.end - 1;
        struct source *next = sources;

        for (struct source *source = sources; source < sources + GS_WORK_KIND_COUNT; source++) {
            int64_t head = source->start[source->at];

            second = gs_min(second, gs_max(first, head));
            next = head < first ? source : next;
            first = gs_min(first, head);
        }
        if (first >= slice.end)
            return;
        add_run(tallies, next, second);
        if (next->at < next->rows)
            continue;
        next_piece(next, figure, slice);
        if (++pieces % (GS_VIZ_MOST_PACKED / PIECE_ROWS / 2) == 0)
            gs_viz_close_bins(tallies); /* a bin's parts are joined later */
    }
}
