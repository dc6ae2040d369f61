#include "query/sql/scan.h"

static size_t take_lowest(uint64_t *set)
{
    size_t lowest = (size_t)__builtin_ctzll(*set);

    *set &= *set - 1;
    return lowest;
}

int gs_sql_scan_need(struct gs_sql_scan *scan, uint64_t columns)
{
    const struct gs_sql *sql = scan->table->sql;

    while (columns && !sql->query->links) {
        if (scan->table->relation.columns[take_lowest(&columns)]->traits & GS_LINKED &&
            gs_query_need(sql->query, GS_PART_LINKS, sql->err))
            return -1;
    }
    scan->rows.links = sql->query->links;
    return 0;
}

/* NULL when memory runs out. It moves when another is added. */
static struct gs_lookup *lookup_of(const struct gs_sql_scan *scan)
{
    struct gs_sql_table *table = scan->table;
    struct gs_lookup wanted = { scan->rows.relation, scan->conditions.equal };

    for (size_t i = 0; i < table->lookups.count; i++) {
        struct gs_lookup *lookup = &table->lookups.items[i];

        if (lookup->relation == wanted.relation && lookup->columns == wanted.columns)
            return lookup;
    }
    if (!gs_vector_push(&table->lookups, wanted))
        return NULL;
    return &table->lookups.items[table->lookups.count - 1];
}

/* An index costs about two scans, so it is built once scans have cost as much. */
static int find_candidates(struct gs_sql_scan *scan)
{
    struct gs_lookup *lookup = lookup_of(scan);

    if (!lookup)
        return gs_fail_memory(scan->table->sql->err);
    if (!lookup->buckets && lookup->work >= 2 * scan->block_count * GS_BLOCK_ROWS &&
        !gs_lookup_build(lookup, &scan->table->relation, scan->rows))
        return gs_fail_memory(scan->table->sql->err);
    if (lookup->buckets)
        scan->candidates = gs_lookup_find(lookup, scan->conditions.hash);
    return 0;
}

static int begin_relation(struct gs_sql_scan *scan, size_t relation)
{
    struct gs_sql *sql = scan->table->sql;
    struct gs_query *query = sql->query;

    if (gs_relation_is_sampled(relation) && !query->samples &&
        gs_query_need(query, GS_PART_SAMPLES, sql->err))
        return -1;
    if (relation < GS_KIND_COUNT) {
        sql->kinds_read |= GS_KIND(relation);
        sql->kinds_named |= relation == scan->table->id ? GS_KIND(relation) : 0;
    }
    scan->rows.trace = gs_relation_is_sampled(relation) ? query->samples : query->trace;
    scan->rows.relation = relation;
    scan->next_block = 0;
    scan->block_count = gs_relation_block_count(&scan->rows);
    scan->candidates = (struct gs_candidates){ 0 };
    if (gs_sql_scan_need(scan, scan->conditions.bounded | scan->conditions.equal))
        return -1;
    return scan->conditions.equal ? find_candidates(scan) : 0;
}

static bool is_bounded(const struct gs_sql_conditions *conditions, int column)
{
    return column >= 0 && conditions->bounded >> column & 1;
}

/* No event ends before it starts, so a bound on either end also bounds the other. */
static size_t next_in_window(const struct gs_sql_scan *scan, size_t block)
{
    const struct gs_sql_conditions *conditions = &scan->conditions;
    const int times[] = { scan->table->start_column, scan->table->end_column };
    int64_t least_end = INT64_MIN, most_start = INT64_MAX - 1;
    bool has_window = false;

    for (size_t i = 0; i < GS_COUNT(times); i++) {
        if (is_bounded(conditions, times[i])) {
            least_end = gs_max(least_end, conditions->least[times[i]]);
            most_start = gs_min(most_start, conditions->most[times[i]]);
            has_window = true;
        }
    }
    if (!has_window || scan->rows.relation >= GS_KIND_COUNT)
        return block;
    return gs_table_next_during(&scan->rows.trace->events[scan->rows.relation], block, least_end,
                                most_start + 1);
}

/* The next block that is in the window and has a candidate; else the number of blocks. */
static size_t find_block(struct gs_sql_scan *scan)
{
    struct gs_candidates *candidates = &scan->candidates;
    size_t block = next_in_window(scan, scan->next_block);

    while (candidates->end && block < scan->block_count) {
        gs_candidates_skip(candidates, gs_position(block, 0));
        if (candidates->next == candidates->end)
            return scan->block_count;
        if (*candidates->next / GS_BLOCK_ROWS == block)
            break;
        block = next_in_window(scan, *candidates->next / GS_BLOCK_ROWS);
    }
    return block;
}

/* By the bounds that the store keeps of each column. */
static bool block_may_pass(const struct gs_sql_scan *scan)
{
    const struct gs_relation_rows *rows = &scan->rows;

    for (uint64_t rest = scan->conditions.bounded; rest && rows->relation < GS_KIND_COUNT;) {
        size_t i = take_lowest(&rest);
        const struct gs_relation_column *column = scan->table->relation.columns[i];

        if (column->slot >= GS_COLUMN_COUNT || column->derive || column->traits & GS_LINKED)
            continue;

        struct gs_chunk chunk = gs_table_chunk(&rows->trace->events[rows->relation], rows->block,
                                               (enum gs_column)column->slot);

        if (chunk.most < scan->conditions.least[i] || chunk.least > scan->conditions.most[i])
            return false;
    }
    return true;
}

static void keep_within_bounds(struct gs_sql_scan *scan, size_t column)
{
    struct gs_relation_rows *rows = &scan->rows;
    int64_t least = scan->conditions.least[column], most = scan->conditions.most[column];
    int64_t values[GS_BLOCK_ROWS];
    size_t kept = 0;

    gs_relation_read_integers(rows, scan->table->relation.columns[column], values);
    for (size_t i = 0; i < rows->count; i++) {
        scan->indexes[kept] = rows->indexes ? rows->indexes[i] : (uint16_t)i;
        kept += values[i] >= least && values[i] <= most;
    }
    if (kept < rows->count)
        rows->indexes = scan->indexes;
    rows->count = kept;
}

/* The samples part also holds the late stacks of calls, which belong to no sample. */
static void drop_late_stacks(struct gs_sql_scan *scan)
{
    struct gs_relation_rows *rows = &scan->rows;
    struct gs_chunk_view stacks = gs_table_view(&rows->trace->frames, rows->block, GS_COL_START);
    size_t kept = 0;

    for (size_t i = 0; i < rows->count; i++) {
        uint16_t index = rows->indexes ? rows->indexes[i] : (uint16_t)i;

        scan->indexes[kept] = index;
        kept += gs_chunk_value(&stacks, index) >= 0;
    }
    if (kept < rows->count)
        rows->indexes = scan->indexes;
    rows->count = kept;
}

static void select_rows(struct gs_sql_scan *scan)
{
    struct gs_relation_rows *rows = &scan->rows;
    struct gs_candidates *candidates = &scan->candidates;

    if (candidates->end) {
        rows->indexes = scan->indexes;
        while (candidates->next < candidates->end &&
               *candidates->next / GS_BLOCK_ROWS == rows->block)
            scan->indexes[rows->count++] = (uint16_t)(*candidates->next++ % GS_BLOCK_ROWS);
    } else {
        rows->indexes = NULL;
        rows->count = gs_relation_block_rows(rows);
        scan->work += GS_BLOCK_ROWS;
    }
    if (rows->relation >= GS_KIND_COUNT && rows->relation < GS_FIRST_FACT_RELATION &&
        gs_relation_is_sampled(rows->relation))
        drop_late_stacks(scan);
    for (uint64_t rest = scan->conditions.bounded; rest && rows->count;)
        keep_within_bounds(scan, take_lowest(&rest));
}

static void scan_relation(struct gs_sql_scan *scan)
{
    enum {
        SKIP_COST = 16 /* in rows */
    };

    scan->work = 0;
    while (!scan->rows.count && scan->next_block < scan->block_count) {
        scan->rows.block = find_block(scan);
        scan->next_block = scan->rows.block + 1;
        scan->work += SKIP_COST;
        if (scan->rows.block < scan->block_count && block_may_pass(scan))
            select_rows(scan);
    }

    struct gs_lookup *lookup =
        scan->work && scan->conditions.equal && !scan->candidates.end ? lookup_of(scan) : NULL;

    if (lookup)
        lookup->work += scan->work;
}

int gs_sql_scan_next(struct gs_sql_scan *scan)
{
    scan->rows.count = 0;
    scan_relation(scan);
    while (!scan->rows.count && scan->conditions.relations) {
        if (begin_relation(scan, take_lowest(&scan->conditions.relations)))
            return -1;
        scan_relation(scan);
    }
    return 0;
}

int gs_sql_scan_begin(struct gs_sql_scan *scan)
{
    scan->next_block = scan->block_count = 0;
    return gs_sql_scan_next(scan);
}
