/* The formats in which a call tree is written. Each reports a failure through the sink. */
#ifndef GS_STACKS_WRITERS_H
#define GS_STACKS_WRITERS_H

#include "output/sink.h"
#include "stacks/layout.h"

struct gs_flame_style {
    const char *title;
    const char *subtitle; /* may be NULL */
    int64_t width;        /* pixels */
    bool hangs_down;      /* the root is on top */
};

enum {
    GS_FLAME_MARGIN = 10 /* pixels at each side */
};

typedef void gs_flame_writer(struct gs_sink *out, const struct gs_layout *layout,
                             const struct gs_flame_style *style);

/* Sorted lines; with a base, its count comes first. */
gs_flame_writer gs_write_folded;
/* One file with its own script and styles. */
gs_flame_writer gs_write_flame_svg;
gs_flame_writer gs_write_speedscope;
/* Not compressed. */
gs_flame_writer gs_write_pprof;

/* Exactly, with no final zeros among its decimals. */
void gs_write_weight(struct gs_sink *out, const struct gs_tree *tree, int64_t weight);

/* svg_script.c: its lines, and then NULL. */
extern const char *const gs_flame_script[];

#endif
