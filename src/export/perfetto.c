/* Perfetto's protobuf: track events on one sequence, with interned names. An event's end follows
 * its beginning at once, since readers sort by time and keep the order of ties. */
#include "codec/protobuf_writer.h"
#include "export/drawing.h"

/* Field numbers, by message. */
enum {
    TRACE_PACKET = 1,

    PACKET_TIMESTAMP = 8,
    PACKET_SEQUENCE = 10,
    PACKET_EVENT = 11,
    PACKET_INTERNED = 12,
    PACKET_FLAGS = 13,
    PACKET_TRACK = 60,

    EVENT_CATEGORY_ID = 3,
    EVENT_ANNOTATION = 4,
    EVENT_TYPE = 9,
    EVENT_NAME_ID = 10,
    EVENT_TRACK = 11,
    EVENT_NAME = 23,
    EVENT_COUNTER_VALUE = 44,
    EVENT_FLOW = 47,
    EVENT_ENDING_FLOW = 48,

    ANNOTATION_NAME_ID = 1,
    ANNOTATION_INTEGER = 4,
    ANNOTATION_REAL = 5,
    ANNOTATION_TEXT = 6,
    ANNOTATION_ITEM = 12,
    ANNOTATION_TEXT_ID = 17,

    TRACK_UUID = 1,
    TRACK_NAME = 2,
    TRACK_PROCESS = 3,
    TRACK_THREAD = 4,
    TRACK_PARENT = 5,
    TRACK_COUNTER = 8,

    OWNER_PID = 1,
    THREAD_TID = 2,
    THREAD_NAME = 5,
    PROCESS_NAME = 6,

    INTERNED_CATEGORIES = 1,
    INTERNED_NAMES = 2,
    INTERNED_ANNOTATION_NAMES = 3,
    INTERNED_TEXTS = 29,

    ENTRY_ID = 1,
    ENTRY_TEXT = 2,
};

enum {
    CLEARS_STATE = 1,
    NEEDS_STATE = 2,
};

enum {
    TYPE_BEGIN = 1,
    TYPE_END = 2,
    TYPE_INSTANT = 3,
    TYPE_COUNTER = 4,
};

/* Processes' uuids follow it, then the tracks'. */
enum {
    FACTS_UUID = 1
};

struct perfetto {
    const struct gs_trace *trace;
    struct gs_sink out;
    struct gs_buffer packet, interned, name;
    struct gs_tuple_set entries; /* (table, key) of what has been interned */
    struct gs_tuple_set processes;
};

static size_t open_packet(struct perfetto *perfetto, uint64_t flags)
{
    size_t opened = gs_protobuf_open(&perfetto->packet, TRACE_PACKET);

    gs_protobuf_put_varint(&perfetto->packet, PACKET_SEQUENCE, 1);
    if (flags)
        gs_protobuf_put_varint(&perfetto->packet, PACKET_FLAGS, flags);
    return opened;
}

static void send_packet(struct perfetto *perfetto, size_t opened)
{
    struct gs_buffer *packet = &perfetto->packet;

    if (perfetto->interned.size) {
        size_t interned = gs_protobuf_open(packet, PACKET_INTERNED);

        gs_buffer_add(packet, perfetto->interned.data, perfetto->interned.size);
        gs_protobuf_close(packet, interned);
    }
    gs_protobuf_close(packet, opened);
    if (packet->failed || perfetto->interned.failed || perfetto->name.failed)
        gs_sink_fail_memory(&perfetto->out);
    gs_sink_add(&perfetto->out, gs_buffer_text(packet), packet->size);
    gs_buffer_clear(packet);
    gs_buffer_clear(&perfetto->interned);
    gs_buffer_clear(&perfetto->name);
}

/* Puts the text's id in the field. A new text goes out with the packet. */
static void put_interned(struct perfetto *perfetto, uint32_t field, uint32_t table, int64_t key,
                         const char *text)
{
    size_t known = perfetto->entries.count;
    uint64_t id = (uint64_t)(gs_tuple_add(&perfetto->entries, (int64_t[]){ table, key }) + 1);

    if (!id)
        gs_sink_fail_memory(&perfetto->out);
    if (id > known) {
        size_t entry = gs_protobuf_open(&perfetto->interned, table);

        gs_protobuf_put_varint(&perfetto->interned, ENTRY_ID, id);
        gs_protobuf_put_text(&perfetto->interned, ENTRY_TEXT, text);
        gs_protobuf_close(&perfetto->interned, entry);
    }
    gs_protobuf_put_varint(&perfetto->packet, field, id);
}

static uint64_t process_uuid(const struct perfetto *perfetto, int64_t process)
{
    return FACTS_UUID + 1 + (uint64_t)perfetto->trace->processes.items[process].pid_order;
}

static uint64_t track_uuid(const struct perfetto *perfetto, const struct gs_track *track)
{
    return FACTS_UUID + 1 + perfetto->trace->processes.count + (uint64_t)track->number;
}

/* The two messages that are open while a track or an event is written. */
struct opened {
    size_t packet, content;
};

static struct opened open_track(struct perfetto *perfetto, uint64_t uuid)
{
    size_t packet = open_packet(perfetto, 0);
    size_t track = gs_protobuf_open(&perfetto->packet, PACKET_TRACK);

    gs_protobuf_put_varint(&perfetto->packet, TRACK_UUID, uuid);
    return (struct opened){ packet, track };
}

static struct opened open_event(struct perfetto *perfetto, uint64_t type, uint64_t track,
                                uint64_t time)
{
    size_t packet = open_packet(perfetto, NEEDS_STATE);

    gs_protobuf_put_varint(&perfetto->packet, PACKET_TIMESTAMP, time);

    size_t event = gs_protobuf_open(&perfetto->packet, PACKET_EVENT);

    gs_protobuf_put_varint(&perfetto->packet, EVENT_TYPE, type);
    gs_protobuf_put_varint(&perfetto->packet, EVENT_TRACK, track);
    return (struct opened){ packet, event };
}

static void finish(struct perfetto *perfetto, struct opened opened)
{
    gs_protobuf_close(&perfetto->packet, opened.content);
    send_packet(perfetto, opened.packet);
}

static void describe_process(struct perfetto *perfetto, int64_t process)
{
    struct gs_buffer *packet = &perfetto->packet;
    struct opened opened = open_track(perfetto, process_uuid(perfetto, process));
    size_t owner = gs_protobuf_open(packet, TRACK_PROCESS);

    gs_name_process(perfetto->trace, process, &perfetto->name);
    gs_protobuf_put_varint(packet, OWNER_PID, (uint64_t)gs_shown_pid(perfetto->trace, process));
    gs_protobuf_put_text(packet, PROCESS_NAME, gs_buffer_text(&perfetto->name));
    gs_protobuf_close(packet, owner);
    finish(perfetto, opened);
}

static void describe_track(struct perfetto *perfetto, const struct gs_track *track)
{
    struct gs_buffer *packet = &perfetto->packet;
    int64_t process = track->lane->place.process;
    size_t known = perfetto->processes.count;

    if (gs_tuple_add(&perfetto->processes, &process) < 0)
        gs_sink_fail_memory(&perfetto->out);
    if (perfetto->processes.count > known)
        describe_process(perfetto, process);

    struct opened opened = open_track(perfetto, track_uuid(perfetto, track));

    if (gs_track_is_on_device(track)) {
        gs_name_device(track->lane, &perfetto->name);
        gs_buffer_add_text(&perfetto->name, ", ");
    }
    gs_name_track(perfetto->trace, track, &perfetto->name);
    gs_protobuf_put_varint(packet, TRACK_PARENT, process_uuid(perfetto, process));
    if (track->role == GS_TRACK_THREAD && gs_shown_tid(track) < GS_MADE_UP_ID) {
        size_t owner = gs_protobuf_open(packet, TRACK_THREAD);

        gs_protobuf_put_varint(packet, OWNER_PID, (uint64_t)gs_shown_pid(perfetto->trace, process));
        gs_protobuf_put_varint(packet, THREAD_TID, (uint64_t)gs_shown_tid(track));
        gs_protobuf_put_text(packet, THREAD_NAME, gs_buffer_text(&perfetto->name));
        gs_protobuf_close(packet, owner);
    } else {
        gs_protobuf_put_text(packet, TRACK_NAME, gs_buffer_text(&perfetto->name));
    }
    if (track->role == GS_TRACK_COUNTER)
        gs_protobuf_close(packet, gs_protobuf_open(packet, TRACK_COUNTER));
    finish(perfetto, opened);
}

static void put_real(struct gs_buffer *packet, uint32_t field, double real)
{
    gs_protobuf_put_fixed64(packet, field, (uint64_t)gs_real_to_column(real));
}

static void put_annotation(struct perfetto *perfetto, const struct gs_argument *argument)
{
    struct gs_buffer *packet = &perfetto->packet;
    size_t annotation = gs_protobuf_open(packet, EVENT_ANNOTATION);

    put_interned(perfetto, ANNOTATION_NAME_ID, INTERNED_ANNOTATION_NAMES,
                 (int64_t)(intptr_t)argument->name, argument->name);
    switch (argument->type) {
    case GS_ARGUMENT_INTEGER:
        gs_protobuf_put_varint(packet, ANNOTATION_INTEGER, (uint64_t)argument->values[0]);
        break;
    case GS_ARGUMENT_TRIPLE:
        for (size_t i = 0; i < GS_COUNT(argument->values); i++) {
            size_t item = gs_protobuf_open(packet, ANNOTATION_ITEM);

            gs_protobuf_put_varint(packet, ANNOTATION_INTEGER, (uint64_t)argument->values[i]);
            gs_protobuf_close(packet, item);
        }
        break;
    case GS_ARGUMENT_REAL:
        put_real(packet, ANNOTATION_REAL, argument->real);
        break;
    case GS_ARGUMENT_TEXT:
        gs_protobuf_put_text(packet, ANNOTATION_TEXT, argument->text);
        break;
    case GS_ARGUMENT_STRING:
        put_interned(perfetto, ANNOTATION_TEXT_ID, INTERNED_TEXTS, argument->values[0],
                     argument->text);
        break;
    }
    gs_protobuf_close(packet, annotation);
}

static uint64_t type_of(const struct gs_drawn *event)
{
    if (event->track && event->track->role == GS_TRACK_COUNTER)
        return TYPE_COUNTER;
    return event->is_instant ? TYPE_INSTANT : TYPE_BEGIN;
}

static bool draw(void *user, struct gs_drawn *event)
{
    struct perfetto *perfetto = user;
    uint64_t track = event->track ? track_uuid(perfetto, event->track) : FACTS_UUID;
    uint64_t type = type_of(event);

    if (event->track && event->is_first_on_track)
        describe_track(perfetto, event->track);

    struct opened opened = open_event(perfetto, type, track, event->time);

    put_interned(perfetto, EVENT_CATEGORY_ID, INTERNED_CATEGORIES, event->kind,
                 gs_category(event->kind));
    if (type == TYPE_COUNTER)
        put_real(&perfetto->packet, EVENT_COUNTER_VALUE, event->value);
    else if (!event->track)
        gs_protobuf_put_text(&perfetto->packet, EVENT_NAME, event->name);
    else
        put_interned(perfetto, EVENT_NAME_ID, INTERNED_NAMES, event->label, event->name);
    gs_add_duration_argument(event);
    for (size_t i = 0; i < event->argument_count; i++)
        put_annotation(perfetto, &event->arguments[i]);
    for (int64_t i = 0; i < event->flow_count; i++)
        gs_protobuf_put_fixed64(&perfetto->packet,
                                event->kind == GS_CALL ? EVENT_FLOW : EVENT_ENDING_FLOW,
                                (uint64_t)(event->first_flow + i));
    finish(perfetto, opened);
    if (type == TYPE_BEGIN)
        finish(perfetto, open_event(perfetto, TYPE_END, track, event->time + event->duration));
    return !perfetto->out.failure;
}

/* It also marks the file as ours. */
static void describe_facts_track(struct perfetto *perfetto)
{
    struct opened opened = open_track(perfetto, FACTS_UUID);

    gs_protobuf_put_text(&perfetto->packet, TRACK_NAME, gs_category(GS_KIND_COUNT));
    finish(perfetto, opened);
}

int gs_export_perfetto(struct gs_export_job *job, struct gs_error *err)
{
    struct perfetto perfetto = { job->trace, .entries = { .width = 2 },
                                 .processes = { .width = 1 } };

    if (gs_export_open(job, NULL, &perfetto.out, err))
        return -1;
    gs_choose_base_time(job, GS_TIME_LIMIT);
    send_packet(&perfetto, open_packet(&perfetto, CLEARS_STATE));
    describe_facts_track(&perfetto);

    int rc = gs_draw_events(job, draw, &perfetto, err);

    gs_buffer_free(&perfetto.packet);
    gs_buffer_free(&perfetto.interned);
    gs_buffer_free(&perfetto.name);
    gs_tuple_set_free(&perfetto.entries);
    gs_tuple_set_free(&perfetto.processes);
    return gs_export_close(job, &perfetto.out,
                           (struct gs_written){ NULL, "events", job->header.event_count }, rc, err);
}
