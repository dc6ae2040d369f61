#include "att/analysis/formulas.h"

#include "base/text.h"
#include "kernel/expression/parser.h"

#define NAME_BYTES "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"

static bool resolve(void *user, struct gs_slice name, gs_expr *expr)
{
    const struct gs_att_formulas *formulas = user;

    for (size_t i = formulas->list.count; i-- > 0;) {
        *expr = formulas->list.items[i].expr;
        if (gs_slice_is(name, formulas->list.items[i].name))
            return true;
    }
    return false;
}

static int define(struct gs_att_formulas *formulas, const char *name, const char *kind,
                  const char *text, struct gs_error *err)
{
    struct gs_syntax syntax = { &formulas->program, resolve, formulas };
    struct gs_att_formula formula = { name, kind };
    struct gs_syntax_error error;

    if (!name || !text)
        return gs_fail_memory(err);
    if (!gs_expr_parse(&syntax, gs_slice_of(text), &formula.expr, &error)) {
        gs_error_set(err, 0, GS_ERROR_USAGE, "cannot read the formula '%s': %s", text,
                     error.message);
        return gs_hint(err,
                       "Write it like this: --expr 'lds := SUM(SQ_INSTS_LDS) / SUM(SQ_INSTS)'.");
    }
    return gs_vector_push(&formulas->list, formula) ? 0 : gs_fail_memory(err);
}

static bool add_column(struct gs_counter_table *table, const char *name, const double *values,
                       size_t count)
{
    char key[GS_COUNTER_KEY_BYTES];
    int64_t number =
        name ? gs_string_add(&table->names, gs_counter_key(gs_slice_of(name), key)) : -1;

    return number >= 0 &&
           ((size_t)number < table->counters.count ||
            gs_vector_push(&table->counters, (struct gs_counter){ name, values, count }));
}

/* A formula may write it with or without its "SQ_". */
static bool add_counter(struct gs_att_formulas *formulas, const struct gs_att_trace *trace,
                        const struct gs_att_counters *counters, size_t counter)
{
    struct gs_expr_program *program = &formulas->program;
    struct gs_counter_table *table = formulas->table.tables.items;
    const char *name = gs_att_counter_name(trace, counter);
    size_t count = counters->polls.count;
    double *values = gs_arena_new(formulas->arena, double, count + 1);

    for (size_t i = 0; values && i < count; i++)
        values[i] = counters->values.items[i * counters->width + counter];

    gs_expr column = gs_expr_make(
        program, GS_OP_COUNTER, gs_expr_intern(program, gs_slice_of(name)), 0, GS_EXPR_NO_CHANNEL);
    struct gs_att_formula sum = { gs_att_text_of(trace, trace->counter_names.items[counter]),
                                  "counter", gs_expr_make(program, GS_OP_SUM, column, 0, 0) };

    return values && add_column(table, name, values, count) &&
           add_column(table, gs_arena_printf(formulas->arena, "SQ_%s", name), values, count) &&
           gs_vector_push(&formulas->list, sum);
}

/* The factors are those of ROCprof Compute Viewer. */
static int add_utilization(struct gs_att_formulas *formulas, const char *counter,
                           struct gs_error *err)
{
    bool is_matrix = strcmp(counter, "VALU_MFMA_BUSY_CYCLES") == 0;

    if (!is_matrix &&
        (!gs_starts_with(counter, "ACTIVE_INST_") || counter[strspn(counter, NAME_BYTES)]))
        return 0;

    const char *unit = is_matrix ? "MFMA" : counter + strlen("ACTIVE_INST_");
    int factor = gs_is_one_of(gs_slice_of(unit), "LDS,VMEM,FLAT") ? 200 : 100;

    return define(formulas, gs_arena_printf(formulas->arena, "%s_util", unit), "utilization",
                  gs_arena_printf(formulas->arena, "%d * PER(SUM(%s), SUM(BUSY_CU_CYCLES))",
                                  is_matrix ? 25 : factor, counter),
                  err);
}

int gs_att_formulas_begin(struct gs_att_formulas *formulas, const struct gs_att_trace *trace,
                          const struct gs_att_counters *counters, struct gs_arena *arena,
                          struct gs_error *err)
{
    /* The evaluator reads only the number of the dispatches. */
    *formulas =
        (struct gs_att_formulas){ arena, .table = { .layout = "long",
                                                    .dispatches.count = counters->polls.count } };
    if (!gs_expr_program_init(&formulas->program) || !gs_vector_extend(&formulas->table.tables, 1))
        return gs_fail_memory(err);
    for (size_t i = 0; i < counters->width; i++) {
        if (gs_att_counter_name(trace, i) && !add_counter(formulas, trace, counters, i))
            return gs_fail_memory(err);
    }
    for (size_t i = 0; gs_att_find_counter(trace, "BUSY_CU_CYCLES") >= 0 && i < counters->width;
         i++) {
        if (gs_att_counter_name(trace, i) &&
            add_utilization(formulas, gs_att_counter_name(trace, i), err))
            return -1;
    }
    return 0;
}

int gs_att_formulas_add(struct gs_att_formulas *formulas, const char *text, struct gs_error *err)
{
    const char *name = text + strspn(text, " ");
    size_t size = strspn(name, NAME_BYTES);
    const char *sign = name + size + strspn(name + size, " ");

    sign += gs_starts_with(sign, ":=");
    if (!size || sign[0] != '=' || sign[1] == '=')
        return define(formulas, text, "formula", text, err);
    return define(formulas, gs_arena_copy(formulas->arena, name, size), "formula",
                  sign + 1 + strspn(sign + 1, " "), err);
}

int gs_att_formulas_bind(struct gs_att_formulas *formulas, struct gs_error *err)
{
    for (size_t i = 0; i < formulas->list.count; i++) {
        gs_expr *expr = &formulas->list.items[i].expr;

        if (gs_expr_has(&formulas->program, *expr, GS_NODE_VARIES))
            *expr = gs_expr_pooled(&formulas->program, *expr);
    }
    if (formulas->program.is_out_of_memory)
        return gs_fail_memory(err);
    if (gs_bind(&formulas->binding, &formulas->program, &formulas->table, false, err))
        return -1;
    formulas->evaluator = gs_evaluator_new(&formulas->binding);
    return formulas->evaluator ? 0 : gs_fail_memory(err);
}

void gs_att_formulas_free(struct gs_att_formulas *formulas)
{
    gs_evaluator_free(formulas->evaluator);
    gs_binding_free(&formulas->binding);
    for (size_t i = 0; i < formulas->table.tables.count; i++) {
        gs_string_set_free(&formulas->table.tables.items[i].names);
        gs_vector_free(&formulas->table.tables.items[i].counters);
    }
    gs_vector_free(&formulas->table.tables);
    gs_expr_program_free(&formulas->program);
    gs_vector_free(&formulas->list);
}
