/* Rows become the model's events, by the slots that their columns name. */
#include "base/text.h"
#include "import/remarks.h"
#include "import/tables/state.h"

struct gs_restorer *gs_restorer_new(struct gs_builder *builder, const struct gs_context *context)
{
    struct gs_restorer *restorer = malloc(sizeof(*restorer));

    if (!restorer)
        return NULL;
    *restorer = (struct gs_restorer){ builder, context, gs_emitters_new(builder, context),
                                      gs_worker_array(context, sizeof(*restorer->workers)),
                                      .lock = PTHREAD_MUTEX_INITIALIZER };

    bool ok = restorer->emitters && restorer->workers;

    for (size_t i = 0; ok && i < context->threads; i++)
        restorer->workers[i].processes.keys.width = restorer->workers[i].domains.keys.width = 2;
    for (size_t id = 0; id < GS_RELATION_COUNT; id++)
        restorer->relations[id] = gs_relation_of(id);
    if (ok && gs_index_arguments(restorer))
        return restorer;
    gs_restorer_free(restorer);
    return NULL;
}

void gs_restorer_free(struct gs_restorer *restorer)
{
    if (!restorer)
        return;
    for (size_t i = 0; restorer->workers && i < restorer->context->threads; i++) {
        gs_tuple_map_free(&restorer->workers[i].processes);
        gs_tuple_map_free(&restorer->workers[i].domains);
    }
    free(restorer->workers);
    gs_emitters_free(restorer->emitters, restorer->context);
    gs_string_set_free(&restorer->argument_names);
    gs_vector_free(&restorer->argument_columns);
    gs_vector_free(&restorer->facts);
    free(restorer);
}

void gs_restorer_take_samples(struct gs_restorer *restorer)
{
    restorer->is_of_samples = true;
}

/* These give GS_NONE for a value of another type. */

static int64_t real_of(struct gs_restored_value value)
{
    char text[64] = { 0 }, *end;

    if (!value.text.data)
        return gs_real_to_column(value.integer == GS_NONE ? value.real : (double)value.integer);
    memcpy(text, value.text.data, gs_min_size(value.text.size, sizeof(text) - 1));

    double real = strtod(text, &end);

    return value.text.size && (size_t)(end - text) == value.text.size ? gs_real_to_column(real)
                                                                      : GS_NONE;
}

static int64_t flags_of(const struct gs_relation_column *column, struct gs_restored_value value)
{
    if (!column->words)
        return gs_restored_integer(value) == 1 ? column->flags
               : gs_restored_integer(value)    ? GS_NONE
                                               : 0;
    for (int i = 0; i < __builtin_popcountll((uint64_t)column->flags); i++) {
        if (gs_slice_is(value.text, column->words[i]))
            return (column->flags & -column->flags) << i;
    }
    return GS_NONE;
}

/* Of "KIND:N", or "KIND:N@FILE"; see gs_source_row. */
static int64_t row_of(struct gs_slice id, size_t kind, int64_t file_count)
{
    struct gs_slice prefix, number;
    int64_t row, file;

    if (!id.data || !gs_next_item(&id, ':', &prefix) || !gs_slice_is(prefix, gs_kinds[kind].name) ||
        !gs_next_item(&id, '@', &number) || !gs_parse_integer(number, &row))
        return GS_NONE;
    if (file_count < 2)
        return id.size ? GS_NONE : row;
    if (!gs_parse_integer(id, &file) || file < 0 || file >= file_count ||
        !gs_pack_row((struct gs_source_row){ row, file }, file_count, &row))
        return GS_NONE;
    return row;
}

/* A row on its way into the model. */
struct record {
    struct gs_restorer *restorer;
    struct gs_emitter *emitter;
    size_t relation;
    int64_t file_count;
    int64_t slots[GS_SLOT_COUNT];
};

static enum gs_kind kind_of(const struct record *record)
{
    return record->relation < GS_KIND_COUNT ? (enum gs_kind)record->relation : GS_KIND_COUNT;
}

static int64_t convert(const struct record *record, const struct gs_relation_column *column,
                       struct gs_restored_value value)
{
    int64_t converted;

    if (column->traits & GS_DERIVED || gs_is_missing(value))
        return GS_NONE;
    if (column->flags)
        converted = flags_of(column, value);
    else if (column->type == GS_RELATION_INTEGER)
        converted = gs_restored_integer(value);
    else if (column->type == GS_RELATION_REAL)
        converted = real_of(value);
    else if (column->slot == GS_COL_ROW)
        return row_of(value.text, record->relation, record->file_count);
    else
        converted = gs_emitter_string(record->emitter, value.text);
    if (converted == GS_NONE)
        gs_tally_add(gs_builder_tally(record->emitter->builder, record->emitter->worker),
                     GS_NOTE_MISTYPED_VALUE, kind_of(record), GS_NONE, 1);
    return converted;
}

static int64_t label_of(const struct record *record, int64_t kind)
{
    const int64_t *slots = record->slots;
    struct gs_label label = { kind,
                              slots[GS_SLOT_FLAGS],
                              slots[GS_SLOT_CODE],
                              slots[GS_SLOT_NAME],
                              slots[GS_SLOT_SHORT_NAME],
                              slots[GS_SLOT_VARIANT] };

    if (kind == GS_KERNEL || kind == GS_CALL)
        label.short_name = gs_or(label.short_name, label.name);
    return gs_emitter_label(record->emitter, label);
}

/* GS_NONE when memory runs out. */
static int64_t lane_of(const struct record *record)
{
    struct gs_restoring_worker *worker = &record->restorer->workers[record->emitter->worker];
    const int64_t *slots = record->slots;
    int64_t *process = gs_tuple_map_at(&worker->processes, &slots[GS_SLOT_HOST], GS_NONE);

    _Static_assert(GS_SLOT_PID == GS_SLOT_HOST + 1, "the two are a key");
    if (!process)
        return GS_NONE;
    if (*process == GS_NONE)
        *process =
            gs_builder_process(record->emitter->builder, slots[GS_SLOT_HOST], slots[GS_SLOT_PID]);
    if (slots[GS_SLOT_DOMAIN_NAME] != GS_NONE &&
        !gs_tuple_map_at(&worker->domains, (int64_t[]){ *process, slots[GS_SLOT_DOMAIN] },
                         slots[GS_SLOT_DOMAIN_NAME]))
        return GS_NONE;
    return gs_emitter_lane(record->emitter,
                           (struct gs_place){ *process, slots[GS_SLOT_GLOBAL_ID],
                                              slots[GS_SLOT_THREAD], slots[GS_SLOT_DOMAIN],
                                              slots[GS_SLOT_DEVICE], slots[GS_SLOT_CONTEXT],
                                              slots[GS_SLOT_STREAM] });
}

/* False if the end and the duration disagree, as they do once a spreadsheet has rounded times. */
static bool settle_end(int64_t *slots)
{
    int64_t end;

    if (slots[GS_COL_START] == GS_NONE || slots[GS_COL_DURATION] == GS_NONE)
        return true;
    if (__builtin_add_overflow(slots[GS_COL_START], slots[GS_COL_DURATION], &end))
        return false;
    slots[GS_SLOT_END] = gs_or(slots[GS_SLOT_END], end);
    return slots[GS_SLOT_END] == end;
}

static void leave_out(const struct record *record, const char *example)
{
    gs_builder_remark(record->emitter->builder, &gs_remark_malformed, kind_of(record), 1,
                      gs_min(record->slots[GS_COL_ROW], INT64_MAX - 1), "%s", example);
}

static int add_event(struct record *record, struct gs_error *err)
{
    struct gs_emitter *emitter = record->emitter;
    enum gs_kind kind = kind_of(record);
    int64_t *slots = record->slots;

    record->restorer->workers[emitter->worker].event_count++;
    if (slots[GS_COL_ROW] == GS_NONE || !settle_end(slots)) {
        leave_out(record, slots[GS_COL_ROW] == GS_NONE
                              ? "a row without a valid row_id"
                              : "a row whose end is not its start plus its duration, as when a "
                                "spreadsheet has rounded its times");
        return 0;
    }
    slots[GS_SLOT_HOST] = gs_or(slots[GS_SLOT_HOST], 0);
    if (slots[GS_SLOT_NAME] == GS_NONE && kind != GS_CPU_SAMPLE) {
        slots[GS_SLOT_NAME] = gs_emitter_string(emitter, gs_slice_of("<unnamed>"));
        gs_tally_add(gs_builder_tally(emitter->builder, emitter->worker), GS_NOTE_MISSING_NAME,
                     kind, GS_NONE, 1);
    }

    struct gs_event_core core = { slots[GS_COL_ROW], slots[GS_COL_START], slots[GS_SLOT_END],
                                  label_of(record, kind), lane_of(record) };

    if (core.lane == GS_NONE)
        return gs_fail_memory(err);
    /* It keeps the end that it was given: the trace's, which may have been filtered out. */
    if (slots[GS_SLOT_FLAGS] & GS_LABEL_UNFINISHED && core.end != GS_NONE)
        gs_tally_add(gs_builder_tally(emitter->builder, emitter->worker), GS_NOTE_UNFINISHED_RANGE,
                     kind, core.row, 1);

    struct gs_event_batch *batch = gs_emit(emitter, kind, core);

    for (uint64_t left = gs_kinds[kind].columns & ~GS_COLUMN(DURATION); left;) {
        enum gs_column column = gs_take_column(&left);

        if (slots[column] != GS_NONE)
            gs_emit_set(batch, column, slots[column]);
    }
    return 0;
}

static void add_frame(const struct record *record)
{
    const int64_t *slots = record->slots;

    if (slots[GS_COL_START] == GS_NONE || slots[GS_COL_ROW] == GS_NONE)
        leave_out(record, "a frame without a stack or a depth");
    else
        gs_emit_frame(record->emitter, slots[GS_COL_START], slots[GS_COL_ROW],
                      label_of(record, GS_NONE), slots[GS_COL_ADDRESS]);
}

static int add_fact(const struct record *record, const struct gs_restored_value *values,
                    struct gs_error *err)
{
    const struct gs_relation *relation = &record->restorer->relations[record->relation];
    struct gs_fact fact = { record->relation };

    for (size_t i = 0; i < gs_min_size(relation->column_count, GS_COUNT(fact.values)); i++)
        fact.values[i] = convert(record, relation->columns[i], values[i]);
    return gs_keep_fact(record->restorer, fact, err);
}

int gs_restore_values(struct gs_restorer *restorer, size_t worker, size_t id,
                      const struct gs_restored_value *values, int64_t file_count,
                      struct gs_error *err)
{
    struct record record = { restorer, &restorer->emitters[worker], id, file_count };
    const struct gs_relation *relation = &restorer->relations[id];

    if (id >= GS_FIRST_FACT_RELATION)
        return add_fact(&record, values, err);
    for (size_t slot = 0; slot < GS_SLOT_COUNT; slot++)
        record.slots[slot] = slot == GS_SLOT_FLAGS ? 0 : GS_NONE;
    for (size_t i = 0; i < relation->column_count; i++) {
        const struct gs_relation_column *column = relation->columns[i];
        int64_t value = convert(&record, column, values[i]), *slot = &record.slots[column->slot];

        if (value != GS_NONE)
            *slot = column->flags ? *slot | value : value;
    }
    if (id < GS_KIND_COUNT)
        return add_event(&record, err);
    add_frame(&record);
    return 0;
}

int gs_restore_row(struct gs_restorer *restorer, size_t worker, size_t relation,
                   const struct gs_restored_value *values, struct gs_error *err)
{
    return gs_restore_values(restorer, worker, relation, values, restorer->file_count, err);
}

int gs_restorer_end_piece(struct gs_restorer *restorer, size_t worker, struct gs_error *err)
{
    if (gs_emitter_flush(&restorer->emitters[worker], err))
        return -1;
    return gs_builder_end_run(restorer->builder, worker, err);
}

int gs_restorer_finish(struct gs_restorer *restorer, struct gs_error *err)
{
    for (enum gs_kind kind = 0; kind < GS_KIND_COUNT; kind++)
        gs_builder_name_table(restorer->builder, kind, gs_kinds[kind].name);
    if (gs_emitters_finish(restorer->emitters, restorer->context, err))
        return -1;
    return gs_apply_facts(restorer, err);
}
