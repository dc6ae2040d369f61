/* The tracing service writes a SystemInfo packet among the first. */
#include "codec/protobuf_reader.h"
#include "import/describe/formats.h"

enum {
    TRACE_PACKET = GS_BYTES_FIELD(1),
    PACKET_SYSTEM_INFO = GS_BYTES_FIELD(45),
    SYSTEM_UTSNAME = GS_BYTES_FIELD(1),
    SYSTEM_CPU_COUNT = GS_VARINT_FIELD(8),
};

/* By their field numbers in Utsname, from 1. */
static const enum gs_host_text utsname_texts[] = { GS_HOST_SOFTWARE_PLATFORM,
                                                   GS_HOST_KERNEL_VERSION, GS_HOST_RELEASE,
                                                   GS_HOST_HARDWARE_PLATFORM };

/* All zeros if the message has none. */
static struct gs_protobuf_field find_field(struct gs_slice message, uint64_t key)
{
    struct gs_protobuf_reader reader = gs_protobuf_read(message.data ? message : gs_slice_of(""));
    struct gs_protobuf_field field;

    while (gs_protobuf_next(&reader, &field)) {
        if (field.key == key)
            return field;
    }
    return (struct gs_protobuf_field){ 0 };
}

int describe_perfetto(struct gs_description *description, struct gs_source *source,
                      struct gs_error *err)
{
    struct gs_protobuf_reader packets =
        gs_protobuf_read((struct gs_slice){ source->head, source->head_size });
    struct gs_protobuf_field packet;
    struct gs_slice info = { 0 };

    while (!info.data && gs_protobuf_next(&packets, &packet)) {
        if (packet.key == TRACE_PACKET)
            info = find_field(packet.bytes, PACKET_SYSTEM_INFO).bytes;
    }
    if (!info.data)
        return 0;

    struct gs_host *host = gs_described_host(description, 0);
    struct gs_slice utsname = find_field(info, SYSTEM_UTSNAME).bytes;

    if (!host)
        return gs_fail_memory(err);
    for (size_t i = 0; i < GS_COUNT(utsname_texts); i++)
        host->texts[utsname_texts[i]] =
            describe_text(description, find_field(utsname, GS_BYTES_FIELD(i + 1)).bytes);
    host->core_count = describe_figure((int64_t)find_field(info, SYSTEM_CPU_COUNT).value);
    return 0;
}
