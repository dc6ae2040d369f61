/* Adds a ROCTx range or mark, whose text may be PyTorch's; see range_text.h. */
#ifndef GS_IMPORT_MARKERS_H
#define GS_IMPORT_MARKERS_H

#include "import/emitter.h"

/* It makes the core's label. One that ends as it starts is a mark; `flags` are for the others. */
struct gs_event_batch *gs_emit_marker(struct gs_emitter *emitter, struct gs_event_core core,
                                      struct gs_slice text, int64_t flags);

/* Whether it names a ROCTx function that marks nothing, such as roctxProfilerPause. The ROCm tools
 * file these among the markers. */
bool gs_is_roctx_call(struct gs_slice name);

#endif
