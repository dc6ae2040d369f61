#include "att/analysis/counters.h"

#include "base/sort.h"
#include "base/text.h"

enum {
    /* A damaged time must not fill the memory with empty intervals. */
    LONGEST_GAP = 1 << 14,
    MOST_POLLS = 1 << 22,
};

typedef GS_VECTOR(struct gs_att_counter_sample) sample_list;

static int64_t unit_of(struct gs_att_place place)
{
    return place.se << 8 | place.cu;
}

static int compare_samples(const void *first, const void *second)
{
    const struct gs_att_counter_sample *a = first, *b = second;

    if (unit_of(a->place) != unit_of(b->place))
        return gs_compare(unit_of(a->place), unit_of(b->place));
    return a->time != b->time ? gs_compare(a->time, b->time) : gs_compare(a->bank, b->bank);
}

/* Gaps are multiples of the interval, give or take a few cycles. The lower quartile is the interval
 * itself unless most are left out. */
static bool find_interval(const sample_list *samples, int64_t *interval)
{
    GS_VECTOR(uint64_t) gaps = { 0 };
    const struct gs_att_counter_sample *last = NULL;
    bool ok = true;

    for (size_t i = 0; ok && i < samples->count; i++) {
        const struct gs_att_counter_sample *sample = &samples->items[i];
        bool is_same_unit = last && unit_of(last->place) == unit_of(sample->place);

        if (is_same_unit && sample->bank != last->bank)
            continue;
        if (is_same_unit && sample->time > last->time)
            ok = gs_vector_push(&gaps, (uint64_t)(sample->time - last->time));
        last = sample;
    }
    ok = ok && gs_sort_runs(gaps.items, gaps.count);
    *interval = ok && gaps.count ? (int64_t)gaps.items[(gaps.count - 1) / 4] : GS_NONE;
    gs_vector_free(&gaps);
    return ok;
}

static bool add_poll(struct gs_att_counters *counters, int64_t time, struct gs_att_place place)
{
    return gs_vector_push(&counters->polls, (struct gs_att_poll){ time, { place.se, place.cu } }) &&
           gs_vector_extend(&counters->values, counters->polls.count * counters->width);
}

/* The banks of one poll come a few cycles apart. */
static bool reach(struct gs_att_counters *counters, const struct gs_att_counter_sample *sample)
{
    size_t count = counters->polls.count;

    if (!count || unit_of(counters->polls.items[count - 1].place) != unit_of(sample->place))
        return add_poll(counters, sample->time, sample->place);
    if (counters->interval == GS_NONE)
        return true;

    int64_t last = counters->polls.items[count - 1].time;
    int64_t steps = (sample->time - last + counters->interval / 2) / counters->interval;

    if (steps > LONGEST_GAP || (steps > 1 && count > MOST_POLLS)) {
        counters->unfilled_gaps++;
        steps = 1;
    }
    for (int64_t i = 1; i < steps; i++) {
        if (!add_poll(counters, last + i * counters->interval, sample->place))
            return false;
    }
    return !steps || add_poll(counters, sample->time, sample->place);
}

static bool add_sample(struct gs_att_counters *counters, const struct gs_att_counter_sample *sample)
{
    size_t first = (size_t)sample->bank * GS_ATT_BANK_COUNTERS;

    if (first >= counters->width) {
        counters->unnamed++;
        return true;
    }
    if (!reach(counters, sample))
        return false;

    double *values = counters->values.items + (counters->polls.count - 1) * counters->width;

    for (size_t i = first; i < gs_min_size(first + GS_ATT_BANK_COUNTERS, counters->width); i++)
        values[i] += sample->values[i - first];
    return true;
}

bool gs_att_tabulate_counters(const struct gs_att_scope *scope, struct gs_att_counters *counters)
{
    const struct gs_att_trace *trace = scope->trace;
    sample_list samples = { 0 };
    bool ok = true;

    *counters = (struct gs_att_counters){ trace->facts.counter_interval,
                                          .width = trace->counter_names.count };
    for (size_t i = 0; ok && i < trace->counter_samples.count; i++)
        ok = gs_vector_push(&samples, trace->counter_samples.items[i]);
    gs_vector_sort(&samples, compare_samples);
    ok = ok && (counters->interval > 0 || find_interval(&samples, &counters->interval));
    for (size_t i = 0; ok && i < samples.count; i++) {
        struct gs_att_place place = samples.items[i].place;

        if (gs_or(scope->se, place.se) == place.se && gs_or(scope->cu, place.cu) == place.cu)
            ok = add_sample(counters, &samples.items[i]);
    }
    gs_vector_free(&samples);
    return ok;
}

void gs_att_counters_free(struct gs_att_counters *counters)
{
    gs_vector_free(&counters->polls);
    gs_vector_free(&counters->values);
}

const char *gs_att_counter_name(const struct gs_att_trace *trace, size_t counter)
{
    const char *name = gs_att_text_of(trace, trace->counter_names.items[counter]);

    return name && gs_starts_with(name, "SQ_") ? name + strlen("SQ_") : name;
}

int64_t gs_att_find_counter(const struct gs_att_trace *trace, const char *name)
{
    for (size_t i = 0; i < trace->counter_names.count; i++) {
        if (gs_slice_is(gs_slice_of(gs_att_counter_name(trace, i)), name))
            return (int64_t)i;
    }
    return -1;
}
