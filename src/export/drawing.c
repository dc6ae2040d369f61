#include "export/drawing.h"

#define SECOND INT64_C(1000000000)

/* The next event of one kind. */
struct head {
    struct gs_event_reader reader;
    struct gs_cursor calls;
    int64_t start, duration;
};

struct walk {
    struct gs_export_job *job;
    struct head heads[GS_KIND_COUNT];
    struct gs_tracks tracks;
    struct gs_buffer name;
    struct gs_cursor call_starts;
    uint64_t *has_work; /* a bit for each call */
    /* For a call with several pieces of work: their number, and once it is drawn, the next flow. */
    struct gs_tuple_map crowded;
    int64_t next_crowded_flow;
    struct gs_drawn event;
};

void gs_choose_base_time(struct gs_export_job *job, int64_t latest)
{
    int64_t first = INT64_MAX;

    for (enum gs_kind kind = 0; kind < GS_KIND_COUNT; kind++) {
        int64_t position = gs_export_next(job, kind, 0);

        first = gs_min(first, gs_or(gs_table_get(&job->trace->events[kind], position, GS_COL_START),
                                    INT64_MAX));
    }
    job->base_time = first == INT64_MAX || (first >= 0 && first <= latest)
                         ? 0
                         : first - (first % SECOND + SECOND) % SECOND;
}

static void move_to(const struct walk *walk, struct head *head, int64_t position)
{
    head->reader.position = gs_export_next(walk->job, head->reader.kind, position);
    if (head->reader.position == GS_NONE)
        return;
    head->start = gs_reader_get(&head->reader, GS_COL_START);
    head->duration = gs_reader_get(&head->reader, GS_COL_DURATION);
}

/* The call from which an arrow can lead to this work: one that is chosen, and not later. */
static int64_t flow_source(struct walk *walk, struct head *work)
{
    int64_t call = gs_cursor_get(&work->calls, work->reader.position);

    return gs_export_has(walk->job, GS_CALL, call) &&
                   gs_cursor_get(&walk->call_starts, call) <= work->start
               ? call
               : GS_NONE;
}

static bool count_flows(struct walk *walk, struct head *work)
{
    for (move_to(walk, work, 0); work->reader.position != GS_NONE;
         move_to(walk, work, work->reader.position + 1)) {
        int64_t call = flow_source(walk, work);

        if (call == GS_NONE)
            continue;
        if (walk->has_work[call / 64] >> call % 64 & 1) {
            int64_t *count = gs_tuple_map_at(&walk->crowded, &call, 1);

            if (!count)
                return false;
            ++*count;
        }
        walk->has_work[call / 64] |= UINT64_C(1) << call % 64;
    }
    return true;
}

static void find_flows(struct walk *walk, struct head *head)
{
    struct gs_drawn *event = &walk->event;
    int64_t call = event->kind == GS_CALL                 ? head->reader.position
                   : GS_KIND(event->kind) & GS_WORK_KINDS ? flow_source(walk, head)
                                                          : GS_NONE;

    event->flow_count = call != GS_NONE && walk->has_work[call / 64] >> call % 64 & 1;
    if (!event->flow_count)
        return;

    int64_t crowded = gs_tuple_find(&walk->crowded.keys, &call);

    if (crowded < 0) {
        event->first_flow = call + 1;
    } else if (event->kind == GS_CALL) {
        event->flow_count = walk->crowded.values.items[crowded];
        event->first_flow = walk->crowded.values.items[crowded] = walk->next_crowded_flow;
        walk->next_crowded_flow += event->flow_count;
    } else {
        event->first_flow = walk->crowded.values.items[crowded]++;
    }
}

/* Of events that start together, a call precedes its work, and a parent its children. */
static bool precedes(const struct head *a, const struct head *b)
{
    bool a_on_host = !(GS_KIND(a->reader.kind) & GS_DEVICE_KINDS);
    bool b_on_host = !(GS_KIND(b->reader.kind) & GS_DEVICE_KINDS);

    if (a->start != b->start)
        return a->start < b->start;
    if (a_on_host != b_on_host)
        return a_on_host;
    return a->duration != b->duration ? a->duration > b->duration : a->reader.kind == GS_RANGE;
}

static struct head *earliest(struct walk *walk)
{
    struct head *first = NULL;

    for (struct head *head = walk->heads; head < walk->heads + GS_KIND_COUNT; head++) {
        if (head->reader.position != GS_NONE && (!first || precedes(head, first)))
            first = head;
    }
    return first;
}

static void find_name(struct walk *walk, struct gs_event_reader *reader)
{
    const struct gs_trace *trace = walk->job->trace;
    struct gs_drawn *event = &walk->event;

    event->label = gs_reader_get(reader, GS_COL_LABEL);
    event->name = gs_label_name(trace, event->label);
    event->is_instant = gs_trace_label(trace, event->label)->flags & GS_LABEL_MARK;
    if (gs_reader_get(reader, GS_COL_SEQUENCE) == GS_NONE &&
        gs_reader_get(reader, GS_COL_OPERATOR) == GS_NONE &&
        gs_reader_get(reader, GS_COL_DETAIL) == GS_NONE)
        return;
    gs_buffer_clear(&walk->name);
    gs_event_full_name(trace, gs_event_at(trace, reader->kind, reader->position), &walk->name);
    event->name = gs_buffer_text(&walk->name);
    event->label = GS_NONE;
}

/* False when memory runs out. */
static bool describe(struct walk *walk, struct head *head)
{
    const struct gs_trace *trace = walk->job->trace;
    const struct gs_lane *lane =
        &trace->lanes.items[gs_or(gs_reader_get(&head->reader, GS_COL_LANE), 0)];
    struct gs_drawn *event = &walk->event;
    int64_t known_tracks = walk->tracks.count;

    event->kind = head->reader.kind;
    event->time = (uint64_t)head->start - (uint64_t)walk->job->base_time;
    event->duration = (uint64_t)head->duration;
    event->track = gs_tracks_place(&walk->tracks, event->kind, lane,
                                   (struct gs_span){ head->start, head->start + head->duration });
    event->is_first_on_track = walk->tracks.count > known_tracks;
    find_name(walk, &head->reader);
    find_flows(walk, head);
    gs_list_arguments(trace, &head->reader, lane, event);
    return event->track && !walk->name.failed;
}

static bool begin(struct walk *walk, struct gs_export_job *job)
{
    int64_t call_limit = gs_position_limit(job, GS_CALL);

    walk->job = job;
    walk->tracks.keys.width = GS_TRACK_KEY_WIDTH;
    walk->crowded.keys.width = 1;
    walk->next_crowded_flow = call_limit + 1;
    walk->call_starts = gs_cursor_on(&job->trace->events[GS_CALL], GS_COL_START);
    walk->has_work = calloc((size_t)call_limit / 64 + 1, sizeof(*walk->has_work));
    for (enum gs_kind kind = 0; walk->has_work && kind < GS_KIND_COUNT; kind++) {
        struct head *head = &walk->heads[kind];

        head->reader.kind = kind;
        head->calls = gs_cursor_on(&job->links->of[kind], GS_COL_CALL);
        for (enum gs_column column = 0; column < GS_COLUMN_COUNT; column++)
            head->reader.columns[column] = gs_cursor_on(&job->trace->events[kind], column);
        if (GS_KIND(kind) & GS_WORK_KINDS && !count_flows(walk, head))
            return false;
        move_to(walk, head, 0);
    }
    return walk->has_work;
}

static int draw_all(struct walk *walk, gs_draw_fn *draw, void *user, struct gs_error *err)
{
    for (struct head *head = earliest(walk); head; head = earliest(walk)) {
        if (!describe(walk, head))
            return gs_fail_memory(err);
        if (!draw(user, &walk->event))
            return 0;
        if (gs_export_step(walk->job, 1, err))
            return -1;
        move_to(walk, head, head->reader.position + 1);
    }
    return 0;
}

int gs_draw_events(struct gs_export_job *job, gs_draw_fn *draw, void *user, struct gs_error *err)
{
    struct walk *walk = gs_arena_new(job->arena, struct walk, 1);

    if (!walk)
        return gs_fail_memory(err);

    int rc = begin(walk, job) ? draw_all(walk, draw, user, err) : gs_fail_memory(err);

    job->extra_tracks = walk->tracks.count - (int64_t)walk->tracks.families.count;
    gs_tracks_free(&walk->tracks);
    gs_tuple_map_free(&walk->crowded);
    gs_buffer_free(&walk->name);
    free(walk->has_work);
    return rc;
}
