/* A timeline figure, from its request to its file. An *item* is an event on a track, or a gap
 * between events. It is drawn as a *bar*, or, if it is too short to see, merged into a *bin*. */
#ifndef GS_QUERY_VIZ_FIGURE_H
#define GS_QUERY_VIZ_FIGURE_H

#include "base/tuple_set.h"
#include "query/common/filter.h"

enum {
    GS_VIZ_LEFT_PX = 184, /* the tracks' names */
    GS_VIZ_RIGHT_PX = 56, /* their busy shares */
    GS_VIZ_HIGHLIGHT_COLORS = 8,
    /* A bin keeps its time by colour: each kind of GPU work, then each highlight's. */
    GS_VIZ_COLORS = GS_WORK_KIND_COUNT + GS_VIZ_HIGHLIGHT_COLORS,
    GS_VIZ_GAP = GS_KIND_COUNT, /* the kind of a bar of idle time */
};

enum gs_viz_spec_kind {
    GS_VIZ_SPEC_GPU,
    GS_VIZ_SPEC_STREAMS,
    GS_VIZ_SPEC_STREAM,
    GS_VIZ_SPEC_CALLS,
    GS_VIZ_SPEC_RANGES,
    GS_VIZ_SPEC_GAPS,
    GS_VIZ_SPEC_KIND_COUNT
};

/* One --track. A selector that was left out, or is "all", is GS_NONE. */
struct gs_viz_spec {
    const char *text;
    enum gs_viz_spec_kind kind;
    int64_t pid, rank, device, stream, top, depth;
};

enum gs_viz_metric {
    GS_VIZ_BY_TOTAL,
    GS_VIZ_BY_COUNT,
    GS_VIZ_BY_LONGEST,
};

/* One --highlight-kernels. */
struct gs_viz_ranking {
    const char *text;
    int64_t top;
    bool by_instance;
    enum gs_viz_metric metric;
};

struct gs_viz_request {
    int64_t width_px, max_tracks, max_items;
    double min_interval_px, density_bin_px, min_label_px;
    bool has_density;
    struct gs_viz_spec *specs;
    struct gs_viz_ranking *rankings;
    size_t spec_count, ranking_count;
};

/* In the order in which a device's or process's tracks are drawn. */
enum gs_viz_track_kind {
    GS_VIZ_GROUP,
    GS_VIZ_SUMMARY,
    GS_VIZ_STREAM,
    GS_VIZ_RANGES,
    GS_VIZ_CALLS,
};

struct gs_viz_track {
    enum gs_viz_track_kind kind;
    int64_t process, device, stream; /* indexes in the trace, or GS_NONE */
    int64_t depth;                   /* of its ranges, from 1 */
    int64_t item_count, busy_ns;     /* in the window; overlapping work counts once */
    int64_t turn;                    /* when it was chosen, from 1; 0 if it was not */
    bool is_drawn;                   /* true for all until they are chosen */
    bool has_gaps;
    bool missed_top;         /* a ranking of streams passed it over */
    const char *key, *label; /* once it is chosen */
};

struct gs_viz_bar {
    int64_t track;
    struct gs_span span; /* cut to the window */
    int64_t position;    /* in the events of its kind; for a range, in the scopes */
    int kind;
};

struct gs_viz_bin {
    int64_t track, number;
    int64_t count;   /* items that start in it; 0 if it has only the end of an earlier one */
    int64_t busy_ns; /* covered by them. On a summary, only where no earlier bar covers it too */
    int64_t idle_ns; /* of the gaps among them */
    int64_t ns[GS_VIZ_COLORS];
};

typedef GS_VECTOR(struct gs_viz_bar) gs_viz_bars;
typedef GS_VECTOR(struct gs_viz_bin) gs_viz_bins;

/* How finely items are drawn. A bin is at least as long as any item in it. */
struct gs_viz_grain {
    int64_t least_bar_ns, bin_ns;
    size_t most_bars; /* the longest are kept */
};

struct gs_viz_highlight {
    const char *key;
    int64_t rank;
    const char *color, *label, *full_name, *scope, *metric;
    int64_t score, score_total, total_duration_ns, instance_count, max_duration_ns;
    const char *row_id;
    int64_t position; /* of the kernel, if it is one alone */
};

struct gs_viz_figure {
    struct gs_query *query;
    struct gs_filter filter;
    struct gs_viz_request request;
    struct gs_span window;

    /* Every track that could be drawn: the streams, then as the functions below say. */
    GS_VECTOR(struct gs_viz_track) tracks;
    GS_VECTOR(struct gs_viz_track *) drawn; /* from the top down */
    int64_t omitted_track_count;
    int64_t quiet_stream_count;                /* with work, but not among the top */
    size_t range_tracks[GS_DEEPEST_RANGE + 1]; /* by depth: the first of them, or 0 */
    /* For each scope, a bit for each device that it launched on, from its process's first. */
    uint64_t *scope_devices;

    struct gs_viz_grain grain;
    gs_viz_bars bars; /* by track, then time, as are the bins */
    gs_viz_bins bins;

    GS_VECTOR(struct gs_viz_highlight) highlights;
    int32_t *label_highlights;             /* by label: an index plus one, or 0 */
    struct gs_tuple_map kernel_highlights; /* by position: an index */

    int64_t item_count, merged_count, merged_ns, bin_count, omitted_count;
    int64_t suppressed_label_count, truncated_label_count;
};

static inline size_t gs_viz_summary_track(const struct gs_trace *trace, int64_t device)
{
    return trace->streams.count + (size_t)device;
}

static inline size_t gs_viz_group_track(const struct gs_trace *trace, int64_t device)
{
    return gs_viz_summary_track(trace, device) + trace->devices.count;
}

static inline size_t gs_viz_calls_track(const struct gs_trace *trace, int64_t process)
{
    return trace->streams.count + 2 * trace->devices.count + (size_t)process;
}

static inline double gs_viz_px_per_ns(const struct gs_viz_figure *figure)
{
    return (double)(figure->request.width_px - GS_VIZ_LEFT_PX - GS_VIZ_RIGHT_PX) /
           (double)(figure->window.end - figure->window.start);
}

/* request.c */
int gs_viz_parse(const struct gs_query *query, struct gs_viz_request *request,
                 struct gs_error *err);
bool gs_viz_asks_for(const struct gs_viz_request *request, enum gs_viz_spec_kind kind);

/* tracks.c. Choosing needs a sweep first, since it goes by what the window holds. */
int gs_viz_list_tracks(struct gs_viz_figure *figure, struct gs_error *err);
int gs_viz_choose_tracks(struct gs_viz_figure *figure, struct gs_error *err);

/* ranges.c: fills `scope_devices`. */
int gs_viz_place_ranges(struct gs_viz_figure *figure, struct gs_error *err);
/* The device that bit 0 stands for, by process. NULL when memory runs out. */
const int64_t *gs_viz_first_devices(const struct gs_query *query);

/* sweep.c: makes the bars and bins of the drawn tracks at the figure's grain, and their busy_ns. */
int gs_viz_sweep(struct gs_viz_figure *figure, struct gs_error *err);

/* items.c: chooses the tracks, the highlights and the grain, and leaves the items and counters. */
int gs_viz_gather(struct gs_viz_figure *figure, struct gs_error *err);
/* Sorts the bins, and adds up those of one track and number. */
void gs_viz_join_bins(gs_viz_bins *bins);
void gs_viz_keep_longest(gs_viz_bars *bars, size_t count);

/* highlights.c */
int gs_viz_rank_kernels(struct gs_viz_figure *figure, struct gs_error *err);
/* An index in the highlights, or -1. */
int64_t gs_viz_highlight_of(const struct gs_viz_figure *figure, int64_t position, int64_t label);
extern const char *const gs_viz_colors[GS_VIZ_COLORS];

static inline size_t gs_viz_kernel_color(int64_t highlight)
{
    return highlight < 0 ? GS_KERNEL
                         : GS_WORK_KIND_COUNT + (size_t)highlight % GS_VIZ_HIGHLIGHT_COLORS;
}

/* file.c: draws the figure into its file. `path` is as the answer gives it. */
struct gs_viz_file {
    const char *path, *full_path;
    int64_t bytes;
};

int gs_viz_check_output(const struct gs_call *call, struct gs_error *err);
/* With `-o -`, the figure takes the answer's place. */
bool gs_viz_print_if_asked(struct gs_viz_figure *figure);
int gs_viz_write(struct gs_viz_figure *figure, uint64_t request_hash, struct gs_viz_file *file,
                 struct gs_error *err);

/* The last part of a path, which may end in slashes. */
struct gs_slice gs_viz_input_name(const char *path);

/* answer.c */
extern const struct gs_shape gs_viz_data_shape;
int gs_viz_answer(const struct gs_viz_figure *figure, uint64_t request_hash,
                  struct gs_viz_file file, struct gs_error *err);
extern const struct gs_viz_track_words {
    const char *kind, *role;
} gs_viz_track_words[];

#endif
