#include "codec/sqlite/schema.h"

#include "base/text.h"
#include "codec/sqlite/direct.h"
#include "codec/sqlite/library.h"

/* The columns of sqlite_master. */
enum {
    MASTER_TYPE,
    MASTER_NAME,
    MASTER_TABLE_NAME,
    MASTER_ROOT_PAGE,
    MASTER_SQL,
    MASTER_COLUMNS,
};

/* The columns that the pragmas table_xinfo and index_list give. */
enum {
    INFO_NAME = 1,
    INFO_TYPE = 2,
    INFO_DEFAULT = 4,
    INFO_PRIMARY_KEY = 5,
    INFO_HIDDEN = 6,
    INDEX_ORIGIN = 3,
};

enum {
    HIDDEN_IN_VIRTUAL_TABLE = 1 /* greater values mean a generated column */
};

enum affinity {
    AFFINITY_TEXT,
    AFFINITY_REAL,
    AFFINITY_OTHER, /* all of these leave an integer as it is */
};

static int add_entry(struct gs_sqlite_schema *schema, const struct gs_batch *batch, size_t row)
{
    struct gs_slice type = batch->columns[MASTER_TYPE].texts[row];
    struct gs_slice name = batch->columns[MASTER_NAME].texts[row];
    struct gs_slice sql = batch->columns[MASTER_SQL].texts[row];
    int64_t root_page = gs_or(batch->columns[MASTER_ROOT_PAGE].integers[row], 0);

    if (gs_slice_is(type, "index") || gs_slice_is(type, "trigger"))
        return 0;
    if (!(gs_slice_is(type, "table") || gs_slice_is(type, "view")) || !name.data || !sql.data ||
        root_page < 0 || root_page == 1 || root_page > UINT32_MAX) {
        schema->damaged_places++;
        return 0;
    }

    struct gs_sqlite_table table = {
        .name = gs_arena_copy(&schema->arena, name.data, name.size),
        .sql = gs_arena_copy(&schema->arena, sql.data, sql.size),
        .root_page = (uint32_t)root_page,
    };

    if (!table.name || !table.sql)
        return -1;
    return gs_starts_with(table.name, "sqlite_") || gs_vector_push(&schema->tables, table) ? 0 : -1;
}

static int add_entries(void *user, size_t worker, const struct gs_batch *batch,
                       struct gs_error *err)
{
    (void)worker;
    for (size_t row = 0; row < batch->count; row++) {
        if (add_entry(user, batch, row))
            return gs_fail_memory(err);
    }
    return 0;
}

static int scan_master(struct gs_sqlite_schema *schema, struct gs_error *err)
{
    static const struct gs_scan_column wanted[MASTER_COLUMNS] = {
        { "type", GS_VALUE_TEXT },        { "name", GS_VALUE_TEXT }, { "tbl_name", GS_VALUE_TEXT },
        { "rootpage", GS_VALUE_INTEGER }, { "sql", GS_VALUE_TEXT },
    };
    const struct gs_context context = { .threads = 1 };
    struct gs_sqlite_connection *connection = schema->connection;
    struct gs_sqlite_column columns[MASTER_COLUMNS] = { 0 };
    const struct gs_sqlite_table master = {
        .name = "sqlite_master",
        .root_page = 1,
        .rowid_name = "rowid",
        .columns = columns,
        .column_count = MASTER_COLUMNS,
    };
    struct gs_scan scan = {
        .columns = wanted, .column_count = MASTER_COLUMNS, .batch = add_entries, .user = schema
    };
    int rc;

    for (size_t i = 0; i < MASTER_COLUMNS; i++)
        columns[i].name = wanted[i].name;
    if (connection->source->needs_library)
        rc = gs_sqlite_connect(connection, err) ||
             gs_sqlite_library_scan(connection, &master, &context, &scan, err);
    else
        rc = gs_sqlite_direct_scan(connection->source, &master, &context, &scan, err);
    schema->damaged_places += scan.losses.damaged_places;
    return rc ? -1 : 0;
}

int gs_sqlite_schema_read(struct gs_sqlite_schema *schema, struct gs_sqlite_connection *connection,
                          struct gs_error *err)
{
    const struct gs_sqlite_source *source = connection->source;

    schema->connection = connection;
    schema->scratch.source = source;
    if (scan_master(schema, err))
        return -1;
    if (schema->tables.count == 0 && source->missing_bytes > 0)
        return gs_sqlite_fail_corrupt(source, "it is cut off before its list of tables", err);
    if (schema->tables.count == 0 && schema->damaged_places > 0)
        return gs_sqlite_fail_corrupt(source, "its list of tables is damaged", err);
    return 0;
}

void gs_sqlite_schema_free(struct gs_sqlite_schema *schema)
{
    gs_sqlite_disconnect(&schema->scratch);
    gs_vector_free(&schema->tables);
    gs_arena_free(&schema->arena);
}

/* By SQLite's rules, in their order. */
static enum affinity affinity_of(const char *type)
{
    if (strcasestr(type, "INT"))
        return AFFINITY_OTHER;
    if (strcasestr(type, "CHAR") || strcasestr(type, "CLOB") || strcasestr(type, "TEXT"))
        return AFFINITY_TEXT;
    if (strcasestr(type, "BLOB"))
        return AFFINITY_OTHER;
    if (strcasestr(type, "REAL") || strcasestr(type, "FLOA") || strcasestr(type, "DOUB"))
        return AFFINITY_REAL;
    return AFFINITY_OTHER;
}

static bool is_plainly_quoted(const char *sql, size_t size)
{
    return (sql[0] == '\'' || sql[0] == '"') && strchr(sql + 1, sql[0]) == sql + size - 1;
}

/* Takes the defaults that need no conversion: null, a whole number, and plainly quoted text that
 * the column cannot take for a number. */
static bool parse_default(const char *sql, enum affinity affinity, struct gs_arena *arena,
                          struct gs_sqlite_value *value)
{
    size_t size = strlen(sql);

    if (size == 0 || strcasecmp(sql, "NULL") == 0)
        return true;
    if (is_plainly_quoted(sql, size) &&
        (affinity == AFFINITY_TEXT || !strpbrk(sql, "0123456789"))) {
        value->kind = GS_SQLITE_TEXT;
        value->bytes = (struct gs_slice){ gs_arena_copy(arena, sql + 1, size - 2), size - 2 };
        return true;
    }
    if (affinity == AFFINITY_REAL && gs_ends_with(sql, ".0") && sql[0] != '-')
        size -= strlen(".0");
    /* With 15 digits at most, an integer is also exact as a real. */
    if (affinity == AFFINITY_TEXT || size > 15 ||
        !gs_parse_integer((struct gs_slice){ sql, size }, &value->integer))
        return false;
    value->kind = GS_SQLITE_INTEGER;
    return true;
}

static const char *text_at(sqlite3_stmt *statement, int column)
{
    const char *text = (const char *)sqlite3_column_text(statement, column);

    return text ? text : "";
}

static struct gs_sqlite_column read_column(sqlite3_stmt *info, struct gs_arena *arena)
{
    enum affinity affinity = affinity_of(text_at(info, INFO_TYPE));
    struct gs_sqlite_column column = {
        .name = gs_arena_text(arena, text_at(info, INFO_NAME)),
        .is_rowid = sqlite3_column_int(info, INFO_PRIMARY_KEY) > 0, /* see find_rowid_alias */
        .holds_reals = affinity == AFFINITY_REAL,
    };

    column.has_unusual_default =
        !parse_default(text_at(info, INFO_DEFAULT), affinity, arena, &column.default_value);
    return column;
}

/* This and the next three return the library's codes. */
static int read_columns(struct gs_sqlite_connection *connection, struct gs_sqlite_table *table,
                        struct gs_arena *arena)
{
    GS_VECTOR(struct gs_sqlite_column) columns = { 0 };
    sqlite3_stmt *info;
    int code = gs_sqlite_prepare(connection, &info, "PRAGMA main.table_xinfo(%Q)", table->name);

    while (code == SQLITE_OK && (code = sqlite3_step(info)) == SQLITE_ROW) {
        int hidden = sqlite3_column_int(info, INFO_HIDDEN);

        table->needs_library |= hidden != 0;
        code = SQLITE_OK;
        if (hidden != HIDDEN_IN_VIRTUAL_TABLE &&
            !gs_vector_push(&columns, read_column(info, arena)))
            code = SQLITE_NOMEM;
    }
    sqlite3_finalize(info);
    table->column_count = 0;
    if (code == SQLITE_DONE && columns.count > 0) {
        table->columns = gs_arena_new(arena, struct gs_sqlite_column, columns.count);
        if (!arena->failed) {
            memcpy(table->columns, columns.items, columns.count * sizeof(*columns.items));
            table->column_count = columns.count;
        }
    }
    gs_vector_free(&columns);
    if (arena->failed)
        return SQLITE_NOMEM;
    return code == SQLITE_DONE ? SQLITE_OK : code;
}

/* A primary key is the rowid exactly when SQLite made no index for it. */
static int find_rowid_alias(struct gs_sqlite_connection *connection, struct gs_sqlite_table *table)
{
    sqlite3_stmt *indexes;
    int code = gs_sqlite_prepare(connection, &indexes, "PRAGMA main.index_list(%Q)", table->name);

    while (code == SQLITE_OK && (code = sqlite3_step(indexes)) == SQLITE_ROW) {
        code = SQLITE_OK;
        if (strcmp(text_at(indexes, INDEX_ORIGIN), "pk") != 0)
            continue;
        for (size_t i = 0; i < table->column_count; i++)
            table->columns[i].is_rowid = false;
    }
    sqlite3_finalize(indexes);
    return code == SQLITE_DONE ? SQLITE_OK : code;
}

/* A column may have taken one of the rowid's names, and a WITHOUT ROWID table knows none. */
static int find_rowid_name(struct gs_sqlite_connection *connection, struct gs_sqlite_table *table)
{
    static const char *const names[] = { "rowid", "_rowid_", "oid" };

    for (size_t i = 0; i < GS_COUNT(names); i++) {
        sqlite3_stmt *probe;

        if (gs_sqlite_find_column(table, names[i]))
            continue;

        int code =
            gs_sqlite_prepare(connection, &probe, "SELECT %s FROM \"%w\"", names[i], table->name);

        sqlite3_finalize(probe);
        table->rowid_name = code == SQLITE_OK ? names[i] : NULL;
        return code == SQLITE_ERROR ? SQLITE_OK : code;
    }
    return SQLITE_OK;
}

static int describe_with(struct gs_sqlite_connection *connection, struct gs_sqlite_table *table,
                         struct gs_arena *arena)
{
    int code = read_columns(connection, table, arena);

    if (code == SQLITE_OK && table->root_page)
        code = find_rowid_alias(connection, table);
    if (code == SQLITE_OK && table->root_page)
        code = find_rowid_name(connection, table);
    return code;
}

/* False if the definition does not stand alone, as when it names a collation that we lack. */
static bool describe_alone(struct gs_sqlite_schema *schema, struct gs_sqlite_table *table)
{
    sqlite3_stmt *create;
    bool created = gs_sqlite_prepare(&schema->scratch, &create, "%s", table->sql) == SQLITE_OK &&
                   sqlite3_step(create) == SQLITE_DONE;

    sqlite3_finalize(create);
    return created && describe_with(&schema->scratch, table, &schema->arena) == SQLITE_OK &&
           table->column_count > 0;
}

static int describe(struct gs_sqlite_schema *schema, struct gs_sqlite_table *table,
                    struct gs_error *err)
{
    struct gs_sqlite_connection *connection = schema->connection;

    if (!connection->source->needs_library && table->root_page &&
        gs_starts_with(table->sql, "CREATE TABLE ")) {
        if (gs_sqlite_connect_scratch(&schema->scratch, err))
            return -1;
        if (describe_alone(schema, table))
            return 0;
    }
    if (gs_sqlite_connect(connection, err))
        return -1;

    int code = describe_with(connection, table, &schema->arena);

    if (code != SQLITE_OK && code != SQLITE_CORRUPT)
        return gs_sqlite_fail_library(connection, code, table->name, err);
    if (code == SQLITE_CORRUPT)
        table->column_count = 0;
    schema->damaged_places += table->column_count == 0;
    return 0;
}

int gs_sqlite_schema_table(struct gs_sqlite_schema *schema, const char *name,
                           const struct gs_sqlite_table **out, struct gs_error *err)
{
    for (size_t i = 0; i < schema->tables.count; i++) {
        struct gs_sqlite_table *table = &schema->tables.items[i];

        if (strcasecmp(table->name, name) != 0)
            continue;
        if (!table->is_described && describe(schema, table, err))
            return -1;
        table->is_described = true;
        table->needs_library |= schema->connection->source->needs_library || !table->rowid_name;
        *out = table;
        return 0;
    }
    return gs_fail(err, "input.unreadable", "%s has no table %s", schema->connection->source->path,
                   name);
}
