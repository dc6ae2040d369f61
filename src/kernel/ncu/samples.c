#include "kernel/ncu/samples.h"

#include <inttypes.h>

#include "base/text.h"
#include "kernel/ncu/places.h"

/* The sample has its kernel and place. */
static bool deliver(struct gs_pc_reading *reading, struct gs_pc_sample sample, const char *reason,
                    double count)
{
    sample.count = gs_ncu_count(count);
    sample.issued = strcmp(reason, "selected") == 0;
    if (!sample.issued)
        sample.reason = gs_slice_of(reason);
    if (sample.count <= 0)
        return true;
    reading->samples = gs_add_total(reading->samples, sample.count);
    return reading->take(reading->user, &sample);
}

static int read_launch(const struct gs_ncu_launch *launch, struct gs_pc_reading *reading,
                       struct gs_arena *scratch, struct gs_error *err)
{
    const struct gs_pc_sample whole = { .time = GS_NONE,
                                        .dispatch = GS_NONE,
                                        .correlation = GS_NONE,
                                        .code_object = GS_NONE,
                                        .offset = GS_NONE,
                                        .kernel_start = GS_NONE,
                                        .kernel_name = gs_slice_of(launch->name) };
    struct gs_ncu_stalls stalls = gs_ncu_find_stalls(launch, scratch);
    struct gs_ncu_places places;
    bool is_done = true;

    if (gs_ncu_find_places(launch, stalls.metrics, stalls.count, GS_NCU_BY_INSTRUCTION, scratch,
                           &places, err))
        return -1;
    for (const struct gs_ncu_place *place = places.items; place < places.items + places.count;
         place++) {
        struct gs_pc_sample sample = whole;

        sample.offset = place->offsets[0];
        if (place->file)
            sample.source =
                gs_slice_of(gs_arena_printf(scratch, "%s:%" PRId64, place->file, place->line));
        for (size_t i = 0; is_done && i < stalls.count; i++)
            is_done = deliver(reading, sample, stalls.reasons[i], place->values[i]);
    }
    for (size_t i = 0; is_done && i < stalls.count; i++)
        is_done = deliver(reading, whole, stalls.reasons[i],
                          stalls.metrics[i]->instance_count ? places.outside.values[i]
                                                            : stalls.metrics[i]->number);
    return is_done && !scratch->failed ? 0 : gs_fail_memory(err);
}

int gs_ncu_read_samples(const char *path, struct gs_pc_reading *reading,
                        const struct gs_context *context, struct gs_error *err)
{
    struct gs_arena scratch = { 0 };
    struct gs_ncu_report *report;
    int rc = 0;

    if (reading->method != GS_PC_STOCHASTIC)
        return 0;
    if (gs_ncu_open(path, GS_NCU_ALL_DETAIL, context, &report, err))
        return -1;
    for (size_t i = 0; !rc && i < report->launches.count; i++) {
        rc = read_launch(&report->launches.items[i], reading, &scratch, err);
        gs_arena_reset(&scratch);
    }
    for (size_t i = 0; i < report->quality.count; i++) {
        const struct gs_quality *note = &report->quality.items[i];

        reading->cut_files += strcmp(note->code, "cut-off") == 0;
        reading->bad_records += strcmp(note->code, "malformed-records") == 0 ? note->count : 0;
    }
    gs_arena_free(&scratch);
    gs_ncu_free(report);
    return rc;
}
