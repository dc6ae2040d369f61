/* A wave's records and runs as stored. Most take four bytes: a record that follows closely on the
 * one before, on the next line, and any run that is not very long. */
#ifndef GS_ATT_MODEL_PACKING_H
#define GS_ATT_MODEL_PACKING_H

#include "att/model/trace.h"
#include "base/buffer.h"

/* Appends a multiple of four bytes. Categories and states must be in range. */
void gs_att_pack(const struct gs_att_content *content, int64_t begin, struct gs_buffer *out);
/* Fills as many records and runs as the content counts. */
void gs_att_unpack(const uint32_t *words, int64_t begin, struct gs_att_content *content);

#endif
