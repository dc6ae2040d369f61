/* The relations as SQLite's virtual tables. A column of a block is decoded when first asked for. */
#include "base/text.h"
#include "query/sql/scan.h"

struct cursor {
    sqlite3_vtab_cursor base;
    size_t row;       /* among the scan's rows */
    uint64_t decoded; /* the columns whose `values` are of those rows */
    void *values[GS_MOST_RELATION_COLUMNS];
    struct gs_arena texts;
    struct gs_sql_scan scan;
};

static int declare(sqlite3 *db, const struct gs_relation *relation)
{
    struct gs_buffer text = { 0 };

    gs_buffer_add_text(&text, "CREATE TABLE x");
    for (size_t i = 0; i < relation->column_count; i++)
        gs_buffer_printf(&text, "%c\"%s\" %s", i ? ',' : '(', relation->columns[i]->name,
                         gs_relation_type_names[relation->columns[i]->type]);
    gs_buffer_add_char(&text, ')');

    int code = text.failed ? SQLITE_NOMEM : sqlite3_declare_vtab(db, text.data);

    gs_buffer_free(&text);
    return code;
}

/* The one argument of the module, after SQLite's own three, is the table's id. */
static int connect_table(sqlite3 *db, void *user, int count, const char *const *arguments,
                         sqlite3_vtab **out, char **message)
{
    int64_t id;

    (void)message;
    if (count != 4 || !gs_parse_integer(gs_slice_of(arguments[3]), &id))
        return SQLITE_ERROR;

    struct gs_relation relation = gs_sql_relation((size_t)id);
    int code = declare(db, &relation);
    struct gs_sql_table *table = code ? NULL : malloc(sizeof(*table));

    if (!table)
        return code ? code : SQLITE_NOMEM;
    *table = (struct gs_sql_table){
        .sql = user,
        .id = (size_t)id,
        .relation = relation,
        .start_column = gs_relation_find(&relation, "start_ns"),
        .end_column = gs_relation_find(&relation, "end_ns"),
        .kind_column = gs_relation_find(&relation, "kind"),
    };
    *out = &table->base;
    return SQLITE_OK;
}

/* Were it connect_table itself, SQLite would also offer the module as a table. */
static int create_table(sqlite3 *db, void *user, int count, const char *const *arguments,
                        sqlite3_vtab **out, char **message)
{
    return connect_table(db, user, count, arguments, out, message);
}

static int free_table(sqlite3_vtab *base)
{
    struct gs_sql_table *table = (struct gs_sql_table *)base;

    for (size_t i = 0; i < table->lookups.count; i++)
        gs_lookup_free(&table->lookups.items[i]);
    gs_vector_free(&table->lookups);
    free(table);
    return SQLITE_OK;
}

static int open_cursor(sqlite3_vtab *base, sqlite3_vtab_cursor **out)
{
    struct cursor *cursor = calloc(1, sizeof(*cursor));

    if (!cursor)
        return SQLITE_NOMEM;
    cursor->scan.table = (struct gs_sql_table *)base;
    *out = &cursor->base;
    return SQLITE_OK;
}

static int close_cursor(sqlite3_vtab_cursor *base)
{
    struct cursor *cursor = (struct cursor *)base;

    for (size_t i = 0; i < GS_COUNT(cursor->values); i++)
        free(cursor->values[i]);
    gs_arena_free(&cursor->texts);
    free(cursor);
    return SQLITE_OK;
}

static int pass_on_failure(const struct cursor *cursor)
{
    cursor->scan.table->sql->failed = true;
    return SQLITE_ERROR;
}

static void forget_rows(struct cursor *cursor)
{
    cursor->row = 0;
    cursor->decoded = 0;
    gs_arena_reset(&cursor->texts);
}

static int begin_rows(sqlite3_vtab_cursor *base, int number, const char *plan, int count,
                      sqlite3_value **values)
{
    struct cursor *cursor = (struct cursor *)base;

    (void)number;
    forget_rows(cursor);
    gs_sql_read_conditions(cursor->scan.table, plan, count, values, &cursor->scan.conditions);
    return gs_sql_scan_begin(&cursor->scan) ? pass_on_failure(cursor) : SQLITE_OK;
}

static int next_row(sqlite3_vtab_cursor *base)
{
    struct cursor *cursor = (struct cursor *)base;

    if (++cursor->row < cursor->scan.rows.count)
        return SQLITE_OK;
    forget_rows(cursor);
    return gs_sql_scan_next(&cursor->scan) ? pass_on_failure(cursor) : SQLITE_OK;
}

static int is_at_end(sqlite3_vtab_cursor *base)
{
    return !((const struct cursor *)base)->scan.rows.count;
}

static int decode(struct cursor *cursor, int index)
{
    const struct gs_relation_column *column = cursor->scan.table->relation.columns[index];
    bool is_text = column->type == GS_RELATION_TEXT;
    void **values = &cursor->values[index];

    if (gs_sql_scan_need(&cursor->scan, UINT64_C(1) << index))
        return pass_on_failure(cursor);
    if (!*values)
        *values = malloc(GS_BLOCK_ROWS * (is_text ? sizeof(struct gs_slice) : sizeof(int64_t)));
    if (!*values)
        return SQLITE_NOMEM;
    if (is_text)
        gs_relation_read_texts(&cursor->scan.rows, column, *values, &cursor->texts);
    else if (column->type == GS_RELATION_REAL)
        gs_relation_read_reals(&cursor->scan.rows, column, *values);
    else
        gs_relation_read_integers(&cursor->scan.rows, column, *values);
    cursor->decoded |= UINT64_C(1) << index;
    return cursor->texts.failed ? SQLITE_NOMEM : SQLITE_OK;
}

static int read_value(sqlite3_vtab_cursor *base, sqlite3_context *context, int index)
{
    struct cursor *cursor = (struct cursor *)base;
    enum gs_relation_type type = cursor->scan.table->relation.columns[index]->type;
    int code = cursor->decoded >> index & 1 ? SQLITE_OK : decode(cursor, index);

    if (code)
        return code;
    if (type == GS_RELATION_TEXT) {
        struct gs_slice text = ((const struct gs_slice *)cursor->values[index])[cursor->row];

        if (text.data)
            sqlite3_result_text64(context, text.data, text.size, SQLITE_TRANSIENT, SQLITE_UTF8);
    } else if (type == GS_RELATION_REAL) { /* SQLite takes NAN for null */
        sqlite3_result_double(context, ((const double *)cursor->values[index])[cursor->row]);
    } else {
        int64_t integer = ((const int64_t *)cursor->values[index])[cursor->row];

        if (integer != GS_NONE)
            sqlite3_result_int64(context, integer);
    }
    return SQLITE_OK;
}

/* SQLite tells rows apart by this when it scans once for each side of an OR. */
static int read_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *rowid)
{
    const struct cursor *cursor = (const struct cursor *)base;
    const struct gs_relation_rows *rows = &cursor->scan.rows;
    size_t index = rows->indexes ? rows->indexes[cursor->row] : cursor->row;

    *rowid = gs_position(rows->block, index) * GS_RELATION_COUNT + (int64_t)rows->relation;
    return SQLITE_OK;
}

static const sqlite3_module module = {
    .xCreate = create_table,
    .xConnect = connect_table,
    .xBestIndex = gs_sql_plan,
    .xDisconnect = free_table,
    .xDestroy = free_table,
    .xOpen = open_cursor,
    .xClose = close_cursor,
    .xFilter = begin_rows,
    .xNext = next_row,
    .xEof = is_at_end,
    .xColumn = read_value,
    .xRowid = read_rowid,
};

int gs_sql_add_tables(struct gs_sql *sql)
{
    struct gs_buffer script = { 0 };
    int code = sqlite3_create_module(sql->db, "relation", &module, sql);

    for (size_t table = 0; table < GS_SQL_TABLE_COUNT; table++)
        gs_buffer_printf(&script, "CREATE VIRTUAL TABLE \"%s\" USING relation(%zu);",
                         gs_sql_relation(table).name, table);
    if (!code)
        code = script.failed ? SQLITE_NOMEM : sqlite3_exec(sql->db, script.data, NULL, NULL, NULL);
    gs_buffer_free(&script);
    return code;
}
