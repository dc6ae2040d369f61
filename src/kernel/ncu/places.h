/* A launch's values by instruction, added up by source line or file. */
#ifndef GS_KERNEL_NCU_PLACES_H
#define GS_KERNEL_NCU_PLACES_H

#include "kernel/ncu/report.h"

enum gs_ncu_axis {
    GS_NCU_BY_LINE,
    GS_NCU_BY_INSTRUCTION,
    GS_NCU_BY_FILE,
};

struct gs_ncu_place {
    const char *file; /* NULL only for an instruction */
    int64_t line;     /* GS_NONE for a file too */
    int64_t *offsets; /* of its instructions that have a value, ascending */
    size_t offset_count, line_count;
    double *values;    /* for each metric; NAN where none of its instructions has one */
    int64_t *coverage; /* for each metric, the instructions that have one */
};

struct gs_ncu_places {
    struct gs_ncu_place *items; /* by file, line and offset */
    size_t count;
    struct gs_ncu_place lineless; /* instructions without a line */
    struct gs_ncu_place outside;  /* those before the kernel's entry, which are in no item */
    bool has_lines;
};

/* Everything lives in the arena. */
int gs_ncu_find_places(const struct gs_ncu_launch *launch,
                       const struct gs_ncu_metric *const *metrics, size_t metric_count,
                       enum gs_ncu_axis axis, struct gs_arena *arena, struct gs_ncu_places *places,
                       struct gs_error *err);

/* The metrics that count a launch's samples for each stall reason. */
struct gs_ncu_stalls {
    size_t count;
    const char **reasons; /* such as "long_scoreboard" */
    const struct gs_ncu_metric **metrics;
    double not_issued; /* samples in whose cycle the scheduler issued nothing; NAN if unknown */
};

struct gs_ncu_stalls gs_ncu_find_stalls(const struct gs_ncu_launch *launch, struct gs_arena *arena);

#endif
