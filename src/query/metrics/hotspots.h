/* Counts CPU samples by their leaf, thread, CPU or whole stack. */
#ifndef GS_QUERY_METRICS_HOTSPOTS_H
#define GS_QUERY_METRICS_HOTSPOTS_H

#include "query/metrics/cpu.h"
#include "trace/call_stacks.h"

enum gs_hotspot_axis {
    GS_BY_SYMBOL,
    GS_BY_MODULE,
    GS_BY_THREAD,
    GS_BY_CPU,
    GS_BY_STACK,
    GS_BY_LINE,
};

struct gs_hotspot {
    int64_t samples, weight;
    int64_t first; /* the position of its earliest sample */
    int64_t leaf;  /* that sample's frame, or GS_NONE */
    uint64_t hash; /* of its stack, for that axis */
};

/* Fill the first three members of a zeroed one. */
struct gs_hotspots {
    const struct gs_metrics *metrics;
    const struct gs_cpu_scope *scope;
    enum gs_hotspot_axis axis;

    GS_VECTOR(struct gs_hotspot) groups;
    struct gs_cpu_buckets buckets;
    int64_t samples, weight; /* their time if they are weighed, and otherwise their number */
    bool is_weighed;
    struct gs_span span, whole_span; /* within the window, and whatever it is */
    /* Samples by what their stacks are like. */
    int64_t unresolved_leaves, kernel_leaves, truncated, broken, leaf_only, stackless;
    gs_stack_labels stack; /* the last one read */
};

int gs_hotspots_count(struct gs_hotspots *hotspots, struct gs_error *err);
void gs_hotspots_free(struct gs_hotspots *hotspots);

/* What a frame is called, whose label may be GS_NONE. */
struct gs_frame_name {
    const char *symbol;        /* or else "<unresolved>" or "<no symbol>" */
    const char *path, *module; /* or else "<unknown>"; the module is the path's base name */
    const char *file;          /* of the source, or NULL */
    int64_t line;
    bool has_symbol, has_module, is_unresolved, in_kernel;
};

struct gs_frame_name gs_frame_name(const struct gs_trace *samples, int64_t label);

#endif
