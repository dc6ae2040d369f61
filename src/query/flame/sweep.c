/* A thread's open frames stand in the order of their starts, whatever their kinds. They need not
 * nest: PyTorch's annotations outlive the Python call that opens them. So one may leave from the
 * middle, and those above it then move down. */
#include "query/common/name_filter.h"
#include "query/flame/stacking.h"
#include "trace/range_walk.h"

enum {
    MOST_OPEN = 1024,
    BUSY_KINDS = GS_KIND(GS_PYTHON) | GS_KIND(GS_OPERATOR) | GS_KIND(GS_MPI) | GS_KIND(GS_CALL),
    IN_RANGE = GS_KIND(GS_KIND_COUNT), /* a bit beside the kinds */
};

/* Of two with one span, the earlier here is the outer. */
static const enum gs_kind kind_order[] = { GS_PYTHON, GS_RANGE, GS_OPERATOR,
                                           GS_MPI,    GS_CALL,  GS_GPU_RANGE };

struct open_frame {
    int64_t end, label, stack;
    unsigned traits; /* its kind's bit, and maybe IN_RANGE */
    /* These take in the frames below it. */
    unsigned all_traits;
    int64_t least_end;
    uint32_t node;
};

struct thread {
    GS_VECTOR(struct open_frame) frames;
    size_t placed; /* how many of them have their node */
    uint32_t group;
    bool has_group;
    int64_t lane, weighed_until;
};

struct source {
    enum gs_kind kind;
    struct gs_cursor stacks;
    struct gs_range_walk walk;
};

struct flame_sweep {
    struct flame_stacking *stacking;
    const struct gs_trace *trace;
    struct gs_name_filter *ranges;
    struct thread *threads;
    bool is_on_streams;
    int64_t too_deep;
    size_t source_count;
    struct source sources[GS_COUNT(kind_order)];
};

int flame_sweep_new(struct flame_stacking *stacking, unsigned kinds, struct gs_name_filter *ranges,
                    struct flame_sweep **out, struct gs_error *err)
{
    const struct gs_trace *trace = stacking->query->trace;
    struct flame_sweep *sweep = *out = calloc(1, sizeof(*sweep));

    if (!sweep)
        return gs_fail_memory(err);
    sweep->stacking = stacking;
    sweep->trace = trace;
    sweep->ranges = ranges;
    sweep->is_on_streams = kinds & GS_KIND(GS_GPU_RANGE);
    for (size_t i = 0; i < GS_COUNT(kind_order); i++) {
        const struct gs_table *table = &trace->events[kind_order[i]];
        struct source *source = &sweep->sources[sweep->source_count];

        if (!(kinds & GS_KIND(kind_order[i])) || !table->header.row_count)
            continue;
        source->kind = kind_order[i];
        source->stacks = gs_cursor_on(table, GS_COL_STACK);
        gs_range_walk_begin(&source->walk, table, INT64_MIN, INT64_MAX);
        sweep->source_count++;
    }
    sweep->threads = calloc((size_t)trace->facts.thread_count + 1, sizeof(*sweep->threads));
    return sweep->threads ? 0 : gs_fail_memory(err);
}

void flame_sweep_free(struct flame_sweep *sweep)
{
    if (!sweep)
        return;
    for (int64_t i = 0; sweep->threads && i <= sweep->trace->facts.thread_count; i++)
        gs_vector_free(&sweep->threads[i].frames);
    sweep->stacking->too_deep = gs_max(sweep->stacking->too_deep, sweep->too_deep);
    free(sweep->threads);
    free(sweep);
}

/* The last one serves lanes that have no thread. */
static struct thread *thread_of(const struct flame_sweep *sweep, int64_t lane)
{
    size_t index = (size_t)sweep->trace->lanes.items[lane].thread_index;
    struct thread *thread =
        &sweep->threads[gs_min_size(index, (size_t)sweep->trace->facts.thread_count)];

    thread->lane = lane;
    return thread;
}

/* There must be room. */
static void push(struct thread *thread, struct open_frame frame)
{
    struct open_frame *top = &thread->frames.items[thread->frames.count];

    *top = frame;
    top->least_end = thread->frames.count ? gs_min(top[-1].least_end, frame.end) : frame.end;
    top->all_traits = frame.traits | (thread->frames.count ? top[-1].all_traits : 0);
    thread->frames.count++;
}

/* How many frames, from the bottom, all reach that time. */
static size_t count_reaching(const struct thread *thread, int64_t time)
{
    size_t count = thread->frames.count;

    while (count && thread->frames.items[count - 1].least_end < time)
        count--;
    return count;
}

static void close_before(struct thread *thread, int64_t time)
{
    size_t count = thread->frames.count, whole = count_reaching(thread, time);

    thread->frames.count = whole;
    thread->placed = gs_min_size(thread->placed, whole);
    for (size_t i = whole; i < count; i++) {
        if (thread->frames.items[i].end >= time)
            push(thread, thread->frames.items[i]);
    }
}

static uint32_t add_frame(const struct flame_sweep *sweep, const struct thread *thread, size_t at,
                          uint32_t node)
{
    const struct open_frame *frames = thread->frames.items, *frame = &frames[at];
    int64_t outer_stack = GS_NONE;

    for (size_t i = at; frame->stack != GS_NONE && outer_stack == GS_NONE && i-- > 0;) {
        if (frames[i].traits & frame->traits & GS_ALL_KINDS)
            outer_stack = frames[i].stack;
    }
    if (frame->stack != GS_NONE && frame->traits & GS_KIND(GS_OPERATOR))
        node = flame_add_operator_stack(sweep->stacking, node, frame->stack, outer_stack);
    else if (frame->stack != GS_NONE && outer_stack == GS_NONE)
        node = flame_add_callers(sweep->stacking, node, frame->stack, frame->label);
    return flame_add_event(sweep->stacking, node, frame->label);
}

/* The node of the lowest frames. Nodes are made only on demand, as most frames launch nothing. */
static uint32_t place(const struct flame_sweep *sweep, struct thread *thread, size_t count)
{
    struct open_frame *frames = thread->frames.items;

    if (!thread->has_group && !sweep->is_on_streams)
        thread->group = flame_add_group(sweep->stacking, sweep->trace, thread->lane);
    thread->has_group = true;
    for (; thread->placed < count; thread->placed++) {
        size_t at = thread->placed;

        frames[at].node = add_frame(sweep, thread, at, at ? frames[at - 1].node : thread->group);
    }
    return count ? frames[count - 1].node : thread->group;
}

/* The source whose current event opens next, if it does by that time. */
static struct source *next_source(struct flame_sweep *sweep, int64_t time)
{
    struct source *next = NULL;
    int64_t end = INT64_MIN;

    for (size_t i = 0; i < sweep->source_count; i++) {
        const struct gs_range_walk *walk = &sweep->sources[i].walk;

        if (!gs_range_walk_reached(walk, time) ||
            (walk->start[walk->at] == time && gs_range_walk_end(walk) <= end))
            continue;
        next = &sweep->sources[i];
        time = walk->start[walk->at];
        end = gs_range_walk_end(walk);
    }
    return next;
}

static void open_frame(struct flame_sweep *sweep, struct source *source, struct thread *thread)
{
    struct flame_stacking *stacking = sweep->stacking;
    const struct gs_range_walk *walk = &source->walk;
    int64_t position = gs_range_walk_position(walk);
    struct open_frame frame = { gs_range_walk_end(walk), walk->label[walk->at], GS_NONE,
                                GS_KIND(source->kind) };

    if (flame_label(stacking, &stacking->events, frame.label)->is_mark)
        return;
    if (source->kind == GS_CALL)
        frame.stack = gs_stack_of_call(&stacking->finder, position);
    else if (source->kind == GS_OPERATOR && !sweep->trace->events[GS_PYTHON].header.row_count)
        frame.stack = gs_cursor_get(&source->stacks, position);
    if (sweep->ranges && frame.traits & GS_SCOPE_KINDS &&
        gs_name_filter_passes(sweep->ranges, source->kind, position, frame.label))
        frame.traits |= IN_RANGE;
    close_before(thread, gs_min(walk->start[walk->at] + 1, frame.end));
    if (thread->frames.count == MOST_OPEN)
        sweep->too_deep++;
    else if (gs_vector_reserve(&thread->frames, thread->frames.count + 1))
        push(thread, frame);
    else
        stacking->tree->lacks_memory = true;
}

struct flame_context flame_sweep_to(struct flame_sweep *sweep, int64_t lane, struct gs_span span)
{
    for (struct source *source; (source = next_source(sweep, span.start));
         gs_range_walk_next(&source->walk)) {
        if (gs_range_walk_end(&source->walk) >= span.start)
            open_frame(sweep, source, thread_of(sweep, source->walk.lane[source->walk.at]));
    }

    struct thread *thread = thread_of(sweep, lane);

    close_before(thread, span.start);

    size_t whole = count_reaching(thread, span.end);
    unsigned traits = whole ? thread->frames.items[whole - 1].all_traits : 0;
    uint32_t node = place(sweep, thread, whole);

    for (size_t i = whole; i < thread->frames.count; i++) {
        if (thread->frames.items[i].end >= span.end) {
            node = add_frame(sweep, thread, i, node);
            traits |= thread->frames.items[i].traits;
        }
    }
    return (struct flame_context){ node, !traits, traits & IN_RANGE };
}

static void weigh_until(const struct flame_sweep *sweep, struct thread *thread, int64_t time)
{
    const struct gs_filter *filter = &sweep->stacking->filter;

    while (thread->frames.count && thread->weighed_until < time) {
        const struct open_frame *top = &thread->frames.items[thread->frames.count - 1];
        int64_t end = gs_min(top->least_end, time);
        int64_t length = gs_min(end, filter->to) - gs_max(thread->weighed_until, filter->from);

        if (length > 0 && top->all_traits & BUSY_KINDS &&
            (!sweep->ranges || top->all_traits & IN_RANGE))
            gs_tree_add(sweep->stacking->tree, place(sweep, thread, thread->frames.count),
                        GS_CURRENT, length);
        thread->weighed_until = end;
        close_before(thread, end + 1);
    }
    thread->weighed_until = time;
}

void flame_sweep_weigh(struct flame_sweep *sweep)
{
    const struct gs_filter *filter = &sweep->stacking->filter;
    const struct gs_trace *trace = sweep->trace;

    for (struct source *source; (source = next_source(sweep, filter->to));
         gs_range_walk_next(&source->walk)) {
        const struct gs_range_walk *walk = &source->walk;
        int64_t lane = walk->lane[walk->at];

        if (!walk->duration[walk->at] || gs_range_walk_end(walk) <= filter->from ||
            !gs_process_passes(filter, gs_lane_process(trace, &trace->lanes.items[lane])))
            continue;

        struct thread *thread = thread_of(sweep, lane);

        weigh_until(sweep, thread, walk->start[walk->at]);
        open_frame(sweep, source, thread);
    }
    for (int64_t i = 0; i <= trace->facts.thread_count; i++)
        weigh_until(sweep, &sweep->threads[i], filter->to);
}
