#include "import/perfetto/pairing.h"

struct edge {
    int64_t time, number;
    int64_t slice; /* GS_NONE for an end */
    int64_t losses;
};

struct track {
    GS_VECTOR(struct edge) open;
    GS_VECTOR(struct edge) held; /* to be sorted */
    int64_t stray_ends;
    struct edge last;
    uint64_t last_sequence;
    bool goes_back; /* in time, somewhere */
    bool is_odd;    /* its order in the file does not pair it for certain */
};

struct job {
    struct perfetto_pairing *pairing;
    GS_VECTOR(struct track) tracks;
    perfetto_visit_fn *visit;
    void *user;
};

static bool needs_sorting(const struct track *track)
{
    return track->goes_back && track->is_odd;
}

/* False when memory runs out. */
static bool pair(struct perfetto_pairing *pairing, struct track *track, struct edge edge)
{
    if (edge.slice != GS_NONE)
        return gs_vector_push(&track->open, edge);
    if (!track->open.count) {
        track->stray_ends++;
        return true;
    }

    const struct edge *begin = &track->open.items[--track->open.count];

    /* With packets lost in between, this may be the end of some other slice. */
    if (begin->losses != edge.losses)
        return true;
    pairing->ends.items[begin->slice] = edge.time;
    if (begin->slice == pairing->watched_slice)
        pairing->watched_end = edge.number;
    return true;
}

static bool is_edge(const struct perfetto_event *event)
{
    return event->type == PERFETTO_BEGIN || event->type == PERFETTO_END;
}

static struct edge edge_of(const struct perfetto_event *event)
{
    return (struct edge){ event->time, event->number,
                          event->type == PERFETTO_BEGIN ? event->slice : GS_NONE,
                          event->writer.losses };
}

static void judge_order(struct track *track, struct edge edge, uint64_t sequence)
{
    bool is_end = edge.slice == GS_NONE;
    bool goes_back = track->last.number && edge.time != GS_NONE && edge.time < track->last.time;

    track->goes_back |= goes_back;
    track->is_odd |= (is_end && (goes_back || !track->open.count)) ||
                     (track->open.count && sequence != track->last_sequence);
    track->last = edge;
    track->last_sequence = sequence;
}

static int pair_in_file_order(void *user, const struct perfetto_walk *walk,
                              const struct perfetto_event *event, struct gs_error *err)
{
    struct job *job = user;

    if (is_edge(event)) {
        if (!gs_vector_extend(&job->tracks, event->track + 1) ||
            (event->type == PERFETTO_BEGIN && !gs_vector_push(&job->pairing->ends, GS_NONE)))
            return gs_fail_memory(err);

        struct track *track = &job->tracks.items[event->track];

        judge_order(track, edge_of(event), event->writer.sequence);
        if (!pair(job->pairing, track, edge_of(event)))
            return gs_fail_memory(err);
    }
    return job->visit ? job->visit(job->user, walk, event, err) : 0;
}

static int hold(void *user, const struct perfetto_walk *walk, const struct perfetto_event *event,
                struct gs_error *err)
{
    struct job *job = user;

    (void)walk;
    /* The file may have grown since. */
    if (!is_edge(event) || event->track >= job->tracks.count ||
        (event->type == PERFETTO_BEGIN && (size_t)event->slice >= job->pairing->ends.count))
        return 0;

    struct track *track = &job->tracks.items[event->track];

    if (!needs_sorting(track))
        return 0;
    if (event->type == PERFETTO_BEGIN) {
        job->pairing->ends.items[event->slice] = GS_NONE;
        if (event->slice == job->pairing->watched_slice)
            job->pairing->watched_end = 0;
    }
    return event->time == GS_NONE || gs_vector_push(&track->held, edge_of(event))
               ? 0
               : gs_fail_memory(err);
}

static int compare_edges(const void *a, const void *b)
{
    const struct edge *x = a, *y = b;

    return x->time != y->time ? gs_compare(x->time, y->time) : gs_compare(x->number, y->number);
}

static int walk_with(struct job *job, struct perfetto_file *file, const char *stage,
                     perfetto_visit_fn *visit, struct gs_error *err)
{
    struct perfetto_walk walk;
    int rc = perfetto_walk(&walk, file, stage, visit, job, err);

    perfetto_walk_free(&walk);
    return rc;
}

static int pair_by_time(struct job *job, struct perfetto_file *file, struct gs_error *err)
{
    if (walk_with(job, file, "Sorting slices", hold, err))
        return -1;
    for (size_t i = 0; i < job->tracks.count; i++) {
        struct track *track = &job->tracks.items[i];

        if (!needs_sorting(track))
            continue;
        track->open.count = 0;
        track->stray_ends = 0;
        gs_vector_sort(&track->held, compare_edges);
        for (size_t at = 0; at < track->held.count; at++) {
            if (!pair(job->pairing, track, track->held.items[at]))
                return gs_fail_memory(err);
        }
    }
    return 0;
}

int perfetto_pair(struct perfetto_pairing *pairing, struct perfetto_file *file,
                  perfetto_visit_fn *visit, void *user, struct gs_error *err)
{
    struct job job = { pairing, .visit = visit, .user = user };
    int rc = walk_with(&job, file, "Pairing slices", pair_in_file_order, err);
    bool is_paired = true;

    for (size_t i = 0; i < job.tracks.count; i++)
        is_paired &= !needs_sorting(&job.tracks.items[i]);
    if (!rc && !is_paired)
        rc = pair_by_time(&job, file, err);
    for (size_t i = 0; i < job.tracks.count; i++) {
        pairing->stray_ends += job.tracks.items[i].stray_ends;
        gs_vector_free(&job.tracks.items[i].open);
        gs_vector_free(&job.tracks.items[i].held);
    }
    gs_vector_free(&job.tracks);
    return rc;
}
