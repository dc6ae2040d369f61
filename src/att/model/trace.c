#include "att/model/trace.h"

#include "att/model/packing.h"

const char *const gs_att_category_names[GS_ATT_CATEGORY_COUNT] = {
    "unknown", "smem", "salu",  "vmem", "flat", "lds", "valu",
    "jump",    "next", "immed", "trap", "msg",  "bvh",
};

const char *const gs_att_state_names[GS_ATT_STATE_COUNT] = { "empty", "idle", "exec", "wait",
                                                             "stall" };

static const void *load_table(const struct gs_part *part, enum gs_att_table table, size_t item_size,
                              size_t *count)
{
    struct gs_extent extent = gs_part_section(part, table);

    *count = extent.size / item_size;
    return gs_part_bytes(part, extent.offset, extent.size);
}

bool gs_att_trace_load(struct gs_att_trace *trace, const struct gs_part *part)
{
    trace->part = part;
#define LOAD(id, member, type) \
    trace->member.items = load_table(part, id, sizeof(type), &trace->member.count);
    GS_ATT_TABLES(LOAD)
    if (gs_part_is_damaged(part) || !trace->all_facts.count)
        return false;
    trace->facts = trace->all_facts.items[0];
    trace->is_stitched = false;
    for (size_t i = 0; !trace->is_stitched && i < trace->waves.count; i++)
        trace->is_stitched = trace->waves.items[i].cost.hitcount > 0;
    return true;
}

bool gs_att_read_wave(const struct gs_att_trace *trace, const struct gs_att_wave *wave,
                      struct gs_att_content *content)
{
    const uint32_t *words = gs_part_bytes(trace->part, wave->packed.offset, wave->packed.size);

    content->records.count = content->runs.count = 0;
    if (!words)
        return true;
    if (!gs_vector_reserve(&content->records, wave->record_count) ||
        !gs_vector_reserve(&content->runs, wave->run_count))
        return false;
    content->records.count = wave->record_count;
    content->runs.count = wave->run_count;
    gs_att_unpack(words, wave->begin, content);
    return true;
}

void gs_att_content_free(struct gs_att_content *content)
{
    gs_vector_free(&content->records);
    gs_vector_free(&content->runs);
}
