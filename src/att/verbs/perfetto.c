/* A process for each CU, and in it up to three tracks for each wave slot: its waves with their
 * instructions inside, their states, and their markers. A cycle is written as a nanosecond. */
#include "att/verbs/perfetto.h"

#include <strings.h>

#include "att/analysis/engines.h"
#include "att/verbs/rows.h"
#include "base/sort.h"
#include "base/text.h"
#include "export/perfetto_packets.h"

#define CONTENTS "waves, instructions, states, markers, occupancy"
enum content {
    WAVES,
    INSTRUCTIONS,
    STATES,
    MARKERS,
    OCCUPANCY,
    CONTENT_COUNT
};

/* With a place, it makes a track's uuid. */
enum track {
    UNIT_TRACK = 1,
    WAVE_TRACK,
    STATE_TRACK,
    MARKER_TRACK,
    ENGINE_TRACK,
    OCCUPANCY_TRACK,
};

struct writer {
    const struct gs_att_query *query;
    struct gs_perfetto_packets packets;
    struct gs_att_clocks clocks;
    struct gs_att_labels labels;
    struct gs_tuple_set tracks, traced; /* uuids; places and begins */
    struct gs_tuple_set kernel_ids;
    GS_VECTOR(const char *) kernel_names;
    struct gs_arena scratch;
    bool wants[CONTENT_COUNT];
    int64_t events;
};

static uint64_t uuid_of(enum track track, struct gs_att_place place)
{
    if (track == UNIT_TRACK || track >= ENGINE_TRACK)
        place = (struct gs_att_place){ place.se, track == UNIT_TRACK ? place.cu : 0 };
    return (uint64_t)track << 32 | (uint64_t)gs_att_place_key(place);
}

static uint64_t track_at(struct writer *writer, enum track track, struct gs_att_place place)
{
    uint64_t uuid = uuid_of(track, place);
    size_t known = writer->tracks.count;
    char name[64];

    if (gs_tuple_add(&writer->tracks, (int64_t[]){ (int64_t)uuid }) < 0)
        gs_sink_fail_memory(writer->packets.out);
    if (writer->tracks.count == known)
        return uuid;
    if (track == UNIT_TRACK || track == ENGINE_TRACK) {
        snprintf(name, sizeof(name), track == UNIT_TRACK ? "SE %d, CU %d" : "SE %d", place.se,
                 place.cu);
        gs_perfetto_describe_process(
            &writer->packets, uuid,
            1000 * (place.se + 1) + (track == UNIT_TRACK ? place.cu + 1 : 0), name);
        return uuid;
    }
    snprintf(name, sizeof(name), "SIMD %d, slot %02d%s", place.simd, place.slot,
             track == WAVE_TRACK    ? ""
             : track == STATE_TRACK ? " states"
                                    : " markers");
    gs_perfetto_describe_track(
        &writer->packets, uuid,
        track_at(writer, track == OCCUPANCY_TRACK ? ENGINE_TRACK : UNIT_TRACK, place),
        track == OCCUPANCY_TRACK ? "Waves" : name, track == OCCUPANCY_TRACK);
    return uuid;
}

/* What lies on one track: its slices are cut to the window, and moved onto the common clock. */
struct lane {
    struct writer *writer;
    uint64_t track;
    int64_t offset;
};

static struct lane lane_at(struct writer *writer, enum track track, struct gs_att_place place)
{
    return (struct lane){ writer, track_at(writer, track, place),
                          writer->clocks.offsets[place.se] };
}

static struct gs_perfetto_opened open_event(struct lane lane, enum gs_perfetto_event type,
                                            int64_t time)
{
    const struct gs_att_scope *scope = &lane.writer->query->scope;

    lane.writer->events += type != GS_PERFETTO_END;
    return gs_perfetto_open_event(
        &lane.writer->packets, type, lane.track,
        (uint64_t)(gs_min(gs_max(time, scope->from), scope->to) + lane.offset));
}

static void begin_slice(struct lane lane, int64_t time, const char *name)
{
    struct gs_perfetto_opened opened = open_event(lane, GS_PERFETTO_BEGIN, time);

    gs_perfetto_put_name(&lane.writer->packets, name);
    gs_perfetto_finish(&lane.writer->packets, opened);
}

static void end_slice(struct lane lane, int64_t time)
{
    gs_perfetto_finish(&lane.writer->packets, open_event(lane, GS_PERFETTO_END, time));
}

static void write_instruction(struct lane lane, const struct gs_att_record *record, int64_t start,
                              int64_t end)
{
    const struct gs_att_trace *trace = lane.writer->query->trace;
    struct gs_perfetto_packets *packets = &lane.writer->packets;
    struct gs_perfetto_opened opened = open_event(lane, GS_PERFETTO_BEGIN, start);
    bool is_stitched = record->line != GS_ATT_NO_LINE;

    gs_perfetto_put_name(packets, is_stitched ? gs_att_instruction(trace, record->line)
                                              : gs_att_category_names[record->category]);
    gs_perfetto_put_integer(packets, "cycles", record->duration);
    gs_perfetto_put_integer(packets, "stall", record->stall);
    if (is_stitched)
        gs_perfetto_put_integer(packets, "address", trace->lines.items[record->line].address);
    if (is_stitched && trace->lines.items[record->line].source)
        gs_perfetto_put_text(packets, "source", gs_att_chain_of(trace, record->line).data);
    gs_perfetto_finish(packets, opened);
    end_slice(lane, end);
}

/* Slices must nest, so one that is still running when the next issues ends there. */
static void write_instructions(struct lane lane, const struct gs_att_wave *wave,
                               const struct gs_att_content *content)
{
    const struct gs_att_record *records = content->records.items;
    int64_t edge = wave->begin;

    for (size_t i = 0; i < content->records.count; i++) {
        int64_t start = gs_min(gs_max(records[i].time, edge), wave->end);
        int64_t next = i + 1 < content->records.count ? records[i + 1].time : wave->end;

        edge =
            gs_max(start, gs_min(gs_min(records[i].time + records[i].duration, next), wave->end));
        if (gs_att_has_time(&lane.writer->query->scope, records[i].time) ||
            gs_att_overlap(&lane.writer->query->scope, start, edge))
            write_instruction(lane, &records[i], start, edge);
    }
}

static void write_states(struct lane lane, const struct gs_att_wave *wave,
                         const struct gs_att_content *content)
{
    const struct gs_att_run *runs = content->runs.items;
    int64_t start = wave->begin, end = start;

    for (size_t i = 0; i < content->runs.count; i++) {
        end = gs_min(end + runs[i].cycles, wave->end);
        if (i + 1 < content->runs.count && runs[i + 1].state == runs[i].state)
            continue;
        if (gs_att_overlap(&lane.writer->query->scope, start, end)) {
            begin_slice(lane, start, gs_att_state_names[runs[i].state]);
            end_slice(lane, end);
        }
        start = end;
    }
}

static bool write_wave(void *user, size_t worker, const struct gs_att_wave *wave,
                       const struct gs_att_content *content)
{
    struct writer *writer = user;
    const struct gs_att_trace *trace = writer->query->trace;
    const char *kernel =
        gs_att_function_name(trace, gs_att_label_of(writer->labels, wave->first_line));

    (void)worker;
    if (writer->wants[WAVES]) {
        struct gs_perfetto_opened opened =
            open_event(lane_at(writer, WAVE_TRACK, wave->place), GS_PERFETTO_BEGIN, wave->begin);

        gs_perfetto_put_name(&writer->packets, kernel ? kernel : "unknown");
        gs_perfetto_put_integer(&writer->packets, "wave", wave - trace->waves.items);
        gs_perfetto_finish(&writer->packets, opened);
    }
    if (writer->wants[INSTRUCTIONS])
        write_instructions(lane_at(writer, WAVE_TRACK, wave->place), wave, content);
    if (writer->wants[WAVES])
        end_slice(lane_at(writer, WAVE_TRACK, wave->place), wave->end);
    if (writer->wants[STATES])
        write_states(lane_at(writer, STATE_TRACK, wave->place), wave, content);
    return gs_tuple_add(&writer->traced,
                        (int64_t[]){ gs_att_place_key(wave->place), wave->begin }) >= 0;
}

/* NULL when memory runs out. */
static const char *kernel_name(struct writer *writer, int64_t id)
{
    int64_t number = gs_tuple_add(&writer->kernel_ids, &id);

    if (number < 0 ||
        ((size_t)number == writer->kernel_names.count &&
         !gs_vector_push(&writer->kernel_names,
                         gs_att_kernel_name(writer->query->trace, id, writer->query->arena))))
        return NULL;
    return writer->kernel_names.items[number];
}

static bool write_untraced_wave(struct writer *writer, const struct gs_att_life *life)
{
    if (!gs_att_overlap(&writer->query->scope, life->start, life->end) ||
        gs_tuple_find(&writer->traced, (int64_t[]){ gs_att_place_key(life->place), life->start }) >=
            0)
        return true;

    const char *name = kernel_name(writer, life->kernel);
    struct lane lane = lane_at(writer, WAVE_TRACK, life->place);

    begin_slice(lane, life->start, name ? name : "");
    end_slice(lane, life->end);
    return name;
}

static bool write_occupancy(struct writer *writer, const struct gs_att_life *lives, size_t count)
{
    const struct gs_att_scope *scope = &writer->query->scope;
    struct lane lane = lane_at(writer, OCCUPANCY_TRACK, lives->place);
    GS_VECTOR(uint64_t) changes = { 0 };
    int64_t level = 0;
    bool ok = true;

    for (size_t i = 0; ok && i < count; i++)
        ok = !gs_att_overlap(scope, lives[i].start, lives[i].end) ||
             (gs_vector_push(&changes, 2 * (uint64_t)gs_max(lives[i].start, scope->from) + 1) &&
              gs_vector_push(&changes, 2 * (uint64_t)gs_min(lives[i].end, scope->to)));
    ok = ok && gs_sort_runs(changes.items, changes.count);
    for (size_t i = 0; ok && i < changes.count; i++) {
        level += changes.items[i] % 2 ? 1 : -1;
        if (i + 1 < changes.count && changes.items[i + 1] / 2 == changes.items[i] / 2)
            continue;

        struct gs_perfetto_opened opened =
            open_event(lane, GS_PERFETTO_COUNTER, (int64_t)(changes.items[i] / 2));

        gs_perfetto_put_reading(&writer->packets, (double)level);
        gs_perfetto_finish(&writer->packets, opened);
    }
    gs_vector_free(&changes);
    return ok;
}

static bool write_lives(struct writer *writer)
{
    struct gs_att_lives lives = { 0 };
    bool ok = writer->query->scope.wave || gs_att_find_lives(&writer->query->scope, &lives);
    const struct gs_att_life *items = lives.list.items;

    for (size_t first = 0, i = 0; ok && i < lives.list.count; i++) {
        ok = !writer->wants[WAVES] || write_untraced_wave(writer, &items[i]);
        if (i + 1 < lives.list.count && items[i + 1].place.se == items[i].place.se)
            continue;
        ok = ok &&
             (!writer->wants[OCCUPANCY] || write_occupancy(writer, items + first, i + 1 - first));
        first = i + 1;
    }
    gs_vector_free(&lives.list);
    return ok;
}

/* Readers keep the order of ties, so a slice's end waits for all that it holds. */
static void close_scopes(struct writer *writer, const struct gs_att_marker *markers, int64_t *top,
                         size_t kept)
{
    for (; *top >= 0 && (size_t)*top != kept; *top = (int64_t)markers[*top].parent) {
        const struct gs_att_marker *marker = &markers[*top];

        if (gs_att_overlap(&writer->query->scope, marker->start, marker->end))
            end_slice(lane_at(writer, MARKER_TRACK, marker->place), marker->end);
    }
}

static bool write_markers(struct writer *writer, const struct gs_att_markers *markers)
{
    const struct gs_att_scope *scope = &writer->query->scope;
    struct gs_tuple_map tops = { .keys.width = 1 };
    bool ok = true;

    for (size_t i = 0; ok && i < markers->list.count; i++) {
        const struct gs_att_marker *marker = &markers->list.items[i];
        int64_t *top = gs_tuple_map_at(&tops, (int64_t[]){ gs_att_place_key(marker->place) }, -1);
        bool is_slice = gs_att_overlap(scope, marker->start, marker->end);

        if (!(ok = top))
            break;
        close_scopes(writer, markers->list.items, top, marker->parent);
        *top = (int64_t)i;
        if (!is_slice && !gs_att_has_time(scope, marker->start))
            continue;

        struct gs_perfetto_opened opened =
            open_event(lane_at(writer, MARKER_TRACK, marker->place),
                       is_slice ? GS_PERFETTO_BEGIN : GS_PERFETTO_INSTANT, marker->start);

        gs_perfetto_put_name(&writer->packets,
                             gs_att_marker_label(scope->trace, marker, &writer->scratch));
        gs_perfetto_finish(&writer->packets, opened);
        ok = !writer->scratch.failed;
        gs_arena_reset(&writer->scratch);
    }
    for (size_t i = 0; ok && i < tops.values.count; i++)
        close_scopes(writer, markers->list.items, &tops.values.items[i], GS_ATT_NO_MARKER);
    gs_tuple_map_free(&tops);
    return ok;
}

static int choose_contents(struct writer *writer, struct gs_error *err)
{
    struct gs_slice given = gs_slice_of(gs_call_text(writer->query->call, "type")), word, name;

    while (gs_next_item(&given, ',', &word)) {
        struct gs_slice names = gs_slice_of(CONTENTS);

        if (!gs_is_one_of(word, "all, " CONTENTS)) {
            gs_error_set(err, 0, GS_ERROR_USAGE, "--type does not take '%.*s' for a thread trace",
                         (int)word.size, word.data);
            gs_hint_choices(err, NULL, CONTENTS);
            return -1;
        }
        for (size_t i = 0; gs_next_item(&names, ',', &name); i++)
            writer->wants[i] |=
                gs_is_one_of(word, "all") ||
                (word.size == name.size && !strncasecmp(word.data, name.data, name.size));
    }
    return 0;
}

static int write_all(struct writer *writer, struct gs_error *err)
{
    const struct gs_att_query *query = writer->query;
    struct gs_att_markers markers = { 0 };

    if (choose_contents(writer, err) ||
        (writer->wants[MARKERS] && gs_att_query_markers(query, &markers, err)))
        return -1;
    gs_att_find_clocks(query->trace, &writer->clocks);
    /* An export is known again by this word in its first bytes. */
    gs_perfetto_start(&writer->packets, "gpuscope thread trace: 1 ns is 1 cycle");
    if (gs_att_scan_in_order(&query->scope, write_wave, writer, err))
        return -1;
    gs_result_warn(query->result, "info", "times-in-cycles",
                   writer->clocks.is_aligned
                       ? "Each nanosecond of the file is one cycle, on one clock for all engines."
                       : "Each nanosecond of the file is one cycle, on each engine's own clock.");
    return write_lives(writer) && write_markers(writer, &markers) ? 0 : gs_fail_memory(err);
}

int gs_att_write_perfetto(const struct gs_att_query *query, struct gs_sink *out, int64_t *events,
                          struct gs_error *err)
{
    struct writer writer = { query,
                             { out },
                             .labels = gs_att_find_labels(query->trace, query->arena),
                             .tracks.width = 1,
                             .traced.width = 2,
                             .kernel_ids.width = 1 };
    int rc = write_all(&writer, err);

    *events = writer.events;
    gs_perfetto_packets_free(&writer.packets);
    gs_tuple_set_free(&writer.tracks);
    gs_tuple_set_free(&writer.traced);
    gs_tuple_set_free(&writer.kernel_ids);
    gs_vector_free(&writer.kernel_names);
    gs_arena_free(&writer.scratch);
    return rc;
}
