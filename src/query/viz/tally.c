#include "query/viz/tally.h"

static int64_t bin_at(const struct gs_viz_figure *figure, int64_t time)
{
    /* An instant at the very end of the trace belongs to the last bin. */
    return (gs_min(time, figure->window.end - 1) - figure->window.start) / figure->grain.bin_ns;
}

static void push_bin(struct gs_viz_tallies *tallies, const struct gs_viz_bin *bin)
{
    if (tallies->figure->tracks.items[bin->track].is_drawn)
        tallies->failed |= !gs_vector_push(&tallies->bins, *bin);
}

static void push_bar(struct gs_viz_tallies *tallies, struct gs_viz_bar bar)
{
    size_t most = tallies->figure->grain.most_bars;
    gs_viz_bars *bars = &tallies->bars;

    if (!tallies->figure->tracks.items[bar.track].is_drawn || !most ||
        bar.span.end - bar.span.start < tallies->least_kept_ns)
        return;
    tallies->failed |= !gs_vector_push(bars, bar);
    if (bars->count / 4 < most)
        return;
    gs_viz_keep_longest(bars, most);
    tallies->least_kept_ns = bars->items[most - 1].span.end - bars->items[most - 1].span.start;
}

bool gs_viz_tallies_init(struct gs_viz_tallies *tallies, const struct gs_viz_figure *figure)
{
    const struct gs_trace *trace = figure->query->trace;
    struct gs_viz_tally *of = calloc(figure->tracks.count + 1, sizeof(*of));
    struct gs_viz_route *routes = calloc(trace->lanes.count + 1, sizeof(*routes));

    *tallies = (struct gs_viz_tallies){ figure, of, routes };
    for (size_t i = 0; of && routes && i < trace->lanes.count; i++) {
        const struct gs_lane *lane = &trace->lanes.items[i];

        if (lane->stream_index != GS_NONE)
            routes[i] =
                (struct gs_viz_route){ &of[lane->stream_index],
                                       &of[gs_viz_summary_track(trace, lane->device_index)] };
    }
    return of && routes;
}

void gs_viz_begin_slice(struct gs_viz_tallies *tallies, int64_t start)
{
    const struct gs_viz_figure *figure = tallies->figure;

    tallies->slice_start = start;
    tallies->bin_end = INT64_MIN;
    for (size_t i = 0; i < figure->tracks.count; i++) {
        struct gs_viz_tally *tally = &tallies->of[i];

        tally->edge = tally->bar_edge = tally->merged_edge = start;
        tally->first_start = GS_NONE;
        /* A device's first event then follows a long gap, and is not taken for a plain one. */
        if (figure->tracks.items[i].kind == GS_VIZ_SUMMARY)
            tally->edge -= figure->grain.least_bar_ns;
        tally->settled_edge = tally->edge;
    }
}

static void settle_events(struct gs_viz_tally *tally)
{
    for (size_t color = 0; color < GS_VIZ_COLORS; color++) {
        int64_t packed = tally->plain[color], ns = packed % GS_VIZ_PACKED_ONE;

        if (!packed)
            continue;
        tally->bin.count += packed / GS_VIZ_PACKED_ONE;
        tally->bin.ns[color] += ns;
        tally->bin.busy_ns += ns;
        tally->busy_ns += ns;
        tally->plain[color] = 0;
    }
}

static void settle_summary(struct gs_viz_tally *tally, bool has_gaps)
{
    int64_t idle_ns = tally->plain_gaps % GS_VIZ_PACKED_ONE;
    int64_t busy_ns = tally->edge - tally->settled_edge - idle_ns;

    tally->bin.busy_ns += busy_ns;
    tally->busy_ns += busy_ns;
    if (has_gaps) {
        tally->bin.idle_ns += idle_ns;
        tally->bin.count += tally->plain_gaps / GS_VIZ_PACKED_ONE;
    }
    tally->settled_edge = tally->edge;
    tally->plain_gaps = 0;
}

/* Streams come before summaries, so a summary is whole by its turn. */
void gs_viz_close_bins(struct gs_viz_tallies *tallies)
{
    const struct gs_viz_figure *figure = tallies->figure;

    for (size_t i = 0; i < figure->tracks.count; i++) {
        const struct gs_viz_track *track = &figure->tracks.items[i];
        struct gs_viz_bin *bin = &tallies->of[i].bin;

        if (track->kind == GS_VIZ_SUMMARY)
            settle_summary(&tallies->of[i], track->has_gaps);
        else if (track->kind == GS_VIZ_STREAM)
            settle_events(&tallies->of[i]);
        if (!bin->count)
            continue;
        if (track->kind == GS_VIZ_STREAM) {
            struct gs_viz_bin *summary =
                &tallies->of[gs_viz_summary_track(figure->query->trace, track->device)].bin;

            summary->count += bin->count;
            for (size_t color = 0; color < GS_VIZ_COLORS; color++)
                summary->ns[color] += bin->ns[color];
        }
        bin->track = (int64_t)i;
        bin->number = tallies->bin;
        push_bin(tallies, bin);
        *bin = (struct gs_viz_bin){ 0 };
    }
}

static void open_bin(struct gs_viz_tallies *tallies, int64_t time)
{
    const struct gs_viz_figure *figure = tallies->figure;

    gs_viz_close_bins(tallies);
    tallies->bin = bin_at(figure, time);
    tallies->bin_end = gs_min(figure->window.start + (tallies->bin + 1) * figure->grain.bin_ns,
                              figure->window.end);
}

/* The part of the span that lies past the edge. */
static int64_t beyond(int64_t edge, int64_t start, int64_t end)
{
    return gs_max(edge, end) - gs_max(edge, start);
}

/* Files what an item leaves in the next bin, and returns where its part in the open one ends. */
static int64_t spill(struct gs_viz_tallies *tallies, struct gs_viz_bar item, size_t color,
                     int64_t edge)
{
    if (item.span.end <= tallies->bin_end)
        return item.span.end;

    struct gs_viz_bin next = { item.track, tallies->bin + 1,
                               .busy_ns = beyond(edge, tallies->bin_end, item.span.end) };

    next.ns[color] = item.span.end - tallies->bin_end;
    push_bin(tallies, &next);
    return tallies->bin_end;
}

static void add_to_track(struct gs_viz_tallies *tallies, struct gs_viz_bar item, size_t color,
                         bool is_bar)
{
    struct gs_viz_tally *tally = &tallies->of[item.track];
    int64_t start = item.span.start, end = item.span.end;

    if (tally->edge > tally->bar_edge)
        tally->merged_edge = tally->edge;
    if (start >= tallies->slice_start) {
        tally->busy_ns += beyond(tally->edge, start, end);
        if (is_bar) {
            push_bar(tallies, item);
        } else {
            int64_t cut = spill(tallies, item, color, tally->merged_edge);

            tally->bin.count++;
            tally->bin.ns[color] += cut - start;
            tally->bin.busy_ns += beyond(tally->merged_edge, start, cut);
        }
    }
    tally->edge = gs_max(tally->edge, end);
    if (is_bar)
        tally->bar_edge = gs_max(tally->bar_edge, end);
    else
        tally->merged_edge = gs_max(tally->merged_edge, end);
}

void gs_viz_add_gap(struct gs_viz_tallies *tallies, size_t track, struct gs_span gap)
{
    const struct gs_viz_figure *figure = tallies->figure;

    if (gap.end <= gap.start || !figure->tracks.items[track].has_gaps)
        return;
    if (gap.end - gap.start >= figure->grain.least_bar_ns)
        push_bar(tallies, (struct gs_viz_bar){ (int64_t)track, gap, GS_NONE, GS_VIZ_GAP });
    else
        push_bin(tallies, &(struct gs_viz_bin){ (int64_t)track, bin_at(figure, gap.end), 1,
                                                .idle_ns = gap.end - gap.start });
}

static void add_to_summary(struct gs_viz_tallies *tallies, struct gs_viz_bar item, size_t color,
                           bool is_bar)
{
    struct gs_viz_tally *tally = &tallies->of[item.track];
    bool has_gaps = tallies->figure->tracks.items[item.track].has_gaps;
    int64_t start = item.span.start, end = item.span.end;

    settle_summary(tally, has_gaps);
    if (tally->first_start == GS_NONE)
        tally->first_start = tally->edge = start;
    if (start >= tallies->slice_start) {
        int64_t gap = has_gaps ? start - tally->edge : 0;

        tally->busy_ns += beyond(tally->edge, start, end);
        if (gap >= tallies->figure->grain.least_bar_ns) {
            gs_viz_add_gap(tallies, (size_t)item.track, (struct gs_span){ tally->edge, start });
        } else if (gap > 0) {
            tally->bin.count++;
            tally->bin.idle_ns += gap;
        }
        if (is_bar) {
            push_bar(tallies, item);
        } else {
            int64_t cut = spill(tallies, item, color, tally->edge);

            tally->bin.busy_ns += beyond(tally->edge, start, cut);
        }
    }
    tally->edge = tally->settled_edge = gs_max(tally->edge, end);
}

void gs_viz_add_event(struct gs_viz_tallies *tallies, struct gs_viz_bar event, size_t color)
{
    const struct gs_viz_figure *figure = tallies->figure;
    const struct gs_viz_track *track = &figure->tracks.items[event.track];
    struct gs_span window = figure->window;

    if (event.span.start < tallies->slice_start && event.span.end <= tallies->slice_start)
        return;
    event.span.start = gs_max(event.span.start, window.start);
    event.span.end = gs_min(event.span.end, window.end);

    int64_t time = gs_max(event.span.start, tallies->slice_start);
    bool is_bar = event.span.end - event.span.start >= figure->grain.least_bar_ns;

    if (time >= tallies->bin_end && tallies->bin_end != window.end)
        open_bin(tallies, time);
    add_to_track(tallies, event, color, is_bar);
    if (track->kind == GS_VIZ_STREAM) {
        event.track = (int64_t)gs_viz_summary_track(figure->query->trace, track->device);
        add_to_summary(tallies, event, color, is_bar);
    }
}
