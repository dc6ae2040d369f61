/* percentile(x, p): exact, by nearest rank, as in `stats`. */
#include <math.h>
#include <string.h>

#include "base/sort.h"
#include "query/sql/database.h"

#define SIGN (UINT64_C(1) << 63)
/* The rank is worked out in whole millionths of a percent, since 99.9 has no exact double. */
#define PARTS UINT64_C(1000000)

struct sample {
    GS_VECTOR(uint64_t) keys; /* in the order of the values that they stand for */
    bool is_real;
    double percent;
};

static uint64_t key_of_real(double value)
{
    uint64_t bits;

    memcpy(&bits, &value, sizeof(bits));
    return bits & SIGN ? ~bits : bits | SIGN;
}

static double real_of_key(uint64_t key)
{
    uint64_t bits = key & SIGN ? key ^ SIGN : ~key;
    double value;

    memcpy(&value, &bits, sizeof(value));
    return value;
}

static bool is_number(int type)
{
    return type == SQLITE_INTEGER || type == SQLITE_FLOAT;
}

static bool add_value(struct sample *sample, sqlite3_value *value)
{
    if (!sample->is_real && sqlite3_value_type(value) == SQLITE_FLOAT) {
        sample->is_real = true;
        for (size_t i = 0; i < sample->keys.count; i++)
            sample->keys.items[i] = key_of_real((double)(int64_t)(sample->keys.items[i] ^ SIGN));
    }

    uint64_t key = sample->is_real ? key_of_real(sqlite3_value_double(value))
                                   : (uint64_t)sqlite3_value_int64(value) ^ SIGN;

    return gs_vector_push(&sample->keys, key);
}

static void step(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    struct sample *sample = sqlite3_aggregate_context(context, sizeof(*sample));
    int type = sqlite3_value_type(arguments[0]);
    double percent =
        is_number(sqlite3_value_type(arguments[1])) ? sqlite3_value_double(arguments[1]) : -1;

    (void)count;
    if (!sample) {
        sqlite3_result_error_nomem(context);
    } else if (percent < 0 || percent > 100 || (sample->keys.count && percent != sample->percent)) {
        sqlite3_result_error(context, "percentile(x, p) needs one p from 0 to 100", -1);
    } else if (is_number(type)) {
        sample->percent = percent;
        if (!add_value(sample, arguments[0]))
            sqlite3_result_error_nomem(context);
    } else if (type != SQLITE_NULL) {
        sqlite3_result_error(context, "percentile(x, p) needs numbers for x", -1);
    }
}

static void finish(sqlite3_context *context)
{
    struct sample *sample = sqlite3_aggregate_context(context, 0);

    if (!sample || !sample->keys.count)
        return;
    if (gs_sort_runs(sample->keys.items, sample->keys.count)) {
        uint64_t parts = (uint64_t)llround(sample->percent * PARTS);
        uint64_t rank = (sample->keys.count * parts + 100 * PARTS - 1) / (100 * PARTS);
        uint64_t key = sample->keys.items[rank ? rank - 1 : 0];

        if (sample->is_real)
            sqlite3_result_double(context, real_of_key(key));
        else
            sqlite3_result_int64(context, (int64_t)(key ^ SIGN));
    } else {
        sqlite3_result_error_nomem(context);
    }
    gs_vector_free(&sample->keys);
}

int gs_sql_add_percentile(sqlite3 *db)
{
    return sqlite3_create_function(db, "percentile", 2, SQLITE_UTF8 | SQLITE_DETERMINISTIC, NULL,
                                   NULL, step, finish);
}
