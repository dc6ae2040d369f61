/* Findings that several formats share. */
#ifndef GS_IMPORT_REMARKS_H
#define GS_IMPORT_REMARKS_H

#include "base/stream.h"
#include "trace/builder.h"

/* The file ends inside a record, or before its end marker. */
extern const struct gs_remark_type gs_remark_cut_off;
/* Left out; and read after all, by a guess at what was meant. */
extern const struct gs_remark_type gs_remark_malformed, gs_remark_repaired;
/* The end of a range that never began. */
extern const struct gs_remark_type gs_remark_stray_end;
/* Records of a sort that the model has no place for. */
extern const struct gs_remark_type gs_remark_unmodelled;
/* The file has no list of agents from which to count GPUs. */
extern const struct gs_remark_type gs_remark_agent_numbers;
/* Only the products of a grid's and workgroup's sizes are known. */
extern const struct gs_remark_type gs_remark_flat_grids;
/* One file has the times of several machines. */
extern const struct gs_remark_type gs_remark_several_machines;

/* Remarks on a packed file that was cut off or corrupt. Call it after the last read. */
void gs_remark_on_stream(struct gs_builder *builder, const struct gs_byte_stream *stream);

#endif
