#include "kernel/metrics/definitions.h"

#include "base/text.h"
#include "kernel/metrics/builtin.h"
#include "kernel/metrics/definer.h"

static int fail_unknown_gpu(const struct gs_definer *definer)
{
    struct gs_buffer known = { 0 };

    for (size_t i = 0; i < definer->known_gpus.ends.count; i++)
        gs_buffer_printf(&known, "%s%s", i ? ", " : "", gs_string_at(&definer->known_gpus, i).data);
    gs_error_set(definer->err, 0, GS_ERROR_UNKNOWN_GPU, "there are no metrics for the GPU '%s'",
                 definer->definitions->request.arch);
    gs_error_set_hint(definer->err, "They are built in for %s. --config-dir can add others.",
                      gs_buffer_text(&known));
    gs_buffer_free(&known);
    return -1;
}

static int define_all(struct gs_definer *definer)
{
    const struct gs_definitions *definitions = definer->definitions;

    for (const struct gs_builtin_file *file = gs_builtin_metrics; file->name; file++) {
        if (gs_read_metrics_file(definer, file->name, gs_slice_of(file->text)))
            return -1;
    }
    if (definitions->request.config_dir &&
        gs_read_config_dir(definer, definitions->request.config_dir))
        return -1;
    if (gs_definer_finish(definer))
        return -1;
    return definitions->tables.count ? 0 : fail_unknown_gpu(definer);
}

int gs_definitions_load(const struct gs_definitions_request *request, struct gs_definitions **out,
                        struct gs_error *err)
{
    struct gs_definitions *definitions = calloc(1, sizeof(*definitions));
    struct gs_definer definer;

    if (!definitions)
        return gs_fail_memory(err);
    definitions->request = *request;
    if (!request->normal_unit)
        definitions->request.normal_unit = "per_kernel";
    gs_definer_init(&definer, definitions, err);

    int rc =
        gs_expr_program_init(&definitions->program) ? define_all(&definer) : gs_fail_memory(err);

    gs_definer_free(&definer);
    if (rc)
        gs_definitions_free(definitions);
    else
        *out = definitions;
    return rc;
}

void gs_definitions_free(struct gs_definitions *definitions)
{
    if (!definitions)
        return;
    for (size_t i = 0; i < definitions->tables.count; i++) {
        gs_vector_free(&definitions->tables.items[i].columns);
        gs_vector_free(&definitions->tables.items[i].metrics);
    }
    for (size_t i = 0; i < definitions->rules.count; i++)
        gs_vector_free(&definitions->rules.items[i].evidence);
    gs_vector_free(&definitions->tables);
    gs_vector_free(&definitions->cells);
    gs_vector_free(&definitions->rules);
    gs_vector_free(&definitions->cautions);
    gs_vector_free(&definitions->quantities);
    gs_string_set_free(&definitions->quantity_names);
    gs_expr_program_free(&definitions->program);
    gs_arena_free(&definitions->arena);
    free(definitions);
}

const struct gs_metric_table *gs_definitions_table(const struct gs_definitions *definitions,
                                                   int panel, int number)
{
    for (size_t i = 0; i < definitions->tables.count; i++) {
        const struct gs_metric_table *table = &definitions->tables.items[i];

        if (table->panel == panel && table->number == number)
            return table;
    }
    return NULL;
}

const struct gs_metric *gs_table_metric(const struct gs_metric_table *table, const char *name)
{
    for (size_t i = 0; table && i < table->metrics.count; i++) {
        if (strcmp(table->metrics.items[i].name, name) == 0)
            return &table->metrics.items[i];
    }
    return NULL;
}

size_t gs_table_cell(const struct gs_metric_table *table, const struct gs_metric *metric,
                     const char *column)
{
    for (size_t i = 0; metric && i < table->columns.count; i++) {
        if (strcmp(table->columns.items[i], column) == 0)
            return metric->first_cell + i;
    }
    return GS_NO_CELL;
}

gs_expr gs_definitions_cell(const struct gs_definitions *definitions,
                            const struct gs_metric_table *table, const char *metric,
                            const char *column)
{
    size_t cell = gs_table_cell(table, gs_table_metric(table, metric), column);

    return cell == GS_NO_CELL ? GS_EXPR_NONE : definitions->cells.items[cell];
}

gs_expr gs_definitions_quantity(const struct gs_definitions *definitions, const char *name)
{
    int64_t number = gs_string_find(&definitions->quantity_names, gs_slice_of(name));

    return number < 0 ? GS_EXPR_NONE : definitions->quantities.items[number];
}

bool gs_column_is_percent(const char *title)
{
    return gs_starts_with(title, "Pct") || gs_starts_with(title, "Percent");
}
