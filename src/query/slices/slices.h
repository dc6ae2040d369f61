/* The two views of `slices`. */
#ifndef GS_QUERY_SLICES_SLICES_H
#define GS_QUERY_SLICES_SLICES_H

#include "query/common/ranking.h"
#include "query/slices/attribution.h"

struct gs_slices {
    struct gs_query *query;
    struct gs_filter filter;
    GS_VECTOR(struct gs_owned_work) ranges; /* those that match, in table order */
    struct gs_ranking ranking;
    struct gs_list rows;
};

/* A row of either view. */
struct gs_slice_row {
    const char *key, *stable_key;
    int64_t process_id, rank;
    const char *row_id, *name, *path;
    int64_t unfinished;
    const struct gs_slice_cpu *cpu;
    struct gs_list gpu_attributed;
    int64_t attributed_kernel_ns, attributed_memcpy_ns, attributed_memset_ns, attributed_graph_ns;
    int64_t attributed_kernel_count, attributed_memcpy_count, attributed_memset_count,
        attributed_graph_count;
    int64_t instances, unfinished_instances, attributed_total_ns;
    double p50_ns, p99_ns;
};

extern const struct gs_shape gs_slice_row_shape;

#define GS_SLICES_LACK_EVIDENCE "nsys.query.slices-prereq-missing"

/* Makes the launches ready, or fails with that code if the trace cannot tie work to ranges. */
int gs_slices_need_evidence(struct gs_query *query, struct gs_error *err);
/* Sets `ranges`, from those whose labels pass; NULL passes all. */
int gs_slices_choose(struct gs_slices *slices, const bool *label_passes, struct gs_error *err);

/* Each sets `ranking` and `rows`. */
int gs_slice_instances(struct gs_slices *slices, struct gs_error *err);
int gs_slice_aggregates(struct gs_slices *slices, bool by_path, struct gs_error *err);

#endif
