#include "query/common/collectives.h"

#include "base/text.h"

struct worker {
    GS_WORKER_ALIGNED GS_VECTOR(struct gs_collective_member) members;
};

struct job {
    const struct gs_query *query;
    struct worker *workers; /* the first ends up with all members */
};

/* The outermost scope of communication around the event or its launch, or GS_NONE. */
static int64_t outermost_around(const struct gs_query *query, struct gs_event event)
{
    const struct gs_links *links = query->links;
    int64_t outermost = GS_NONE;
    bool is_scope = GS_KIND(event.kind) & GS_SCOPE_KINDS;
    int64_t scope =
        gs_link_get(query->trace, links, event, is_scope ? GS_COL_PARENT : GS_COL_RANGE);

    for (size_t depth = 0; scope != GS_NONE && depth <= GS_DEEPEST_RANGE; depth++) {
        if (query->traits->comm_of_label[gs_table_get(&links->scopes, scope, GS_COL_LABEL)])
            outermost = scope;
        scope = gs_table_get(&links->scope_links, scope, GS_COL_PARENT);
    }
    return outermost;
}

static bool add_members(void *user, size_t worker, const struct gs_selection *selection)
{
    const struct job *job = user;
    const struct gs_query *query = job->query;

    for (size_t i = 0; i < selection->count; i++) {
        struct gs_event event =
            gs_event_at(query->trace, selection->kind, gs_selection_position(selection, i));
        int64_t outermost = outermost_around(query, event);
        struct gs_event head =
            outermost == GS_NONE ? event : gs_scope_at(query->trace, query->links, outermost);
        struct gs_collective_member member = {
            event,
            { gs_event_get(head, GS_COL_START), gs_event_get(head, GS_COL_ROW), head.kind,
              outermost == GS_NONE ? 0 : 1 + (event.kind == GS_KERNEL), event.kind,
              event.position },
        };

        if (!(gs_event_label(query->trace, event)->flags & GS_LABEL_MARK) &&
            !gs_vector_push(&job->workers[worker].members, member))
            return false;
    }
    return true;
}

static int compare_orders(const struct gs_collective_member *a,
                          const struct gs_collective_member *b, size_t width)
{
    int order = 0;

    for (size_t i = 0; !order && i < width; i++)
        order = gs_compare(a->order[i], b->order[i]);
    return order;
}

static int compare_members(const void *a, const void *b)
{
    return compare_orders(a, b, GS_MEMBER_ORDER_WIDTH);
}

static struct gs_span span_of(struct gs_event event)
{
    return (struct gs_span){ gs_event_get(event, GS_COL_START), gs_event_end(event) };
}

static gs_encloser_list *of_thread(const struct gs_query *query, gs_encloser_list *lists,
                                   struct gs_event event)
{
    int64_t thread =
        event.position == GS_NONE ? GS_NONE : gs_event_lane(query->trace, event)->thread_index;

    return thread == GS_NONE ? NULL : &lists[thread];
}

/* Moves the members that lie in one of the calls, or were launched there, under that call. */
static void join_calls(const struct gs_query *query, gs_encloser_list *calls,
                       struct gs_collective_member *members, size_t count)
{
    for (struct gs_collective_member *member = members; member < members + count; member++) {
        struct gs_event host = member->event;

        if (host.kind == GS_KERNEL)
            host = gs_event_at(query->trace, GS_CALL,
                               gs_link_get(query->trace, query->links, host, GS_COL_CALL));

        const gs_encloser_list *list = of_thread(query, calls, host);
        const struct gs_encloser *call = list ? gs_enclosers_find(list, span_of(host)) : NULL;

        while (call && gs_encloser_outer(call))
            call = gs_encloser_outer(call);
        if (!call || &members[call->position] == member)
            continue;
        memcpy(member->order, members[call->position].order, GS_HEAD_ORDER_WIDTH * sizeof(int64_t));
        member->order[GS_HEAD_ORDER_WIDTH] = 1 + (member->event.kind == GS_KERNEL);
    }
}

/* A library's call that no operator or range encloses heads a collective itself. Calls own nothing
 * in the links, so their members are found by time. The members are sorted, before and after. */
static bool gather_under_calls(const struct gs_query *query, struct gs_collective_member *members,
                               size_t count)
{
    size_t threads = (size_t)query->trace->facts.thread_count;
    gs_encloser_list *calls = gs_arena_new(query->arena, gs_encloser_list, threads + 1);
    bool ok = calls, has_any = false;

    for (size_t i = 0; ok && i < count; i++) {
        gs_encloser_list *list = of_thread(query, calls, members[i].event);

        if (list && members[i].event.kind == GS_CALL && !members[i].order[GS_HEAD_ORDER_WIDTH])
            ok = has_any = gs_enclosers_add(list, span_of(members[i].event), (int64_t)i);
    }
    if (has_any) {
        join_calls(query, calls, members, count);
        qsort(members, count, sizeof(*members), compare_members);
    }
    for (size_t i = 0; calls && i < threads; i++)
        gs_vector_free(&calls[i]);
    return ok;
}

/* Sorted so that each collective's lie together. The result keeps them. */
static int find_members(const struct gs_query *query, const struct gs_filter *filter,
                        struct gs_collective_member **members, size_t *count, struct gs_error *err)
{
    struct gs_filter comm = { GS_SCOPE_KINDS | GS_KIND(GS_CALL) | GS_KIND(GS_KERNEL),
                              .from = -GS_TIME_LIMIT, .to = GS_TIME_LIMIT,
                              .lane_passes = filter->lane_passes };

    if (gs_filter_keep_comm(query, &comm, err))
        return -1;

    struct job job = { query, gs_worker_array(query->context, sizeof(*job.workers)) };
    struct worker *all = job.workers;

    if (!all)
        return gs_fail_memory(err);

    int rc = gs_scan_events(query, &comm, add_members, &job, err);

    for (struct worker *other = all + 1; other < all + query->context->threads; other++) {
        for (size_t i = 0; !rc && i < other->members.count; i++)
            rc = gs_vector_push(&all->members, other->members.items[i]) ? 0 : gs_fail_memory(err);
        gs_vector_free(&other->members);
    }
    gs_vector_sort(&all->members, compare_members);
    *members = all->members.items;
    *count = all->members.count;
    free(all);
    if (!rc && !gather_under_calls(query, *members, *count))
        rc = gs_fail_memory(err);
    return gs_query_keep(query, *members, err) ? -1 : rc;
}

static bool is_one_way(enum gs_comm_kind kind)
{
    return kind == GS_COMM_SEND || kind == GS_COMM_RECV;
}

static struct gs_collective describe(const struct gs_query *query,
                                     const struct gs_collective_member *members, size_t count)
{
    struct gs_event head = members[0].event;
    struct gs_collective collective = {
        GS_COMM_UNKNOWN,
        gs_event_lane(query->trace, head)->place.process,
        gs_event_trait(query, head, GS_TRAIT_STEP),
        .span = GS_NO_SPAN,
        .kernel_ns = GS_NONE,
        .members = members,
        .member_count = count,
        .execution.position = GS_NONE,
        .call.position = GS_NONE,
    };
    size_t calls = 0;

    for (size_t i = 0; i < count; i++) {
        struct gs_event event = members[i].event;
        struct gs_span span = span_of(event);
        enum gs_comm_kind kind = (enum gs_comm_kind)gs_event_trait(query, event, GS_TRAIT_COMM);

        if (gs_event_get(event, GS_COL_COMMUNICATOR_SIZE) != GS_NONE)
            collective.call = calls++ ? (struct gs_event){ .position = GS_NONE } : event;
        if (collective.kind == GS_COMM_UNKNOWN)
            collective.kind = kind;
        else if (event.kind == GS_CALL && is_one_way(kind) && is_one_way(collective.kind) &&
                 kind != collective.kind)
            collective.kind = GS_COMM_SEND_RECV;
        if (event.kind == GS_KERNEL)
            collective.kernel_ns = gs_or(collective.kernel_ns, 0) + span.end - span.start;
        collective.span = gs_span_join(collective.span, span);
    }
    return collective;
}

static bool head_starts_with(const struct gs_trace *trace, const struct gs_collective *collective,
                             const char *prefix)
{
    return collective->kernel_ns == GS_NONE &&
           gs_starts_with(
               gs_label_name(trace, gs_event_get(collective->members[0].event, GS_COL_LABEL)),
               prefix);
}

/* Gloo runs a collective on a thread of its own, some time after the operator that queued it. Gives
 * its range to the earliest such operator that has none. `next` is where to look from. */
static bool adopt(const struct gs_trace *trace, struct gs_collectives *found,
                  const struct gs_collective *gloo, int64_t *next)
{
    for (; (size_t)*next < found->count; ++*next) {
        struct gs_collective *queued = &found->items[*next];

        if (queued->process != gloo->process || queued->kind != gloo->kind ||
            head_starts_with(trace, queued, "gloo:") || queued->kernel_ns != GS_NONE ||
            queued->member_count > 1)
            continue;
        queued->execution = gloo->members[0].event;
        queued->span = gs_span_join(queued->span, gloo->span);
        ++*next;
        return true;
    }
    return false;
}

static bool gather(const struct gs_query *query, const struct gs_collective_member *members,
                   size_t count, struct gs_collectives *found)
{
    struct gs_tuple_map queues = { .keys.width = 2 }, ordinals = { .keys.width = 3 };
    bool ok = true;

    for (size_t first = 0, end = 0; ok && first < count; first = end) {
        while (end < count && !compare_orders(&members[first], &members[end], GS_HEAD_ORDER_WIDTH))
            end++;

        struct gs_collective each = describe(query, members + first, end - first);
        int64_t id[] = { each.process, each.kind, each.step };
        int64_t *next = gs_tuple_map_at(&queues, id, 0);
        int64_t *ordinal = gs_tuple_map_at(&ordinals, id, 0);

        ok = next && ordinal;
        /* With neither a kind nor a kernel, it is a wait or some housekeeping. */
        if (!ok || (each.kind == GS_COMM_UNKNOWN && each.kernel_ns == GS_NONE) ||
            (head_starts_with(query->trace, &each, "gloo:") &&
             adopt(query->trace, found, &each, next)))
            continue;
        each.ordinal = (*ordinal)++;
        found->items[found->count++] = each;
    }
    gs_tuple_map_free(&queues);
    gs_tuple_map_free(&ordinals);
    return ok;
}

int gs_find_collectives(struct gs_query *query, const struct gs_filter *filter,
                        struct gs_collectives *found, struct gs_error *err)
{
    struct gs_collective_member *members;
    size_t count, kept = 0;

    if (gs_need_trait(query, GS_TRAIT_STEP, err) || gs_need_trait(query, GS_TRAIT_COMM, err) ||
        find_members(query, filter, &members, &count, err))
        return -1;
    *found = (struct gs_collectives){ gs_arena_new(query->arena, struct gs_collective, count) };
    if (!found->items || !gather(query, members, count, found))
        return gs_fail_memory(err);
    for (size_t i = 0; i < found->count; i++) {
        if (!filter->step || found->items[i].step == *filter->step)
            found->items[kept++] = found->items[i];
    }
    found->count = kept;
    return 0;
}
