/* Which tracks a figure could have, which of them the request chooses, and their order. */
#include <inttypes.h>

#include "query/common/keys.h"
#include "query/viz/figure.h"

typedef GS_VECTOR(struct gs_viz_track *) track_list;

static bool add_track(struct gs_viz_figure *figure, enum gs_viz_track_kind kind, int64_t process,
                      int64_t device, int64_t stream, int64_t depth)
{
    return gs_vector_push(&figure->tracks, (struct gs_viz_track){ kind, process, device, stream,
                                                                  depth, .is_drawn = true });
}

static bool add_for_devices(struct gs_viz_figure *figure, enum gs_viz_track_kind kind,
                            int64_t depth)
{
    const struct gs_trace *trace = figure->query->trace;

    for (size_t i = 0; i < trace->devices.count; i++) {
        if (!add_track(figure, kind, trace->devices.items[i].process, (int64_t)i, GS_NONE, depth))
            return false;
    }
    return true;
}

static bool add_for_processes(struct gs_viz_figure *figure, enum gs_viz_track_kind kind,
                              int64_t depth)
{
    for (size_t i = 0; i < figure->query->trace->processes.count; i++) {
        if (!add_track(figure, kind, (int64_t)i, GS_NONE, GS_NONE, depth))
            return false;
    }
    return true;
}

static bool add_all(struct gs_viz_figure *figure)
{
    const struct gs_trace *trace = figure->query->trace;
    bool ok = true;

    for (size_t i = 0; ok && i < trace->streams.count; i++) {
        int64_t device = trace->streams.items[i].device;

        ok = add_track(figure, GS_VIZ_STREAM, trace->devices.items[device].process, device,
                       (int64_t)i, GS_NONE);
    }
    ok = ok && add_for_devices(figure, GS_VIZ_SUMMARY, GS_NONE) &&
         add_for_devices(figure, GS_VIZ_GROUP, GS_NONE) &&
         add_for_processes(figure, GS_VIZ_CALLS, GS_NONE);
    for (size_t i = 0; ok && i < figure->request.spec_count; i++) {
        const struct gs_viz_spec *spec = &figure->request.specs[i];

        if (spec->kind != GS_VIZ_SPEC_RANGES || spec->depth > GS_DEEPEST_RANGE + 1 ||
            figure->range_tracks[spec->depth - 1])
            continue;
        figure->range_tracks[spec->depth - 1] = figure->tracks.count;
        ok = add_for_devices(figure, GS_VIZ_RANGES, spec->depth) &&
             add_for_processes(figure, GS_VIZ_RANGES, spec->depth);
    }
    return ok;
}

static bool agrees(int64_t wanted, int64_t actual)
{
    return wanted == GS_NONE || wanted == actual;
}

/* By place alone, whatever the window holds. */
static bool selects(const struct gs_viz_figure *figure, const struct gs_viz_spec *spec,
                    const struct gs_viz_track *track)
{
    static const enum gs_viz_track_kind kinds[GS_VIZ_SPEC_KIND_COUNT] = {
        [GS_VIZ_SPEC_GPU] = GS_VIZ_SUMMARY,   [GS_VIZ_SPEC_STREAMS] = GS_VIZ_STREAM,
        [GS_VIZ_SPEC_STREAM] = GS_VIZ_STREAM, [GS_VIZ_SPEC_CALLS] = GS_VIZ_CALLS,
        [GS_VIZ_SPEC_RANGES] = GS_VIZ_RANGES, [GS_VIZ_SPEC_GAPS] = GS_VIZ_SUMMARY,
    };
    const struct gs_trace *trace = figure->query->trace;
    const struct gs_process *process = &trace->processes.items[track->process];

    if (track->kind != kinds[spec->kind] || !gs_process_passes(&figure->filter, process) ||
        !agrees(spec->pid, process->pid) || !agrees(spec->rank, process->rank))
        return false;
    if (track->device != GS_NONE &&
        !gs_device_passes(&figure->filter, trace, &trace->devices.items[track->device]))
        return false;
    if (track->kind == GS_VIZ_RANGES || track->kind == GS_VIZ_CALLS)
        return track->kind == GS_VIZ_CALLS || track->depth == spec->depth;

    const struct gs_device *device = &trace->devices.items[track->device];

    return device->work.start != GS_NONE && agrees(spec->device, device->ordinal) &&
           (track->stream == GS_NONE ||
            agrees(spec->stream, trace->streams.items[track->stream].id));
}

static int apply_spec(struct gs_viz_figure *figure, const struct gs_viz_spec *spec,
                      struct gs_error *err)
{
    const struct gs_process *processes = figure->query->trace->processes.items;
    int64_t owner = GS_NONE;

    for (size_t i = 0; i < figure->tracks.count; i++) {
        struct gs_viz_track *track = &figure->tracks.items[i];

        if (!selects(figure, spec, track))
            continue;
        track->has_gaps |= spec->kind == GS_VIZ_SPEC_GAPS;
        owner = gs_or(owner, track->process);
        if (spec->device == GS_NONE || processes[owner].pid == processes[track->process].pid)
            continue;
        gs_error_set(err, 0, "nsys.query.viz-timeline-process-required",
                     "'%s' is ambiguous: processes %" PRId64 " and %" PRId64
                     " both have a device %" PRId64,
                     spec->text, processes[owner].pid, processes[track->process].pid, spec->device);
        return gs_hint(err, "Add process=%" PRId64 " to the track, or ask for device=all.",
                       processes[owner].pid);
    }
    return 0;
}

int gs_viz_list_tracks(struct gs_viz_figure *figure, struct gs_error *err)
{
    if (!add_all(figure))
        return gs_fail_memory(err);
    for (size_t i = 0; i < figure->request.spec_count; i++) {
        if (apply_spec(figure, &figure->request.specs[i], err))
            return -1;
    }
    return 0;
}

static bool choose(struct gs_viz_figure *figure, struct gs_viz_track *track)
{
    if (track->turn)
        return true;
    track->turn = (int64_t)figure->drawn.count + 1;
    return gs_vector_push(&figure->drawn, track);
}

static int compare_by_busy_time(const void *a, const void *b)
{
    const struct gs_viz_track *left = *(struct gs_viz_track *const *)a,
                              *right = *(struct gs_viz_track *const *)b;

    return left->busy_ns != right->busy_ns ? gs_compare(right->busy_ns, left->busy_ns)
                                           : gs_compare(left->stream, right->stream);
}

static void warn_of_nothing(const struct gs_viz_figure *figure, const struct gs_viz_spec *spec)
{
    const struct gs_trace *trace = figure->query->trace;
    const char *why = "nothing in the window matches it";

    if (spec->kind == GS_VIZ_SPEC_RANGES && !figure->query->links)
        why = "the trace has no ranges or operators. Mark the program's phases, and record with "
              "gpuscope record, nsys profile --trace=cuda,nvtx, rocprofv3 --marker-trace, or "
              "PyTorch's profiler";
    else if (spec->kind == GS_VIZ_SPEC_CALLS && !trace->events[GS_CALL].header.row_count)
        why = "the trace has no API calls. Record with gpuscope record, nsys profile --trace=cuda, "
              "or rocprofv3 "
              "--runtime-trace";
    else if (spec->kind == GS_VIZ_SPEC_GAPS)
        why = "gaps are drawn on a device's gpu track, and it matches none";
    gs_result_warn(
        figure->query->result, "warn", "empty-with-scope",
        gs_arena_printf(figure->query->arena, "--track %s draws nothing: %s.", spec->text, why));
}

/* An idle GPU is worth seeing, and so is a stream that was asked for by its number. */
static bool is_wanted(const struct gs_viz_spec *spec, const struct gs_viz_track *track)
{
    if (spec->kind == GS_VIZ_SPEC_GAPS)
        return track->turn;
    return track->item_count || spec->kind == GS_VIZ_SPEC_GPU || spec->kind == GS_VIZ_SPEC_STREAM;
}

static bool choose_for(struct gs_viz_figure *figure, const struct gs_viz_spec *spec)
{
    struct gs_viz_track *tracks = figure->tracks.items;
    track_list found = { 0 };
    bool ok = true;

    for (size_t i = 0; ok && i < figure->tracks.count; i++) {
        if (selects(figure, spec, &tracks[i]) && is_wanted(spec, &tracks[i]))
            ok = gs_vector_push(&found, &tracks[i]);
    }
    if (spec->kind == GS_VIZ_SPEC_STREAMS) {
        gs_vector_sort(&found, compare_by_busy_time);
        for (size_t i = (size_t)spec->top; i < found.count; i++)
            found.items[i]->missed_top = true;
        found.count = gs_min_size(found.count, (size_t)spec->top);
    }
    for (size_t i = 0; ok && i < found.count; i++) {
        int64_t device = found.items[i]->device;

        ok = choose(figure, found.items[i]) &&
             (device == GS_NONE ||
              choose(figure, &tracks[gs_viz_group_track(figure->query->trace, device)]));
    }
    if (!found.count)
        warn_of_nothing(figure, spec);
    gs_vector_free(&found);
    return ok;
}

/* Process by process: each of its devices, then what ran on the host. */
static int compare_by_place(const void *a, const void *b, void *trace)
{
    const struct gs_process *processes = ((const struct gs_trace *)trace)->processes.items;
    const struct gs_viz_track *left = *(struct gs_viz_track *const *)a,
                              *right = *(struct gs_viz_track *const *)b;

    if (left->process != right->process)
        return gs_compare(processes[left->process].order, processes[right->process].order);
    if (left->device != right->device)
        return gs_compare(gs_or(left->device, INT64_MAX), gs_or(right->device, INT64_MAX));
    return left->kind != right->kind ? gs_compare(left->kind, right->kind)
                                     : gs_compare(left->turn, right->turn);
}

const struct gs_viz_track_words gs_viz_track_words[] = {
    [GS_VIZ_GROUP] = { "gpu-device", "group" },    [GS_VIZ_SUMMARY] = { "gpu-summary", "summary" },
    [GS_VIZ_STREAM] = { "cuda-stream", "detail" }, [GS_VIZ_RANGES] = { "nvtx", "annotation" },
    [GS_VIZ_CALLS] = { "cuda-api", "annotation" },
};

static void name_track(const struct gs_query *query, struct gs_viz_track *track)
{
    const struct gs_trace *trace = query->trace;
    int64_t ordinal =
        track->device == GS_NONE ? GS_NONE : trace->devices.items[track->device].ordinal;
    int64_t stream = track->stream == GS_NONE ? GS_NONE : trace->streams.items[track->stream].id;
    struct gs_keys keys = { 0 };
    const char *stable_key;

    gs_keys_text(&keys, "", gs_viz_track_words[track->kind].kind);
    gs_keys_number(&keys, "depth:", track->depth);
    gs_keys_process(&keys, trace, track->process, ordinal);
    gs_keys_number(&keys, "stream:", stream);
    gs_keys_finish(&keys, query->arena, &track->key, &stable_key);
    if (track->kind == GS_VIZ_GROUP)
        track->label =
            ordinal == GS_NONE ? "GPU" : gs_arena_printf(query->arena, "GPU %" PRId64, ordinal);
    else if (track->kind == GS_VIZ_STREAM)
        track->label = gs_arena_printf(query->arena, "stream %" PRId64, gs_or(stream, 0));
    else if (track->kind == GS_VIZ_RANGES)
        track->label = gs_arena_printf(query->arena, "ranges, depth %" PRId64, track->depth);
    else
        track->label = track->kind == GS_VIZ_SUMMARY ? "busy summary" : "API calls";
}

int gs_viz_choose_tracks(struct gs_viz_figure *figure, struct gs_error *err)
{
    const struct gs_viz_request *request = &figure->request;

    /* Gaps come last, since they lie over what the others chose. */
    for (int gaps = 0; gaps < 2; gaps++) {
        for (size_t i = 0; i < request->spec_count; i++) {
            if ((request->specs[i].kind == GS_VIZ_SPEC_GAPS) == gaps &&
                !choose_for(figure, &request->specs[i]))
                return gs_fail_memory(err);
        }
    }
    if (figure->drawn.count)
        qsort_r((void *)figure->drawn.items, figure->drawn.count, sizeof(*figure->drawn.items),
                compare_by_place, (void *)figure->query->trace);
    figure->omitted_track_count = gs_max((int64_t)figure->drawn.count - request->max_tracks, 0);
    figure->drawn.count -= (size_t)figure->omitted_track_count;
    for (size_t i = 0; i < figure->tracks.count; i++) {
        struct gs_viz_track *track = &figure->tracks.items[i];

        track->is_drawn = false;
        figure->quiet_stream_count += track->missed_top && !track->turn;
    }
    for (size_t i = 0; i < figure->drawn.count; i++) {
        figure->drawn.items[i]->is_drawn = true;
        name_track(figure->query, figure->drawn.items[i]);
    }
    return figure->query->arena->failed ? gs_fail_memory(err) : 0;
}
