/* Thrift's compact protocol, in which Parquet keeps its footer and page headers. */
#ifndef GS_CODEC_PARQUET_THRIFT_H
#define GS_CODEC_PARQUET_THRIFT_H

#include "codec/parquet/bytes.h"

enum gs_thrift_type {
    GS_THRIFT_STOP = 0,
    GS_THRIFT_TRUE = 1,
    GS_THRIFT_FALSE = 2,
    GS_THRIFT_BYTE = 3,
    GS_THRIFT_I16 = 4,
    GS_THRIFT_I32 = 5,
    GS_THRIFT_I64 = 6,
    GS_THRIFT_DOUBLE = 7,
    GS_THRIFT_BINARY = 8,
    GS_THRIFT_LIST = 9,
    GS_THRIFT_SET = 10,
    GS_THRIFT_MAP = 11,
    GS_THRIFT_STRUCT = 12,
    GS_THRIFT_UUID = 13,
};

/* Walks the fields of one struct. After each gs_thrift_next, read the field or leave it: what is
 * not read is skipped. Reading a field as the wrong type fails the input. */
struct gs_thrift_reader {
    struct gs_parquet_bytes *in;
    int id;
    int type;
    bool unread;
};

/* False at the end of the struct, and once the input has failed. */
bool gs_thrift_next(struct gs_thrift_reader *fields);
int64_t gs_thrift_integer(struct gs_thrift_reader *fields);
/* An integer from 0 to INT32_MAX. */
int32_t gs_thrift_size(struct gs_thrift_reader *fields);
struct gs_slice gs_thrift_binary(struct gs_thrift_reader *fields);
struct gs_thrift_reader gs_thrift_struct(struct gs_thrift_reader *fields);
/* The number of elements, which the caller then takes from the input. */
size_t gs_thrift_list(struct gs_thrift_reader *fields, enum gs_thrift_type element);

/* Adds the fields of one struct, in rising order of id; gs_thrift_end closes it. */
struct gs_thrift_writer {
    struct gs_buffer *out;
    int id;
};

void gs_thrift_add_i32(struct gs_thrift_writer *fields, int id, int32_t value);
void gs_thrift_add_i64(struct gs_thrift_writer *fields, int id, int64_t value);
void gs_thrift_add_binary(struct gs_thrift_writer *fields, int id, struct gs_slice value);
struct gs_thrift_writer gs_thrift_add_struct(struct gs_thrift_writer *fields, int id);
/* The caller adds the elements: each struct with a writer of its own, others as below. */
void gs_thrift_add_list(struct gs_thrift_writer *fields, int id, enum gs_thrift_type element,
                        size_t count);
void gs_thrift_add_integer_element(struct gs_buffer *out, int64_t value);
void gs_thrift_add_binary_element(struct gs_buffer *out, struct gs_slice value);
void gs_thrift_end(struct gs_thrift_writer *fields);

#endif
