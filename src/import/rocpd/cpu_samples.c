/* Sampled stacks. ROCm Systems Profiler writes a region for each frame, outermost first; those of
 * one sample follow each other, and have the same thread and times. */
#include "base/text.h"
#include "import/rocpd/records.h"

struct frame {
    int64_t label, address;
};

struct job {
    struct gs_emitter *emitter;
    struct gs_event_core sample; /* that is being gathered */
    int64_t category, origin;
    GS_VECTOR(struct frame) frames;
};

static void end_sample(struct job *job)
{
    size_t count = job->frames.count;

    if (!count)
        return;

    struct gs_event_batch *event = gs_emit(job->emitter, GS_CPU_SAMPLE, job->sample);

    gs_emit_set(event, GS_COL_ORIGIN, job->origin);
    gs_emit_set(event, GS_COL_STACK, job->sample.row);
    for (size_t depth = 0; depth < count; depth++) {
        const struct frame *frame = &job->frames.items[count - 1 - depth];

        gs_emit_frame(job->emitter, job->sample.row, (int64_t)depth, frame->label, frame->address);
    }
    job->frames.count = 0;
}

/* `ids` are the category, the name and the module's string. GS_NONE for other regions. */
static int64_t frame_label(void *user, const int64_t *ids)
{
    const struct rocpd_set *set = ((const struct rocpd_records *)user)->set;
    struct gs_slice name = rocpd_string(set, ids[1]);
    bool is_named = name.size && !gs_slice_is(name, "??");

    if (gs_rocm_category(rocpd_category_name(set, ids[0])).kind != GS_CPU_SAMPLE ||
        gs_rocm_spans_samples(name))
        return GS_NONE;
    return gs_builder_label(
        set->builder, (struct gs_label){ GS_NONE, is_named ? 0 : GS_LABEL_UNRESOLVED, GS_NONE,
                                         is_named ? gs_builder_string(set->builder, name) : GS_NONE,
                                         GS_NONE, ids[2] });
}

static int take_frames(struct rocpd_records *records, struct gs_error *err)
{
    struct job *job = records->reading->user;
    const int64_t *ids[] = { records->event[ROCPD_CATEGORY], rocpd_own(records, 0),
                             records->event[ROCPD_TEXT] };

    if (!rocpd_translate(records, &records->labels, ids, GS_COUNT(ids), frame_label,
                         records->label) ||
        !rocpd_find_thread_lanes(records, NULL))
        return gs_fail_memory(err);
    for (size_t i = 0; i < records->rows.count; i++) {
        struct gs_event_core sample = { records->row[i], records->starts[i], records->ends[i],
                                        job->sample.label, records->lane[i] };

        if (records->label[i] == GS_NONE)
            continue;
        if (!job->frames.count || sample.start != job->sample.start ||
            sample.end != job->sample.end || sample.lane != job->sample.lane ||
            ids[0][i] != job->category) {
            end_sample(job);
            job->sample = sample;
            job->category = ids[0][i];
        }
        if (!gs_vector_push(&job->frames,
                            (struct frame){ records->label[i], records->event[ROCPD_ADDRESS][i] }))
            return gs_fail_memory(err);
    }
    return 0;
}

int rocpd_read_cpu_samples(struct rocpd_set *set, struct gs_error *err)
{
    struct job job = {
        &set->scanner->emitters[0],
        .sample.label = gs_builder_label(set->builder, gs_label_named(GS_CPU_SAMPLE, GS_NONE)),
        .origin = rocpd_origin(set->index, ROCPD_REGION),
    };
    const struct rocpd_reading reading = {
        ROCPD_REGION,
        GS_CPU_SAMPLE,
        "Importing stacks",
        ROCPD_ON_THREAD,
        ROCPD_BIT(ROCPD_CATEGORY) | ROCPD_BIT(ROCPD_TEXT) | ROCPD_BIT(ROCPD_ADDRESS),
        { { "name_id" } },
        take_frames,
        &job,
        .in_order = true,
    };
    int rc = rocpd_read(set, &reading, err);

    end_sample(&job);
    gs_vector_free(&job.frames);
    return rc;
}
