/* An event of an exported timeline becomes a row of its relation again. */
#include "import/remarks.h"
#include "import/tables/state.h"

static bool name_argument(struct gs_restorer *restorer, const char *name, size_t relation,
                          size_t column)
{
    int64_t number = gs_string_add(&restorer->argument_names, gs_slice_of(name));

    if (number < 0 ||
        !gs_vector_extend(&restorer->argument_columns, ((size_t)number + 1) * GS_RELATION_COUNT))
        return false;

    uint8_t *known =
        &restorer->argument_columns.items[(size_t)number * GS_RELATION_COUNT + relation];

    *known = *known ? *known : (uint8_t)(column + 1);
    return true;
}

bool gs_index_arguments(struct gs_restorer *restorer)
{
    for (size_t id = 0; id < GS_RELATION_COUNT; id++) {
        for (size_t i = 0; i < restorer->relations[id].column_count; i++) {
            const struct gs_relation_column *column = restorer->relations[id].columns[i];

            if (!name_argument(restorer, column->name, id, i) ||
                (column->argument && !name_argument(restorer, column->argument, id, i)))
                return false;
        }
    }
    return true;
}

/* GS_RELATION_COUNT if the event is none of an export's. */
static size_t relation_of(const struct gs_restorer *restorer, const struct gs_restored_event *event)
{
    for (enum gs_kind kind = 0; kind < GS_KIND_COUNT; kind++) {
        if (GS_KIND(kind) & GS_NAMED_KINDS && gs_slice_is(event->category, gs_category(kind)))
            return kind;
    }

    size_t id = GS_FIRST_FACT_RELATION;

    while (id < GS_RELATION_COUNT && !(gs_slice_is(event->category, gs_category(GS_KIND_COUNT)) &&
                                       gs_slice_is(event->name, restorer->relations[id].name)))
        id++;
    return id;
}

/* An array's items go to the columns that share its name, in turn. False if no column has it. */
static bool place_argument(const struct gs_restorer *restorer, size_t id,
                           const struct gs_restored_argument *argument,
                           struct gs_restored_value *values)
{
    const struct gs_relation *relation = &restorer->relations[id];
    int64_t name =
        argument->name.data ? gs_string_find(&restorer->argument_names, argument->name) : -1;
    size_t at =
        name < 0 ? 0 : restorer->argument_columns.items[(size_t)name * GS_RELATION_COUNT + id];

    if (!at--)
        return false;
    while (!gs_is_missing(values[at]) && at + 1 < relation->column_count &&
           relation->columns[at + 1]->argument &&
           gs_slice_is(argument->name, relation->columns[at + 1]->argument))
        at++;
    values[at] = argument->value;
    return true;
}

int gs_restore_event(struct gs_restorer *restorer, size_t worker,
                     const struct gs_restored_event *event, struct gs_error *err)
{
    size_t id = relation_of(restorer, event);
    struct gs_restored_value values[GS_MOST_RELATION_COLUMNS];
    struct gs_emitter *emitter = &restorer->emitters[worker];
    int64_t file_count = 1;

    if (id == GS_RELATION_COUNT) {
        gs_builder_remark(restorer->builder, &gs_remark_unmodelled, GS_KIND_COUNT,
                          event->duration != GS_NONE, 0, "a span that was added to the export");
        return 0;
    }
    for (size_t i = 0; i < restorer->relations[id].column_count; i++) {
        unsigned slot = restorer->relations[id].columns[i]->slot;

        values[i] = GS_NO_RESTORED_VALUE;
        if (slot == GS_SLOT_NAME)
            values[i].text = event->name;
        else if (slot == GS_COL_START)
            values[i].integer = event->time;
        else if (slot == GS_COL_DURATION)
            values[i].integer = gs_or(event->duration, 0);
    }
    for (size_t i = 0; i < event->argument_count; i++) {
        const struct gs_restored_argument *argument = &event->arguments[i];

        if (!place_argument(restorer, id, argument, values) &&
            gs_slice_is(argument->name, GS_FILES_ARGUMENT))
            file_count = gs_restored_integer(argument->value);
    }
    if (gs_restore_values(restorer, worker, id, values, file_count, err))
        return -1;
    return emitter->failed ? gs_emitter_flush(emitter, err) : 0;
}
