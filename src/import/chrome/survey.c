/* A first pass over a file that is not Kineto's. What its spans are shows only in the titles of the
 * viewer's rows, and how they are linked only in arrows; both may stand anywhere. */
#include "import/chrome/arrows.h"

static const struct gs_remark_type inferred_links = {
    "launches-inferred", GS_INFO,
    .rest = "The file has no correlation ids. Work is linked to its call by the times of the "
            "viewer's arrows, so launches within one microsecond can be confused."
};

struct row_title {
    int64_t origin, key[2];
    int64_t role, number;
};

struct surveyor {
    GS_WORKER_ALIGNED unsigned dialects; /* a bit for each that has shown a sign */
    GS_VECTOR(struct row_title) titles;
    chrome_points points[CHROME_POINT_SORT_COUNT];
};

struct job {
    struct chrome_reader *reader;
    struct surveyor *surveyors;
};

static enum chrome_role role_of(struct gs_slice title, bool is_thread, int64_t *number)
{
    struct gs_slice rest = chrome_after(title, is_thread ? "Stream #" : "/device:GPU:");

    if (!rest.data && !is_thread && chrome_starts_with(title, "GPU"))
        rest = chrome_after(title, "GPU");
    *number = chrome_take_number(&rest);
    if (*number != GS_NONE)
        return is_thread ? CHROME_GPU_STREAM : CHROME_GPU;
    if (is_thread)
        return CHROME_HOST;
    if (chrome_starts_with(title, "COPY"))
        return CHROME_COPIES;
    return chrome_starts_with(title, "CPU ") && chrome_after(title, " API").data ? CHROME_CALLS
                                                                                 : CHROME_HOST;
}

static bool note_title(struct surveyor *surveyor, const struct chrome_event *event)
{
    struct gs_slice sort = chrome_word(event, CHROME_NAME);
    struct gs_slice text = gs_json_unquoted(chrome_argument(event, "name"));
    bool is_thread = gs_slice_is(sort, "thread_name");
    struct row_title title = {
        event->origin,
        { chrome_id(event, CHROME_PID), is_thread ? chrome_id(event, CHROME_TID) : GS_NONE },
    };

    if (!is_thread && !gs_slice_is(sort, "process_name"))
        return true;
    if (is_thread && chrome_starts_with(text, "Hip ") &&
        gs_json_integer(chrome_after(text, "Hip ")) == title.key[1])
        surveyor->dialects |= 1U << CHROME_RPD;
    else if (!is_thread && chrome_after(text, "/device:GPU:").data)
        surveyor->dialects |= 1U << CHROME_XLA;
    title.role = role_of(text, is_thread, &title.number);
    return title.role == CHROME_HOST || gs_vector_push(&surveyor->titles, title);
}

static bool may_launch(struct gs_slice name)
{
    static const char *const words[] = { "Launch",   "Memcpy",     "Memset",
                                         "Prefetch", "async_copy", "hsa_dispatch" };

    for (size_t i = 0; chrome_starts_with(name, "h") && i < GS_COUNT(words); i++) {
        if (chrome_after(name, words[i]).data)
            return true;
    }
    return false;
}

/* CHROME_POINT_SORT_COUNT for an event that no arrow of rocprof or rpd can touch. */
static enum chrome_point_sort sort_of(const struct chrome_event *event, char phase)
{
    struct gs_slice description = chrome_word(event, CHROME_DESCRIPTION);

    if (chrome_is_flow(phase) &&
        gs_is_one_of(chrome_word(event, CHROME_CATEGORY), "DataFlow,api_op"))
        return phase == 's' ? CHROME_TAILS : CHROME_HEADS;
    if (phase != 'X' || chrome_has(event, CHROME_CORRELATION) ||
        (!chrome_has(event, CHROME_DESCRIPTION) && !chrome_has(event, CHROME_BEGIN_NS)))
        return CHROME_POINT_SORT_COUNT;
    if (may_launch(chrome_word(event, CHROME_NAME)))
        return CHROME_LAUNCHES;
    return chrome_starts_with(description, "UserMarker") ? CHROME_POINT_SORT_COUNT : CHROME_WORK;
}

static bool note_point(struct surveyor *surveyor, const struct chrome_event *event, char phase)
{
    enum chrome_point_sort sort = sort_of(event, phase);

    if (sort == CHROME_POINT_SORT_COUNT)
        return true;

    struct chrome_point point = {
        chrome_id(event, CHROME_PID),
        chrome_id(event, CHROME_TID),
        chrome_time(event, CHROME_TIME),
        event->origin,
        phase == 'X' ? chrome_time(event, CHROME_DURATION) : chrome_integer(event, CHROME_ID),
        chrome_id(event, CHROME_PID),
        GS_NONE,
    };

    if (chrome_has(event, CHROME_BEGIN_NS) && chrome_has(event, CHROME_END_NS)) {
        struct gs_slice size = chrome_after(event->text, " sizeBytes(");

        surveyor->dialects |= 1U << CHROME_ROCPROF;
        point.real_pid = chrome_rocprof_pid(event);
        point.bytes = chrome_take_number(&size);
    }
    return point.time <= -GS_TIME_LIMIT / 2 || point.time >= GS_TIME_LIMIT / 2 ||
           gs_vector_push(&surveyor->points[sort], point);
}

static bool read_event(void *user, size_t worker, struct gs_json *json, void *record)
{
    const struct job *job = user;
    struct chrome_picks *picks = record;

    picks->fields = gs_json_pick(&job->reader->workers[worker].picker, json, picks->places);
    return true;
}

static int take_event(void *user, size_t worker, const struct gs_json_item *item,
                      struct gs_error *err)
{
    struct surveyor *surveyor = &((struct job *)user)->surveyors[worker];
    struct chrome_event event = chrome_event_of(item);

    if (item->is_broken)
        return 0;

    char phase = chrome_phase(&event);

    if (phase == 'M' ? note_title(surveyor, &event) : note_point(surveyor, &event, phase))
        return 0;
    return gs_fail_memory(err);
}

static bool gather(struct surveyor *all, struct surveyor *other)
{
    bool ok = true;

    for (size_t i = 0; ok && i < other->titles.count; i++)
        ok = gs_vector_push(&all->titles, other->titles.items[i]);
    for (int sort = 0; sort < CHROME_POINT_SORT_COUNT; sort++) {
        for (size_t i = 0; ok && i < other->points[sort].count; i++)
            ok = gs_vector_push(&all->points[sort], other->points[sort].items[i]);
        gs_vector_free(&other->points[sort]);
    }
    all->dialects |= other->dialects;
    return ok;
}

static int compare_titles(const void *a, const void *b)
{
    return gs_compare(((const struct row_title *)a)->origin, ((const struct row_title *)b)->origin);
}

static bool conclude(struct chrome_reader *reader, struct surveyor *all)
{
    struct chrome_survey *survey = &reader->survey;

    for (size_t i = 1; i < reader->context->threads; i++) {
        if (!gather(all, &all[i]))
            return false;
    }
    if (!all->dialects)
        return true;
    reader->dialect = (enum chrome_dialect)__builtin_ctz(all->dialects);
    gs_vector_sort(&all->titles, compare_titles);
    for (size_t i = 0; i < all->titles.count; i++) {
        const struct row_title *title = &all->titles.items[i];

        if (!gs_tuple_map_at(&survey->roles, title->key, title->role) ||
            !gs_tuple_map_at(&survey->numbers, title->key, title->number))
            return false;
    }
    if (!chrome_follow_arrows(reader, all->points))
        return false;
    gs_builder_remark(reader->builder, &inferred_links, GS_KIND_COUNT, survey->links.count > 0, 0,
                      NULL);
    return true;
}

int chrome_survey(struct chrome_reader *reader, struct gs_error *err)
{
    struct job job = { reader, gs_worker_array(reader->context, sizeof(struct surveyor)) };
    struct gs_json_visitor visitor = {
        &job, chrome_first_keys, take_event, read_event, sizeof(struct chrome_picks), "Surveying",
    };

    if (!job.surveyors)
        return gs_fail_memory(err);

    int rc = chrome_walk(reader, &visitor, false, err);

    if (!rc && !conclude(reader, job.surveyors))
        rc = gs_fail_memory(err);
    for (size_t i = 0; i < reader->context->threads; i++) {
        gs_vector_free(&job.surveyors[i].titles);
        for (int sort = 0; sort < CHROME_POINT_SORT_COUNT; sort++)
            gs_vector_free(&job.surveyors[i].points[sort]);
    }
    free(job.surveyors);
    return rc;
}

void chrome_survey_free(struct chrome_survey *survey)
{
    gs_tuple_map_free(&survey->roles);
    gs_tuple_map_free(&survey->numbers);
    gs_vector_free(&survey->links);
}

enum chrome_role chrome_role_of(const struct chrome_survey *survey, int64_t pid, int64_t tid,
                                int64_t *number)
{
    const int64_t key[] = { pid, tid };

    *number = gs_tuple_map_get(&survey->numbers, key);
    return (enum chrome_role)gs_or(gs_tuple_map_get(&survey->roles, key), CHROME_HOST);
}
