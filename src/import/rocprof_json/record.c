#include "import/rocprof_json/record.h"

/* Of an object such as {"handle":N}; a bare number serves too. */
static int64_t read_inner(struct gs_json *json, const char *name)
{
    struct gs_slice key;
    int64_t value = GS_NONE;

    if (gs_json_peek(json) != '{')
        return gs_json_bits(gs_json_value(json));
    for (gs_json_object(json); gs_json_member(json, &key);) {
        if (gs_slice_is(key, name))
            value = gs_json_bits(gs_json_value(json));
    }
    return value;
}

static int64_t read_integer(struct gs_json *json)
{
    return gs_json_integer(gs_json_value(json));
}

static void read_size(struct gs_json *json, int64_t *size)
{
    struct gs_slice key;

    for (bool is_object = gs_json_object(json); is_object && gs_json_member(json, &key);) {
        if (key.size == 1 && *key.data >= 'x' && *key.data <= 'z')
            size[*key.data - 'x'] = read_integer(json);
    }
}

static void read_members(struct gs_json *json, struct v3_record *record)
{
    struct gs_slice key;

    for (bool is_object = gs_json_object(json); is_object && gs_json_member(json, &key);) {
        if (gs_slice_is(key, "kind"))
            record->kind = read_integer(json);
        else if (gs_slice_is(key, "operation"))
            record->operation = read_integer(json);
        else if (gs_slice_is(key, "thread_id"))
            record->thread = read_integer(json);
        else if (gs_slice_is(key, "correlation_id"))
            record->correlation = read_inner(json, "internal");
        else if (gs_slice_is(key, "start_timestamp"))
            record->start = read_integer(json);
        else if (gs_slice_is(key, "end_timestamp"))
            record->end = read_integer(json);
        else if (gs_slice_is(key, "timestamp"))
            record->start = record->end = read_integer(json);
        else if (gs_slice_is(key, "stream_id"))
            record->stream = read_inner(json, "handle");
        else if (gs_slice_is(key, "agent_id") || gs_slice_is(key, "dst_agent_id"))
            record->agent = read_inner(json, "handle");
        else if (gs_slice_is(key, "src_agent_id"))
            record->source_agent = read_inner(json, "handle");
        else if (gs_slice_is(key, "queue_id"))
            record->queue = read_inner(json, "handle");
        else if (gs_slice_is(key, "dispatch_id"))
            record->dispatch = read_integer(json);
        else if (gs_slice_is(key, "kernel_id"))
            record->kernel = read_integer(json);
        else if (gs_slice_is(key, "group_segment_size"))
            record->shared_bytes = read_integer(json);
        else if (gs_slice_is(key, "grid_size"))
            read_size(json, record->grid);
        else if (gs_slice_is(key, "workgroup_size"))
            read_size(json, record->workgroup);
        else if (gs_slice_is(key, "bytes") || gs_slice_is(key, "allocation_size"))
            record->bytes = read_integer(json);
        else if (gs_slice_is(key, "address"))
            record->address = read_inner(json, "handle");
        else if (gs_slice_is(key, "records"))
            record->counter_values = gs_json_value(json);
        else if (gs_slice_is(key, "dispatch_info") || gs_slice_is(key, "dispatch_data"))
            read_members(json, record);
    }
}

void v3_read_record(struct gs_json *json, struct v3_record *record)
{
    int64_t *integers = (int64_t *)record;

    for (size_t i = 0; i < offsetof(struct v3_record, counter_values) / sizeof(*integers); i++)
        integers[i] = GS_NONE;
    record->counter_values = (struct gs_slice){ 0 };
    read_members(json, record);
    if (!record->correlation)
        record->correlation = GS_NONE;
}
