#include "query/sql/database.h"

#include "base/text.h"

enum {
    STEPS_PER_CHECK = 10000
};

static int authorise(void *user, int action, const char *first, const char *second,
                     const char *database, const char *view)
{
    struct gs_sql *sql = user;

    (void)first, (void)database, (void)view;
    if (action == SQLITE_SELECT || action == SQLITE_READ || action == SQLITE_RECURSIVE)
        return SQLITE_OK;
    if (action == SQLITE_FUNCTION &&
        !gs_is_one_of(gs_slice_of(second), "load_extension,fts3_tokenizer")) {
        sql->is_random |= gs_is_one_of(gs_slice_of(second), "random,randomblob");
        return SQLITE_OK;
    }
    gs_sql_refuse(sql);
    sql->failed = true;
    return SQLITE_DENY;
}

static int should_stop(void *user)
{
    const atomic_bool *cancelled = ((const struct gs_sql *)user)->query->context->cancelled;

    return cancelled && atomic_load(cancelled);
}

static void origin_ns(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    const struct gs_sql *sql = sqlite3_user_data(context);

    (void)count, (void)arguments;
    if (sql->query->span.start != GS_NONE)
        sqlite3_result_int64(context, sql->query->span.start);
}

static int insert(sqlite3_stmt *statement, const char *const *texts)
{
    for (int i = 0; i < sqlite3_bind_parameter_count(statement); i++)
        sqlite3_bind_text(statement, i + 1, texts[i], -1, SQLITE_STATIC);
    sqlite3_step(statement);
    return sqlite3_reset(statement);
}

static int describe_tables(sqlite3 *db)
{
    sqlite3_stmt *tables = NULL, *columns = NULL;
    int code = sqlite3_exec(db,
                            "BEGIN; CREATE TABLE tables(table_name TEXT, help TEXT); CREATE TABLE "
                            "columns(table_name TEXT, column_name TEXT, type TEXT, help TEXT)",
                            NULL, NULL, NULL);

    if (!code)
        code = sqlite3_prepare_v2(db, "INSERT INTO tables VALUES (?, ?)", -1, &tables, NULL);
    if (!code)
        code = sqlite3_prepare_v2(db, "INSERT INTO columns VALUES (?, ?, lower(?), ?)", -1,
                                  &columns, NULL);
    for (size_t table = 0; !code && table < GS_SQL_TABLE_COUNT; table++) {
        struct gs_relation relation = gs_sql_relation(table);

        code = insert(tables, (const char *[4]){ relation.name, relation.help });
        for (size_t i = 0; !code && i < relation.column_count; i++) {
            const struct gs_relation_column *column = relation.columns[i];
            const char *type = gs_relation_type_names[column->type];

            code = insert(columns,
                          (const char *[4]){ relation.name, column->name, type, column->help });
        }
    }
    sqlite3_finalize(tables);
    sqlite3_finalize(columns);
    return code ? code : sqlite3_exec(db, "COMMIT", NULL, NULL, NULL);
}

static void lock_down(struct gs_sql *sql)
{
    /* The first use of these looks like a write to the authorizer. Not every SQLite has them. */
    sqlite3_exec(sql->db, "SELECT 1 FROM json_each('[]'), json_tree('[]')", NULL, NULL, NULL);
    /* Otherwise a mistyped "name" is silently a text. */
    sqlite3_db_config(sql->db, SQLITE_DBCONFIG_DQS_DML, 0, NULL);
    sqlite3_db_config(sql->db, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    sqlite3_db_config(sql->db, SQLITE_DBCONFIG_ENABLE_LOAD_EXTENSION, 0, NULL);
    sqlite3_limit(sql->db, SQLITE_LIMIT_ATTACHED, 0);
    sqlite3_set_authorizer(sql->db, authorise, sql);
    sqlite3_progress_handler(sql->db, STEPS_PER_CHECK, should_stop, sql);
}

int gs_sql_open(struct gs_sql *sql)
{
    int code =
        sqlite3_open_v2(":memory:", &sql->db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL);

    if (!code)
        code = gs_sql_add_tables(sql);
    if (!code)
        code = describe_tables(sql->db);
    if (!code)
        code = gs_sql_add_percentile(sql->db);
    if (!code)
        code = gs_sql_add_regexp(sql->db);
    if (!code)
        code = sqlite3_create_function(sql->db, "origin_ns", 0, SQLITE_UTF8 | SQLITE_DETERMINISTIC,
                                       sql, origin_ns, NULL, NULL);
    if (code)
        return gs_sql_fail(sql, code);
    lock_down(sql);
    return 0;
}

void gs_sql_close(struct gs_sql *sql)
{
    sqlite3_close(sql->db);
    sql->db = NULL;
}

/* Whether it holds more than spaces, comments and semicolons. */
static bool holds_statement(sqlite3 *db, const char *text)
{
    sqlite3_stmt *statement = NULL;
    bool holds = sqlite3_prepare_v2(db, text, -1, &statement, NULL) || statement;

    sqlite3_finalize(statement);
    return holds;
}

int gs_sql_prepare(struct gs_sql *sql, const char *text, sqlite3_stmt **statement)
{
    const char *rest;
    int code = sqlite3_prepare_v2(sql->db, text, -1, statement, &rest);

    if (code)
        return gs_sql_fail(sql, code);
    if (!*statement) {
        gs_error_set(sql->err, 0, "sql.invalid", "the statement is empty");
        return gs_hint(sql->err, "Start with 'SELECT * FROM tables'.");
    }
    /* The authorizer hears nothing of VACUUM until it runs. */
    if (!sqlite3_stmt_readonly(*statement) || !sqlite3_column_count(*statement))
        return gs_sql_refuse(sql);
    if (holds_statement(sql->db, rest)) {
        gs_error_set(sql->err, 0, "sql.several-statements", "only one statement can be run");
        return gs_hint(sql->err, "Join them with WITH or UNION ALL, or run each by itself.");
    }
    if (sqlite3_bind_parameter_count(*statement)) {
        gs_error_set(sql->err, 0, "sql.invalid", "the statement has a parameter with no value");
        return gs_hint(sql->err, "Write the value in its place.");
    }
    return 0;
}
