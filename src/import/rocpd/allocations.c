/* The `memory_allocate` table: allocations and frees of real, virtual and scratch memory. */
#include "import/allocations.h"

#include "base/text.h"
#include "import/labels.h"
#include "import/rocpd/records.h"

enum {
    TYPE,
    LEVEL,
    ADDRESS,
    SIZE
};

enum level {
    REAL,
    VIRTUAL,
    SCRATCH
};

struct job {
    bool has_false_sizes;
    struct gs_allocations allocations;
};

/* `ids` are the level, and whether it is a free. */
static int64_t find_label(void *user, const int64_t *ids)
{
    static const char *const sorts[] = { [VIRTUAL] = "virtual", [SCRATCH] = "scratch" };
    struct gs_builder *builder = ((const struct rocpd_records *)user)->set->builder;

    return gs_builder_label(builder, gs_alloc_label(builder, ids[1], sorts[ids[0]]));
}

static int take_allocations(struct rocpd_records *records, struct gs_error *err)
{
    struct job *job = records->reading->user;
    const int64_t *const *place = records->place;
    int64_t levels[GS_BATCH_ROWS], frees[GS_BATCH_ROWS];

    for (size_t i = 0; i < records->rows.count; i++) {
        struct gs_slice level = records->batch->columns[LEVEL].texts[i];

        levels[i] = gs_slice_is(level, "SCRATCH")   ? SCRATCH
                    : gs_slice_is(level, "VIRTUAL") ? VIRTUAL
                                                    : REAL;
        frees[i] = gs_is_one_of(records->batch->columns[TYPE].texts[i], "FREE,RECLAIM");
    }
    if (!rocpd_translate(records, &records->labels, (const int64_t *[]){ levels, frees }, 2,
                         find_label, records->label))
        return gs_fail_memory(err);
    for (size_t i = 0; i < records->rows.count; i++) {
        struct gs_place owner =
            rocpd_thread_place(records->set, place[ROCPD_PID][i], place[ROCPD_TID][i]);
        struct gs_allocation allocation = {
            .row = records->row[i],
            .origin = records->origin[i],
            .start = records->starts[i],
            .end = records->ends[i],
            .correlation = records->event[ROCPD_CORRELATION][i],
            .label = records->label[i],
            .is_free = frees[i],
            .process = owner.process,
            .thread = owner.thread,
            .device = rocpd_device(records->set, place[ROCPD_AGENT][i]),
            .address = levels[i] == SCRATCH ? GS_NONE : rocpd_own(records, ADDRESS)[i],
            .bytes = job->has_false_sizes ? GS_NONE : rocpd_own(records, SIZE)[i],
            .scratch_queue = levels[i] == SCRATCH ? gs_or(place[ROCPD_QUEUE][i], 0) : GS_NONE,
        };

        if (!gs_vector_push(&job->allocations.held, allocation))
            return gs_fail_memory(err);
    }
    return 0;
}

int rocpd_read_allocations(struct rocpd_set *set, struct gs_error *err)
{
    struct job job = { 0 };
    const struct rocpd_reading reading = {
        ROCPD_ALLOCATION,
        GS_ALLOC,
        "Importing allocations",
        ROCPD_ON_THREAD | ROCPD_BIT(ROCPD_AGENT) | ROCPD_BIT(ROCPD_QUEUE),
        .own = { { "type", GS_VALUE_TEXT }, { "level", GS_VALUE_TEXT }, { "address" }, { "size" } },
        .take = take_allocations,
        .user = &job,
        .in_order = true,
    };
    bool failed =
        rocpd_has_false_sizes(set, ROCPD_ALLOCATION, GS_ALLOC, &job.has_false_sizes, err) ||
        rocpd_read(set, &reading, err);

    gs_emit_allocations(&job.allocations, &set->scanner->emitters[0]);
    return failed ? -1 : 0;
}
