/* Switches are paired first and cut to the window afterwards, so that a quantum or a wait that
 * crosses its edge counts for the part inside. */
#include "query/metrics/quanta.h"

struct turn {
    int64_t time, lane, cpu, state;
    bool is_in;
};

/* A thread on one CPU. */
struct seat {
    int64_t since; /* GS_NONE while it is not there */
    size_t processor;
    int64_t group; /* unless the axis is the state */
    bool is_counted;
};

struct wait {
    int64_t since, group;
    bool is_open;
};

struct job {
    struct gs_quanta *quanta;
    const struct gs_trace *trace;
    const struct gs_filter *filter;
    struct gs_tuple_set seat_keys, group_keys;
    GS_VECTOR(struct seat) seats;
    struct gs_tuple_map processors; /* by host and CPU: its last switch in the window */
    struct wait *waits;             /* by thread */
};

static int64_t length_inside(const struct gs_filter *filter, int64_t start, int64_t end)
{
    return gs_max(gs_min(end, filter->to) - gs_max(start, filter->from), 0);
}

/* -1 when memory runs out. */
static int64_t group_of(struct job *job, const struct turn *turn, int64_t key)
{
    int64_t group = gs_tuple_add(&job->group_keys, &key);
    struct gs_sched_group fresh = { turn->lane, turn->cpu, turn->state, GS_NO_SPAN };

    return (size_t)group == job->quanta->groups.count &&
                   !gs_vector_push(&job->quanta->groups, fresh)
               ? -1
               : group;
}

/* NULL when memory runs out. */
static struct seat *seat_of(struct job *job, const struct turn *turn)
{
    const struct gs_lane *lane = &job->trace->lanes.items[turn->lane];
    int64_t key[] = { lane->thread_index, turn->cpu };
    int64_t known = gs_tuple_find_fixed(&job->seat_keys, key, GS_COUNT(key));

    if (known >= 0)
        return &job->seats.items[known];

    const int64_t *last =
        gs_tuple_map_at(&job->processors,
                        (int64_t[]){ gs_lane_process(job->trace, lane)->host, turn->cpu }, GS_NONE);

    if (!last)
        return NULL;

    struct seat seat = { GS_NONE, (size_t)(last - job->processors.values.items) };

    if (job->quanta->axis != GS_SCHED_BY_STATE)
        seat.group = group_of(job, turn,
                              job->quanta->axis == GS_SCHED_BY_CPU ? (int64_t)seat.processor
                                                                   : lane->thread_index);
    if (seat.group < 0 || gs_tuple_add(&job->seat_keys, key) < 0 ||
        !gs_vector_push(&job->seats, seat))
        return NULL;
    return &job->seats.items[job->seats.count - 1];
}

static void count_switch(struct job *job, const struct turn *turn, const struct seat *seat)
{
    struct gs_quanta *quanta = job->quanta;
    int64_t *last = &job->processors.values.items[seat->processor];

    quanta->switches++;
    quanta->without_state += gs_or(gs_trace_label(job->trace, turn->state)->code, 0) == 0;
    quanta->span = gs_span_join(quanta->span, (struct gs_span){ turn->time, turn->time });
    if (*last != GS_NONE)
        quanta->per_cpu_max_gap_ns = gs_max(quanta->per_cpu_max_gap_ns, turn->time - *last);
    *last = turn->time;
}

static int add_quantum(struct job *job, int64_t group, struct gs_span time, struct gs_error *err)
{
    struct gs_quanta *quanta = job->quanta;
    struct gs_buckets buckets = quanta->metrics->buckets;
    struct gs_sched_group *totals = &quanta->groups.items[group];
    int64_t start = gs_max(time.start, job->filter->from), end = gs_min(time.end, job->filter->to);

    totals->on_cpu_ns = gs_add_total(totals->on_cpu_ns, end - start);
    totals->quanta++;
    while (buckets.width != GS_NONE && start < end) {
        int64_t number = gs_bucket_of(buckets, start);
        int64_t edge = gs_min(gs_bucket_start(buckets, number) + buckets.width, end);

        if (gs_cpu_buckets_add(&quanta->buckets, number, group, edge - start, err))
            return -1;
        start = edge;
    }
    return 0;
}

/* A wait ends on any CPU, even one that --cpu leaves out. */
static void end_wait(struct job *job, const struct turn *turn, struct wait *wait)
{
    if (wait->is_open && turn->is_in) {
        int64_t *total = &job->quanta->groups.items[wait->group].waiting_ns;

        *total = gs_add_total(*total, length_inside(job->filter, wait->since, turn->time));
    }
    wait->is_open = false;
}

static int take_turn(struct job *job, const struct turn *turn, struct gs_error *err)
{
    struct gs_quanta *quanta = job->quanta;
    struct wait *wait = &job->waits[job->trace->lanes.items[turn->lane].thread_index];
    struct gs_span instant = { turn->time, turn->time };

    end_wait(job, turn, wait);
    if (!gs_cpu_scope_passes(quanta->scope, turn->lane, turn->cpu))
        return 0;

    struct seat *seat = seat_of(job, turn);
    bool by_state = quanta->axis == GS_SCHED_BY_STATE;
    int64_t group = !seat                      ? -1
                    : by_state && !turn->is_in ? group_of(job, turn, turn->state)
                                               : seat->group;

    if (group < 0)
        return gs_fail_memory(err);

    int64_t since = seat->since;
    bool is_inside = gs_in_window(job->filter, turn->time, turn->time);
    bool ends_quantum =
        !turn->is_in && since != GS_NONE && gs_in_window(job->filter, since, turn->time);

    seat->since = turn->is_in ? turn->time : GS_NONE;
    quanta->unpaired += turn->is_in == (since != GS_NONE);
    quanta->whole_span = gs_span_join(quanta->whole_span, instant);
    if (is_inside)
        count_switch(job, turn, seat);
    if (by_state && turn->is_in)
        return 0;

    struct gs_sched_group *totals = &quanta->groups.items[group];

    totals->span = gs_span_join(totals->span, instant);
    totals->departures += is_inside && !turn->is_in;
    totals->threads += (is_inside || ends_quantum) && !seat->is_counted;
    seat->is_counted |= is_inside || ends_quantum;
    *wait = (struct wait){ turn->time, group, by_state };
    return ends_quantum ? add_quantum(job, group, (struct gs_span){ since, turn->time }, err) : 0;
}

static int take_block(struct job *job, size_t block, struct gs_error *err)
{
    const struct gs_table *table = &job->trace->logs[GS_SWITCH_LOG];
    int64_t times[GS_BLOCK_ROWS], lanes[GS_BLOCK_ROWS], cpus[GS_BLOCK_ROWS], states[GS_BLOCK_ROWS],
        ways[GS_BLOCK_ROWS];

    gs_table_read(table, block, GS_COL_START, times);
    gs_table_read(table, block, GS_COL_LANE, lanes);
    gs_table_read(table, block, GS_COL_CPU, cpus);
    gs_table_read(table, block, GS_COL_LABEL, states);
    gs_table_read(table, block, GS_COL_VALUE, ways);
    if (gs_part_is_damaged(table->part))
        return 0; /* the verb runs again */
    for (size_t i = 0, rows = gs_table_block_rows(table, block); i < rows; i++) {
        if (ways[i] == GS_NONE)
            job->quanta->unpaired++;
        else if (take_turn(job, &(struct turn){ times[i], lanes[i], cpus[i], states[i], ways[i] },
                           err))
            return -1;
    }
    return 0;
}

int gs_quanta_count(struct gs_quanta *quanta, struct gs_error *err)
{
    const struct gs_trace *trace = quanta->metrics->query->samples;
    struct job job = {
        quanta,
        trace,
        &quanta->metrics->filter,
        .seat_keys.width = 2,
        .group_keys.width = 1,
        .processors.keys.width = 2,
        .waits = calloc((size_t)trace->facts.thread_count + 1, sizeof(*job.waits)),
    };
    int rc = job.waits ? 0 : gs_fail_memory(err);

    quanta->span = quanta->whole_span = GS_NO_SPAN;
    quanta->per_cpu_max_gap_ns = GS_NONE;
    for (size_t block = 0; !rc && block < trace->logs[GS_SWITCH_LOG].header.block_count; block++)
        rc = take_block(&job, block, err);
    for (size_t i = 0; i < job.seats.count; i++)
        quanta->unpaired += job.seats.items[i].since != GS_NONE;
    gs_tuple_set_free(&job.seat_keys);
    gs_tuple_set_free(&job.group_keys);
    gs_tuple_map_free(&job.processors);
    gs_vector_free(&job.seats);
    free(job.waits);
    return rc;
}

void gs_quanta_free(struct gs_quanta *quanta)
{
    gs_vector_free(&quanta->groups);
    gs_cpu_buckets_free(&quanta->buckets);
}
