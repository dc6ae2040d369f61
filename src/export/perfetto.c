/* Perfetto's protobuf: track events on one sequence, with interned names. An event's end follows
 * its beginning at once, since readers sort by time and keep the order of ties. */
#include "codec/protobuf_writer.h"
#include "export/drawing.h"
#include "export/perfetto_fields.h"
#include "export/perfetto_packets.h"

/* Processes' uuids follow it, then the tracks'. */
enum {
    FACTS_UUID = GS_PERFETTO_FIRST_UUID
};

struct perfetto {
    const struct gs_trace *trace;
    struct gs_sink out;
    struct gs_perfetto_packets packets;
    struct gs_buffer name;
    struct gs_tuple_set processes;
};

static uint64_t process_uuid(const struct perfetto *perfetto, int64_t process)
{
    return FACTS_UUID + 1 + (uint64_t)perfetto->trace->processes.items[process].pid_order;
}

static uint64_t track_uuid(const struct perfetto *perfetto, const struct gs_track *track)
{
    return FACTS_UUID + 1 + perfetto->trace->processes.count + (uint64_t)track->number;
}

static void describe_process(struct perfetto *perfetto, int64_t process)
{
    gs_name_process(perfetto->trace, process, &perfetto->name);
    gs_perfetto_describe_process(&perfetto->packets, process_uuid(perfetto, process),
                                 gs_shown_pid(perfetto->trace, process),
                                 gs_buffer_text(&perfetto->name));
    gs_buffer_clear(&perfetto->name);
}

static void describe_track(struct perfetto *perfetto, const struct gs_track *track)
{
    struct gs_buffer *packet = &perfetto->packets.packet;
    int64_t process = track->lane->place.process;
    size_t known = perfetto->processes.count;

    if (gs_tuple_add(&perfetto->processes, &process) < 0)
        gs_sink_fail_memory(&perfetto->out);
    if (perfetto->processes.count > known)
        describe_process(perfetto, process);

    struct gs_perfetto_opened opened =
        gs_perfetto_open_track(&perfetto->packets, track_uuid(perfetto, track));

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
    gs_perfetto_finish(&perfetto->packets, opened);
    gs_buffer_clear(&perfetto->name);
}

static void put_annotation(struct perfetto *perfetto, const struct gs_argument *argument)
{
    struct gs_buffer *packet = &perfetto->packets.packet;
    size_t annotation = gs_protobuf_open(packet, EVENT_ANNOTATION);

    gs_perfetto_put_interned(&perfetto->packets, ANNOTATION_NAME_ID, INTERNED_ANNOTATION_NAMES,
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
        gs_protobuf_put_fixed64(packet, ANNOTATION_REAL,
                                (uint64_t)gs_real_to_column(argument->real));
        break;
    case GS_ARGUMENT_TEXT:
        gs_protobuf_put_text(packet, ANNOTATION_TEXT, argument->text);
        break;
    case GS_ARGUMENT_STRING:
        gs_perfetto_put_interned(&perfetto->packets, ANNOTATION_TEXT_ID, INTERNED_TEXTS,
                                 argument->values[0], argument->text);
        break;
    }
    gs_protobuf_close(packet, annotation);
}

static enum gs_perfetto_event type_of(const struct gs_drawn *event)
{
    if (event->track && event->track->role == GS_TRACK_COUNTER)
        return GS_PERFETTO_COUNTER;
    return event->is_instant ? GS_PERFETTO_INSTANT : GS_PERFETTO_BEGIN;
}

static bool draw(void *user, struct gs_drawn *event)
{
    struct perfetto *perfetto = user;
    uint64_t track = event->track ? track_uuid(perfetto, event->track) : FACTS_UUID;
    enum gs_perfetto_event type = type_of(event);

    if (event->track && event->is_first_on_track)
        describe_track(perfetto, event->track);

    struct gs_perfetto_opened opened =
        gs_perfetto_open_event(&perfetto->packets, type, track, event->time);

    gs_perfetto_put_interned(&perfetto->packets, EVENT_CATEGORY_ID, INTERNED_CATEGORIES,
                             event->kind, gs_category(event->kind));
    if (type == GS_PERFETTO_COUNTER)
        gs_perfetto_put_reading(&perfetto->packets, event->value);
    else if (!event->track)
        gs_protobuf_put_text(&perfetto->packets.packet, EVENT_NAME, event->name);
    else
        gs_perfetto_put_interned(&perfetto->packets, EVENT_NAME_ID, INTERNED_NAMES, event->label,
                                 event->name);
    gs_add_duration_argument(event);
    for (size_t i = 0; i < event->argument_count; i++)
        put_annotation(perfetto, &event->arguments[i]);
    for (int64_t i = 0; i < event->flow_count; i++)
        gs_protobuf_put_fixed64(&perfetto->packets.packet,
                                event->kind == GS_CALL ? EVENT_FLOW : EVENT_ENDING_FLOW,
                                (uint64_t)(event->first_flow + i));
    gs_perfetto_finish(&perfetto->packets, opened);
    if (type == GS_PERFETTO_BEGIN)
        gs_perfetto_finish(&perfetto->packets,
                           gs_perfetto_open_event(&perfetto->packets, GS_PERFETTO_END, track,
                                                  event->time + event->duration));
    return !perfetto->out.failure;
}

int gs_export_perfetto(struct gs_export_job *job, struct gs_error *err)
{
    struct perfetto perfetto = { job->trace, .processes = { .width = 1 } };

    if (gs_export_open(job, NULL, &perfetto.out, err))
        return -1;
    gs_choose_base_time(job, GS_TIME_LIMIT);
    perfetto.packets.out = &perfetto.out;
    /* That name marks the file as ours. */
    gs_perfetto_start(&perfetto.packets, gs_category(GS_KIND_COUNT));

    int rc = gs_draw_events(job, draw, &perfetto, err);

    if (perfetto.name.failed)
        gs_sink_fail_memory(&perfetto.out);
    gs_perfetto_packets_free(&perfetto.packets);
    gs_buffer_free(&perfetto.name);
    gs_tuple_set_free(&perfetto.processes);
    return gs_export_close(job, &perfetto.out,
                           (struct gs_written){ NULL, "events", job->header.event_count }, rc, err);
}
