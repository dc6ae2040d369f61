/* The named values that an event carries. */
#ifndef GS_IMPORT_PERFETTO_ANNOTATIONS_H
#define GS_IMPORT_PERFETTO_ANNOTATIONS_H

#include "import/perfetto/walk.h"

struct perfetto_annotation {
    struct gs_slice bytes; /* all of it, which may hold members or items */
    struct gs_protobuf_field name;
    struct gs_protobuf_field value; /* an interned text comes as an ANNOTATION_TEXT */
};

/* Moves to the next field of that key: EVENT_ANNOTATION, ANNOTATION_MEMBER or ANNOTATION_ITEM. */
bool perfetto_next_annotation(const struct perfetto_walk *walk, struct gs_protobuf_reader *reader,
                              uint64_t key, struct perfetto_annotation *annotation);
struct gs_slice perfetto_annotation_name(const struct perfetto_walk *walk,
                                         const struct perfetto_annotation *annotation);

/* The annotations of the ROCm tools that the model has a place for. */
enum perfetto_key {
    KEY_BEGIN,
    KEY_END,
    KEY_CORRELATION,
    KEY_THREAD,
    KEY_OPERATION,
    KEY_AGENT,
    KEY_SOURCE_AGENT,
    KEY_TARGET_AGENT,
    KEY_QUEUE,
    KEY_V3_STREAM,
    KEY_STREAM,
    KEY_GRID,
    KEY_WORKGROUP,
    KEY_SHARED_BYTES,
    KEY_REGISTERS,
    KEY_ACCUMULATORS,
    KEY_BYTES,
    KEY_ADDRESS,
    KEY_MODULE,
    KEY_COUNT
};

struct perfetto_values {
    int64_t integers[KEY_COUNT];
    struct gs_slice texts[KEY_COUNT];
    uint32_t text_keys; /* a bit for each text that is set */
    bool has_reals;     /* under any name */
};

/* Adds their names to an empty set, so that a text's number tells whether it is one. */
bool perfetto_add_keys(struct gs_string_set *texts);
void perfetto_read_values(const struct perfetto_walk *walk, const struct perfetto_event *event,
                          struct perfetto_values *values);

static inline struct gs_slice perfetto_text_value(const struct perfetto_values *values,
                                                  enum perfetto_key key)
{
    return values->text_keys >> key & 1 ? values->texts[key] : (struct gs_slice){ 0 };
}

/* An integer, or a text that is a decimal or hexadecimal one. */
int64_t perfetto_number_value(const struct perfetto_values *values, enum perfetto_key key);
/* Takes the next run of digits, wherever it starts. GS_NONE if there is none, or it is too long. */
int64_t perfetto_take_number(struct gs_slice *text);

#endif
