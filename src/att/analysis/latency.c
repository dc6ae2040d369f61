#include "att/analysis/latency.h"

#include "att/analysis/counters.h"
#include "att/analysis/waits.h"

enum {
    PASSING_WAIT_CYCLES = 4 /* what a wait takes if nothing holds it */
};

static void add(struct gs_att_latency *latency, int64_t cycles)
{
    cycles = gs_max(cycles, 0);
    latency->least = latency->count++ ? gs_min(latency->least, cycles) : cycles;
    latency->most = gs_max(latency->most, cycles);
    latency->sum += (double)cycles;
    latency->squares += (double)cycles * (double)cycles;
}

struct follower {
    const struct gs_att_scope *scope;
    const struct gs_att_waits *waits;
    struct gs_att_latency *latencies;
    const struct gs_att_record *records;
    size_t wait;
    struct gs_att_latency *exact; /* what that wait has shown so far */
};

static bool take_link(void *user, const struct gs_att_link *link)
{
    struct follower *follower = user;
    const struct gs_att_record *wait = &follower->records[link->wait], *producer = NULL;
    bool is_second_counter = link->wait == follower->wait;

    for (size_t i = 0; i < link->producer_count; i++) {
        producer = &follower->records[link->producers[i]];
        if (gs_att_has_time(follower->scope, producer->time))
            add(&follower->latencies[producer->line],
                wait->time + wait->duration - producer->time - producer->stall);
    }
    /* With two counters, either may have held the wait. */
    if (is_second_counter && follower->exact)
        follower->exact->exact--;
    follower->wait = link->wait;
    follower->exact = NULL;
    if (!is_second_counter && producer && wait->stall > PASSING_WAIT_CYCLES &&
        gs_att_has_time(follower->scope, producer->time)) {
        follower->exact = &follower->latencies[producer->line];
        follower->exact->exact++;
    }
    return true;
}

static bool follow_wave(void *user, size_t worker, const struct gs_att_wave *wave,
                        const struct gs_att_content *content)
{
    struct follower *follower = user;

    (void)worker;
    (void)wave;
    follower->records = content->records.items;
    follower->wait = SIZE_MAX;
    return gs_att_link_waits(follower->waits, content, take_link, follower);
}

int gs_att_latency_from_waits(const struct gs_att_scope *scope, struct gs_att_latency *latencies,
                              struct gs_error *err)
{
    struct gs_att_waits *waits = gs_att_waits_new(scope->trace);
    int rc = waits ? gs_att_scan_in_order(scope, follow_wave,
                                          &(struct follower){ scope, waits, latencies }, err)
                   : gs_fail_memory(err);

    free(waits);
    return rc;
}

struct issue {
    int64_t unit, time;
    uint32_t line; /* GS_ATT_NO_LINE unless the scope has it */
    uint32_t order;
};

struct level {
    const struct gs_att_scope *scope;
    unsigned categories;
    GS_VECTOR(struct issue) issues;
};

static int64_t unit_of(struct gs_att_place place)
{
    return gs_att_place_key((struct gs_att_place){ place.se, place.cu });
}

static bool collect_issues(void *user, size_t worker, const struct gs_att_wave *wave,
                           const struct gs_att_content *content)
{
    struct level *level = user;
    bool is_wanted = gs_att_has_wave(level->scope, wave), ok = true;

    (void)worker;
    for (size_t i = 0; ok && i < content->records.count; i++) {
        const struct gs_att_record *record = &content->records.items[i];
        struct issue issue = { unit_of(wave->place), record->time + record->stall,
                               is_wanted && gs_att_has_time(level->scope, record->time)
                                   ? record->line
                                   : GS_ATT_NO_LINE,
                               (uint32_t)level->issues.count };

        ok = !(level->categories >> record->category & 1) || gs_vector_push(&level->issues, issue);
    }
    return ok;
}

static int compare_issues(const void *first, const void *second)
{
    const struct issue *a = first, *b = second;

    if (a->unit != b->unit)
        return gs_compare(a->unit, b->unit);
    return a->time != b->time ? gs_compare(a->time, b->time) : gs_compare(a->order, b->order);
}

static void retire(const struct level *level, const struct gs_att_counters *counters,
                   size_t counter, struct gs_att_latency *latencies)
{
    const struct issue *issues = level->issues.items;
    size_t issued = 0, retired = 0, count = level->issues.count;

    for (size_t i = 0; i < counters->polls.count; i++) {
        struct gs_att_poll poll = counters->polls.items[i];
        size_t in_flight = (size_t)counters->values.items[i * counters->width + counter];

        while (retired < count && issues[retired].unit < unit_of(poll.place))
            retired++;
        issued = gs_max_size(issued, retired);
        while (issued < count && issues[issued].unit == unit_of(poll.place) &&
               issues[issued].time <= poll.time)
            issued++;
        /* It ended at some time since the poll before. */
        for (; retired + in_flight < issued && issues[retired].unit == unit_of(poll.place);
             retired++) {
            if (issues[retired].line != GS_ATT_NO_LINE)
                add(&latencies[issues[retired].line],
                    poll.time - issues[retired].time - gs_or(counters->interval, 0) / 2);
        }
    }
}

static const struct {
    const char *counter;
    unsigned categories;
} levels[] = {
    { "INST_LEVEL_VMEM", 1 << GS_ATT_VMEM | 1 << GS_ATT_FLAT },
    { "INST_LEVEL_LDS", 1 << GS_ATT_LDS },
};

bool gs_att_has_level_counters(const struct gs_att_trace *trace)
{
    bool has_one = false;

    for (size_t i = 0; i < GS_COUNT(levels); i++)
        has_one |= gs_att_find_counter(trace, levels[i].counter) >= 0;
    return has_one && trace->counter_samples.count;
}

int gs_att_latency_from_counters(const struct gs_att_scope *scope, struct gs_att_latency *latencies,
                                 struct gs_error *err)
{
    struct gs_att_scope units = { scope->trace, scope->context, scope->se,      scope->cu,
                                  GS_NONE,      GS_NONE,        .to = INT64_MAX };
    struct gs_att_counters counters;
    int rc = gs_att_tabulate_counters(&units, &counters) ? 0 : gs_fail_memory(err);

    for (size_t i = 0; !rc && i < GS_COUNT(levels); i++) {
        int64_t counter = gs_att_find_counter(scope->trace, levels[i].counter);
        struct level level = { scope, levels[i].categories };

        if (counter < 0)
            continue;
        rc = gs_att_scan_in_order(&units, collect_issues, &level, err);
        gs_vector_sort(&level.issues, compare_issues);
        retire(&level, &counters, (size_t)counter, latencies);
        gs_vector_free(&level.issues);
    }
    gs_att_counters_free(&counters);
    return rc;
}
