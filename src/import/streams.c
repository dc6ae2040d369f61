#include "import/streams.h"

#include <inttypes.h>

#include "base/text.h"

enum {
    NS_PER_TICK = 10 /* the real-time clock of AMD's GPUs runs at 100 MHz */
};

static const struct gs_remark_type anchored = {
    "streamed-counters",
    GS_WARNING,
    "reading is",
    "readings are",
    "streamed (SPM). They are spaced by the GPU's clock, taken as 100 MHz, from their kernel's "
    "start.",
};

static const struct gs_remark_type adrift = {
    "streamed-counters-unaligned",
    GS_WARNING,
    "reading is",
    "readings are",
    "streamed (SPM) for a kernel that has no time. They keep the GPU's clock, taken as 100 MHz.",
};

static const struct gs_remark_type untimed = {
    "counters-without-time",
    GS_WARNING,
    "value belongs",
    "values belong",
    "to no sample, dispatch or region of the file. Left out.",
};

bool gs_streams_anchor(struct gs_streams *streams, int64_t lane, int64_t dispatch, int64_t start_ns)
{
    streams->starts.keys.width = 2;
    return start_ns <= 0 || dispatch == GS_NONE ||
           gs_tuple_map_at(&streams->starts, (int64_t[]){ lane, dispatch }, start_ns);
}

enum level {
    DISPATCH = 2,
    SERIES = 4,
    READING = 5,
    INSTANCE = 6,
    ROW = 7,
};

static int compare_at(const struct gs_streamed_value *a, const struct gs_streamed_value *b,
                      enum level level)
{
    const int64_t keys[][2] = {
        { a->lane, b->lane }, { a->dispatch, b->dispatch }, { a->name, b->name },
        { a->xcc, b->xcc },   { a->tick, b->tick },         { a->instance, b->instance },
        { a->row, b->row },
    };

    for (size_t i = 0; i < level; i++) {
        if (keys[i][0] != keys[i][1])
            return gs_compare(keys[i][0], keys[i][1]);
    }
    return 0;
}

static int compare_values(const void *a, const void *b)
{
    return compare_at(a, b, ROW);
}

static const struct gs_streamed_value *end_of(const struct gs_streamed_value *first,
                                              const struct gs_streamed_value *end, enum level level)
{
    const struct gs_streamed_value *at = first;

    while (at < end && compare_at(first, at, level) == 0)
        at++;
    return at;
}

/* A batch can repeat a value, and all ones stand for one that the decoder lost. */
static double sum_of(const struct gs_streamed_value *first, const struct gs_streamed_value *end)
{
    double sum = 0;

    for (const struct gs_streamed_value *at = first; at < end; at++) {
        if (at == first || at->instance == GS_NONE || at->instance != at[-1].instance)
            sum += at->value >= 0 && at->value < 0x1p64 ? at->value : NAN;
    }
    return sum;
}

static int64_t label_of(struct gs_emitter *emitter, const struct gs_streams *streams,
                        const struct gs_streamed_value *value)
{
    struct gs_buffer name = { 0 };

    gs_buffer_add_text(&name, gs_string_at(&streams->names, (size_t)value->name).data);
    if (value->xcc != GS_NONE)
        gs_buffer_printf(&name, ".xcc%" PRId64, value->xcc);
    if (name.failed)
        gs_builder_fail_memory(emitter->builder);

    struct gs_label label =
        gs_label_named(GS_COUNTER, gs_emitter_string(emitter, gs_slice_of(gs_buffer_text(&name))));

    gs_buffer_free(&name);
    label.variant = gs_emitter_string(emitter, gs_slice_of("per reading"));
    return gs_emitter_label(emitter, label);
}

/* The first reading is taken to be as long as the second. */
static int64_t first_tick(const struct gs_streamed_value *first,
                          const struct gs_streamed_value *end)
{
    const struct gs_streamed_value *second = end_of(first, end, READING);

    return second < end ? first->tick - (second->tick - first->tick) : first->tick;
}

static int64_t emit_dispatch(const struct gs_streams *streams,
                             const struct gs_streamed_value *first,
                             const struct gs_streamed_value *end, int64_t start_ns,
                             struct gs_emitter *emitter)
{
    const struct gs_streamed_value *next;
    int64_t origin = INT64_MAX, count = 0;

    for (const struct gs_streamed_value *series = first; series < end; series = next) {
        next = end_of(series, end, SERIES);
        origin = gs_min(origin, first_tick(series, next));
    }

    int64_t shift = start_ns == GS_NONE ? 0 : gs_wrapping_add(start_ns, -origin * NS_PER_TICK);

    for (const struct gs_streamed_value *series = first; series < end; series = next) {
        next = end_of(series, end, SERIES);

        int64_t label = label_of(emitter, streams, series), from = first_tick(series, next);

        for (const struct gs_streamed_value *at = series, *after; at < next; at = after, count++) {
            struct gs_event_core core = { at->row, gs_wrapping_add(from * NS_PER_TICK, shift),
                                          gs_wrapping_add(at->tick * NS_PER_TICK, shift), label,
                                          at->lane };
            struct gs_event_batch *event = gs_emit(emitter, GS_COUNTER, core);

            after = end_of(at, next, READING);
            from = at->tick;
            gs_emit_set(event, GS_COL_ORIGIN, at->origin);
            gs_emit_set(event, GS_COL_VALUE, gs_real_to_column(sum_of(at, after)));
        }
    }
    return count;
}

void gs_streams_emit(struct gs_streams *streams, struct gs_emitter *emitter)
{
    struct gs_streamed_value *values = streams->values.items;
    size_t count = 0;

    for (size_t i = 0; i < streams->values.count; i++) {
        if (values[i].tick >= 0 && values[i].tick < GS_TIME_LIMIT / NS_PER_TICK)
            values[count++] = values[i];
    }
    gs_builder_remark(emitter->builder, &untimed, GS_COUNTER,
                      (int64_t)(streams->values.count - count), 0, NULL);
    streams->values.count = count;
    streams->starts.keys.width = 2;
    gs_vector_sort(&streams->values, compare_values);
    for (const struct gs_streamed_value *first = values, *end; count && first < values + count;
         first = end) {
        int64_t start =
            gs_tuple_map_get(&streams->starts, (int64_t[]){ first->lane, first->dispatch });

        end = end_of(first, values + count, DISPATCH);
        gs_builder_remark(emitter->builder, start == GS_NONE ? &adrift : &anchored, GS_COUNTER,
                          emit_dispatch(streams, first, end, start, emitter), 0, NULL);
    }
}

void gs_streams_free(struct gs_streams *streams)
{
    gs_vector_free(&streams->values);
    gs_string_set_free(&streams->names);
    gs_tuple_map_free(&streams->starts);
}
