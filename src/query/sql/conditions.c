/* Turns SQLite's constraints into a scan's conditions. A plan is a text with two characters for
 * each value that SQLite will pass: its column, and its comparison. */
#include <math.h>

#include "base/text.h"
#include "query/sql/scan.h"

#define FIRST_COLUMN '0'

static char comparison_of(unsigned char op)
{
    switch (op) {
    case SQLITE_INDEX_CONSTRAINT_EQ:
        return '=';
    case SQLITE_INDEX_CONSTRAINT_GT:
    case SQLITE_INDEX_CONSTRAINT_GE:
        return '>';
    case SQLITE_INDEX_CONSTRAINT_LT:
    case SQLITE_INDEX_CONSTRAINT_LE:
        return '<';
    default:
        return 0;
    }
}

static bool can_heed(const struct gs_sql_table *table, sqlite3_index_info *info, int i)
{
    const struct sqlite3_index_constraint *constraint = &info->aConstraint[i];

    if (!constraint->usable || !comparison_of(constraint->op) || constraint->iColumn < 0)
        return false;

    enum gs_relation_type type = table->relation.columns[constraint->iColumn]->type;

    return type == GS_RELATION_INTEGER ||
           (type == GS_RELATION_TEXT && constraint->op == SQLITE_INDEX_CONSTRAINT_EQ &&
            sqlite3_stricmp(sqlite3_vtab_collation(info, i), "BINARY") == 0);
}

static uint64_t relations_of(const struct gs_sql_table *table)
{
    return table->id == GS_SQL_EVENTS ? GS_NAMED_KINDS : UINT64_C(1) << table->id;
}

static double row_estimate(const struct gs_sql_table *table)
{
    double rows = 8;

    /* The samples' part is not open yet. Taking its tables for small would make bad joins. */
    if (gs_relation_is_sampled(table->id) || table->id == GS_RELATION_FRAMES)
        return table->id == GS_CPU_SAMPLE ? 1e5 : 1e6;
    for (size_t kind = 0; kind < GS_KIND_COUNT; kind++) {
        if (relations_of(table) >> kind & 1)
            rows += (double)table->sql->query->trace->events[kind].header.row_count;
    }
    return rows;
}

/* A guess at how many of the rows pass. */
static double narrowed(const struct gs_sql_table *table, int column, char comparison, double rows)
{
    const char *name = table->relation.columns[column]->name;
    bool is_time = column == table->start_column || column == table->end_column;

    if (comparison != '=')
        return rows / (is_time ? 8 : 2);
    if (is_time || gs_ends_with(name, "row_id") ||
        gs_is_one_of(gs_slice_of(name), "correlation_id,stack_id"))
        return fmin(rows / 4, 2);
    return rows / 4;
}

int gs_sql_plan(sqlite3_vtab *base, sqlite3_index_info *info)
{
    const struct gs_sql_table *table = (const struct gs_sql_table *)base;
    char *plan = sqlite3_malloc(2 * info->nConstraint + 1);
    double rows = row_estimate(table);
    int count = 0;

    if (!plan)
        return SQLITE_NOMEM;
    info->idxStr = plan;
    info->needToFreeIdxStr = true;
    for (int i = 0; i < info->nConstraint; i++) {
        int column = info->aConstraint[i].iColumn;
        char comparison = comparison_of(info->aConstraint[i].op);

        if (!can_heed(table, info, i))
            continue;
        *plan++ = (char)(FIRST_COLUMN + column);
        *plan++ = comparison;
        info->aConstraintUsage[i].argvIndex = ++count;
        rows = narrowed(table, column, comparison, rows);
    }
    *plan = '\0';
    info->estimatedRows = (sqlite3_int64)rows + 1;
    info->estimatedCost = rows + 4;
    info->orderByConsumed = table->id < GS_KIND_COUNT && info->nOrderBy == 1 &&
                            info->aOrderBy[0].iColumn == table->start_column &&
                            !info->aOrderBy[0].desc;
    return SQLITE_OK;
}

static int64_t saturated(double value)
{
    if (fabs(value) < 0x1p63)
        return (int64_t)value;
    return value < 0 ? INT64_MIN : INT64_MAX;
}

/* Bounds include their ends, so a strict one lets a little too much through. */
static void add_bound(struct gs_sql_conditions *conditions, size_t column, char comparison,
                      int64_t value)
{
    if (!(conditions->bounded >> column & 1)) {
        conditions->bounded |= UINT64_C(1) << column;
        conditions->least[column] = GS_NONE + 1;
        conditions->most[column] = INT64_MAX;
    }
    if (comparison != '<')
        conditions->least[column] = gs_max(conditions->least[column], value);
    if (comparison != '>')
        conditions->most[column] = gs_min(conditions->most[column], value);
}

static void add_equal(struct gs_sql_conditions *conditions, size_t column, uint64_t hash)
{
    if (!(conditions->equal >> column & 1))
        conditions->hash += hash;
    conditions->equal |= UINT64_C(1) << column;
}

static void add_number(struct gs_sql_conditions *conditions, size_t column, char comparison,
                       sqlite3_value *value)
{
    /* Dropping a fraction, either way, loses no integer from a bound that includes its end. */
    int64_t integer = sqlite3_value_type(value) == SQLITE_INTEGER
                          ? sqlite3_value_int64(value)
                          : saturated(sqlite3_value_double(value));

    add_bound(conditions, column, comparison, integer);
    if (comparison == '=')
        add_equal(conditions, column, gs_lookup_hash_integer(column, integer));
}

static void add_text(const struct gs_sql_table *table, struct gs_sql_conditions *conditions,
                     size_t column, sqlite3_value *value)
{
    struct gs_slice text = { (const char *)sqlite3_value_text(value) };

    text.size = (size_t)sqlite3_value_bytes(value);
    if (!text.data)
        return;
    if ((int)column != table->kind_column) {
        add_equal(conditions, column, gs_lookup_hash_text(column, text));
        return;
    }
    for (size_t kind = 0; kind < GS_KIND_COUNT; kind++) {
        if (!gs_slice_is(text, gs_kinds[kind].name))
            conditions->relations &= ~(UINT64_C(1) << kind);
    }
}

void gs_sql_read_conditions(const struct gs_sql_table *table, const char *plan, int count,
                            sqlite3_value **values, struct gs_sql_conditions *conditions)
{
    conditions->relations = relations_of(table);
    conditions->bounded = conditions->equal = conditions->hash = 0;
    for (int i = 0; i < count; i++, plan += 2) {
        size_t column = (size_t)(plan[0] - FIRST_COLUMN);
        bool wants_text = table->relation.columns[column]->type == GS_RELATION_TEXT;
        int type = sqlite3_value_type(values[i]);

        /* A value of another type is left to SQLite, whose rules for converting it are subtle. */
        if (type == SQLITE_NULL)
            conditions->relations = 0;
        else if (wants_text && type == SQLITE_TEXT)
            add_text(table, conditions, column, values[i]);
        else if (!wants_text && (type == SQLITE_INTEGER || type == SQLITE_FLOAT))
            add_number(conditions, column, plan[1], values[i]);
    }
}
