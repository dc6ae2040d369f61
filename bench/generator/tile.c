/* Repeats and shuffles an existing export. Its samples, environment and output are left behind. */
#include "base/text.h"
#include "generator.h"

#define EVENT_TABLES "(name GLOB 'CUPTI_ACTIVITY_KIND_*' OR name IN ('NVTX_EVENTS', 'OSRT_API'))"
#define TIMED_TABLES \
    "(" EVENT_TABLES " AND 'start' IN (SELECT name FROM pragma_table_info(tbl_name, 'source')))"
#define LOOKUP_TABLES                                                                   \
    "(name GLOB 'ENUM_*' OR name GLOB 'TARGET_INFO_CUDA_*' OR name IN ('StringIds', "   \
    "'PROCESSES', 'ThreadNames', 'TARGET_INFO_GPU', 'TARGET_INFO_SESSION_START_TIME', " \
    "'META_DATA_EXPORT', 'EXPORT_META_DATA'))"

struct tiling {
    sqlite3 *db;
    bool shuffle;
    uint64_t random;
    int64_t copies;
    int64_t first_ns, last_ns;
    int64_t first_id, last_id; /* of correlation ids */
};

typedef int table_fn(struct tiling *tiling, const char *table, struct gs_error *err);

static int for_each_table(struct tiling *tiling, const char *condition, table_fn *visit,
                          struct gs_error *err)
{
    sqlite3_stmt *tables = NULL;
    int rc =
        prepare_sql(tiling->db, &tables, err,
                    "SELECT name FROM source.sqlite_master WHERE type = 'table' AND %s", condition);

    while (!rc && sqlite3_step(tables) == SQLITE_ROW)
        rc = visit(tiling, (const char *)sqlite3_column_text(tables, 0), err);
    if (sqlite3_finalize(tables) != SQLITE_OK && !rc)
        rc = fail_sql(tiling->db, err);
    return rc;
}

/* Widens [*least, *most] to the two values that the query gives for the table, if it gives any. */
static int widen(sqlite3 *db, const char *query, const char *table, int64_t *least, int64_t *most,
                 struct gs_error *err)
{
    sqlite3_stmt *row = NULL;

    if (prepare_sql(db, &row, err, query, table))
        return -1;
    if (sqlite3_step(row) == SQLITE_ROW && sqlite3_column_type(row, 0) != SQLITE_NULL) {
        *least = gs_min(*least, sqlite3_column_int64(row, 0));
        *most = gs_max(*most, sqlite3_column_int64(row, 1));
    }
    return sqlite3_finalize(row) == SQLITE_OK ? 0 : fail_sql(db, err);
}

static bool has_correlation_id(sqlite3 *db, const char *table)
{
    return sqlite3_table_column_metadata(db, "source", table, "correlationId", NULL, NULL, NULL,
                                         NULL, NULL) == SQLITE_OK;
}

static int measure_table(struct tiling *tiling, const char *table, struct gs_error *err)
{
    if (widen(tiling->db, "SELECT min(start), max(end) FROM source.\"%w\" WHERE end NOTNULL", table,
              &tiling->first_ns, &tiling->last_ns, err))
        return -1;
    if (!has_correlation_id(tiling->db, table))
        return 0;
    return widen(tiling->db, "SELECT min(correlationId), max(correlationId) FROM source.\"%w\"",
                 table, &tiling->first_id, &tiling->last_id, err);
}

static int create_table(struct tiling *tiling, const char *table, struct gs_error *err)
{
    sqlite3_stmt *row = NULL;

    if (prepare_sql(tiling->db, &row, err, "SELECT sql FROM source.sqlite_master WHERE name = %Q",
                    table))
        return -1;

    int rc = sqlite3_step(row) == SQLITE_ROW
                 ? run_sql(tiling->db, err, "%s", sqlite3_column_text(row, 0))
                 : fail_sql(tiling->db, err);

    sqlite3_finalize(row);
    return rc;
}

static int copy_table(struct tiling *tiling, const char *table, struct gs_error *err)
{
    if (create_table(tiling, table, err))
        return -1;
    return run_sql(tiling->db, err, "INSERT INTO main.\"%w\" SELECT * FROM source.\"%w\"", table,
                   table);
}

/* The table's columns as a select list, with times and ids moved on by `tile` periods. */
static int shifted_columns(const struct tiling *tiling, const char *table, sqlite3_str *list,
                           struct gs_error *err)
{
    sqlite3_stmt *rows = NULL;

    if (prepare_sql(tiling->db, &rows, err, "SELECT * FROM source.\"%w\"", table))
        return -1;
    for (int i = 0; i < sqlite3_column_count(rows); i++) {
        struct gs_slice name = gs_slice_of(sqlite3_column_name(rows, i));
        long long period = 0;

        if (gs_slice_is(name, "start") || gs_slice_is(name, "end"))
            period = tiling->last_ns - tiling->first_ns + 1;
        else if (gs_slice_is(name, "correlationId") && tiling->first_id <= tiling->last_id)
            period = tiling->last_id - tiling->first_id + 1;
        sqlite3_str_appendf(list, "%s\"%w\"", i ? ", " : "", name.data);
        if (period)
            sqlite3_str_appendf(list, " + tile * %lld", period);
    }
    sqlite3_finalize(rows);
    return sqlite3_str_errcode(list) == SQLITE_OK ? 0 : gs_fail_memory(err);
}

static int tile_table(struct tiling *tiling, const char *table, struct gs_error *err)
{
    /* NVTX rows without an end are kept once if they name something. Unclosed ranges are dropped:
     * each would enclose all the later tiles. */
    const char *filter = strcmp(table, "NVTX_EVENTS") == 0
                             ? "end NOTNULL OR (tile = 0 AND eventType NOT IN (59, 60, 70, 71))"
                             : "1";
    sqlite3_str *columns = sqlite3_str_new(tiling->db);
    int rc = create_table(tiling, table, err) ? -1 : shifted_columns(tiling, table, columns, err);

    if (!rc)
        rc = run_sql(tiling->db, err,
                     "WITH RECURSIVE tiles(tile) AS"
                     " (SELECT 0 UNION ALL SELECT tile + 1 FROM tiles WHERE tile + 1 < %lld)"
                     " INSERT INTO main.\"%w\" SELECT %s FROM tiles CROSS JOIN source.\"%w\""
                     " WHERE %s %s",
                     (long long)tiling->copies, table, sqlite3_str_value(columns), table, filter,
                     tiling->shuffle ? "ORDER BY seeded_random()" : "");
    sqlite3_free(sqlite3_str_finish(columns));
    return rc;
}

static void seeded_random(sqlite3_context *context, int count, sqlite3_value **values)
{
    (void)count;
    (void)values;
    sqlite3_result_int64(context, (sqlite3_int64)(next_random(sqlite3_user_data(context)) >> 1));
}

static int attach_read_only(sqlite3 *db, const char *path, struct gs_error *err)
{
    return run_sql(db, err,
                   "ATTACH 'file:' || replace(replace(replace(%Q, '%%', '%%25'), '?', '%%3F'),"
                   " '#', '%%23') || '?mode=ro' AS source",
                   path);
}

int write_tiles(sqlite3 *db, const char *source, int64_t kernels, bool shuffle, uint64_t seed,
                struct gs_error *err)
{
    struct tiling tiling = { .db = db,
                             .shuffle = shuffle,
                             .random = seed,
                             .first_ns = INT64_MAX,
                             .last_ns = INT64_MIN,
                             .first_id = INT64_MAX,
                             .last_id = INT64_MIN };
    int64_t unused = 0;
    int64_t per_tile = 0;

    if (attach_read_only(db, source, err) ||
        widen(db, "SELECT 0, count(*) FROM source.%s", "CUPTI_ACTIVITY_KIND_KERNEL", &unused,
              &per_tile, err))
        return -1;
    if (per_tile == 0)
        return gs_fail(err, "input", "%s has no kernels to repeat", source);
    tiling.copies = (kernels - 1) / per_tile + 1;
    if (sqlite3_create_function(db, "seeded_random", 0, SQLITE_UTF8, &tiling.random, seeded_random,
                                NULL, NULL) != SQLITE_OK)
        return fail_sql(db, err);
    if (run_sql(db, err, "BEGIN") || for_each_table(&tiling, TIMED_TABLES, measure_table, err) ||
        for_each_table(&tiling, LOOKUP_TABLES, copy_table, err) ||
        for_each_table(&tiling, TIMED_TABLES, tile_table, err))
        return -1;
    return run_sql(db, err, "COMMIT");
}
