#include "import/perfetto/annotations.h"

#include <ctype.h>

#include "base/text.h"

/* rocprofv3 and the releases of ROCm Systems Profiler differ in their spelling. */
static const struct {
    const char *name;
    enum perfetto_key key;
} spellings[] = {
    { "begin_ns", KEY_BEGIN },
    { "end_ns", KEY_END },
    { "corr_id", KEY_CORRELATION },
    { "tid", KEY_THREAD },
    { "operation", KEY_OPERATION },
    { "agent", KEY_AGENT },
    { "agent_id", KEY_AGENT },
    { "node_id", KEY_AGENT },
    { "src_agent", KEY_SOURCE_AGENT },
    { "src_agent_id", KEY_SOURCE_AGENT },
    { "dst_agent", KEY_TARGET_AGENT },
    { "dst_agent_id", KEY_TARGET_AGENT },
    { "queue", KEY_QUEUE },
    { "stream_ID", KEY_V3_STREAM },
    { "stream_id", KEY_STREAM },
    { "grid_size", KEY_GRID },
    { "workgroup_size", KEY_WORKGROUP },
    { "LDS_Block_Size", KEY_SHARED_BYTES },
    { "group_segment_size", KEY_SHARED_BYTES },
    { "VGPR_Count", KEY_REGISTERS },
    { "Accum_VGPR_Count", KEY_ACCUMULATORS },
    { "bytes", KEY_BYTES },
    { "copy_bytes", KEY_BYTES },
    { "allocation_size", KEY_BYTES },
    { "address", KEY_ADDRESS },
    { "pc", KEY_ADDRESS },
    { "file", KEY_MODULE },
};

bool perfetto_add_keys(struct gs_string_set *texts)
{
    for (size_t i = 0; i < GS_COUNT(spellings); i++) {
        if (gs_string_add(texts, gs_slice_of(spellings[i].name)) < 0)
            return false;
    }
    return true;
}

__attribute__((always_inline)) static inline void parse(const struct perfetto_walk *walk,
                                                        struct gs_slice bytes,
                                                        struct perfetto_annotation *annotation)
{
    struct gs_protobuf_reader reader = gs_protobuf_read(bytes);
    struct gs_protobuf_field field;

    *annotation = (struct perfetto_annotation){ bytes };
    while (gs_protobuf_next(&reader, &field)) {
        if (field.key == ANNOTATION_NAME_ID || field.key == ANNOTATION_NAME)
            annotation->name = field;
        else
            annotation->value = field;
    }
    if (annotation->value.key == ANNOTATION_TEXT_ID) {
        annotation->value.key = ANNOTATION_TEXT;
        annotation->value.bytes = perfetto_text(
            walk->file, perfetto_interned(walk, INTERNED_TEXT, annotation->value.value));
    }
}

bool perfetto_next_annotation(const struct perfetto_walk *walk, struct gs_protobuf_reader *reader,
                              uint64_t key, struct perfetto_annotation *annotation)
{
    struct gs_protobuf_field field;

    while (gs_protobuf_next(reader, &field)) {
        if (field.key == key) {
            parse(walk, field.bytes, annotation);
            return true;
        }
    }
    return false;
}

struct gs_slice perfetto_annotation_name(const struct perfetto_walk *walk,
                                         const struct perfetto_annotation *annotation)
{
    if (annotation->name.key != ANNOTATION_NAME_ID)
        return annotation->name.bytes;
    return perfetto_text(walk->file,
                         perfetto_interned(walk, INTERNED_ANNOTATION_NAME, annotation->name.value));
}

/* KEY_COUNT if it is none. */
static enum perfetto_key key_of(const struct perfetto_walk *walk, struct gs_protobuf_field name)
{
    int64_t number = name.key == ANNOTATION_NAME_ID
                         ? perfetto_interned(walk, INTERNED_ANNOTATION_NAME, name.value)
                     : name.key ? gs_string_find(&walk->file->texts, name.bytes)
                                : GS_NONE;

    return (uint64_t)number < GS_COUNT(spellings) ? spellings[number].key : KEY_COUNT;
}

void perfetto_read_values(const struct perfetto_walk *walk, const struct perfetto_event *event,
                          struct perfetto_values *values)
{
    struct gs_protobuf_reader reader = gs_protobuf_read(event->bytes);
    struct gs_protobuf_field field;
    struct perfetto_annotation annotation;

    for (size_t key = 0; key < KEY_COUNT; key++)
        values->integers[key] = GS_NONE;
    values->text_keys = 0;
    values->has_reals = false;
    while (event->has_annotations && gs_protobuf_next(&reader, &field)) {
        if (field.key != EVENT_ANNOTATION)
            continue;
        parse(walk, field.bytes, &annotation);

        enum perfetto_key key = key_of(walk, annotation.name);

        values->has_reals |= annotation.value.key == ANNOTATION_REAL;
        if (key == KEY_COUNT || !annotation.value.key)
            continue;
        if (annotation.value.key == ANNOTATION_TEXT) {
            values->texts[key] = annotation.value.bytes;
            values->text_keys |= 1U << key;
        } else if ((annotation.value.key & 7) == GS_WIRE_VARINT) {
            values->integers[key] = (int64_t)annotation.value.value;
        }
    }
}

int64_t perfetto_number_value(const struct perfetto_values *values, enum perfetto_key key)
{
    struct gs_slice text = perfetto_text_value(values, key);
    char digits[2 + 16 + 1] = "", *end;

    if (!text.size || text.size >= sizeof(digits))
        return values->integers[key];
    memcpy(digits, text.data, text.size);

    uint64_t number = strtoull(digits, &end, gs_starts_with(digits, "0x") ? 16 : 10);

    return *end || !isdigit((unsigned char)*digits) ? GS_NONE : (int64_t)number;
}

int64_t perfetto_take_number(struct gs_slice *text)
{
    size_t first = 0, end;
    int64_t number;

    while (first < text->size && !isdigit((unsigned char)text->data[first]))
        first++;
    if (first == text->size)
        return GS_NONE;
    for (end = first; end < text->size && isdigit((unsigned char)text->data[end]);)
        end++;

    struct gs_slice digits = { text->data + first, end - first };

    *text = (struct gs_slice){ text->data + end, text->size - end };
    return gs_parse_integer(digits, &number) ? number : GS_NONE;
}
