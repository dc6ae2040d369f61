/* The simulated program: layers of operators, each of which launches a few kernels. */
#ifndef GS_BENCH_MODEL_H
#define GS_BENCH_MODEL_H

#include "export.h"

enum {
    KERNEL_COUNT = 200,
    OPERATOR_COUNT = 40,
    LAYER_COUNT = 36,
    OPERATORS_PER_LAYER = 6,
};

struct kernel {
    int64_t short_name, demangled_name, mangled_name; /* in StringIds */
    int64_t typical_ns;
    int64_t grid_x, grid_y, block_x;
    int64_t registers, shared_bytes;
};

struct op {
    const char *name;
    int first_kernel; /* its kernels follow on from this one, wrapping around */
    int kernel_count;
};

struct model {
    struct kernel kernels[KERNEL_COUNT];
    struct kernel all_reduce;
    struct op operators[OPERATOR_COUNT];
    int layers[LAYER_COUNT][OPERATORS_PER_LAYER]; /* indexes into `operators` */
};

/* Also adds the kernels' names to the export. */
void invent_model(struct model *model, struct export_writer *writer, uint64_t *random);

#endif
