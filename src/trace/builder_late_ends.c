/* A stream runs kernels in order. One may start early, but if it also ends before the one ahead of
 * it, that one's end was probably stamped late, and totals are too high. */
#include "trace/builder_state.h"

struct previous_kernel {
    int64_t position, end;
};

/* Branches of one graph replay do run side by side. */
static bool in_one_replay(const struct gs_table *kernels, int64_t a, int64_t b)
{
    return gs_table_get(kernels, a, GS_COL_GRAPH_NODE) != GS_NONE &&
           gs_table_get(kernels, a, GS_COL_CORRELATION) ==
               gs_table_get(kernels, b, GS_COL_CORRELATION);
}

bool gs_builder_check_late_ends(struct gs_builder *builder, int64_t kernel_total)
{
    const struct gs_table *kernels = &builder->closed[GS_KERNEL];
    struct previous_kernel *previous = calloc(builder->lanes.count + 1, sizeof(*previous));
    int64_t start[GS_BLOCK_ROWS], duration[GS_BLOCK_ROWS], lane[GS_BLOCK_ROWS], excess = 0;

    if (!previous)
        return false;
    for (size_t i = 0; i <= builder->lanes.count; i++)
        previous[i] = (struct previous_kernel){ GS_NONE, INT64_MIN };
    for (size_t block = 0; block < kernels->header.block_count; block++) {
        size_t rows = gs_table_block_rows(kernels, block);

        gs_table_read(kernels, block, GS_COL_START, start);
        gs_table_read(kernels, block, GS_COL_DURATION, duration);
        gs_table_read(kernels, block, GS_COL_LANE, lane);
        for (size_t i = 0; i < rows; i++) {
            struct previous_kernel ahead = previous[lane[i]];
            struct previous_kernel kernel = { gs_position(block, i), start[i] + duration[i] };

            previous[lane[i]] = kernel;
            if (GS_UNLIKELY(kernel.end < ahead.end) &&
                !in_one_replay(kernels, ahead.position, kernel.position)) {
                struct gs_note *note =
                    gs_tally_add(gs_builder_tally(builder, 0), GS_NOTE_COVERS_LATER_KERNELS,
                                 GS_KERNEL, gs_table_get(kernels, ahead.position, GS_COL_ROW), 1);

                excess += ahead.end - start[i];
                note->figures[0] = kernel_total;
                note->figures[1] = kernel_total - excess;
            }
        }
    }
    free(previous);
    return true;
}
