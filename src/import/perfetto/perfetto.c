#include "import/perfetto/perfetto.h"

#include "base/text.h"
#include "import/perfetto/reader.h"

static bool recognises(const struct gs_source *source)
{
    return !source->is_folder && !source->database &&
           perfetto_starts_trace((struct gs_slice){ source->head, source->head_size });
}

/* gpuscope's own export first describes a track of its name. */
static bool is_own_export(const struct gs_source *source)
{
    struct gs_protobuf_reader reader =
        gs_protobuf_read((struct gs_slice){ source->head, source->head_size });
    struct gs_protobuf_field packet;

    for (int i = 0; i < 2 && gs_protobuf_next(&reader, &packet); i++) {
        struct gs_slice track = gs_protobuf_find(packet.bytes, PACKET_TRACK).bytes;

        if (gs_protobuf_find(track, TRACK_UUID).value == 1 &&
            gs_slice_is(gs_protobuf_find(track, TRACK_NAME).bytes, "gpuscope"))
            return true;
    }
    return false;
}

static int import_events(struct gs_source *source, struct gs_builder *builder,
                         const struct gs_context *context, struct gs_error *err)
{
    return is_own_export(source) ? perfetto_import_own_export(source, builder, context, err)
                                 : perfetto_import_events(source, builder, context, err);
}

const struct gs_importer gs_perfetto_importer = {
    "perfetto",           "Perfetto", 1, recognises, import_events, perfetto_import_samples,
    perfetto_read_record,
};
