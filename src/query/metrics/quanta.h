/* Pairs the scheduler's switches into quanta: stretches in which a thread had a CPU. */
#ifndef GS_QUERY_METRICS_QUANTA_H
#define GS_QUERY_METRICS_QUANTA_H

#include "query/metrics/cpu.h"

enum gs_sched_axis {
    GS_SCHED_BY_THREAD,
    GS_SCHED_BY_CPU,
    GS_SCHED_BY_STATE,
};

struct gs_sched_group {
    int64_t lane, cpu, state; /* of its first switch; the state is a label */
    struct gs_span span;      /* of its switches, whatever the window */
    /* The rest is within the window. `waiting_ns` and `departures` are for states. */
    int64_t on_cpu_ns, quanta, waiting_ns, departures, threads;
};

/* Fill the first three members of a zeroed one. */
struct gs_quanta {
    const struct gs_metrics *metrics;
    const struct gs_cpu_scope *scope;
    enum gs_sched_axis axis;

    GS_VECTOR(struct gs_sched_group) groups;
    struct gs_cpu_buckets buckets;
    int64_t switches, without_state, unpaired, per_cpu_max_gap_ns;
    struct gs_span span, whole_span; /* within the window, and whatever it is */
};

int gs_quanta_count(struct gs_quanta *quanta, struct gs_error *err);
void gs_quanta_free(struct gs_quanta *quanta);

#endif
