#include "import/chrome/arrows.h"

enum {
    MICROSECOND = 1000 /* times and durations are cut to this */
};

static int compare_moments(const struct chrome_point *x, const struct chrome_point *y)
{
    if (x->pid != y->pid)
        return gs_compare(x->pid, y->pid);
    return x->tid != y->tid ? gs_compare(x->tid, y->tid) : gs_compare(x->time, y->time);
}

static int compare_points(const void *a, const void *b)
{
    const struct chrome_point *x = a, *y = b;
    int order = compare_moments(x, y);

    return order ? order : gs_compare(x->origin, y->origin);
}

static int compare_ids(const void *a, const void *b)
{
    const struct chrome_point *x = a, *y = b;

    return x->value != y->value ? gs_compare(x->value, y->value) : gs_compare(x->origin, y->origin);
}

static int compare_links(const void *a, const void *b)
{
    return gs_compare(((const struct chrome_link *)a)->origin,
                      ((const struct chrome_link *)b)->origin);
}

/* The last point that does not come after the wanted one, or NULL. */
static const struct chrome_point *last_up_to(const chrome_points *points,
                                             const struct chrome_point *wanted,
                                             int (*compare)(const void *, const void *))
{
    size_t low = 0, high = points->count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (compare(&points->items[middle], wanted) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? &points->items[low - 1] : NULL;
}

static const struct chrome_point *launch_of(const struct chrome_reader *reader,
                                            const chrome_points *points,
                                            const struct chrome_point *head)
{
    const struct chrome_point *tail = last_up_to(&points[CHROME_TAILS], head, compare_ids);

    if (!tail || tail->value != head->value)
        return NULL;

    struct chrome_point moment = { tail->pid, tail->tid, tail->time, INT64_MAX };

    /* rpd starts an arrow 2 µs before the call's end, which can be before its start. */
    if (reader->dialect == CHROME_RPD && tail->time != head->time)
        moment.time += MICROSECOND;

    const struct chrome_point *call = last_up_to(&points[CHROME_LAUNCHES], &moment, compare_points);

    if (!call || call->pid != tail->pid || call->tid != tail->tid ||
        moment.time - call->time - MICROSECOND > call->value)
        return NULL;
    return call;
}

bool chrome_follow_arrows(struct chrome_reader *reader,
                          chrome_points points[CHROME_POINT_SORT_COUNT])
{
    const chrome_points *work = &points[CHROME_WORK], *heads = &points[CHROME_HEADS];
    struct chrome_survey *survey = &reader->survey;

    for (int sort = 0; sort < CHROME_POINT_SORT_COUNT; sort++)
        gs_vector_sort(&points[sort], sort == CHROME_TAILS ? compare_ids : compare_points);
    /* Work that starts within one microsecond comes in the same order as its arrows. */
    for (size_t at_work = 0, at_head = 0; at_work < work->count && at_head < heads->count;) {
        const struct chrome_point *span = &work->items[at_work], *head = &heads->items[at_head];
        int order = compare_moments(span, head);
        const struct chrome_point *call = order ? NULL : launch_of(reader, points, head);

        at_work += order <= 0;
        at_head += order >= 0;
        if (!call)
            continue;

        int64_t number = call - points[CHROME_LAUNCHES].items + 1;

        if (!gs_vector_push(&survey->links, (struct chrome_link){ call->origin, number,
                                                                  call->real_pid, call->bytes }) ||
            !gs_vector_push(&survey->links, (struct chrome_link){ span->origin, number,
                                                                  call->real_pid, call->bytes }))
            return false;
    }
    gs_vector_sort(&survey->links, compare_links);
    return true;
}

struct chrome_link chrome_link_of(const struct chrome_survey *survey, int64_t origin)
{
    struct chrome_link none = { origin, GS_NONE, GS_NONE, GS_NONE };
    const struct chrome_link *link =
        survey->links.count
            ? bsearch(&none, survey->links.items, survey->links.count, sizeof(none), compare_links)
            : NULL;

    return link ? *link : none;
}
