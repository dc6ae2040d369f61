/* Fits the items into --max-items. A first sweep surveys all tracks; it is usually all that is
 * needed. A second follows if the survey shows that bars must be merged, or for highlights. */
#include "query/viz/figure.h"

/* Finer than this, a survey could hold every event of the trace as a bar. */
static const double finest_px = 0.25;

static int64_t length_of(const struct gs_viz_bar *bar)
{
    return bar->span.end - bar->span.start;
}

static int compare_bars(const void *a, const void *b)
{
    const struct gs_viz_bar *left = a, *right = b;

    if (left->track != right->track)
        return gs_compare(left->track, right->track);
    if (left->span.start != right->span.start)
        return gs_compare(left->span.start, right->span.start);
    if (left->span.end != right->span.end)
        return gs_compare(right->span.end, left->span.end);
    return left->kind != right->kind ? gs_compare(left->kind, right->kind)
                                     : gs_compare(left->position, right->position);
}

static int compare_lengths(const void *a, const void *b)
{
    int order = gs_compare(length_of(b), length_of(a));

    return order ? order : compare_bars(a, b);
}

void gs_viz_keep_longest(gs_viz_bars *bars, size_t count)
{
    gs_vector_sort(bars, compare_lengths);
    bars->count = gs_min_size(bars->count, count);
}

static int compare_bins(const void *a, const void *b)
{
    const struct gs_viz_bin *left = a, *right = b;

    return left->track != right->track ? gs_compare(left->track, right->track)
                                       : gs_compare(left->number, right->number);
}

void gs_viz_join_bins(gs_viz_bins *bins)
{
    size_t kept = 0;

    gs_vector_sort(bins, compare_bins);
    for (size_t i = 0; i < bins->count; i++) {
        const struct gs_viz_bin *bin = &bins->items[i];

        if (!kept || compare_bins(&bins->items[kept - 1], bin)) {
            bins->items[kept++] = *bin;
            continue;
        }

        struct gs_viz_bin *sum = &bins->items[kept - 1];

        sum->count += bin->count;
        sum->busy_ns += bin->busy_ns;
        sum->idle_ns += bin->idle_ns;
        for (size_t color = 0; color < GS_VIZ_COLORS; color++)
            sum->ns[color] += bin->ns[color];
    }
    bins->count = kept;
}

/* Rounded up, and at most just over the window. */
static int64_t ns_of(const struct gs_viz_figure *figure, double px)
{
    int64_t most = figure->window.end - figure->window.start + 1;
    double ns = ceil(px * (double)(most - 1) /
                     (double)(figure->request.width_px - GS_VIZ_LEFT_PX - GS_VIZ_RIGHT_PX));

    return ns >= (double)most ? most : (int64_t)ns;
}

static struct gs_viz_grain survey_grain(const struct gs_viz_figure *figure)
{
    double least_px = fmax(figure->request.min_interval_px, finest_px);

    return (struct gs_viz_grain){ ns_of(figure, least_px),
                                  ns_of(figure, fmax(figure->request.density_bin_px, least_px)),
                                  SIZE_MAX };
}

static void count_by_track(struct gs_viz_figure *figure)
{
    for (size_t i = 0; i < figure->bars.count; i++)
        figure->tracks.items[figure->bars.items[i].track].item_count++;
    for (size_t i = 0; i < figure->bins.count; i++)
        figure->tracks.items[figure->bins.items[i].track].item_count += figure->bins.items[i].count;
}

static void drop_undrawn(struct gs_viz_figure *figure)
{
    size_t bars = 0, bins = 0;

    for (size_t i = 0; i < figure->bars.count; i++) {
        figure->bars.items[bars] = figure->bars.items[i];
        bars += figure->tracks.items[figure->bars.items[i].track].is_drawn;
    }
    for (size_t i = 0; i < figure->bins.count; i++) {
        figure->bins.items[bins] = figure->bins.items[i];
        bins += figure->tracks.items[figure->bins.items[i].track].is_drawn;
    }
    figure->bars.count = bars;
    figure->bins.count = bins;
    for (size_t i = 0; i < figure->drawn.count; i++)
        figure->item_count += figure->drawn.items[i]->item_count;
}

/* The bars and bins that a grain would leave. Its bin is a multiple of the survey's. */
static int foresee(const struct gs_viz_figure *figure, struct gs_viz_grain grain, size_t *bars,
                   size_t *bins, struct gs_error *err)
{
    struct gs_tuple_set seen = { .width = 2 };
    int64_t factor = grain.bin_ns / figure->grain.bin_ns;
    bool ok = true;

    *bars = 0;
    for (size_t i = 0; ok && i < figure->bins.count; i++) {
        const struct gs_viz_bin *bin = &figure->bins.items[i];

        ok = !bin->count ||
             gs_tuple_add(&seen, (int64_t[]){ bin->track, bin->number / factor }) >= 0;
    }
    for (size_t i = 0; ok && i < figure->bars.count; i++) {
        const struct gs_viz_bar *bar = &figure->bars.items[i];
        int64_t time = gs_min(bar->kind == GS_VIZ_GAP ? bar->span.end : bar->span.start,
                              figure->window.end - 1);
        int64_t place[] = { bar->track, (time - figure->window.start) / grain.bin_ns };

        if (length_of(bar) >= grain.least_bar_ns)
            ++*bars;
        else
            ok = gs_tuple_add(&seen, place) >= 0;
    }
    *bins = seen.count;
    gs_tuple_set_free(&seen);
    return ok ? 0 : gs_fail_memory(err);
}

/* Doubles the least bar until all fits. If even one bin a track is too many, keeps bars alone.
 * `is_surveyed` tells whether the survey has the same bars. */
static int choose_grain(const struct gs_viz_figure *figure, struct gs_viz_grain *grain,
                        bool *is_surveyed, struct gs_error *err)
{
    const struct gs_viz_request *request = &figure->request;
    int64_t whole = figure->window.end - figure->window.start + 1;
    size_t most = (size_t)request->max_items, bars, bins;

    *grain = figure->grain;
    if (request->has_density && figure->item_count <= request->max_items) {
        grain->least_bar_ns = ns_of(figure, request->min_interval_px);
        *is_surveyed = grain->least_bar_ns == figure->grain.least_bar_ns;
        return 0;
    }
    *is_surveyed = true;
    if (request->has_density && figure->bars.count + figure->bins.count <= most)
        return 0;
    while (request->has_density) {
        if (foresee(figure, *grain, &bars, &bins, err))
            return -1;
        *is_surveyed = bars == figure->bars.count;
        if (bars + bins <= most)
            return 0;
        if (grain->least_bar_ns == whole)
            break;
        grain->least_bar_ns = gs_min(2 * grain->least_bar_ns, whole);
        if (grain->bin_ns < grain->least_bar_ns)
            grain->bin_ns *= 2;
    }
    *grain = (struct gs_viz_grain){ 0, whole, most };
    *is_surveyed = false;
    return 0;
}

static void widen_bins(struct gs_viz_figure *figure, int64_t factor)
{
    for (size_t i = 0; i < figure->bins.count; i++)
        figure->bins.items[i].number /= factor;
    if (factor > 1)
        gs_viz_join_bins(&figure->bins);
}

static void count_items(struct gs_viz_figure *figure)
{
    for (size_t i = 0; i < figure->bins.count; i++) {
        const struct gs_viz_bin *bin = &figure->bins.items[i];

        figure->bin_count += bin->count > 0;
        figure->merged_count += bin->count;
        figure->merged_ns = gs_add_total(figure->merged_ns, bin->idle_ns);
        for (size_t color = 0; color < GS_VIZ_COLORS; color++)
            figure->merged_ns = gs_add_total(figure->merged_ns, bin->ns[color]);
    }
    figure->omitted_count = figure->item_count - figure->merged_count - (int64_t)figure->bars.count;
}

int gs_viz_gather(struct gs_viz_figure *figure, struct gs_error *err)
{
    struct gs_viz_grain survey = survey_grain(figure), grain;
    bool is_surveyed;

    figure->grain = survey;
    if (gs_viz_sweep(figure, err))
        return -1;
    count_by_track(figure);
    if (gs_viz_choose_tracks(figure, err) || gs_viz_rank_kernels(figure, err))
        return -1;
    drop_undrawn(figure);
    if (choose_grain(figure, &grain, &is_surveyed, err))
        return -1;
    figure->grain = grain;
    if (is_surveyed && !figure->highlights.count)
        widen_bins(figure, grain.bin_ns / survey.bin_ns);
    else if (gs_viz_sweep(figure, err))
        return -1;
    gs_viz_keep_longest(&figure->bars, grain.most_bars);
    gs_vector_sort(&figure->bars, compare_bars);
    count_items(figure);
    return 0;
}
