#include "base/hash.h"
#include "base/text.h"
#include "output/units.h"
#include "query/timeline_verbs.h"
#include "query/viz/figure.h"

/* Some 73 years. Bins can be twice as long, and their ends must still fit. */
#define LONGEST_WINDOW (GS_TIME_LIMIT / 2)

static void release(void *object)
{
    struct gs_viz_figure *figure = object;

    gs_vector_free(&figure->tracks);
    free((void *)figure->drawn.items);
    gs_vector_free(&figure->bars);
    gs_vector_free(&figure->bins);
    gs_vector_free(&figure->highlights);
    gs_tuple_map_free(&figure->kernel_highlights);
    free(figure->scope_devices);
}

static int find_window(struct gs_viz_figure *figure, struct gs_error *err)
{
    struct gs_filter *filter = &figure->filter;
    struct gs_span all = figure->query->span;

    if (gs_filter_parse(figure->query, GS_WORK_KINDS, filter, err))
        return -1;
    figure->window = (struct gs_span){ filter->from, filter->to };
    if (!filter->has_window) {
        figure->window.start = gs_or(all.start, 0);
        figure->window.end = gs_max(all.end, figure->window.start + 1);
        filter->from = figure->window.start;
        filter->to = figure->window.end + 1; /* an event may be an instant at the very end */
    }
    if (figure->window.end - figure->window.start <= LONGEST_WINDOW)
        return 0;
    gs_error_set(err, 0, "nsys.query.time-window-resolve", "the window is too long to draw");
    return gs_hint(err, "Give a shorter one with --from and --to.");
}

static int prepare_host_tracks(struct gs_viz_figure *figure, struct gs_error *err)
{
    const struct gs_trace *trace = figure->query->trace;

    if (gs_viz_asks_for(&figure->request, GS_VIZ_SPEC_CALLS))
        figure->filter.kinds |= GS_KIND(GS_CALL);
    if (!gs_viz_asks_for(&figure->request, GS_VIZ_SPEC_RANGES))
        return 0;
    figure->filter.kinds |= GS_OWNING_KINDS;
    if (!trace->events[GS_RANGE].header.row_count && !trace->events[GS_OPERATOR].header.row_count &&
        !trace->events[GS_GPU_RANGE].header.row_count)
        return 0;
    return gs_query_need(figure->query, GS_PART_LINKS, err) ? -1 : gs_viz_place_ranges(figure, err);
}

static void note_omission(const struct gs_query *query, const char *severity, const char *code,
                          int64_t count, const char *thing, const char *why)
{
    if (count)
        gs_result_add_quality(
            query->result,
            (struct gs_quality){ severity, code, NULL, count,
                                 gs_arena_printf(query->arena, "%s %s%s not drawn: %s.",
                                                 gs_human_count(count).text, thing,
                                                 count == 1 ? " is" : "s are", why) });
}

static void note_omissions(const struct gs_viz_figure *figure)
{
    note_omission(figure->query, "warn", "figure-tracks-omitted", figure->omitted_track_count,
                  "track", "--max-tracks was reached");
    note_omission(figure->query, "warn", "figure-items-omitted", figure->omitted_count,
                  "short item", "--max-items was reached, so blank time may not be idle");
    note_omission(figure->query, "info", "figure-streams-omitted", figure->quiet_stream_count,
                  "quieter stream", "cuda-streams:top=N shows more");
}

static void note_shared_gpus(const struct gs_viz_figure *figure)
{
    const struct gs_trace *trace = figure->query->trace;
    int64_t count = 0;

    for (size_t i = 0; i < figure->drawn.count; i++) {
        int64_t device = figure->drawn.items[i]->device;
        bool is_shared = false;

        for (size_t k = 0; figure->drawn.items[i]->has_gaps && k < trace->devices.count; k++)
            is_shared |= (int64_t)k != device && trace->devices.items[k].work.start != GS_NONE &&
                         trace->devices.items[k].peer == trace->devices.items[device].peer;
        count += is_shared;
    }
    if (count)
        gs_result_add_quality(
            figure->query->result,
            (struct gs_quality){ "warn", "figure-gpu-shared", NULL, count,
                                 "Processes share a GPU. Where one's track is "
                                 "idle, the GPU may be running another's work." });
}

/* The same figure gets the same name, wherever it is put. */
static uint64_t hash_request(const struct gs_viz_figure *figure)
{
    const struct gs_viz_request *request = &figure->request;
    const int64_t numbers[] = { figure->window.start, figure->window.end,  figure->filter.to,
                                figure->filter.pid,   figure->filter.rank, figure->filter.device,
                                request->width_px,    request->max_tracks, request->max_items,
                                request->has_density };
    const double pixels[] = { request->min_interval_px, request->density_bin_px,
                              request->min_label_px };
    uint64_t hash =
        gs_hash_bytes(pixels, sizeof(pixels), gs_hash_bytes(numbers, sizeof(numbers), 0));

    for (size_t i = 0; i < request->spec_count; i++)
        hash = gs_hash_bytes(request->specs[i].text, strlen(request->specs[i].text), hash);
    for (size_t i = 0; i < request->ranking_count; i++)
        hash = gs_hash_bytes(request->rankings[i].text, strlen(request->rankings[i].text), hash);
    return hash;
}

static int run(const struct gs_call *call, struct gs_result *result, struct gs_error *err)
{
    struct gs_viz_figure *figure = gs_arena_new(&result->arena, struct gs_viz_figure, 1);
    struct gs_viz_file file;

    if (!figure)
        return gs_fail_memory(err);
    if (gs_result_keep(result, (struct gs_result_resource){ figure, release }, err) ||
        gs_viz_check_output(call, err) || gs_query_open(call, result, &figure->query, err) ||
        gs_viz_parse(figure->query, &figure->request, err) || find_window(figure, err) ||
        gs_viz_list_tracks(figure, err) || prepare_host_tracks(figure, err) ||
        gs_viz_gather(figure, err) ||
        gs_filter_report(figure->query, &figure->filter, figure->item_count, err))
        return -1;
    note_omissions(figure);
    note_shared_gpus(figure);
    if (gs_viz_print_if_asked(figure))
        return 0;

    uint64_t hash = hash_request(figure);

    return gs_viz_write(figure, hash, &file, err) ? -1 : gs_viz_answer(figure, hash, file, err);
}

#define FLAG(...) (&(const struct gs_flag){ __VA_ARGS__ })
static const struct gs_flag *const flags[] = {
    FLAG("output", "PATH",
         "The SVG file to write, or - to print it; without it, one in the working folder",
         .letter = 'o', .is_local = true),
    &gs_flag_from,
    &gs_flag_to,
    FLAG("track", "KIND[:NAME=VALUE,...]",
         "Tracks to draw: gpu or gaps-overlay (device), cuda-streams (device, top), cuda-stream "
         "(device, stream), cuda-api, or nvtx (depth). Each also takes process and rank",
         .repeatable = true),
    FLAG("highlight-kernels", "top=N[,...]",
         "Colour the top kernels; scope is name or instance, and by is duration, count or "
         "max-duration",
         .repeatable = true),
    FLAG("width", "PX", "Width of the figure, at least 480", "1200", .integer = true),
    FLAG("max-tracks", "N", "Draw at most N tracks", "64", .integer = true),
    FLAG("max-items", "N", "Draw at most N bars and bins", "5000", .integer = true),
    FLAG("min-interval-px", "PX", "Merge narrower bars into bins", "1"),
    FLAG("density-bin-px", "PX", "Width of a bin", "2"),
    FLAG("no-density", NULL, "Draw narrow bars as ticks, and keep the longest"),
    FLAG("min-label-px", "PX", "Label no narrower bar", "48"),
    &gs_flag_process,
    &gs_flag_rank,
    &gs_flag_device,
    &gs_flag_strict,
    NULL,
};

static const struct gs_example examples[] = {
    { "The whole trace, with its three heaviest kernels in colour",
      "viz timeline trace.sqlite --highlight-kernels top=3 -o timeline.svg" },
    { "10 ms of one GPU, with its ranges and API calls",
      "viz timeline trace.sqlite --from 0ms --to 10ms --track cuda-streams:top=4 --track nvtx "
      "--track cuda-api" },
    { NULL },
};

const struct gs_verb gs_verb_viz_timeline = {
    .name = "viz timeline",
    .command = "nsys.viz.timeline",
    .summary = "Draw a window, or the whole trace, as an SVG figure",
    .description = "Writes a timeline fit for a report, and answers with its path and what it "
                   "shows. Without --track it has each GPU's work and idle gaps, and the eight "
                   "busiest streams. Events too short to see are merged into bins, each as tall as "
                   "the share of its time that they cover.",
    .input = "TRACE",
    .flags = flags,
    .examples = examples,
    .effects = GS_READS | GS_WRITES,
    .data_shape = &gs_viz_data_shape,
    .run = run,
};
