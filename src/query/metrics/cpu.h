/* What the two CPU types share: their filters, their axes and their buckets. */
#ifndef GS_QUERY_METRICS_CPU_H
#define GS_QUERY_METRICS_CPU_H

#include "base/tuple_set.h"
#include "query/metrics/metrics.h"

struct gs_cpu_scope {
    const char *group_by;
    int64_t cpu_filter, tid_filter;
    const bool *lane_passes; /* by the lanes of the samples part */
};

extern const struct gs_shape gs_cpu_scope_shape, gs_cpu_bucket_shape;

/* Makes the samples ready, and reads the flags. `axes` are comma lists of names, the first of them
 * the default, and end with NULL. */
int gs_cpu_scope_parse(const struct gs_metrics *metrics, const char *const *axes, size_t *axis,
                       struct gs_cpu_scope *scope, struct gs_error *err);

static inline bool gs_cpu_scope_passes(const struct gs_cpu_scope *scope, int64_t lane, int64_t cpu)
{
    return scope->lane_passes[lane] && gs_or(scope->cpu_filter, cpu) == cpu;
}

/* The source's own, or else one packed as Nsight does. */
int64_t gs_global_tid(const struct gs_trace *trace, const struct gs_lane *lane);
/* The number after the prefix, or "unknown" there. */
const char *gs_numbered_key(struct gs_arena *arena, const char *prefix, int64_t number);
/* For a thread or CPU, whose number another host may have too. */
const char *gs_key_on_host(struct gs_metrics *metrics, const char *plain, int64_t host);

struct gs_cpu_cell {
    int64_t value, samples;
};

/* A zeroed one is empty. */
struct gs_cpu_buckets {
    struct gs_tuple_set places; /* a bucket's number and a group */
    GS_VECTOR(struct gs_cpu_cell) cells;
};

int gs_cpu_buckets_add(struct gs_cpu_buckets *buckets, int64_t number, int64_t group, int64_t value,
                       struct gs_error *err);
/* Lists the first --limit, and sets the data's counts. A group whose key is NULL is left out. */
int gs_cpu_buckets_list(const struct gs_metrics *metrics, const struct gs_cpu_buckets *buckets,
                        const char *const *keys, size_t key_count, struct gs_metrics_data *data,
                        struct gs_list *out, struct gs_error *err);
void gs_cpu_buckets_free(struct gs_cpu_buckets *buckets);

/* Shows the buckets if there is --bucket, and otherwise the rows, which `view` describes. */
void gs_cpu_add_view(const struct gs_metrics *metrics, const struct gs_metrics_data *data,
                     struct gs_list buckets, struct gs_view view);

#endif
