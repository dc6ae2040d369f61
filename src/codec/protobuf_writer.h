/* Appends the fields of a protobuf message to a buffer, which remembers if memory ran out. */
#ifndef GS_CODEC_PROTOBUF_WRITER_H
#define GS_CODEC_PROTOBUF_WRITER_H

#include "base/buffer.h"

/* A signed value goes as its two's complement, as the types int32 and int64 want. */
void gs_protobuf_put_varint(struct gs_buffer *out, uint32_t field, uint64_t value);
void gs_protobuf_put_fixed64(struct gs_buffer *out, uint32_t field, uint64_t value);
void gs_protobuf_put_text(struct gs_buffer *out, uint32_t field, const char *text);

/* Starts a nested message. Pass what it returns to gs_protobuf_close, innermost first. */
size_t gs_protobuf_open(struct gs_buffer *out, uint32_t field);
void gs_protobuf_close(struct gs_buffer *out, size_t opened);

#endif
