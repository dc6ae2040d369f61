/* The command line cancels by dying, so only a caller of the library can see this. */
#include "query/sql/database.h"
#include "support/testing.h"

GS_TEST(a_running_statement_stops_when_cancelled)
{
    atomic_bool cancelled = false;
    struct gs_context context = { 1, .cancelled = &cancelled };
    struct gs_query query = { .context = &context };
    struct gs_error err;
    struct gs_sql sql = { &query, &err };
    sqlite3_stmt *statement = NULL;
    const char *text = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n "
                       "LIMIT 200000) SELECT i FROM n WHERE i % 100000 = 0";

    assert_int_equal(gs_sql_open(&sql), 0);
    assert_int_equal(gs_sql_prepare(&sql, text, &statement), 0);
    assert_int_equal(sqlite3_step(statement), SQLITE_ROW);
    cancelled = true;
    assert_int_equal(gs_sql_fail(&sql, sqlite3_step(statement)), -1);
    assert_string_equal(err.code, "cancelled");
    sqlite3_finalize(statement);
    gs_sql_close(&sql);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_running_statement_stops_when_cancelled),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
