/* callback_records.spm_counter_collection: one item holds many values. */
#include <inttypes.h>

#include "import/remarks.h"
#include "import/rocprof_json/events.h"
#include "import/rocprof_json/record.h"

enum {
    XCC_MASK = 63 /* the low bits of an instance's id */
};

static int64_t lane_of(struct v3_events *events, const struct v3_record *record)
{
    struct gs_place place = gs_place_in(events->catalogue->process);

    place.device =
        v3_device_of(events->catalogue, record->agent, &events->workers[0].met_unlisted_agent);
    return gs_emitter_lane(&events->emitters[0], place);
}

static bool take_values(struct v3_events *events, const struct v3_record *record, uint64_t offset)
{
    const struct v3_catalogue *catalogue = events->catalogue;
    struct gs_json values = gs_json_of(record->counter_values);
    int64_t lane = lane_of(events, record);

    for (bool is_list = gs_json_array(&values); is_list && gs_json_element(&values);) {
        struct gs_slice item = gs_json_value(&values);
        int64_t id = v3_handle(gs_json_find(item, "counter_id"));
        int64_t name = gs_tuple_map_get(&catalogue->counter_at, &id);
        int64_t instance = v3_handle(gs_json_find(item, "instance_id"));

        if (name == GS_NONE) {
            gs_builder_remark(events->builder, &gs_remark_malformed, GS_COUNTER, 1, (int64_t)offset,
                              "an unlisted counter near byte %" PRIu64, offset);
            continue;
        }

        struct gs_streamed_value value = {
            lane,
            gs_string_add(&events->streams.names,
                          gs_string_at(&catalogue->counter_names, (size_t)name)),
            gs_or(gs_tuple_map_get(&catalogue->xcc_of, &instance),
                  instance == GS_NONE ? GS_NONE : instance & XCC_MASK),
            instance,
            record->dispatch,
            gs_json_integer(gs_json_find(item, "timestamp")),
            ++events->rows[GS_COUNTER],
            (int64_t)offset,
            gs_json_real(gs_json_find(item, "value")),
        };

        if (value.name < 0 || !gs_vector_push(&events->streams.values, value))
            return false;
    }
    return true;
}

int v3_read_streams(struct v3_events *events, struct gs_json_document *document,
                    struct gs_error *err)
{
    for (bool is_list = gs_json_document_array(document);
         is_list && gs_json_document_element(document);) {
        uint64_t offset = gs_json_document_offset(document);
        struct gs_json json = gs_json_of(gs_json_document_value(document));
        struct v3_record record;

        v3_read_record(&json, &record);
        if (!gs_streams_anchor(&events->streams, lane_of(events, &record), record.dispatch,
                               record.start) ||
            !take_values(events, &record, offset))
            return gs_fail_memory(err);
    }
    return 0;
}
