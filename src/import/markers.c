#include "import/markers.h"

#include "base/text.h"
#include "import/range_text.h"

struct gs_event_batch *gs_emit_marker(struct gs_emitter *emitter, struct gs_event_core core,
                                      struct gs_slice text, int64_t flags)
{
    struct gs_range_text parts = gs_split_range_text(text);
    struct gs_label label = gs_label_named(
        GS_RANGE, parts.name.data ? gs_emitter_string(emitter, parts.name) : GS_NONE);

    label.flags = core.start == core.end ? GS_LABEL_MARK : flags;
    core.label = gs_emitter_label(emitter, label);

    struct gs_event_batch *batch = gs_emit(emitter, GS_RANGE, core);

    gs_emit_set(batch, GS_COL_SEQUENCE, parts.sequence);
    gs_emit_set(batch, GS_COL_OPERATOR, parts.operator_id);
    if (parts.detail.data)
        gs_emit_set(batch, GS_COL_DETAIL, gs_emitter_string(emitter, parts.detail));
    return batch;
}

bool gs_is_roctx_call(struct gs_slice name)
{
    return name.size > 5 && memcmp(name.data, "roctx", 5) == 0 &&
           gs_is_one_of(name, "roctxGetThreadId,roctxProfilerPause,roctxProfilerResume,"
                              "roctxNameOsThread,roctxNameHsaAgent,roctxNameHipDevice,"
                              "roctxNameHipStream");
}
