/* The frames of the stacks that the imported events name. */
#include "import/recording/reader.h"

static int64_t frame_label(const struct recording_reader *reader, const struct gs_rec_frame *frame)
{
    struct gs_emitter *emitter = reader->emitters;
    struct gs_label label = { GS_NONE, 0, GS_NONE, GS_NONE, GS_NONE, GS_NONE };

    if (frame) {
        label.name = gs_emitter_string(emitter, gs_definition_text(&frame->head, 0));
        label.variant = gs_emitter_string(emitter, gs_definition_text(&frame->head, 1));
        label.short_name = gs_emitter_string(emitter, gs_definition_text(&frame->head, 2));
        label.code = frame->line ? frame->line : GS_NONE;
    }
    if (!frame || frame->flags & GS_REC_FRAME_UNRESOLVED)
        label.flags |= GS_LABEL_UNRESOLVED;
    if (frame && frame->flags & GS_REC_FRAME_KERNEL_MODE)
        label.flags |= GS_LABEL_KERNEL_MODE;
    if (frame && frame->flags & GS_REC_FRAME_INLINED)
        label.flags |= GS_LABEL_INLINED;
    return gs_emitter_label(emitter, label);
}

static void read_stack(const struct recording_reader *reader, const struct gs_rec_stack *stack)
{
    for (uint32_t depth = 0; depth < stack->depth; depth++) {
        int64_t place =
            gs_rec_catalogue_find(&reader->catalogue, GS_REC_FRAME, stack->frames[depth]);

        if (place == GS_NONE) {
            gs_emit_frame(reader->emitters, stack->head.id, depth, frame_label(reader, NULL),
                          GS_NONE);
            continue;
        }

        const struct gs_rec_frame *frame =
            (const struct gs_rec_frame *)reader->catalogue.definitions.items[place].record;
        int64_t *label = &reader->meanings[place].value;

        if (*label == GS_NONE)
            *label = frame_label(reader, frame);
        gs_emit_frame(reader->emitters, stack->head.id, depth, *label, frame->address);
    }
}

void recording_read_stacks(struct recording_reader *reader)
{
    for (size_t i = 0; i < reader->catalogue.definitions.count; i++) {
        if (atomic_load(&reader->meanings[i].is_used))
            read_stack(reader,
                       (const struct gs_rec_stack *)reader->catalogue.definitions.items[i].record);
    }
}
