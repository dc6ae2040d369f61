/* A library is logged late, so an unknown address is looked up in /proc. By then another library
 * may lie there. Samples therefore wait until the process's log has been drained once more, which
 * tells of any that was unloaded before the look. */
#include "record/cpu/images.h"

struct cpu_image *cpu_image_of(struct cpu_images *images, const struct gs_recorded_process *process)
{
    for (size_t i = images->items.count; i-- > 0;) {
        if (images->items.items[i].process == process)
            return &images->items.items[i];
    }
    if (gs_vector_push(&images->items, (struct cpu_image){ process, .words.keys.width = 1 }))
        return &images->items.items[images->items.count - 1];
    images->writer->lacks_memory = true;
    return NULL;
}

bool cpu_image_refresh(struct cpu_images *images, struct cpu_image *image)
{
    if (image->is_refreshed || gs_recorder_is_completing(images->writer->recorder))
        return false;
    image->is_refreshed = true;
    cpu_space_refresh(&image->space, &images->writer->binaries, image->process->pid);
    return true;
}

static void take_module(struct cpu_images *images, struct cpu_image *image,
                        const struct gs_rec_module *module)
{
    struct cpu_file file = {
        gs_rec_text(&module->head, sizeof(*module), 0),
        gs_rec_text(&module->head, sizeof(*module), 1),
        .pid = gs_recorder_is_completing(images->writer->recorder) ? GS_NONE : image->process->pid,
    };

    cpu_space_add(
        &image->space,
        (struct cpu_mapping){ module->low, module->high, module->bias, module->time,
                              .binary = file.path ? cpu_binary_of(&images->writer->binaries, file)
                                                  : NULL });
}

static void take_word(struct cpu_image *image, const struct gs_raw_word *word)
{
    int64_t *value = gs_tuple_map_at(&image->words, &(int64_t){ (int64_t)word->address }, 0);

    if (value)
        *value = (int64_t)word->value;
}

static void take_stack(struct cpu_images *images, struct cpu_image *image,
                       const struct gs_raw_stack *stack)
{
    struct cpu_chain *chain = &images->writer->chain;

    cpu_locate(&image->space, stack, chain);
    if (chain->has_unknown_address && cpu_image_refresh(images, image))
        cpu_locate(&image->space, stack, chain);
    cpu_write_stack(images->writer, image->process, stack->head.id);
}

static void write_unwound(struct cpu_images *images, const struct cpu_image *image, int64_t thread,
                          const struct gs_raw_sample *sample)
{
    cpu_write_sample(images->writer, image->process,
                     (struct cpu_sample){ thread, sample->time, sample->duration,
                                          cpu_intern_stack(images->writer, image->process),
                                          sample->cpu < 0 ? GS_NONE : sample->cpu, CPU_RUNNING });
}

static void write_waiting(struct cpu_images *images, struct cpu_image *image)
{
    for (size_t at = 0; !image->waiting.failed && at < image->waiting.size;) {
        const int64_t *thread = (const void *)(image->waiting.data + at);
        const struct gs_raw_sample *sample = (const void *)(thread + 1);

        cpu_unwind(&image->space, &image->words, sample, &images->writer->chain);
        write_unwound(images, image, *thread, sample);
        at += sizeof(*thread) + gs_rec_size(&sample->head);
    }
    images->writer->lacks_memory |= image->waiting.failed;
    gs_buffer_free(&image->waiting);
    image->is_due = image->is_refreshed = false;
}

static void take_sample(struct cpu_images *images, struct cpu_image *image, int64_t thread,
                        const struct gs_raw_sample *sample)
{
    if (!image->is_refreshed) {
        struct cpu_chain *chain = &images->writer->chain;

        cpu_unwind(&image->space, &image->words, sample, chain);
        if (!chain->has_unknown_address || !cpu_image_refresh(images, image)) {
            write_unwound(images, image, thread, sample);
            return;
        }
    }
    gs_buffer_add(&image->waiting, &thread, sizeof(thread));
    gs_buffer_add(&image->waiting, sample, gs_rec_size(&sample->head));
}

void cpu_images_take(struct cpu_images *images, const struct gs_recorded_process *process,
                     int64_t thread, const struct gs_rec_head *record)
{
    size_t least = record->type == GS_REC_MODULE   ? sizeof(struct gs_rec_module)
                   : record->type == GS_RAW_WORD   ? sizeof(struct gs_raw_word)
                   : record->type == GS_RAW_STACK  ? sizeof(struct gs_raw_stack)
                   : record->type == GS_RAW_SAMPLE ? sizeof(struct gs_raw_sample)
                                                   : SIZE_MAX;
    struct cpu_image *image = gs_rec_size(record) >= least ? cpu_image_of(images, process) : NULL;

    if (!image)
        return;
    if (record->type == GS_REC_MODULE) {
        take_module(images, image, (const void *)record);
    } else if (record->type == GS_RAW_WORD) {
        take_word(image, (const void *)record);
    } else if (record->type == GS_RAW_STACK) {
        take_stack(images, image, (const void *)record);
    } else {
        if (image->is_due)
            write_waiting(images, image);
        take_sample(images, image, thread, (const void *)record);
    }
}

void cpu_images_poll(struct cpu_images *images)
{
    for (size_t i = 0; i < images->items.count; i++) {
        struct cpu_image *image = &images->items.items[i];

        if (image->is_due)
            write_waiting(images, image);
        image->is_due = image->is_refreshed;
    }
}

static void free_image(struct cpu_image *image)
{
    cpu_space_free(&image->space);
    gs_tuple_map_free(&image->words);
    gs_buffer_free(&image->waiting);
}

void cpu_images_end(struct cpu_images *images, const struct gs_recorded_process *process)
{
    struct cpu_image *image = cpu_image_of(images, process);

    if (!image)
        return;
    write_waiting(images, image);
    free_image(image);
    *image = images->items.items[--images->items.count];
}

void cpu_images_free(struct cpu_images *images)
{
    for (size_t i = 0; i < images->items.count; i++)
        free_image(&images->items.items[i]);
    gs_vector_free(&images->items);
}
