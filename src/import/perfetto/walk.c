#include "import/perfetto/walk.h"

#include <math.h>

#include "import/perfetto/annotations.h"

enum {
    PACKETS_PER_REPORT = 1 << 16
};

int perfetto_file_open(struct perfetto_file *file, const char *path,
                       const struct gs_context *context, struct gs_error *err)
{
    *file = (struct perfetto_file){ path, context, .tracks.uuids.width = 1 };
    return perfetto_add_keys(&file->texts) ? 0 : gs_fail_memory(err);
}

void perfetto_file_close(struct perfetto_file *file)
{
    perfetto_tracks_free(&file->tracks);
    gs_string_set_free(&file->texts);
}

static bool intern_entries(struct perfetto_walk *walk, struct gs_slice entries)
{
    struct gs_protobuf_reader reader = gs_protobuf_read(entries);
    struct gs_protobuf_field field;

    while (gs_protobuf_next(&reader, &field)) {
        if (field.key != INTERNED_CATEGORY && field.key != INTERNED_NAME &&
            field.key != INTERNED_ANNOTATION_NAME && field.key != INTERNED_TEXT)
            continue;

        struct gs_slice text = gs_protobuf_find(field.bytes, ENTRY_TEXT).bytes;
        int64_t id = (int64_t)gs_protobuf_find(field.bytes, ENTRY_ID).value;
        int64_t *number =
            gs_tuple_map_at(&walk->sequence->interned, (int64_t[]){ (int64_t)field.key, id }, 0);

        text.data = text.data ? text.data : "";
        if (!number || (*number = gs_string_add(&walk->file->texts, text)) < 0)
            return false;
    }
    return true;
}

static bool intern(struct perfetto_walk *walk, const struct perfetto_packet *packet)
{
    struct gs_protobuf_reader reader = gs_protobuf_read(packet->bytes);
    struct gs_protobuf_field field;

    while (gs_protobuf_next(&reader, &field)) {
        if (field.key == PACKET_INTERNED && !intern_entries(walk, field.bytes))
            return false;
    }
    return true;
}

static bool enter_sequence(struct perfetto_walk *walk, const struct perfetto_packet *packet)
{
    int64_t id = (int64_t)packet->sequence;
    int64_t index = gs_tuple_find_fixed(&walk->sequence_ids, &id, 1);
    bool is_new = index < 0;

    if (is_new &&
        ((index = gs_tuple_add(&walk->sequence_ids, &id)) < 0 ||
         !gs_vector_push(&walk->sequences, (struct perfetto_sequence){ .interned.keys.width = 2 })))
        return false;

    struct perfetto_sequence *sequence = walk->sequence = &walk->sequences.items[index];

    /* A writer's first packet also has this flag, and joined files use a sequence's id again. */
    bool is_first =
        is_new || (sequence->marks_first_packet ? packet->is_first : packet->clears_state);

    sequence->marks_first_packet |= packet->is_first;
    if (packet->follows_loss && !is_first) {
        sequence->losses++;
        walk->losses++;
    }
    if (packet->clears_state) {
        gs_tuple_map_free(&sequence->interned);
        sequence->clock = sequence->track = 0;
    }
    if (packet->defaults.data) {
        struct gs_slice of_events = gs_protobuf_find(packet->defaults, DEFAULTS_EVENT).bytes;

        sequence->clock = gs_protobuf_find(packet->defaults, DEFAULTS_CLOCK).value;
        sequence->track = gs_protobuf_find(of_events, EVENT_TRACK).value;
    }
    return !packet->has_interned || intern(walk, packet);
}

static void read_stats(struct perfetto_walk *walk, struct gs_slice stats)
{
    struct gs_protobuf_reader reader = gs_protobuf_read(stats);
    struct gs_protobuf_field field;

    while (gs_protobuf_next(&reader, &field)) {
        walk->buffer_was_full |=
            field.key == STATS_BUFFER && (gs_protobuf_find(field.bytes, BUFFER_DISCARDED).value ||
                                          gs_protobuf_find(field.bytes, BUFFER_OVERWRITTEN).value);
    }
}

/* What an event refers to by an id or a text of its own. */
struct references {
    uint64_t type, track;
    struct gs_protobuf_field category, name;
};

static bool parse_event(struct perfetto_event *event, struct references *references)
{
    struct gs_protobuf_reader reader = gs_protobuf_read(event->bytes);
    struct gs_protobuf_field field;

    while (gs_protobuf_next(&reader, &field)) {
        if (field.key == EVENT_ANNOTATION) {
            event->has_annotations = true;
            continue;
        }
        switch (field.key) {
        case EVENT_TYPE:
            references->type = field.value;
            break;
        case EVENT_TRACK:
            references->track = field.value;
            break;
        case EVENT_CATEGORY_ID:
        case EVENT_CATEGORY_IDS:
        case EVENT_CATEGORY:
            if (!references->category.key)
                references->category = field;
            break;
        case EVENT_NAME_ID:
        case EVENT_NAME:
            references->name = field;
            break;
        case EVENT_FLOW:
        case EVENT_ENDING_FLOW:
            event->flow = field.value;
            event->has_flow = true;
            break;
        case EVENT_INTEGER:
            event->value = (double)(int64_t)field.value;
            break;
        case EVENT_REAL:
            event->value = gs_protobuf_double(field.value);
            break;
        default:
            break;
        }
    }
    return !reader.failed;
}

/* -1 when memory runs out. */
static int64_t find_category(struct perfetto_walk *walk, struct gs_protobuf_field field)
{
    struct gs_protobuf_reader packed = gs_protobuf_read(field.bytes);

    if (field.key == EVENT_CATEGORY)
        return gs_string_add(&walk->file->texts, field.bytes);
    if (field.key == EVENT_CATEGORY_IDS)
        field.value = gs_protobuf_varint(&packed);
    return field.key ? perfetto_interned(walk, INTERNED_CATEGORY, field.value) : GS_NONE;
}

/* 1 for an event, 0 for none, or -1 when memory runs out. */
static int read_event(struct perfetto_walk *walk, struct perfetto_event *event)
{
    struct references references = { .track = walk->sequence->track };

    if (!parse_event(event, &references)) {
        perfetto_note_damage(&walk->packets);
        return 0;
    }
    if (references.type < PERFETTO_BEGIN || references.type > PERFETTO_COUNTER) {
        walk->unread_packets++;
        return 0;
    }

    int64_t track = perfetto_track_index(&walk->file->tracks, references.track);

    event->category = find_category(walk, references.category);
    if (track < 0 || event->category == -1)
        return -1;
    event->name = references.name.bytes;
    if (references.name.key == EVENT_NAME_ID)
        event->name = perfetto_text(walk->file,
                                    perfetto_interned(walk, INTERNED_NAME, references.name.value));
    event->type = (enum perfetto_event_type)references.type;
    event->track = (size_t)track;
    event->number = ++walk->event_count;
    event->slice = walk->slice_count;
    walk->slice_count += event->type == PERFETTO_BEGIN;
    return 1;
}

/* As read_event. */
static int read_packet(struct perfetto_walk *walk, const struct perfetto_packet *packet,
                       struct perfetto_event *event)
{
    if (!enter_sequence(walk, packet))
        return -1;

    struct perfetto_writer writer = { packet->sequence,
                                      walk->sequence->losses + walk->packets.damaged_places };
    uint64_t clock = packet->clock ? packet->clock : walk->sequence->clock;
    int64_t time = packet->has_timestamp
                       ? perfetto_read_time(&walk->clocks, writer, clock, packet->timestamp)
                       : GS_NONE;

    if ((packet->snapshot.data &&
         !perfetto_read_snapshot(&walk->clocks, writer, packet->snapshot)) ||
        (packet->track.data && !walk->file->has_tracks &&
         !perfetto_describe_track(&walk->file->tracks, packet->track)))
        return -1;
    if (packet->stats.data)
        read_stats(walk, packet->stats);
    walk->unread_packets += packet->is_foreign;
    if (!packet->event.data)
        return 0;
    *event = (struct perfetto_event){
        .time = time, .writer = writer, .value = NAN, .bytes = packet->event
    };
    return read_event(walk, event);
}

static int report(const struct perfetto_walk *walk, const char *stage, struct gs_error *err)
{
    const struct gs_context *context = walk->file->context;
    const struct gs_byte_stream *stream = &walk->packets.stream;

    if (stage)
        gs_progress(context, stage, stream->file_offset, stream->file_size);
    if (context->cancelled && *context->cancelled)
        return gs_fail(err, "cancelled", "the work was cancelled");
    return 0;
}

int perfetto_walk(struct perfetto_walk *walk, struct perfetto_file *file, const char *stage,
                  perfetto_visit_fn *visit, void *user, struct gs_error *err)
{
    struct perfetto_packet packet;
    struct perfetto_event event;
    int rc;

    *walk = (struct perfetto_walk){ file, .clocks.keys.width = 2, .sequence_ids.width = 1 };
    if (perfetto_packets_open(&walk->packets, file->path, err))
        return -1;
    for (size_t count = 1; (rc = perfetto_next_packet(&walk->packets, &packet, err)) > 0; count++) {
        rc = read_packet(walk, &packet, &event);
        if (rc < 0)
            return gs_fail_memory(err);
        if (rc && (rc = visit(user, walk, &event, err)))
            return rc < 0 ? -1 : 0;
        if (count % PACKETS_PER_REPORT == 0 && report(walk, stage, err))
            return -1;
    }
    if (!rc && !file->has_tracks)
        perfetto_inherit_owners(&file->tracks);
    file->has_tracks |= !rc;
    return rc;
}

void perfetto_walk_free(struct perfetto_walk *walk)
{
    for (size_t i = 0; i < walk->sequences.count; i++)
        gs_tuple_map_free(&walk->sequences.items[i].interned);
    gs_vector_free(&walk->sequences);
    gs_tuple_set_free(&walk->sequence_ids);
    perfetto_clocks_free(&walk->clocks);
    perfetto_packets_close(&walk->packets);
}
