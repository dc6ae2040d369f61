/* The messages of a .ncu-rep file, and the state of reading them. */
#ifndef GS_KERNEL_NCU_MESSAGES_H
#define GS_KERNEL_NCU_MESSAGES_H

#include "base/stream.h"
#include "codec/protobuf_reader.h"
#include "kernel/ncu/readers.h"

enum {
    BLOCK_SOURCES = 1,
    BLOCK_RESULTS = 2,
    BLOCK_SESSION = 3,
    BLOCK_STRINGS = 4,
    BLOCK_PAYLOAD = 5,
    BLOCK_PROCESS = 6,
    BLOCK_RANGES = 7,
    SESSION_VERSION = 8,
    SOURCE_REFERENCE = 1,
    SOURCE_BINARY = 4,
    RESULT_MANGLED = 5,
    RESULT_FUNCTION = 6,
    RESULT_DEMANGLED = 7,
    RESULT_GRID = 10,
    RESULT_BLOCK = 11,
    RESULT_METRIC = 13,
    RESULT_SOURCE = 15,
    RESULT_RULE = 19,
    RESULT_NVTX = 21,
    RESULT_CONTEXT = 22,
    RESULT_STREAM = 23,
};

struct source {
    int64_t process, reference;
    struct gs_slice binary;
};

struct reader {
    struct gs_ncu_report *report;
    int64_t detail, process, malformed;
    struct gs_byte_stream stream;
    struct gs_buffer header, message;
    GS_VECTOR(struct gs_ncu_metric) names; /* the string table, as metrics without values */
    GS_VECTOR(struct source) sources;
    bool is_cut_off;
};

static inline struct gs_slice child(struct gs_slice message, unsigned number)
{
    return gs_protobuf_find(message, GS_BYTES_FIELD(number)).bytes;
}

static inline int64_t integer(struct gs_slice message, unsigned number)
{
    struct gs_protobuf_field field = gs_protobuf_find(message, GS_VARINT_FIELD(number));

    return field.key && field.value <= INT64_MAX ? (int64_t)field.value : GS_NONE;
}

static inline bool is_whole(struct gs_slice message)
{
    struct gs_protobuf_reader fields = gs_protobuf_read(message);

    for (struct gs_protobuf_field field; gs_protobuf_next(&fields, &field);)
        ;
    return !fields.failed;
}

void ncu_take_header(struct reader *reader, struct gs_slice header);
void ncu_take_source(struct reader *reader, struct gs_slice message);
/* The report's launches must have room for one more. */
void ncu_take_result(struct reader *reader, struct gs_slice message);

#endif
