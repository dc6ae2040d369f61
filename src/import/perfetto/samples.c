/* The Systems Profiler draws a sampled stack as slices of one span, from the root to the leaf. */
#include "base/text.h"
#include "import/perfetto/reader.h"

struct frame {
    int64_t label, address;
};

struct stack {
    struct gs_event_core sample;
    GS_VECTOR(struct frame) frames;
};

struct job {
    struct perfetto_reader reader;
    GS_VECTOR(struct stack) stacks; /* the latest of each track */
};

static void emit_stack(struct perfetto_reader *reader, struct stack *stack)
{
    size_t depth = stack->frames.count;

    if (!depth)
        return;
    gs_emit_set(gs_emit(reader->emitter, GS_CPU_SAMPLE, stack->sample), GS_COL_STACK,
                stack->sample.row);
    for (size_t i = 0; i < depth; i++) {
        const struct frame *frame = &stack->frames.items[depth - 1 - i];

        gs_emit_frame(reader->emitter, stack->sample.row, (int64_t)i, frame->label, frame->address);
    }
    stack->frames.count = 0;
}

static struct frame read_frame(struct gs_emitter *emitter, const struct perfetto_walk *walk,
                               const struct perfetto_event *event)
{
    struct perfetto_values values;

    perfetto_read_values(walk, event, &values);

    struct gs_slice module = perfetto_text_value(&values, KEY_MODULE);
    struct gs_label label = {
        .kind = GS_NONE,
        .flags = event->name.size ? 0 : GS_LABEL_UNRESOLVED,
        .code = GS_NONE,
        .name = event->name.size ? gs_emitter_string(emitter, event->name) : GS_NONE,
        .short_name = GS_NONE,
        .variant = module.size ? gs_emitter_string(emitter, module) : GS_NONE,
    };

    return (struct frame){ gs_emitter_label(emitter, label),
                           perfetto_number_value(&values, KEY_ADDRESS) };
}

static int add_frame(void *user, const struct perfetto_walk *walk,
                     const struct perfetto_event *event, struct gs_error *err)
{
    struct job *job = user;
    struct perfetto_reader *reader = &job->reader;

    if (event->type != PERFETTO_BEGIN ||
        perfetto_category_of(reader, event).kind != GS_CPU_SAMPLE ||
        gs_rocm_spans_samples(event->name))
        return 0;

    const struct perfetto_home *home = perfetto_home_of(reader, event->track);

    if (!home || !gs_vector_extend(&job->stacks, event->track + 1))
        return gs_fail_memory(err);

    struct stack *stack = &job->stacks.items[event->track];

    if (!stack->frames.count || stack->sample.start != event->time) {
        struct gs_place place = gs_place_in(home->process);

        emit_stack(reader, stack);
        place.thread = home->thread;
        stack->sample = (struct gs_event_core){
            ++reader->rows[GS_CPU_SAMPLE], event->time, perfetto_end_of(reader, event),
            gs_emitter_label(reader->emitter, gs_label_named(GS_CPU_SAMPLE, GS_NONE)),
            gs_emitter_lane(reader->emitter, place)
        };
    }
    return gs_vector_push(&stack->frames, read_frame(reader->emitter, walk, event))
               ? 0
               : gs_fail_memory(err);
}

static int notice_samples(void *user, const struct perfetto_walk *walk,
                          const struct perfetto_event *event, struct gs_error *err)
{
    struct job *job = user;

    (void)walk;
    if (event->type == PERFETTO_BEGIN &&
        perfetto_category_of(&job->reader, event).kind == GS_CPU_SAMPLE &&
        !gs_vector_extend(&job->stacks, event->track + 1))
        return gs_fail_memory(err);
    return 0;
}

int perfetto_import_samples(struct gs_source *source, struct gs_builder *builder,
                            const struct gs_context *context, struct gs_error *err)
{
    struct job job = { 0 };
    struct perfetto_reader *reader = &job.reader;
    struct perfetto_walk walk;
    int rc = perfetto_reader_open(reader, source->path, builder, context, err);

    if (!rc)
        rc = perfetto_pair(&reader->pairing, &reader->file, notice_samples, &job, err);
    if (!rc && job.stacks.count) {
        rc = perfetto_walk(&walk, &reader->file, "Importing stacks", add_frame, &job, err);
        perfetto_walk_free(&walk);
        gs_builder_name_table(builder, GS_CPU_SAMPLE, gs_kinds[GS_CPU_SAMPLE].name);
    }
    for (size_t i = 0; i < job.stacks.count; i++) {
        emit_stack(reader, &job.stacks.items[i]);
        gs_vector_free(&job.stacks.items[i].frames);
    }
    if (!rc)
        rc = gs_emitter_flush(reader->emitter, err);
    gs_vector_free(&job.stacks);
    perfetto_reader_close(reader);
    return rc;
}
