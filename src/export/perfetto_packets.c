#include "export/perfetto_packets.h"

#include "codec/protobuf_writer.h"
#include "export/perfetto_fields.h"

static size_t open_packet(struct gs_perfetto_packets *packets, uint64_t flags)
{
    size_t opened = gs_protobuf_open(&packets->packet, TRACE_PACKET);

    gs_protobuf_put_varint(&packets->packet, PACKET_SEQUENCE, 1);
    if (flags)
        gs_protobuf_put_varint(&packets->packet, PACKET_FLAGS, flags);
    return opened;
}

static void send_packet(struct gs_perfetto_packets *packets, size_t opened)
{
    struct gs_buffer *packet = &packets->packet;

    if (packets->interned.size) {
        size_t interned = gs_protobuf_open(packet, PACKET_INTERNED);

        gs_buffer_add(packet, packets->interned.data, packets->interned.size);
        gs_protobuf_close(packet, interned);
    }
    gs_protobuf_close(packet, opened);
    if (packet->failed || packets->interned.failed)
        gs_sink_fail_memory(packets->out);
    gs_sink_add(packets->out, gs_buffer_text(packet), packet->size);
    gs_buffer_clear(packet);
    gs_buffer_clear(&packets->interned);
}

struct gs_perfetto_opened gs_perfetto_open_track(struct gs_perfetto_packets *packets, uint64_t uuid)
{
    size_t packet = open_packet(packets, 0);
    size_t track = gs_protobuf_open(&packets->packet, PACKET_TRACK);

    gs_protobuf_put_varint(&packets->packet, TRACK_UUID, uuid);
    return (struct gs_perfetto_opened){ packet, track };
}

struct gs_perfetto_opened gs_perfetto_open_event(struct gs_perfetto_packets *packets,
                                                 enum gs_perfetto_event type, uint64_t track,
                                                 uint64_t time)
{
    size_t packet = open_packet(packets, NEEDS_STATE);

    gs_protobuf_put_varint(&packets->packet, PACKET_TIMESTAMP, time);

    size_t event = gs_protobuf_open(&packets->packet, PACKET_EVENT);

    gs_protobuf_put_varint(&packets->packet, EVENT_TYPE, type);
    gs_protobuf_put_varint(&packets->packet, EVENT_TRACK, track);
    return (struct gs_perfetto_opened){ packet, event };
}

void gs_perfetto_finish(struct gs_perfetto_packets *packets, struct gs_perfetto_opened opened)
{
    gs_protobuf_close(&packets->packet, opened.content);
    send_packet(packets, opened.packet);
}

void gs_perfetto_start(struct gs_perfetto_packets *packets, const char *name)
{
    packets->entries.width = 2;
    send_packet(packets, open_packet(packets, CLEARS_STATE));

    struct gs_perfetto_opened opened = gs_perfetto_open_track(packets, GS_PERFETTO_FIRST_UUID);

    gs_protobuf_put_text(&packets->packet, TRACK_NAME, name);
    gs_perfetto_finish(packets, opened);
}

void gs_perfetto_packets_free(struct gs_perfetto_packets *packets)
{
    gs_buffer_free(&packets->packet);
    gs_buffer_free(&packets->interned);
    gs_tuple_set_free(&packets->entries);
    gs_string_set_free(&packets->texts);
}

void gs_perfetto_describe_process(struct gs_perfetto_packets *packets, uint64_t uuid, int64_t pid,
                                  const char *name)
{
    struct gs_perfetto_opened opened = gs_perfetto_open_track(packets, uuid);
    size_t owner = gs_protobuf_open(&packets->packet, TRACK_PROCESS);

    gs_protobuf_put_varint(&packets->packet, OWNER_PID, (uint64_t)pid);
    gs_protobuf_put_text(&packets->packet, PROCESS_NAME, name);
    gs_protobuf_close(&packets->packet, owner);
    gs_perfetto_finish(packets, opened);
}

void gs_perfetto_describe_track(struct gs_perfetto_packets *packets, uint64_t uuid, uint64_t parent,
                                const char *name, bool is_counter)
{
    struct gs_perfetto_opened opened = gs_perfetto_open_track(packets, uuid);

    gs_protobuf_put_varint(&packets->packet, TRACK_PARENT, parent);
    gs_protobuf_put_text(&packets->packet, TRACK_NAME, name);
    if (is_counter)
        gs_protobuf_close(&packets->packet, gs_protobuf_open(&packets->packet, TRACK_COUNTER));
    gs_perfetto_finish(packets, opened);
}

void gs_perfetto_put_interned(struct gs_perfetto_packets *packets, uint32_t field, uint32_t table,
                              int64_t key, const char *text)
{
    size_t known = packets->entries.count;
    uint64_t id = (uint64_t)(gs_tuple_add(&packets->entries, (int64_t[]){ table, key }) + 1);

    if (!id)
        gs_sink_fail_memory(packets->out);
    if (id > known) {
        size_t entry = gs_protobuf_open(&packets->interned, table);

        gs_protobuf_put_varint(&packets->interned, ENTRY_ID, id);
        gs_protobuf_put_text(&packets->interned, ENTRY_TEXT, text);
        gs_protobuf_close(&packets->interned, entry);
    }
    gs_protobuf_put_varint(&packets->packet, field, id);
}

void gs_perfetto_put_reading(struct gs_perfetto_packets *packets, double value)
{
    uint64_t bits;

    memcpy(&bits, &value, sizeof(bits));
    gs_protobuf_put_fixed64(&packets->packet, EVENT_COUNTER_VALUE, bits);
}

static void put_by_text(struct gs_perfetto_packets *packets, uint32_t field, uint32_t table,
                        const char *text)
{
    int64_t key = gs_string_add(&packets->texts, gs_slice_of(text));

    if (key < 0)
        gs_sink_fail_memory(packets->out);
    gs_perfetto_put_interned(packets, field, table, key, text);
}

void gs_perfetto_put_name(struct gs_perfetto_packets *packets, const char *name)
{
    put_by_text(packets, EVENT_NAME_ID, INTERNED_NAMES, name);
}

static size_t open_annotation(struct gs_perfetto_packets *packets, const char *name)
{
    size_t annotation = gs_protobuf_open(&packets->packet, EVENT_ANNOTATION);

    put_by_text(packets, ANNOTATION_NAME_ID, INTERNED_ANNOTATION_NAMES, name);
    return annotation;
}

void gs_perfetto_put_integer(struct gs_perfetto_packets *packets, const char *name, int64_t value)
{
    size_t annotation = open_annotation(packets, name);

    gs_protobuf_put_varint(&packets->packet, ANNOTATION_INTEGER, (uint64_t)value);
    gs_protobuf_close(&packets->packet, annotation);
}

void gs_perfetto_put_text(struct gs_perfetto_packets *packets, const char *name, const char *text)
{
    size_t annotation = open_annotation(packets, name);

    put_by_text(packets, ANNOTATION_TEXT_ID, INTERNED_TEXTS, text);
    gs_protobuf_close(&packets->packet, annotation);
}
