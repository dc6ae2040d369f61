/* PyTorch names a range "aten::mm, seq = 5, op_id = 81, sizes = [...]", which differs in every
 * call. */
#ifndef GS_IMPORT_RANGE_TEXT_H
#define GS_IMPORT_RANGE_TEXT_H

#include "base/basics.h"

/* gs_event_full_name puts these together again. Parts that the text lacks are missing. */
struct gs_range_text {
    struct gs_slice name;
    int64_t sequence, operator_id;
    struct gs_slice detail;
};

struct gs_range_text gs_split_range_text(struct gs_slice text);

#endif
