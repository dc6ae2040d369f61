#include <string.h>

#include "query/sql/answer.h"
#include "query/timeline_verbs.h"

struct data {
    int64_t count, total_matched;
    struct gs_list columns, rows;
};

/* Each statement has a row shape of its own; this is what they all share. */
struct any_row {
    const char *key;
};

static const struct gs_field any_row_fields[] = {
    GS_FIELD(struct any_row, key, GS_TEXT, GS_ALWAYS, "The row's number"),
};
static const struct gs_shape any_row_shape = { sizeof(struct any_row), any_row_fields,
                                               GS_COUNT(any_row_fields), .is_open = true };

#define DATA(...) GS_FIELD(struct data, __VA_ARGS__)
static const struct gs_field data_fields[] = {
    GS_LIST_FIELDS(struct data),
    DATA(columns, GS_TEXTS, GS_ALWAYS, "The names of the statement's columns"),
    DATA(rows, GS_OBJECTS, GS_ALWAYS, "A key, and a member for each column", &any_row_shape),
};
static const struct gs_shape data_shape = GS_SHAPE(struct data, data_fields);

struct response {
    struct gs_sql_answer answer;
    struct data data;
    struct gs_field fields[GS_COUNT(data_fields)];
    struct gs_shape shape;
};

static void respond(const struct gs_query *query, struct response *response)
{
    const struct gs_sql_answer *answer = &response->answer;
    struct data *data = &response->data;

    *data =
        (struct data){ (int64_t)answer->rows.count, answer->total, answer->columns, answer->rows };
    memcpy(response->fields, data_fields, sizeof(data_fields));
    response->fields[GS_COUNT(data_fields) - 1].shape = &answer->row_shape;
    response->shape = (struct gs_shape)GS_SHAPE(struct data, response->fields);
    query->result->data_shape = &response->shape;
    query->result->data = data;
    gs_result_add_view(
        query->result,
        (struct gs_view){ GS_VIEW_TABLE, NULL, &answer->keyless_shape, data->rows, NULL,
                          gs_query_footer(query, data->count, data->total_matched, "rows") });
}

/* A count of 0 may only mean that the kind was not recorded. */
static void note_empty_tables(const struct gs_query *query, unsigned kinds)
{
    for (enum gs_kind kind = 0; kind < GS_KIND_COUNT; kind++) {
        const struct gs_trace *trace = kind == GS_CPU_SAMPLE ? query->samples : query->trace;

        if (kinds & GS_KIND(kind) && !trace->events[kind].header.row_count)
            gs_result_warn(
                query->result, "info", "empty-table",
                gs_arena_printf(query->arena, "The trace has no %s events.", gs_kinds[kind].name));
    }
}

static int run_statement(struct gs_sql *sql, size_t limit, struct gs_sql_answer *answer)
{
    sqlite3_stmt *statement = NULL;
    bool failed = gs_sql_open(sql) ||
                  gs_sql_prepare(sql, sql->query->call->operands[0], &statement) ||
                  gs_sql_collect(sql, statement, limit, answer);

    sqlite3_finalize(statement);
    gs_sql_close(sql);
    return failed ? -1 : 0;
}

static int run(const struct gs_call *call, struct gs_result *result, struct gs_error *err)
{
    struct response *response = gs_arena_new(&result->arena, struct response, 1);
    struct gs_sql sql = { .err = err };
    size_t limit;

    if (!response)
        return gs_fail_memory(err);
    if (gs_query_open(call, result, &sql.query, err) || gs_query_limit(sql.query, &limit, err) ||
        run_statement(&sql, limit, &response->answer))
        return -1;
    respond(sql.query, response);
    note_empty_tables(sql.query, sql.kinds_named);
    return gs_query_add_quality(sql.query, sql.kinds_read, err);
}

static const struct gs_flag *const flags[] = { GS_LIMIT_FLAG("1000"), &gs_flag_strict, NULL };

static const struct gs_example examples[] = {
    { "The tables", "sql trace.sqlite 'SELECT * FROM tables'" },
    { "The columns of one",
      "sql trace.sqlite \"SELECT * FROM columns WHERE table_name = 'kernel'\"" },
    { "The 99th percentile of each kernel",
      "sql trace.sqlite 'SELECT name, percentile(duration_ns, 99) FROM kernel GROUP BY 1'" },
    { "Bytes copied under each range",
      "sql trace.sqlite 'SELECT range_path, sum(bytes) FROM memcpy GROUP BY 1'" },
    { NULL },
};

const struct gs_verb gs_verb_sql = {
    .name = "sql",
    .command = "sql",
    .summary = "Run a SELECT over the trace's events",
    .description =
        "Runs one read-only statement in SQLite's dialect. There is a table for each kind of "
        "event, and `events` has them together; `tables` and `columns` describe them all. Times "
        "are raw nanoseconds, and origin_ns() is where offsets count from. percentile(x, p) is "
        "exact, by nearest rank, with p from 0 to 100.",
    .input = "TRACE",
    .operand = "STATEMENT",
    .operand_is_single = true,
    .flags = flags,
    .examples = examples,
    .effects = GS_READS,
    .data_shape = &data_shape,
    .run = run,
};
