/* Finds each call's innermost range. Stretches of calls are independent: each starts from the
 * ranges that the table's bounds say are open, so they run in parallel. */
#include "trace/nesting.h"
#include "trace/open_ranges.h"
#include "trace/range_walk.h"
#include "trace/store/table_writer.h"

#define CALL_LINKS \
    (GS_COLUMN(RANGE) | GS_COLUMN(PATH) | GS_COLUMN(BORROWED_RANGE) | GS_COLUMN(BORROWED_PATH))

enum {
    LEAST_STRETCH_BLOCKS = 32,
    MOST_STRETCHES = 256, /* each one revisits the long ranges */
};

struct job {
    const struct gs_trace *trace;
    const struct gs_links *links;
    const struct gs_table *calls; /* or, in a projected trace, work */
    struct gs_table_writer *writer;
    size_t stretch_blocks;
};

struct sweep {
    const struct job *job;
    struct gs_range_walk walk;
    struct gs_cursor paths;
    /* Used as stacks, in the order of opening: one for each thread, then one for each process. */
    gs_open_ranges *stacks;
    int64_t range[2][GS_BLOCK_ROWS], path[2][GS_BLOCK_ROWS]; /* the thread's own, then borrowed */
};

static void drop_closed(gs_open_ranges *stack, int64_t now)
{
    while (stack->count && stack->items[stack->count - 1].end < now)
        stack->count--;
}

static gs_open_ranges *process_stack(const struct sweep *sweep, const struct gs_lane *lane)
{
    return &sweep->stacks[sweep->job->trace->facts.thread_count + lane->place.process];
}

static bool open_ranges_until(struct sweep *sweep, int64_t now)
{
    struct gs_range_walk *walk = &sweep->walk;

    for (; gs_range_walk_reached(walk, now); gs_range_walk_next(walk)) {
        struct gs_open_range range = { gs_range_walk_end(walk), gs_range_walk_position(walk) };

        if (range.end < now)
            continue;
        range.payload = gs_cursor_get(&sweep->paths, range.number);
        if (range.payload == GS_NONE)
            continue; /* a mark */

        const struct gs_lane *lane = &sweep->job->trace->lanes.items[walk->lane[walk->at]];
        gs_open_ranges *own = &sweep->stacks[lane->thread_index],
                       *shared = process_stack(sweep, lane);

        drop_closed(own, now);
        drop_closed(shared, now);
        if (!gs_vector_push(own, range) || !gs_vector_push(shared, range))
            return false;
    }
    return true;
}

static const struct gs_open_range *innermost(gs_open_ranges *stack, int64_t start, int64_t end)
{
    size_t above = stack->count;

    while (above > 0 && stack->items[above - 1].end < end)
        above--;

    /* Closed ranges that lie under an open one go too, or every later call would pass them again.
     */
    size_t kept = above;

    for (size_t at = above; at < stack->count; at++) {
        if (stack->items[at].end >= start)
            stack->items[kept++] = stack->items[at];
    }
    stack->count = kept;
    return above ? &stack->items[above - 1] : NULL;
}

static bool enclose_block(struct sweep *sweep, size_t block)
{
    const struct gs_trace *trace = sweep->job->trace;
    const struct gs_table *calls = sweep->job->calls;
    int64_t start[GS_BLOCK_ROWS], duration[GS_BLOCK_ROWS], lane[GS_BLOCK_ROWS];
    size_t rows = gs_table_block_rows(calls, block);

    gs_table_read(calls, block, GS_COL_START, start);
    gs_table_read(calls, block, GS_COL_DURATION, duration);
    gs_table_read(calls, block, GS_COL_LANE, lane);
    for (size_t i = 0; i < rows; i++) {
        const struct gs_lane *where = &trace->lanes.items[lane[i]];
        int64_t end = start[i] + duration[i];

        if (!open_ranges_until(sweep, start[i]))
            return false;

        const struct gs_open_range *own =
            innermost(&sweep->stacks[where->thread_index], start[i], end);
        const struct gs_open_range *borrowed =
            own ? NULL : innermost(process_stack(sweep, where), start[i], end);

        sweep->range[0][i] = own ? own->number : GS_NONE;
        sweep->path[0][i] = own ? own->payload : GS_NONE;
        sweep->range[1][i] = borrowed ? borrowed->number : GS_NONE;
        sweep->path[1][i] = borrowed ? borrowed->payload : GS_NONE;
    }
    return true;
}

static int enclose_stretch(void *user, size_t task, size_t worker, struct gs_error *err)
{
    const struct job *job = user;
    const struct gs_table *calls = job->calls;
    size_t first = task * job->stretch_blocks;
    size_t end = gs_min_size(first + job->stretch_blocks, calls->header.block_count);
    size_t stack_count = (size_t)job->trace->facts.thread_count + job->trace->processes.count;
    struct sweep sweep = { job, .paths = gs_cursor_on(&job->links->scope_links, GS_COL_PATH),
                           .stacks = calloc(stack_count, sizeof(*sweep.stacks)) };
    struct gs_rows rows = { .columns = {
                                [GS_COL_RANGE] = sweep.range[0],
                                [GS_COL_PATH] = sweep.path[0],
                                [GS_COL_BORROWED_RANGE] = sweep.range[1],
                                [GS_COL_BORROWED_PATH] = sweep.path[1],
                            } };
    int rc = 0;

    if (!sweep.stacks)
        return gs_fail_memory(err);
    gs_range_walk_begin(&sweep.walk, &job->links->scopes,
                        gs_table_chunk(calls, first, GS_COL_START).least, INT64_MAX);
    for (size_t block = first; !rc && block < end; block++) {
        rows.count = gs_table_block_rows(calls, block);
        rc = enclose_block(&sweep, block)
                 ? gs_table_put_block(job->writer, worker, block, &rows, err)
                 : gs_fail_memory(err);
    }
    for (size_t i = 0; i < stack_count; i++)
        gs_vector_free(&sweep.stacks[i]);
    free(sweep.stacks);
    return rc;
}

int gs_enclose(const struct gs_trace *trace, const struct gs_links *links, enum gs_kind kind,
               const struct gs_context *context, struct gs_part_writer *part,
               struct gs_table *enclosures, struct gs_error *err)
{
    size_t block_count = trace->events[kind].header.block_count;
    uint32_t section = (kind == GS_CALL ? GS_SECTION_LINKS : GS_SECTION_ENCLOSURES) + kind;
    struct job job = { trace, links, &trace->events[kind],
                       gs_table_writer_new(part, context, CALL_LINKS, GS_BY_BLOCK),
                       gs_max_size(LEAST_STRETCH_BLOCKS, block_count / MOST_STRETCHES) };

    if (!job.writer)
        return gs_fail_memory(err);

    int rc = gs_parallel_for(context, "Placing calls in ranges",
                             (block_count + job.stretch_blocks - 1) / job.stretch_blocks,
                             enclose_stretch, &job, err);

    if (!rc)
        rc = gs_table_finish(job.writer, section, enclosures, err);
    gs_table_writer_free(job.writer);
    return rc;
}
