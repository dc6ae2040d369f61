/* Files one slice's events, which come in order of start, as bars or into bins. Each slice answers
 * for the events that start in it; earlier ones only tell how far time is already covered. */
#ifndef GS_QUERY_VIZ_TALLY_H
#define GS_QUERY_VIZ_TALLY_H

#include "query/viz/figure.h"

/* What is known of one track. */
struct gs_viz_tally {
    int64_t edge; /* the greatest end so far */
    /* The open bin. Until it closes, `busy_ns` lacks the sum of `ns`, and a summary's lacks the
     * counts and `ns` of its streams. */
    struct gs_viz_bin bin;
    int64_t bar_edge, merged_edge; /* the latter only as of the last time that it was needed */
    int64_t busy_ns;               /* in all slices so far, bar the open bin's share */
    /* The rest are a summary's. Plain events only move its edge and note their gaps; what they
     * cover is the remainder. The members lie apart, or compilers pair them in slow vector code. */
    int64_t plain_idle_ns, settled_edge, plain_gap_count;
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

/* Nearly every event of a large trace is short, inside the open bin and after the one before it. */
static inline bool gs_viz_is_plain(const struct gs_viz_tally *tally, int64_t start,
                                   int64_t duration, int64_t bin_end, int64_t least_bar_ns)
{
    return start >= tally->edge && start + duration < bin_end && duration < least_bar_ns;
}

static inline void gs_viz_add_plain(struct gs_viz_tally *tally, int64_t start, int64_t duration,
                                    size_t color)
{
    tally->edge = start + duration;
    tally->bin.count++;
    tally->bin.ns[color] += duration;
}

#endif
