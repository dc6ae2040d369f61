#include "codec/sqlite/library.h"

enum {
    PIECE_ROWS = 128 * GS_BATCH_ROWS
};

/* Bytes last until the next step. */
static struct gs_sqlite_value column_value(sqlite3_stmt *statement, size_t column)
{
    sqlite3_value *stored = sqlite3_column_value(statement, (int)column);
    struct gs_sqlite_value value = { GS_SQLITE_NULL };

    switch (sqlite3_value_type(stored)) {
    case SQLITE_INTEGER:
        return (struct gs_sqlite_value){ GS_SQLITE_INTEGER, sqlite3_value_int64(stored) };
    case SQLITE_FLOAT:
        return (struct gs_sqlite_value){ GS_SQLITE_REAL, .real = sqlite3_value_double(stored) };
    case SQLITE_TEXT:
        value.kind = GS_SQLITE_TEXT;
        value.bytes.data = (const char *)sqlite3_value_text(stored);
        value.bytes.size = (size_t)sqlite3_value_bytes(stored);
        return value;
    case SQLITE_BLOB:
        value.kind = GS_SQLITE_BLOB;
        value.bytes.size = (size_t)sqlite3_value_bytes(stored);
        value.bytes.data = value.bytes.size ? sqlite3_value_blob(stored) : "";
        return value;
    default:
        return value;
    }
}

static bool lacks_its_bytes(const struct gs_sqlite_value *value)
{
    return (value->kind == GS_SQLITE_TEXT || value->kind == GS_SQLITE_BLOB) && !value->bytes.data;
}

/* Selects the rowid and then the scan's columns. Without a rowid it selects all the others too, so
 * that the choice of columns cannot change the order of the rows, and with it their numbers. */
static int prepare_scan(struct gs_sqlite_connection *connection,
                        const struct gs_sqlite_table *table, const struct gs_scan *scan,
                        sqlite3_stmt **statement)
{
    sqlite3_str *list = sqlite3_str_new(NULL);

    sqlite3_str_appendall(list, table->rowid_name ? table->rowid_name : "NULL");
    for (size_t i = 0; i < scan->column_count; i++) {
        const struct gs_sqlite_column *column = gs_sqlite_find_column(table, scan->columns[i].name);

        if (column)
            sqlite3_str_appendf(list, ", \"%w\"", column->name);
        else
            sqlite3_str_appendall(list, ", NULL");
    }

    char *text = sqlite3_str_finish(list);
    int code = SQLITE_NOMEM;

    if (text)
        code = gs_sqlite_prepare(connection, statement, "SELECT %s%s FROM \"%w\" NOT INDEXED", text,
                                 table->rowid_name ? "" : ", *", table->name);
    sqlite3_free(text);
    return code;
}

static int add_row(sqlite3_stmt *statement, int64_t row_number, struct gs_sqlite_batch *out,
                   struct gs_error *err)
{
    size_t row = out->batch.count++;

    out->row_numbers[row] = row_number;
    for (size_t i = 0; i < out->scan->column_count; i++) {
        struct gs_sqlite_value value = column_value(statement, i + 1);

        if (value.bytes.data) {
            value.bytes.data = gs_arena_copy(&out->copies, value.bytes.data, value.bytes.size);
            out->copied_bytes += value.bytes.size;
        }
        if (lacks_its_bytes(&value))
            return gs_fail_memory(err);
        gs_sqlite_batch_put(out, i, row, value);
    }
    return gs_sqlite_batch_is_full(out) ? gs_sqlite_batch_flush(out, err) : 0;
}

static int scan_rows(struct gs_sqlite_connection *connection, const struct gs_sqlite_table *table,
                     sqlite3_stmt *statement, struct gs_sqlite_batch *out, struct gs_error *err)
{
    int64_t count = 0, last = 0;
    int code;

    while ((code = sqlite3_step(statement)) == SQLITE_ROW) {
        int64_t row_number = table->rowid_name ? sqlite3_column_int64(statement, 0) : count + 1;

        if (count > 0 && row_number <= last) {
            out->losses.damaged_places++;
            continue;
        }
        last = row_number;
        if (add_row(statement, row_number, out, err) ||
            (++count % PIECE_ROWS == 0 && gs_sqlite_batch_end_piece(out, err)))
            return -1;
    }
    if (code == SQLITE_CORRUPT)
        out->losses.damaged_places++;
    else if (code != SQLITE_DONE)
        return gs_sqlite_fail_library(connection, code, table->name, err);
    return gs_sqlite_batch_end_piece(out, err);
}

int gs_sqlite_library_scan(struct gs_sqlite_connection *connection,
                           const struct gs_sqlite_table *table, const struct gs_context *context,
                           struct gs_scan *scan, struct gs_error *err)
{
    struct gs_sqlite_batch out = { 0 };
    sqlite3_stmt *statement = NULL;
    int code = prepare_scan(connection, table, scan, &statement);

    if (code != SQLITE_OK)
        return gs_sqlite_fail_library(connection, code, table->name, err);

    int rc = gs_sqlite_batch_start(&out, scan, 0, err);

    if (scan->stage)
        gs_progress(context, scan->stage, 0, 1);
    connection->cancelled = context->cancelled;
    if (rc == 0)
        rc = scan_rows(connection, table, statement, &out, err);
    connection->cancelled = NULL;
    sqlite3_finalize(statement);
    gs_sqlite_batch_finish(&out, &scan->losses);
    return rc;
}

static int prepare_row(struct gs_sqlite_connection *connection, const struct gs_sqlite_table *table,
                       long long row_number, sqlite3_stmt **statement)
{
    if (table->rowid_name)
        return gs_sqlite_prepare(connection, statement, "SELECT * FROM \"%w\" WHERE %s = %lld",
                                 table->name, table->rowid_name, row_number);
    return gs_sqlite_prepare(connection, statement,
                             "SELECT * FROM \"%w\" NOT INDEXED LIMIT %d OFFSET %lld - 1",
                             table->name, row_number > 0, row_number > 0 ? row_number : 1);
}

int gs_sqlite_library_row(struct gs_sqlite_connection *connection,
                          const struct gs_sqlite_table *table, int64_t row_number,
                          struct gs_sqlite_cells *cells, struct gs_error *err)
{
    sqlite3_stmt *statement;
    int code = prepare_row(connection, table, row_number, &statement), rc = 0;

    if (code == SQLITE_OK)
        code = sqlite3_step(statement);
    for (size_t i = 0; code == SQLITE_ROW && i < table->column_count; i++) {
        struct gs_sqlite_value value = column_value(statement, i);

        if (lacks_its_bytes(&value))
            code = SQLITE_NOMEM;
        else
            gs_sqlite_add_cell(cells, table->columns[i].name, value);
    }
    if (code != SQLITE_ROW && code != SQLITE_DONE && code != SQLITE_CORRUPT)
        rc = gs_sqlite_fail_library(connection, code, table->name, err);
    sqlite3_finalize(statement);
    return rc;
}
