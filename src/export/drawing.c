#include "export/drawing.h"

#include "export/columns.h"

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
    struct gs_arena texts;
    struct gs_cursor call_starts;
    uint64_t *has_work; /* a bit for each call */
    /* For each block. Calls number their flows, and where blocks end depends on the threads. */
    int64_t *calls_before;
    /* For a call with several pieces of work: their number, and once it is drawn, the next flow. */
    struct gs_tuple_map crowded;
    int64_t next_crowded_flow;
    struct gs_drawn event;
};

/* 0 if no event is chosen. */
static int64_t first_start(const struct gs_export_job *job)
{
    int64_t first = INT64_MAX;

    for (enum gs_kind kind = 0; kind < GS_KIND_COUNT; kind++) {
        int64_t position = gs_export_next(job, kind, 0);

        first = gs_min(first, gs_or(gs_table_get(&job->trace->events[kind], position, GS_COL_START),
                                    INT64_MAX));
    }
    return first == INT64_MAX ? 0 : first;
}

/* No event is moved to time 0, where GPU work without a length would read as untimed. */
void gs_choose_base_time(struct gs_export_job *job, int64_t latest)
{
    int64_t first = first_start(job), before = first - 1;

    job->header.base_time =
        first >= 0 && first <= latest ? 0 : before - (before % SECOND + SECOND) % SECOND;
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
        event->first_flow = walk->calls_before[call / GS_BLOCK_ROWS] + call % GS_BLOCK_ROWS + 1;
    } else if (event->kind == GS_CALL) {
        event->flow_count = walk->crowded.values.items[crowded];
        event->first_flow = walk->crowded.values.items[crowded] = walk->next_crowded_flow;
        walk->next_crowded_flow += event->flow_count;
    } else {
        event->first_flow = walk->crowded.values.items[crowded]++;
    }
}

static int outerness(const struct head *head)
{
    static const int ranks[GS_KIND_COUNT] = { [GS_RANGE] = 3, [GS_PYTHON] = 2, [GS_OPERATOR] = 1 };

    return ranks[head->reader.kind];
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
    return a->duration != b->duration ? a->duration > b->duration : outerness(a) > outerness(b);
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

/* False when memory runs out. */
static bool describe(struct walk *walk, struct head *head)
{
    const struct gs_trace *trace = walk->job->trace;
    struct gs_event_reader *reader = &head->reader;
    const struct gs_lane *lane = &trace->lanes.items[gs_or(gs_reader_get(reader, GS_COL_LANE), 0)];
    struct gs_drawn *event = &walk->event;
    int64_t known_tracks = walk->tracks.count;

    event->kind = reader->kind;
    event->label = gs_reader_get(reader, GS_COL_LABEL);
    event->name = gs_label_name(trace, event->label);
    event->time = (uint64_t)head->start - (uint64_t)walk->job->header.base_time;
    event->duration = (uint64_t)head->duration;
    event->is_instant =
        !event->duration && (gs_trace_label(trace, event->label)->flags & GS_LABEL_MARK ||
                             event->kind == GS_ALLOC || event->kind == GS_COUNTER);
    event->value =
        event->kind == GS_COUNTER ? gs_column_to_real(gs_reader_get(reader, GS_COL_VALUE)) : NAN;
    /* A value that cannot be plotted is drawn as any other event is. */
    event->track = gs_tracks_place(
        &walk->tracks, isfinite(event->value) ? GS_TRACK_COUNTER : gs_track_role_of(event->kind),
        lane, event->label, (struct gs_span){ head->start, head->start + head->duration });
    if (!event->track)
        return false;
    event->is_first_on_track = walk->tracks.count > known_tracks;
    find_flows(walk, head);
    gs_arena_reset(&walk->texts);
    gs_list_arguments(reader, event, &walk->texts);
    return !walk->texts.failed;
}

static bool count_calls(struct walk *walk)
{
    const struct gs_table *calls = &walk->job->trace->events[GS_CALL];
    int64_t count = 0;

    walk->calls_before = gs_arena_new(walk->job->arena, int64_t, calls->header.block_count + 1);
    for (size_t block = 0; walk->calls_before && block < calls->header.block_count; block++) {
        walk->calls_before[block] = count;
        count += (int64_t)gs_table_block_rows(calls, block);
    }
    walk->next_crowded_flow = count + 1;
    return walk->calls_before;
}

static bool begin(struct walk *walk, struct gs_export_job *job)
{
    int64_t call_limit = gs_position_limit(job, GS_CALL);

    walk->job = job;
    walk->tracks.keys.width = GS_TRACK_KEY_WIDTH;
    walk->crowded.keys.width = 1;
    walk->call_starts = gs_cursor_on(&job->trace->events[GS_CALL], GS_COL_START);
    walk->has_work = calloc((size_t)call_limit / 64 + 1, sizeof(*walk->has_work));
    for (enum gs_kind kind = 0; walk->has_work && kind < GS_KIND_COUNT; kind++) {
        struct head *head = &walk->heads[kind];

        head->reader.kind = kind;
        head->reader.relation = gs_relation_of(kind);
        head->reader.rows = (struct gs_relation_rows){ job->trace, job->links, kind };
        head->calls = gs_cursor_on(&job->links->of[kind], GS_COL_CALL);
        for (enum gs_column column = 0; column < GS_COLUMN_COUNT; column++)
            head->reader.columns[column] = gs_cursor_on(&job->trace->events[kind], column);
        if (GS_KIND(kind) & GS_WORK_KINDS && !count_flows(walk, head))
            return false;
        move_to(walk, head, 0);
    }
    return walk->has_work && count_calls(walk);
}

/* They stand at the first event's time, lest they widen the viewer's window. False if the output
 * has failed. */
static bool draw_facts(struct walk *walk, gs_draw_fn *draw, void *user)
{
    const struct gs_export_job *job = walk->job;
    uint64_t time = (uint64_t)first_start(job) - (uint64_t)job->header.base_time;

    for (size_t id = GS_RELATION_HEADER; id >= GS_FIRST_FACT_RELATION; id--) {
        struct gs_relation relation = gs_relation_of(id);
        struct gs_relation_rows rows = { job->trace, .relation = id, .header = &job->header };

        walk->event = (struct gs_drawn){ GS_KIND_COUNT, relation.name, GS_NONE, time, 0, true };
        for (size_t row = 0; row < gs_fact_count(&rows); row++) {
            gs_list_facts(&rows, &relation, (int64_t)row, &walk->event, &walk->texts);
            if (!draw(user, &walk->event))
                return false;
        }
    }
    return true;
}

static int draw_all(struct walk *walk, gs_draw_fn *draw, void *user, struct gs_error *err)
{
    if (!draw_facts(walk, draw, user))
        return 0;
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
    gs_arena_free(&walk->texts);
    free(walk->has_work);
    return rc;
}
