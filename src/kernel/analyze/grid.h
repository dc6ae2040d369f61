/* A table whose cells are already in words. A report has dozens, with columns known only at run
 * time and a chosen number of decimals. */
#ifndef GS_KERNEL_ANALYZE_GRID_H
#define GS_KERNEL_ANALYZE_GRID_H

#include "output/view.h"

enum gs_grid_kind {
    GS_GRID_TEXT,
    GS_GRID_NUMBER,
    GS_GRID_DIM,   /* text of less weight */
    GS_GRID_EXTRA, /* the same, but cut short or left out where the terminal is narrow */
};

struct gs_grid_column {
    enum gs_grid_kind kind;
    size_t width;
};

struct gs_grid_cell {
    uint32_t end; /* in the text */
    uint32_t width;
};

/* Set `page` in a zeroed one. Add the columns, then the cells row by row. */
struct gs_grid {
    struct gs_page *page;
    GS_VECTOR(struct gs_grid_column) columns;
    GS_VECTOR(struct gs_grid_cell) cells;
    struct gs_sink text; /* safe for a terminal */
};

void gs_grid_column(struct gs_grid *grid, const char *heading, enum gs_grid_kind kind);
/* NULL is an empty cell. */
void gs_grid_text(struct gs_grid *grid, const char *text);
/* NAN is "-". */
void gs_grid_number(struct gs_grid *grid, double number, int decimals);
/* Draws it, unless it has only headings, and empties it for the next table. */
void gs_grid_draw(struct gs_grid *grid);
void gs_grid_free(struct gs_grid *grid);

/* A line of its own, wrapped. */
void gs_draw_line(struct gs_page *page, enum gs_style style, size_t indent, const char *format, ...)
    GS_PRINTF(4, 5);

#endif
