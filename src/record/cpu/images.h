/* What recorded processes log of themselves: modules, stacks, and the samples of timers. */
#ifndef GS_RECORD_CPU_IMAGES_H
#define GS_RECORD_CPU_IMAGES_H

#include "record/cpu/writer.h"

struct cpu_image {
    const struct gs_recorded_process *process;
    struct cpu_space space;
    struct gs_tuple_map words; /* by address; see gs_raw_word */
    bool is_refreshed;         /* from /proc, since the logs were last drained */
    bool is_due;               /* `waiting` has seen a draining since */
    struct gs_buffer waiting;  /* samples, each after its thread's id */
};

/* Set `writer` in a zeroed one. */
struct cpu_images {
    struct cpu_writer *writer;
    GS_VECTOR(struct cpu_image) items;
};

/* Valid until the next call of any of these. NULL when memory runs out. */
struct cpu_image *cpu_image_of(struct cpu_images *images,
                               const struct gs_recorded_process *process);
/* Looks for the image's unknown modules, unless it just has. Returns whether it did. */
bool cpu_image_refresh(struct cpu_images *images, struct cpu_image *image);

void cpu_images_take(struct cpu_images *images, const struct gs_recorded_process *process,
                     int64_t thread, const struct gs_rec_head *record);
void cpu_images_poll(struct cpu_images *images);
void cpu_images_end(struct cpu_images *images, const struct gs_recorded_process *process);
void cpu_images_free(struct cpu_images *images);

#endif
