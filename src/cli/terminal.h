/* The terminal that the program runs in, if any. */
#ifndef GS_CLI_TERMINAL_H
#define GS_CLI_TERMINAL_H

#include "base/context.h"
#include "output/display.h"

/* The width is the terminal's, else COLUMNS, else 200. */
struct gs_terminal gs_terminal_of(int fd);

/* One line on stderr that appears once work has lasted a while, and erases itself. */
struct gs_progress_line {
    int64_t next_draw_ns;
    bool visible;
};

/* Makes the context report to the line, if stderr is a terminal. */
void gs_progress_line_attach(struct gs_progress_line *line, struct gs_context *context);

#endif
