#include "query/sql/answer.h"

#include <math.h>

#include "base/string_set.h"
#include "base/text.h"

union cell {
    int64_t integer; /* or the number of a text */
    double real;
};

struct cells {
    size_t width;
    const char **names;
    GS_VECTOR(union cell) values;
    GS_VECTOR(uint8_t) types; /* GS_INTEGER, GS_REAL or GS_TEXT */
    struct gs_string_set texts;
    struct gs_buffer spelling;
};

struct row {
    const char *key;
    struct gs_member values[];
};

static void free_cells(void *object)
{
    struct cells *cells = object;

    gs_vector_free(&cells->values);
    gs_vector_free(&cells->types);
    gs_string_set_free(&cells->texts);
    gs_buffer_free(&cells->spelling);
}

static bool add_cell(struct cells *cells, enum gs_type type, union cell value)
{
    return gs_vector_push(&cells->values, value) && gs_vector_push(&cells->types, (uint8_t)type);
}

static bool add_text(struct cells *cells, struct gs_slice text)
{
    int64_t number = gs_string_add(&cells->texts, text);

    return number >= 0 && add_cell(cells, GS_TEXT, (union cell){ number });
}

static bool add_bytes(struct cells *cells, sqlite3_stmt *statement, int column, bool is_blob)
{
    struct gs_buffer *spelling = &cells->spelling;
    struct gs_slice bytes = { is_blob ? sqlite3_column_blob(statement, column)
                                      : (const void *)sqlite3_column_text(statement, column) };

    bytes.size = (size_t)sqlite3_column_bytes(statement, column);
    if (!bytes.data && (bytes.size || !is_blob))
        return false;
    if (!is_blob && gs_utf8_is_clean(bytes))
        return add_text(cells, bytes);
    gs_buffer_clear(spelling);
    if (is_blob) {
        gs_buffer_add_text(spelling, "X'");
        for (size_t i = 0; i < bytes.size; i++)
            gs_buffer_printf(spelling, "%02X", (unsigned char)bytes.data[i]);
        gs_buffer_add_char(spelling, '\'');
    } else {
        gs_utf8_repair(spelling, bytes);
    }
    return !spelling->failed && add_text(cells, gs_slice_of(gs_buffer_text(spelling)));
}

/* JSON has no infinity, and a null in its place would mislead. */
static bool add_real(struct cells *cells, double real)
{
    if (isinf(real))
        return add_text(cells, gs_slice_of(real < 0 ? "-Inf" : "Inf"));
    return add_cell(cells, GS_REAL, (union cell){ .real = real });
}

static bool add_value(struct cells *cells, sqlite3_stmt *statement, int column)
{
    int type = sqlite3_column_type(statement, column);

    if (type == SQLITE_TEXT || type == SQLITE_BLOB)
        return add_bytes(cells, statement, column, type == SQLITE_BLOB);
    if (type == SQLITE_NULL)
        return add_cell(cells, GS_INTEGER, (union cell){ GS_NONE });

    int64_t integer = type == SQLITE_INTEGER ? sqlite3_column_int64(statement, column) : GS_NONE;

    /* The one integer that would read as null is exact as a real. */
    if (integer == GS_NONE)
        return add_real(cells, sqlite3_column_double(statement, column));
    return add_cell(cells, GS_INTEGER, (union cell){ integer });
}

static void fetch_row(const void *source, size_t index, void *item, struct gs_arena *scratch)
{
    const struct cells *cells = source;
    struct row *row = item;

    row->key = gs_arena_printf(scratch, "row|%zu", index + 1);
    for (size_t i = 0, at = index * cells->width; i < cells->width; i++, at++) {
        struct gs_member *member = &row->values[i];
        union cell value = cells->values.items[at];

        member->type = cells->types.items[at];
        if (member->type == GS_INTEGER)
            member->integer = value.integer;
        else if (member->type == GS_REAL)
            member->real = value.real;
        else
            member->text = gs_string_at(&cells->texts, (size_t)value.integer).data;
        if (member->type == GS_TEXT &&
            (gs_ends_with(cells->names[i], "name") || gs_ends_with(cells->names[i], "path")))
            member->type = GS_SYMBOL;
    }
}

static bool is_among(const char *name, const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (strcmp(name, names[i]) == 0)
            return true;
    }
    return false;
}

/* A name that is taken gets the first of _2, _3... that no column has. */
static bool name_columns(struct cells *cells, sqlite3_stmt *statement, struct gs_arena *arena)
{
    const char **names = cells->names = gs_arena_new(arena, const char *, cells->width);

    for (size_t i = 0; names && i < cells->width; i++) {
        const char *given = sqlite3_column_name(statement, (int)i);
        struct gs_buffer name = { 0 };

        if (!given)
            return false;
        gs_utf8_repair(&name, gs_slice_of(given));
        if (!(names[i] = gs_buffer_finish(&name, arena)))
            return false;
    }
    for (size_t i = 0; names && i < cells->width; i++) {
        const char *name = names[i];
        bool is_taken = strcmp(name, "key") == 0 || is_among(name, names, i);

        for (size_t number = 2; is_taken; number++) {
            if (!(name = gs_arena_printf(arena, "%s_%zu", names[i], number)))
                return false;
            is_taken = is_among(name, names, cells->width);
        }
        names[i] = name;
    }
    return names;
}

static bool shape_rows(const struct cells *cells, struct gs_sql_answer *answer,
                       struct gs_arena *arena)
{
    struct gs_field *fields = gs_arena_new(arena, struct gs_field, cells->width + 1);
    size_t size = sizeof(struct row);

    if (!fields)
        return false;
    fields[0] = (struct gs_field)GS_FIELD(struct row, key, GS_TEXT, GS_ALWAYS, "The row's number");
    for (size_t i = 0; i < cells->width; i++, size += sizeof(struct gs_member))
        fields[i + 1] = (struct gs_field){ cells->names[i], size, GS_VARIANT };
    answer->row_shape = (struct gs_shape){ size, fields, cells->width + 1 };
    answer->keyless_shape = (struct gs_shape){ size, fields + 1, cells->width };
    answer->columns = (struct gs_list){ cells->width, cells->names };
    return true;
}

/* Counting apart spares SQLite the columns of rows that nobody will see. It would repeat a sort,
 * though, so then it is no gain. */
static bool count_apart(struct gs_sql *sql, sqlite3_stmt *statement, int64_t *total)
{
    if (sql->is_random || sqlite3_stmt_status(statement, SQLITE_STMTSTATUS_SORT, false))
        return false;

    const char *text = sqlite3_sql(statement);
    char *counting = sqlite3_mprintf("SELECT count(*) FROM (%.*s\n)",
                                     (int)(strlen(text) - gs_ends_with(text, ";")), text);
    sqlite3_stmt *counter = NULL;
    bool counted = counting && !sqlite3_prepare_v2(sql->db, counting, -1, &counter, NULL) &&
                   sqlite3_step(counter) == SQLITE_ROW;

    if (counted)
        *total = sqlite3_column_int64(counter, 0);
    sqlite3_finalize(counter);
    sqlite3_free(counting);
    return counted;
}

static int read_rows(struct gs_sql *sql, sqlite3_stmt *statement, size_t limit, struct cells *cells,
                     int64_t *total)
{
    enum {
        MOST_SKIPPED_ROWS = 10000
    };
    size_t seen = 0;
    int code;

    for (; (code = sqlite3_step(statement)) == SQLITE_ROW; seen++) {
        for (size_t i = 0; seen < limit && i < cells->width; i++) {
            if (!add_value(cells, statement, (int)i))
                return gs_fail_memory(sql->err);
        }
        if (seen > limit && seen - limit == MOST_SKIPPED_ROWS && count_apart(sql, statement, total))
            return 0;
    }
    *total = (int64_t)seen;
    return code == SQLITE_DONE && !sql->failed ? 0 : gs_sql_fail(sql, code);
}

int gs_sql_collect(struct gs_sql *sql, sqlite3_stmt *statement, size_t limit,
                   struct gs_sql_answer *answer)
{
    struct gs_arena *arena = sql->query->arena;
    struct cells *cells = gs_arena_new(arena, struct cells, 1);

    if (!cells)
        return gs_fail_memory(sql->err);
    cells->width = (size_t)sqlite3_column_count(statement);
    if (!name_columns(cells, statement, arena) || !shape_rows(cells, answer, arena))
        return gs_fail_memory(sql->err);
    if (gs_result_keep(sql->query->result, (struct gs_result_resource){ cells, free_cells },
                       sql->err) ||
        read_rows(sql, statement, limit, cells, &answer->total))
        return -1;
    answer->rows = (struct gs_list){ gs_min_size((size_t)answer->total, limit), .fetch = fetch_row,
                                     .source = cells };
    return 0;
}
