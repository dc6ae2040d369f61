/* Arranges a database's metrics as tables, and its values by scope. */
#include <math.h>

#include "base/text.h"
#include "kernel/stored/contents.h"
#include "kernel/workload/pass.h"

enum {
    MOST_COLUMNS = 64,
    CHANNEL_PANEL = 18,
};

static int compare_ids(const void *a, const void *b)
{
    const struct stored_metric *left = a, *right = b;

    if (left->panel != right->panel)
        return gs_compare(left->panel, right->panel);
    if (left->table != right->table)
        return gs_compare(left->table, right->table);
    if (left->row != right->row)
        return gs_compare(left->row, right->row);
    return gs_compare((int64_t)left->number, (int64_t)right->number);
}

static gs_expr expression_of(struct stored_contents *contents, int64_t owner, int64_t column)
{
    int64_t slot = gs_tuple_find(&contents->slots, (int64_t[]){ owner, column });

    return slot < 0
               ? GS_EXPR_NONE
               : gs_expr_make(&contents->definitions->program, GS_OP_STORED, (uint32_t)slot, 0, 0);
}

/* `table_of` gets the table of each metric, by its number. */
static bool add_tables(struct stored_contents *contents, size_t *table_of)
{
    struct gs_definitions *definitions = contents->definitions;

    gs_vector_sort(&contents->metrics, compare_ids);
    for (size_t i = 0; i < contents->metrics.count; i++) {
        const struct stored_metric *stored = &contents->metrics.items[i];
        struct gs_metric_table table = {
            .panel = (int)stored->panel,
            .number = (int)stored->table,
            .panel_title = stored->panel_title,
            .title = stored->table_title,
            .is_by_channel =
                stored->panel == CHANNEL_PANEL && strcmp(stored->metric.name, "0") == 0,
            .is_on_request = stored->is_on_request,
        };

        if ((!i || stored->panel != stored[-1].panel || stored->table != stored[-1].table) &&
            !gs_vector_push(&definitions->tables, table))
            return false;
        table_of[stored->number] = definitions->tables.count - 1;
        if (!gs_vector_push(&definitions->tables.items[table_of[stored->number]].metrics,
                            stored->metric))
            return false;
    }
    return true;
}

struct column_list {
    size_t count;
    int64_t names[MOST_COLUMNS];
};

static bool add_columns(struct stored_contents *contents, const size_t *table_of,
                        struct column_list *lists)
{
    for (size_t slot = 0; slot < contents->slots.count; slot++) {
        const int64_t *key = gs_tuple_at(&contents->slots, slot);
        size_t at = 0;

        if (key[0] <= STORED_FIRST_RULE)
            continue;

        struct column_list *list = &lists[table_of[key[0]]];

        while (at < list->count && list->names[at] != key[1])
            at++;
        contents->damaged_places += at == MOST_COLUMNS;
        if (at < list->count || at == MOST_COLUMNS)
            continue;
        list->names[list->count++] = key[1];
        if (!gs_vector_push(
                &contents->definitions->tables.items[table_of[key[0]]].columns,
                stored_text(contents, gs_string_at(&contents->columns, (size_t)key[1]), "")))
            return false;
    }
    return true;
}

static bool add_cells(struct stored_contents *contents, const struct column_list *lists)
{
    struct gs_definitions *definitions = contents->definitions;
    const struct stored_metric *stored = contents->metrics.items;
    size_t kept = 0;

    for (size_t i = 0; i < definitions->tables.count; i++) {
        struct gs_metric_table *table = &definitions->tables.items[i];

        for (size_t row = 0; row < table->metrics.count; row++, stored++) {
            table->metrics.items[row].first_cell = definitions->cells.count;
            for (size_t column = 0; column < lists[i].count; column++) {
                if (!gs_vector_push(
                        &definitions->cells,
                        expression_of(contents, (int64_t)stored->number, lists[i].names[column])))
                    return false;
            }
        }
    }
    for (size_t i = 0; i < definitions->tables.count; i++) {
        if (lists[i].count)
            definitions->tables.items[kept++] = definitions->tables.items[i];
        else
            gs_vector_free(&definitions->tables.items[i].metrics);
    }
    definitions->tables.count = kept;
    return true;
}

static void finish_rules(struct stored_contents *contents)
{
    for (size_t i = 0; i < contents->definitions->rules.count; i++) {
        struct gs_rule *rule = &contents->definitions->rules.items[i];
        int64_t owner = STORED_FIRST_RULE - (int64_t)i;

        rule->holds = expression_of(contents, owner, STORED_RULE_HOLDS);
        for (size_t position = 0; position < rule->evidence.count; position++)
            rule->evidence.items[position].value =
                expression_of(contents, owner, (int64_t)position);
    }
}

static bool arrange_values(struct stored_contents *contents)
{
    struct gs_workload *workload = contents->workload;
    size_t slots = contents->slots.count, scopes = workload->kernels.count + 1;
    struct gs_stored *stored = gs_arena_new(contents->arena, struct gs_stored, 1);
    double *values = gs_arena_new(contents->arena, double, slots *scopes);
    const char **reasons = gs_arena_new(contents->arena, const char *, slots);
    size_t *counts = gs_arena_new(contents->arena, size_t, scopes);

    if (contents->arena->failed)
        return false;
    workload_fill_with_nan(values, slots * scopes);
    for (size_t i = 0; i < contents->values.count; i++) {
        const struct stored_value *value = &contents->values.items[i];

        for (size_t scope = 0; value->scope == STORED_EVERY_SCOPE && scope < scopes; scope++)
            values[scope * slots + value->slot] = value->number;
        if (value->scope != STORED_EVERY_SCOPE)
            values[value->scope * slots + value->slot] = value->number;
    }
    for (size_t slot = 0; slot < contents->reasons.count; slot++)
        reasons[slot] = contents->reasons.items[slot];
    for (size_t i = 0; i < workload->dispatches.count; i++)
        counts[workload->dispatches.items[i].kernel]++;
    *stored = (struct gs_stored){ contents->position, slots, values, reasons, counts };
    workload->stored = stored;
    return true;
}

int stored_define(struct stored_contents *contents, struct gs_error *err)
{
    struct gs_definitions *definitions = contents->definitions;
    double room = (double)contents->slots.count * (double)(contents->workload->kernels.count + 1);

    /* A real database has a value of every metric for every kernel. */
    if (room > 16.0 * (double)contents->values.count + 1e7) {
        gs_error_set(err, 0, "input.corrupt", "%s lacks most values of its kernels",
                     contents->workload->path);
        return gs_hint(err, "Write it again with `gpuscope kernel analyze WORKLOAD --output db`.");
    }

    size_t *table_of = calloc(contents->metrics.count + 1, sizeof(*table_of));
    bool is_done = table_of && add_tables(contents, table_of);
    struct column_list *lists = calloc(definitions->tables.count + 1, sizeof(*lists));

    is_done = is_done && lists && add_columns(contents, table_of, lists) &&
              add_cells(contents, lists) && arrange_values(contents);
    finish_rules(contents);
    free(table_of);
    free(lists);
    return is_done && !definitions->program.is_out_of_memory ? 0 : gs_fail_memory(err);
}
