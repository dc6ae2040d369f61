/* Puts SQLite's failures into words, with a next step. */
#include <strings.h>

#include "base/text.h"
#include "query/sql/database.h"

int gs_sql_refuse(struct gs_sql *sql)
{
    gs_error_set(sql->err, 0, "sql.not-read-only", "only a statement that reads can be run");
    return gs_hint(sql->err,
                   "Write one SELECT; WITH can name its steps. Writes, ATTACH, PRAGMA, VACUUM and "
                   "extensions are refused. 'SELECT * FROM columns' describes the tables.");
}

static void add_choice(struct gs_buffer *choices, const char *name)
{
    gs_buffer_printf(choices, "%s%s", choices->size ? ", " : "", name);
}

static void hint_table(const char *typed, struct gs_error *err)
{
    struct gs_suggestion suggestion = { gs_slice_of(typed) };
    enum gs_kind alias = gs_kind_find(suggestion.typed);
    struct gs_buffer choices = { 0 };

    for (size_t table = 0; table < GS_SQL_TABLE_COUNT; table++) {
        const char *name = gs_sql_relation(table).name;

        gs_suggestion_offer(&suggestion, name);
        add_choice(&choices, name);
    }
    add_choice(&choices, "tables, columns");
    gs_hint_choices(err, alias < GS_KIND_COUNT ? gs_kinds[alias].name : suggestion.best,
                    gs_buffer_text(&choices));
    gs_buffer_free(&choices);
}

/* "duration" for duration_ns, or "stream" for stream_id. */
static bool lacks_only_suffix(const char *typed, const char *name)
{
    size_t size = strlen(typed);

    return strncasecmp(typed, name, size) == 0 && gs_is_one_of(gs_slice_of(name + size), "_ns,_id");
}

static void hint_column(const char *typed, struct gs_error *err)
{
    struct gs_suggestion suggestion = { gs_slice_of(typed) };
    struct gs_buffer owners = { 0 };
    const char *completed = NULL;

    for (size_t table = 0; table < GS_SQL_TABLE_COUNT; table++) {
        struct gs_relation relation = gs_sql_relation(table);

        for (size_t i = 0; i < relation.column_count; i++) {
            const char *name = relation.columns[i]->name;

            gs_suggestion_offer(&suggestion, name);
            if (strcasecmp(typed, name) == 0)
                add_choice(&owners, relation.name);
            if (lacks_only_suffix(typed, name))
                completed = name;
        }
    }
    if (owners.size)
        gs_error_set_hint(err, "These tables have that column: %s.", gs_buffer_text(&owners));
    else if (completed || suggestion.best)
        gs_error_set_hint(err, "Did you mean '%s'? 'SELECT * FROM columns' lists them all.",
                          completed ? completed : suggestion.best);
    else
        gs_error_set_hint(err, "'SELECT * FROM columns' lists them. A text takes single quotes.");
    gs_buffer_free(&owners);
}

/* The last part of the dotted name after the prefix; NULL if the message starts otherwise. */
static const char *name_after(const char *message, const char *prefix)
{
    if (!gs_starts_with(message, prefix))
        return NULL;

    const char *dot = strrchr(message, '.');

    return dot ? dot + 1 : message + strlen(prefix);
}

int gs_sql_fail(struct gs_sql *sql, int code)
{
    struct gs_error *err = sql->err;

    if (sql->failed)
        return -1;
    if (code == SQLITE_NOMEM)
        return gs_fail_memory(err);
    if (code == SQLITE_INTERRUPT)
        return gs_fail(err, "cancelled", "the work was cancelled");

    const char *message = sqlite3_errmsg(sql->db);
    const char *table = name_after(message, "no such table: ");
    const char *column = name_after(message, "no such column: ");
    const char *function = name_after(message, "no such function: ");

    if (gs_ends_with(message, " may not be modified"))
        return gs_sql_refuse(sql);
    gs_error_set(err, 0, "sql.invalid", "cannot run the statement: %s", message);
    if (table)
        hint_table(table, err);
    else if (column)
        hint_column(column, err);
    else if (function && gs_is_one_of(gs_slice_of(function), "median,quantile,percentile_cont"))
        gs_error_set_hint(err, "Use percentile(x, p), with p from 0 to 100.");
    else if (code == SQLITE_FULL || code == SQLITE_IOERR || code == SQLITE_CANTOPEN)
        gs_error_set_hint(err, "Large sorts use temporary files. Set TMPDIR to a roomy folder.");
    else
        gs_error_set_hint(err, "The dialect is SQLite's. 'SELECT * FROM tables' lists the tables, "
                               "and 'SELECT * FROM columns' their columns.");
    return -1;
}
