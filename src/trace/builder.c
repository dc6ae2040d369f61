#include "trace/builder_state.h"

#define FRAME_COLUMNS                                                             \
    (GS_COLUMN(START) | GS_COLUMN(DURATION) | GS_COLUMN(LABEL) | GS_COLUMN(ROW) | \
     GS_COLUMN(ADDRESS))
#define READING_COLUMNS \
    (GS_COLUMN(START) | GS_COLUMN(DURATION) | GS_COLUMN(LABEL) | GS_COLUMN(ROW) | GS_COLUMN(VALUE))
#define SWITCH_COLUMNS (READING_COLUMNS | GS_COLUMN(LANE) | GS_COLUMN(CPU))

struct gs_builder *gs_builder_new(struct gs_part_writer *part, const struct gs_context *context)
{
    struct gs_builder *builder = malloc(sizeof(*builder));

    if (!builder)
        return NULL;
    *builder = (struct gs_builder){
        .part = part,
        .context = context,
        .unclosed_kinds = GS_UNCLOSED_KINDS,
        .capture_end = GS_NONE,
        .workers = gs_worker_array(context, sizeof(*builder->workers)),
        .frames = gs_table_writer_new(part, context, FRAME_COLUMNS, GS_BY_START),
        .facts = { GS_NONE, 0, GS_NONE, GS_NONE, 0, GS_NO_SPAN, GS_NO_SPAN, .file_count = 1,
                   .wall_time = GS_NONE, .machine = GS_NONE },
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .labels.width = sizeof(struct gs_label) / sizeof(int64_t),
        .places.width = sizeof(struct gs_place) / sizeof(int64_t),
        .series.width = sizeof(struct gs_series) / sizeof(int64_t),
        .process_keys.width = 2,
        .device_keys.width = 2,
        .new_owners.keys.width = 1,
    };

    bool ok = builder->workers && builder->frames;

    for (enum gs_log log = 0; ok && log < GS_LOG_COUNT; log++) {
        builder->logs[log] = gs_table_writer_new(
            part, context, log == GS_SWITCH_LOG ? SWITCH_COLUMNS : READING_COLUMNS, GS_BY_START);
        ok = builder->logs[log];
    }
    for (enum gs_kind kind = 0; ok && kind < GS_KIND_COUNT; kind++) {
        const struct gs_kind_info *info = &gs_kinds[kind];

        builder->events[kind] = gs_table_writer_new(part, context, info->columns, info->order);
        builder->set_aside[kind] =
            gs_table_writer_new(part, context, info->columns | GS_COLUMN(EXCLUSION), GS_BY_START);
        builder->table_names[kind] = GS_NONE;
        for (size_t worker = 0; worker < context->threads; worker++)
            builder->workers[worker].totals[kind].span = GS_NO_SPAN;
        ok = builder->events[kind] && builder->set_aside[kind];
    }
    if (ok)
        return builder;
    gs_builder_free(builder);
    return NULL;
}

void gs_builder_free(struct gs_builder *builder)
{
    if (!builder)
        return;
    for (enum gs_kind kind = 0; kind < GS_KIND_COUNT; kind++) {
        gs_table_writer_free(builder->events[kind]);
        gs_table_writer_free(builder->set_aside[kind]);
    }
    gs_table_writer_free(builder->frames);
    for (enum gs_log log = 0; log < GS_LOG_COUNT; log++)
        gs_table_writer_free(builder->logs[log]);
    for (size_t i = 0; builder->workers && i < builder->context->threads; i++) {
        gs_vector_free(&builder->workers[i].lanes);
        gs_vector_free(&builder->workers[i].durations);
        for (enum gs_kind kind = 0; kind < GS_KIND_COUNT; kind++)
            gs_row_buffer_free(&builder->workers[i].unfinished[kind]);
    }
    free(builder->workers);
    gs_builder_free_dictionary(builder);
    free(builder);
}

struct gs_tally *gs_builder_tally(struct gs_builder *builder, size_t worker)
{
    return &builder->workers[worker].tally;
}

struct gs_facts *gs_builder_facts(struct gs_builder *builder)
{
    return &builder->facts;
}

static bool is_ordinary(int64_t start, int64_t end)
{
    return gs_is_time(start) && gs_is_time(end) && (uint64_t)(end - start) <= GS_LONGEST_EVENT &&
           (start | end) != 0;
}

/* Why a record is no event, or GS_NONE if it is one. */
static int64_t fault_of(enum gs_kind kind, int64_t start, int64_t end)
{
    /* Profilers write zeros for GPU work that they could not time. */
    if (start == GS_NONE || (start == 0 && end == 0 && (GS_KIND(kind) & GS_DEVICE_KINDS)) ||
        (end == GS_NONE && (GS_KIND(kind) & (GS_PRIMARY_KINDS | GS_KIND(GS_OS_CALL)))))
        return GS_NOTE_UNTIMED;
    end = gs_or(end, start);
    if (end < start)
        return GS_NOTE_ENDS_BEFORE_START;
    if (!gs_is_time(start) || !gs_is_time(end) || end - start > GS_LONGEST_EVENT)
        return GS_NOTE_IMPOSSIBLE_TIME;
    return GS_NONE;
}

/* Counts events whose durations are in `rows`, and hands them to their table. */
static int add_events(struct gs_builder *builder, size_t worker_index, enum gs_kind kind,
                      const struct gs_rows *rows, size_t first, size_t end, struct gs_error *err)
{
    struct gs_builder_worker *worker = &builder->workers[worker_index];
    struct gs_kind_totals *totals = &worker->totals[kind];
    const int64_t *start = rows->columns[GS_COL_START], *duration = rows->columns[GS_COL_DURATION];
    const int64_t *lane = rows->columns[GS_COL_LANE];
    struct gs_span span = { INT64_MAX, INT64_MIN };
    int64_t total = totals->duration;
    bool is_work = GS_KIND(kind) & GS_WORK_KINDS;

    for (size_t i = first; i < end; i++) {
        struct gs_lane_use *use = &worker->lanes.items[lane[i]];
        struct gs_span event = { start[i], start[i] + duration[i] };

        span = (struct gs_span){ gs_min(span.start, event.start), gs_max(span.end, event.end) };
        total = gs_add_total(total, duration[i]);
        use->kinds |= GS_KIND(kind);
        if (!is_work)
            continue;
        if (GS_UNLIKELY(!use->has_work || event.start < use->work.start)) {
            use->work = gs_span_join(use->has_work ? use->work : GS_NO_SPAN, event);
            use->has_work = true;
        }
        use->work.end = gs_max(use->work.end, event.end);
    }
    if (end > first)
        totals->span = gs_span_join(totals->span, span);
    totals->duration = total;
    totals->event_count += (int64_t)(end - first);
    return gs_table_add(builder->events[kind], worker_index, rows, first, end - first, err);
}

static int set_aside(struct gs_builder *builder, size_t worker_index, enum gs_kind kind,
                     const struct gs_rows *rows, size_t at, int64_t end, int64_t reason,
                     struct gs_error *err)
{
    struct gs_builder_worker *worker = &builder->workers[worker_index];
    int64_t start = rows->columns[GS_COL_START][at], duration = GS_NONE;
    struct gs_rows one = { .count = 1 };

    if (fault_of(kind, start, gs_or(end, start)) == GS_NONE) {
        struct gs_span *span = &worker->totals[kind].span;

        *span = gs_span_join(*span, (struct gs_span){ start, gs_or(end, start) });
        duration = end == GS_NONE ? GS_NONE : end - start;
    }
    for (uint64_t left = gs_kinds[kind].columns; left;) {
        enum gs_column column = gs_take_column(&left);

        one.columns[column] = rows->columns[column] ? rows->columns[column] + at : NULL;
    }
    if (reason == GS_NOTE_UNTIMED && start == 0 && end == 0)
        one.columns[GS_COL_START] = NULL;
    one.columns[GS_COL_DURATION] = &duration;
    one.columns[GS_COL_EXCLUSION] = &reason;
    gs_tally_add(&worker->tally, (enum gs_note_code)reason, kind, rows->columns[GS_COL_ROW][at], 1);
    return gs_table_add(builder->set_aside[kind], worker_index, &one, 0, 1, err);
}

static int hold_unfinished(struct gs_builder_worker *worker, enum gs_kind kind,
                           const struct gs_rows *rows, size_t at, int64_t known_end,
                           struct gs_error *err)
{
    struct gs_row_buffer *held = &worker->unfinished[kind];
    struct gs_kind_totals *totals = &worker->totals[kind];
    int64_t start = rows->columns[GS_COL_START][at];

    held->stored = gs_kinds[kind].columns;
    if (held->count == held->capacity && !gs_row_buffer_reserve(held, held->count * 2 + 16))
        return gs_fail_memory(err);
    gs_row_buffer_append(held, rows, at, 1);
    totals->span = gs_span_join(totals->span, (struct gs_span){ start, gs_max(start, known_end) });
    totals->event_count++;
    worker->lanes.items[rows->columns[GS_COL_LANE][at]].kinds |= GS_KIND(kind);
    gs_tally_add(&worker->tally, GS_NOTE_UNFINISHED_RANGE, kind, rows->columns[GS_COL_ROW][at], 1);
    return 0;
}

void gs_builder_knows_unfinished(struct gs_builder *builder, int64_t capture_end)
{
    builder->unclosed_kinds |= GS_UNFINISHED_CALL_KINDS;
    builder->capture_end = gs_is_time(capture_end) ? capture_end : GS_NONE;
}

int gs_builder_add(struct gs_builder *builder, size_t worker_index, enum gs_kind kind,
                   const struct gs_rows *rows, const int64_t *ends, struct gs_error *err)
{
    struct gs_builder_worker *worker = &builder->workers[worker_index];
    const int64_t *start = rows->columns[GS_COL_START], *excluded = rows->columns[GS_COL_EXCLUSION];
    size_t lane_count = gs_builder_lane_count(builder), first = 0;
    struct gs_rows timed = *rows;

    if (builder->out_of_memory || !gs_vector_extend(&worker->durations, rows->count) ||
        !gs_vector_extend(&worker->lanes, lane_count))
        return gs_fail_memory(err);

    int64_t *duration = worker->durations.items;

    timed.columns[GS_COL_DURATION] = duration;
    worker->totals[kind].row_count += (int64_t)rows->count;
    for (size_t i = 0; i < rows->count; i++) {
        int64_t reason = excluded ? excluded[i] : GS_NONE;

        duration[i] = (int64_t)((uint64_t)ends[i] - (uint64_t)start[i]);
        if (reason == GS_NONE && is_ordinary(start[i], ends[i]))
            continue;
        duration[i] = 0;

        bool is_open = ends[i] == GS_NONE && GS_KIND(kind) & builder->unclosed_kinds;

        reason = gs_or(reason, fault_of(kind, start[i], is_open ? start[i] : ends[i]));
        if (reason == GS_NONE && !is_open)
            continue;
        if (add_events(builder, worker_index, kind, &timed, first, i, err) ||
            (reason == GS_NONE
                 ? hold_unfinished(worker, kind, &timed, i, builder->capture_end, err)
                 : set_aside(builder, worker_index, kind, &timed, i, ends[i], reason, err)))
            return -1;
        first = i + 1;
    }
    return add_events(builder, worker_index, kind, &timed, first, rows->count, err);
}

int gs_builder_add_frames(struct gs_builder *builder, size_t worker, const struct gs_rows *rows,
                          struct gs_error *err)
{
    return gs_table_add(builder->frames, worker, rows, 0, rows->count, err);
}

int gs_builder_add_log(struct gs_builder *builder, size_t worker, enum gs_log log,
                       const struct gs_rows *rows, struct gs_error *err)
{
    return gs_table_add(builder->logs[log], worker, rows, 0, rows->count, err);
}

int gs_builder_end_run(struct gs_builder *builder, size_t worker, struct gs_error *err)
{
    for (enum gs_kind kind = 0; kind < GS_KIND_COUNT; kind++) {
        if (builder->events[kind] && (gs_table_end_run(builder->events[kind], worker, err) ||
                                      gs_table_end_run(builder->set_aside[kind], worker, err)))
            return -1;
    }
    for (enum gs_log log = 0; log < GS_LOG_COUNT; log++) {
        if (gs_table_end_run(builder->logs[log], worker, err))
            return -1;
    }
    return gs_table_end_run(builder->frames, worker, err);
}

int gs_builder_close(struct gs_builder *builder, enum gs_kind kind, const struct gs_table **table,
                     struct gs_error *err)
{
    if (table)
        *table = &builder->closed[kind];
    if (!builder->events[kind])
        return 0;
    if (gs_table_finish(builder->events[kind], GS_SECTION_EVENTS + kind, &builder->closed[kind],
                        err) ||
        gs_table_finish(builder->set_aside[kind], GS_SECTION_SET_ASIDE + kind, NULL, err))
        return -1;
    gs_table_writer_free(builder->events[kind]);
    builder->events[kind] = NULL;
    return 0;
}
