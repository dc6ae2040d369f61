/* The figure's flags, and the small languages of --track and --highlight-kernels. */
#include <inttypes.h>

#include "base/text.h"
#include "query/viz/figure.h"

#define CODE(name) "nsys.query.viz-timeline-" name
#define SLICE(slice) (int)(slice).size, (slice).data

enum {
    LEAST_WIDTH_PX = 480,
    MOST_WIDTH_PX = 32000,
    USUAL_TOP_STREAMS = 8,
};

static const struct {
    const char *name, *alias, *selectors;
} spec_kinds[GS_VIZ_SPEC_KIND_COUNT] = {
    [GS_VIZ_SPEC_GPU] = { "gpu", NULL, "process, rank, device" },
    [GS_VIZ_SPEC_STREAMS] = { "cuda-streams", "streams", "process, rank, device, top" },
    [GS_VIZ_SPEC_STREAM] = { "cuda-stream", "stream", "process, rank, device, stream" },
    [GS_VIZ_SPEC_CALLS] = { "cuda-api", "api", "process, rank" },
    [GS_VIZ_SPEC_RANGES] = { "nvtx", "ranges", "process, rank, depth" },
    [GS_VIZ_SPEC_GAPS] = { "gaps-overlay", "gaps", "process, rank, device" },
};

struct selector {
    const char *spec; /* the whole, for messages */
    struct gs_slice name, value;
};

static int split_selector(const char *spec, struct gs_slice item, const char *choices,
                          struct selector *selector, struct gs_error *err)
{
    struct gs_slice rest = item;

    selector->spec = spec;
    gs_next_item(&rest, '=', &selector->name);
    if (!gs_next_item(&rest, '\0', &selector->value)) {
        gs_error_set(err, 0, CODE("invalid-selector"), "'%.*s' in '%s' is not NAME=VALUE",
                     SLICE(item), spec);
        return gs_hint(err, "The names are: %s.", choices);
    }
    if (gs_is_one_of(selector->name, choices))
        return 0;
    gs_error_set(err, 0, CODE("unknown-selector"), "'%s' cannot take '%.*s'", spec,
                 SLICE(selector->name));
    gs_hint_choices(err, NULL, choices);
    return -1;
}

static bool is_named(const struct selector *selector, const char *names)
{
    return gs_is_one_of(selector->name, names);
}

static int read_number(const struct selector *selector, int64_t least, int64_t *number,
                       struct gs_error *err)
{
    if (gs_parse_integer(selector->value, number) && *number >= least)
        return 0;
    gs_error_set(err, 0, least ? CODE("selector-positive-int") : CODE("selector-non-negative-int"),
                 "%.*s in '%s' is not a whole number of at least %" PRId64, SLICE(selector->name),
                 selector->spec, least);
    return gs_hint(err, "`gpuscope info` lists the trace's processes and devices.");
}

static int apply_selector(const struct selector *selector, struct gs_viz_spec *spec,
                          struct gs_error *err)
{
    if (is_named(selector, "top"))
        return read_number(selector, 1, &spec->top, err);
    if (is_named(selector, "depth"))
        return read_number(selector, 1, &spec->depth, err);
    if (is_named(selector, "stream"))
        return read_number(selector, 0, &spec->stream, err);

    int64_t *id = is_named(selector, "device") ? &spec->device
                  : is_named(selector, "rank") ? &spec->rank
                                               : &spec->pid;

    if (!gs_slice_is(selector->value, "all"))
        return read_number(selector, 0, id, err);
    *id = GS_NONE;
    if (id != &spec->device || spec->kind != GS_VIZ_SPEC_STREAM)
        return 0;
    gs_error_set(err, 0, CODE("cuda-stream-device-all"), "'%s' needs one device", spec->text);
    return gs_hint(err, "Give its ordinal, or use cuda-streams:device=all.");
}

static int find_spec_kind(struct gs_slice word, struct gs_viz_spec *spec, struct gs_error *err)
{
    struct gs_suggestion suggestion = { word };

    for (spec->kind = 0; spec->kind < GS_VIZ_SPEC_KIND_COUNT; spec->kind++) {
        if (gs_is_one_of(word, spec_kinds[spec->kind].name) ||
            gs_is_one_of(word, spec_kinds[spec->kind].alias))
            return 0;
        gs_suggestion_offer(&suggestion, spec_kinds[spec->kind].name);
    }
    gs_error_set(err, 0, CODE("unknown-track-kind"), "there is no kind of track called '%.*s'",
                 SLICE(word));
    gs_hint_choices(err, suggestion.best,
                    "gpu, cuda-streams, cuda-stream, cuda-api, nvtx, gaps-overlay");
    return -1;
}

static int parse_spec(const char *text, struct gs_viz_spec *spec, struct gs_error *err)
{
    struct gs_slice rest = gs_slice_of(text), item;
    struct selector selector;

    *spec =
        (struct gs_viz_spec){ text, 0, GS_NONE, GS_NONE, GS_NONE, GS_NONE, USUAL_TOP_STREAMS, 1 };
    gs_next_item(&rest, ':', &item);
    if (find_spec_kind(item, spec, err))
        return -1;
    while (gs_next_item(&rest, ',', &item)) {
        if (item.size &&
            (split_selector(text, item, spec_kinds[spec->kind].selectors, &selector, err) ||
             apply_selector(&selector, spec, err)))
            return -1;
    }
    if (spec->kind != GS_VIZ_SPEC_STREAM || (spec->device != GS_NONE && spec->stream != GS_NONE))
        return 0;
    gs_error_set(err, 0,
                 spec->device == GS_NONE ? CODE("cuda-stream-device-required")
                                         : CODE("cuda-stream-stream-required"),
                 "'%s' needs a device and a stream", text);
    return gs_hint(err, "Write, for example, cuda-stream:device=0,stream=7.");
}

static int apply_ranking(const struct selector *selector, struct gs_viz_ranking *ranking,
                         struct gs_error *err)
{
    static const char *const metrics[] = {
        [GS_VIZ_BY_TOTAL] = "duration,total-duration,total_duration_ns",
        [GS_VIZ_BY_COUNT] = "count,instance-count,instance_count",
        [GS_VIZ_BY_LONGEST] = "max-duration,max_duration,max_duration_ns",
    };
    bool is_scope = is_named(selector, "scope");

    if (is_named(selector, "top"))
        return read_number(selector, 1, &ranking->top, err);
    if (is_scope && gs_is_one_of(selector->value, "name,instance")) {
        ranking->by_instance = gs_is_one_of(selector->value, "instance");
        return 0;
    }
    for (enum gs_viz_metric metric = 0; !is_scope && metric < GS_COUNT(metrics); metric++) {
        ranking->metric = metric;
        if (gs_is_one_of(selector->value, metrics[metric]))
            return 0;
    }
    gs_error_set(err, 0,
                 is_scope ? CODE("unknown-highlight-scope") : CODE("unknown-highlight-metric"),
                 "%.*s in '%s' cannot be '%.*s'", SLICE(selector->name), selector->spec,
                 SLICE(selector->value));
    gs_hint_choices(err, NULL, is_scope ? "name, instance" : "duration, count, max-duration");
    return -1;
}

static int parse_ranking(const char *text, struct gs_viz_ranking *ranking, struct gs_error *err)
{
    struct gs_slice rest = gs_slice_of(text), item;
    struct selector selector;

    ranking->text = text;
    while (gs_next_item(&rest, ',', &item)) {
        if (item.size && (split_selector(text, item, "top, scope, by, metric", &selector, err) ||
                          apply_ranking(&selector, ranking, err)))
            return -1;
    }
    if (ranking->top)
        return 0;
    gs_error_set(err, 0, CODE("highlight-top-required"), "'%s' does not say how many kernels",
                 text);
    return gs_hint(err, "Write, for example, --highlight-kernels top=3.");
}

static int read_pixels(const struct gs_call *call, const char *flag, double *pixels,
                       struct gs_error *err)
{
    const char *text = gs_call_text(call, flag);
    char *end;

    *pixels = strtod(text, &end);
    if (end != text && !*end && *pixels >= 0 && *pixels <= MOST_WIDTH_PX)
        return 0;
    return gs_fail(err, GS_ERROR_USAGE, "--%s takes a number of pixels from 0 to %d, not '%s'",
                   flag, MOST_WIDTH_PX, text);
}

static int read_count(const struct gs_call *call, const char *flag, int64_t most, int64_t *count,
                      struct gs_error *err)
{
    *count = gs_call_integer(call, flag);
    if (*count >= 0 && *count <= most)
        return 0;
    return gs_fail(err, GS_ERROR_USAGE, "--%s takes a number from 0 to %" PRId64, flag, most);
}

static int parse_sizes(const struct gs_call *call, struct gs_viz_request *request,
                       struct gs_error *err)
{
    if (read_count(call, "width", MOST_WIDTH_PX, &request->width_px, err) ||
        read_count(call, "max-tracks", INT32_MAX, &request->max_tracks, err) ||
        read_count(call, "max-items", INT32_MAX, &request->max_items, err) ||
        read_pixels(call, "min-interval-px", &request->min_interval_px, err) ||
        read_pixels(call, "density-bin-px", &request->density_bin_px, err) ||
        read_pixels(call, "min-label-px", &request->min_label_px, err))
        return -1;
    request->width_px = gs_max(request->width_px, LEAST_WIDTH_PX);
    request->has_density = !gs_call_has(call, "no-density");
    return 0;
}

static const char *spec_text(const struct gs_query *query, size_t index)
{
    static const char *const for_gpus[] = { "gpu:device=all", "cuda-streams:device=all,top=8",
                                            "gaps-overlay:device=all", NULL };
    static const char *const for_hosts[] = { "nvtx", "cuda-api", NULL };

    if (gs_call_has(query->call, "track"))
        return gs_call_text_at(query->call, "track", index);
    for (enum gs_kind kind = 0; kind < GS_WORK_KIND_COUNT; kind++) {
        if (query->trace->events[kind].header.row_count)
            return for_gpus[index];
    }
    return for_hosts[index];
}

int gs_viz_parse(const struct gs_query *query, struct gs_viz_request *request, struct gs_error *err)
{
    const struct gs_call *call = query->call;

    while (spec_text(query, request->spec_count))
        request->spec_count++;
    while (gs_call_text_at(call, "highlight-kernels", request->ranking_count))
        request->ranking_count++;
    request->specs = gs_arena_new(query->arena, struct gs_viz_spec, request->spec_count);
    request->rankings = gs_arena_new(query->arena, struct gs_viz_ranking, request->ranking_count);
    if (query->arena->failed)
        return gs_fail_memory(err);
    for (size_t i = 0; i < request->spec_count; i++) {
        if (parse_spec(spec_text(query, i), &request->specs[i], err))
            return -1;
    }
    for (size_t i = 0; i < request->ranking_count; i++) {
        if (parse_ranking(gs_call_text_at(call, "highlight-kernels", i), &request->rankings[i],
                          err))
            return -1;
    }
    return parse_sizes(call, request, err);
}

bool gs_viz_asks_for(const struct gs_viz_request *request, enum gs_viz_spec_kind kind)
{
    for (size_t i = 0; i < request->spec_count; i++) {
        if (request->specs[i].kind == kind)
            return true;
    }
    return false;
}
