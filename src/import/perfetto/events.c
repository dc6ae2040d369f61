/* Imports any trace but gpuscope's own: one walk pairs the slices, and a second adds them. */
#include <inttypes.h>

#include "base/text.h"
#include "import/markers.h"
#include "import/perfetto/reader.h"
#include "import/remarks.h"

static const struct gs_remark_type damaged_bytes = {
    "damaged-source", GS_DAMAGE, "stretch of the file is", "stretches of the file are",
    "damaged. What lay there is left out, and slices that reach across have no end."
};
static const struct gs_remark_type lost_packets = {
    "profiler-loss", GS_WARNING,
    .rest = "The profiler's buffer overflowed, so events are missing. Record again with a larger "
            "Perfetto buffer."
};
static const struct gs_remark_type mixed_clocks = {
    "mixed-clocks", GS_WARNING,
    .rest = "The trace's clock snapshots disagree about the time of day by over a second, as when "
            "files of several machines are joined. Times of different processes may not compare."
};

/* rocprofv3's numbers for the operations that start a range which any thread may end. */
enum {
    PROCESS_RANGE = 2,
    OLD_RANGE_START = 3,
};

/* Ranges of a track that is no thread's nest only among themselves, so it is a domain. */
static void name_domain(struct perfetto_reader *reader, const struct perfetto_slice *slice)
{
    struct perfetto_home *home = slice->home;
    const char *title = reader->file.tracks.all.items[slice->event->track].name;

    if (home->domain && title && !home->has_named_domain)
        gs_builder_add_domain(
            reader->builder,
            (struct gs_domain){ home->process, home->domain,
                                gs_builder_string(reader->builder, gs_slice_of(title)) });
    home->has_named_domain = true;
}

static void add_host_event(struct perfetto_reader *reader, struct perfetto_slice *slice)
{
    const int64_t *integers = slice->values.integers;
    struct gs_place place = gs_place_in(slice->home->process);
    bool is_rocm = slice->category.is_known;

    place.thread = gs_or(is_rocm ? integers[KEY_THREAD] : GS_NONE, slice->home->thread);
    if (slice->category.kind == GS_RANGE && gs_is_roctx_call(slice->event->name))
        slice->category = (struct gs_rocm_category){ GS_CALL, "roctx", true };
    if (slice->category.kind != GS_RANGE) {
        perfetto_emit(reader, slice->category.kind, slice, perfetto_label(reader, slice), place);
        return;
    }

    int64_t operation = is_rocm ? integers[KEY_OPERATION] : GS_NONE;
    bool is_start_end = operation == PROCESS_RANGE || operation == OLD_RANGE_START;

    place.domain = is_rocm && integers[KEY_THREAD] != GS_NONE ? 0 : slice->home->domain;
    if (place.domain)
        name_domain(reader, slice);
    perfetto_tie(gs_emit_marker(reader->emitter, perfetto_core(reader, GS_RANGE, slice, place),
                                slice->event->name,
                                is_start_end ? GS_LABEL_START_END : GS_LABEL_PUSH_POP),
                 slice);
}

static void read_annotations(struct perfetto_slice *slice)
{
    const int64_t *integers = slice->values.integers;

    perfetto_read_values(slice->walk, slice->event, &slice->values);
    slice->correlation = integers[KEY_CORRELATION];
    /* What a ROCm tool says of a slice's times outranks where it drew the edges. */
    if (slice->category.is_known && integers[KEY_BEGIN] != GS_NONE &&
        integers[KEY_END] != GS_NONE) {
        slice->start = integers[KEY_BEGIN];
        slice->end = integers[KEY_END];
    }
    if (slice->correlation == GS_NONE && slice->event->has_flow && slice->category.kind != GS_RANGE)
        slice->correlation = (int64_t)((slice->event->flow ^ slice->home->flow_mask) & INT64_MAX);
    if (!slice->correlation)
        slice->correlation = GS_NONE;
}

static void add_slice(struct perfetto_reader *reader, struct perfetto_slice *slice)
{
    slice->category = perfetto_category_of(reader, slice->event);
    if (slice->category.kind == GS_CPU_SAMPLE) {
        gs_builder_facts(reader->builder)->capabilities |=
            INT64_C(1) << GS_HAS_SAMPLING | INT64_C(1) << GS_HAS_COMPOSITE_EVENTS;
        return;
    }
    read_annotations(slice);
    if (!slice->event->name.data)
        gs_tally_add(gs_builder_tally(reader->builder, 0), GS_NOTE_MISSING_NAME,
                     slice->category.kind, GS_NONE, 1);
    if (slice->category.kind == GS_KERNEL)
        perfetto_add_kernel(reader, slice);
    else if (slice->category.kind == GS_MEMCPY)
        perfetto_add_copy(reader, slice);
    else if (slice->category.kind == GS_ALLOC)
        perfetto_add_allocation(reader, slice);
    else
        add_host_event(reader, slice);
}

static int add_event(void *user, const struct perfetto_walk *walk,
                     const struct perfetto_event *event, struct gs_error *err)
{
    struct perfetto_reader *reader = user;
    struct perfetto_slice slice;

    if (event->type == PERFETTO_END)
        return 0;
    slice.walk = walk;
    slice.event = event;
    slice.start = event->time;
    slice.end = perfetto_end_of(reader, event);
    slice.home = perfetto_home_of(reader, event->track);
    if (!slice.home)
        return gs_fail_memory(err);
    if (event->type == PERFETTO_COUNTER)
        perfetto_add_point(reader, &slice);
    else
        add_slice(reader, &slice);
    return reader->emitter->failed ? gs_emitter_flush(reader->emitter, err) : 0;
}

void perfetto_remark_on_file(struct gs_builder *builder, const struct perfetto_walk *walk)
{
    const struct perfetto_packets *packets = &walk->packets;

    gs_remark_on_stream(builder, &packets->stream);
    gs_builder_remark(builder, &gs_remark_cut_off, GS_KIND_COUNT,
                      packets->is_cut_off && !packets->stream.is_cut_off, 0, NULL);
    gs_builder_remark(builder, &damaged_bytes, GS_KIND_COUNT, packets->damaged_places, 0,
                      "near byte %" PRIu64, packets->first_damage);
    gs_builder_remark(builder, &lost_packets, GS_KIND_COUNT, walk->losses || walk->buffer_was_full,
                      0, NULL);
    gs_builder_remark(builder, &gs_remark_unmodelled, GS_KIND_COUNT, walk->unread_packets, 0, NULL);
}

static void state_clock(struct gs_builder *builder, const struct perfetto_clocks *clocks)
{
    struct gs_facts *facts = gs_builder_facts(builder);

    gs_builder_remark(builder, &mixed_clocks, GS_KIND_COUNT, clocks->wall_times_clash, 0, NULL);
    if (clocks->wall_times_clash)
        return;
    if (clocks->trace_clock == PERFETTO_BOOTTIME)
        facts->clock = GS_CLOCK_BOOT;
    if (clocks->trace_clock == PERFETTO_MONOTONIC)
        facts->clock = GS_CLOCK_MONOTONIC;
    if (clocks->has_wall_time || clocks->trace_clock == PERFETTO_REALTIME)
        facts->wall_time = clocks->wall_time;
}

static int add_events(struct perfetto_reader *reader, struct gs_error *err)
{
    struct perfetto_walk walk;
    int rc = perfetto_walk(&walk, &reader->file, "Importing events", add_event, reader, err);

    if (!rc) {
        gs_emit_allocations(&reader->allocations, reader->emitter);
        perfetto_remark_on_file(reader->builder, &walk);
        perfetto_remark_on_work(reader);
        state_clock(reader->builder, &walk.clocks);
        gs_builder_remark(reader->builder, &gs_remark_stray_end, GS_KIND_COUNT,
                          reader->pairing.stray_ends, 0, NULL);
    }
    perfetto_walk_free(&walk);
    return rc ? -1 : gs_emitter_flush(reader->emitter, err);
}

int perfetto_import_events(struct gs_source *source, struct gs_builder *builder,
                           const struct gs_context *context, struct gs_error *err)
{
    struct perfetto_reader reader;
    int rc = perfetto_reader_open(&reader, source->path, builder, context, err);

    if (!rc)
        rc = perfetto_pair(&reader.pairing, &reader.file, perfetto_survey_agents, &reader, err);
    if (!rc) {
        perfetto_settle_agents(&reader);
        rc = add_events(&reader, err);
    }
    for (enum gs_kind kind = 0; kind < GS_KIND_COUNT; kind++) {
        if (reader.rows[kind])
            gs_builder_name_table(builder, kind, gs_kinds[kind].name);
    }
    perfetto_reader_close(&reader);
    return rc;
}
