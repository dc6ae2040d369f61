/* Files one slice's events, which come in order of start, as bars or into bins. Each slice answers
 * for the events that start in it; earlier ones only tell how far time is already covered. */
#ifndef GS_QUERY_VIZ_TALLY_H
#define GS_QUERY_VIZ_TALLY_H

#include "query/viz/figure.h"

/* A packed total is nanoseconds, plus this for each thing that it counts. */
#define GS_VIZ_PACKED_ONE (INT64_C(1) << 44)
#define GS_VIZ_MOST_PACKED (INT64_MAX / GS_VIZ_PACKED_ONE)

/* What is known of one track. Nearly every event of a large trace is *plain*: short, inside the
 * open bin, and after the one before it on its track. Those only move `edge` and add to a total. */
struct gs_viz_tally {
    int64_t edge;                 /* the greatest end so far */
    int64_t plain[GS_VIZ_COLORS]; /* a stream's, packed */
    /* The open bin, less its plain events. A summary's also lacks its streams' counts and `ns`. */
    struct gs_viz_bin bin;
    int64_t bar_edge, merged_edge; /* the latter only as of the last time that it was needed */
    int64_t busy_ns;               /* in all slices so far, less plain events in the open bin */
    /* A summary's. Since `settled_edge`, plain events have covered all but `plain_gaps`. */
    int64_t plain_gaps, settled_edge;
    int64_t first_start; /* of its work in the slice, or GS_NONE */
};

/* Where a lane's GPU work goes. */
struct gs_viz_route {
    struct gs_viz_tally *stream, *summary;
};

struct gs_viz_tallies {
    GS_WORKER_ALIGNED const struct gs_viz_figure *figure;
    struct gs_viz_tally *of;     /* by track */
    struct gs_viz_route *routes; /* by lane */
    int64_t slice_start;
    int64_t bin, bin_end;
    int64_t least_kept_ns; /* shorter bars cannot be among the longest */
    gs_viz_bars bars;
    gs_viz_bins bins;
    bool failed; /* memory ran out */
};

/* False when memory runs out. */
bool gs_viz_tallies_init(struct gs_viz_tallies *tallies, const struct gs_viz_figure *figure);
void gs_viz_begin_slice(struct gs_viz_tallies *tallies, int64_t start);
void gs_viz_close_bins(struct gs_viz_tallies *tallies);
/* Takes any event, not yet cut to the window. GPU work also goes on its device's summary. */
void gs_viz_add_event(struct gs_viz_tallies *tallies, struct gs_viz_bar event, size_t color);
/* work.c: takes all of a slice's GPU work. */
void gs_viz_add_work(struct gs_viz_tallies *tallies, struct gs_span slice);
/* Takes a gap in any order. */
void gs_viz_add_gap(struct gs_viz_tallies *tallies, size_t track, struct gs_span gap);

#endif
