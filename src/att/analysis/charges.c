#include "att/analysis/charges.h"

#include <string.h>

#include "att/analysis/waits.h"
#include "base/tuple_set.h"

struct charger {
    GS_WORKER_ALIGNED const struct gs_att_scope *scope;
    const struct gs_att_record *records;
    struct gs_tuple_set keys;
    gs_att_charges charges;
    size_t wait;              /* the record that is being linked */
    GS_VECTOR(size_t) shares; /* its charges, one for each producer */
};

struct job {
    const struct gs_att_waits *waits;
    struct charger *chargers;
};

/* What does not divide goes to the youngest. */
static void settle(struct charger *charger)
{
    size_t count = charger->shares.count;
    size_t stall = count ? charger->records[charger->wait].stall : 0;

    for (size_t i = 0; i < count; i++)
        charger->charges.items[charger->shares.items[i]].stall +=
            (int64_t)(stall / count + (count - i <= stall % count));
    charger->shares.count = 0;
}

static bool take_link(void *user, const struct gs_att_link *link)
{
    struct charger *charger = user;

    if (link->wait != charger->wait)
        settle(charger);
    charger->wait = link->wait;
    if (!gs_att_has_time(charger->scope, charger->records[link->wait].time))
        return true;
    for (size_t i = 0; i < link->producer_count; i++) {
        struct gs_att_charge charge = { charger->records[link->wait].line,
                                        charger->records[link->producers[i]].line, link->counter };
        const int64_t key[] = { (int64_t)((uint64_t)charge.wait << 32 | charge.producer),
                                (intptr_t)charge.counter };
        int64_t number = gs_tuple_find_fixed(&charger->keys, key, GS_COUNT(key));

        if (number < 0 && ((number = gs_tuple_add(&charger->keys, key)) < 0 ||
                           !gs_vector_push(&charger->charges, charge)))
            return false;
        charger->charges.items[number].count++;
        if (!gs_vector_push(&charger->shares, (size_t)number))
            return false;
    }
    return true;
}

static bool charge_wave(void *user, size_t worker, const struct gs_att_wave *wave,
                        const struct gs_att_content *content)
{
    const struct job *job = user;
    struct charger *charger = &job->chargers[worker];

    (void)wave;
    charger->records = content->records.items;
    if (!gs_att_link_waits(job->waits, content, take_link, charger))
        return false;
    settle(charger);
    return true;
}

static int compare_charges(const void *first, const void *second)
{
    const struct gs_att_charge *a = first, *b = second;

    if (a->wait != b->wait)
        return gs_compare(a->wait, b->wait);
    return a->producer != b->producer ? gs_compare(a->producer, b->producer)
                                      : strcmp(a->counter, b->counter);
}

static void merge_equal(gs_att_charges *charges)
{
    size_t kept = 0;

    gs_vector_sort(charges, compare_charges);
    for (size_t i = 0; i < charges->count; i++) {
        struct gs_att_charge *charge = &charges->items[i];

        if (kept && compare_charges(&charges->items[kept - 1], charge) == 0) {
            charges->items[kept - 1].count += charge->count;
            charges->items[kept - 1].stall += charge->stall;
        } else {
            charges->items[kept++] = *charge;
        }
    }
    charges->count = kept;
}

int gs_att_charge_waits(const struct gs_att_scope *scope, gs_att_charges *charges,
                        struct gs_error *err)
{
    struct gs_att_waits *waits = gs_att_waits_new(scope->trace);
    struct job job = { waits, gs_worker_array(scope->context, sizeof(*job.chargers)) };
    size_t threads = job.chargers ? scope->context->threads : 0;

    for (size_t i = 0; i < threads; i++)
        job.chargers[i] = (struct charger){ scope, .keys.width = 2 };

    int rc = waits && threads ? gs_att_scan(scope, charge_wave, &job, err) : gs_fail_memory(err);

    for (size_t i = 0; i < threads; i++) {
        struct charger *charger = &job.chargers[i];

        for (size_t j = 0; !rc && j < charger->charges.count; j++)
            rc = gs_vector_push(charges, charger->charges.items[j]) ? 0 : gs_fail_memory(err);
        gs_tuple_set_free(&charger->keys);
        gs_vector_free(&charger->charges);
        gs_vector_free(&charger->shares);
    }
    merge_equal(charges);
    free(job.chargers);
    free(waits);
    return rc;
}
