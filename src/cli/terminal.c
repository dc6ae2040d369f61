#include "cli/terminal.h"

#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/text.h"

#define ERASE_TO_END "\033[K"

enum {
    DEFAULT_WIDTH = 200,
    FIRST_DRAW_NS = 150 * 1000 * 1000,
    REDRAW_NS = 80 * 1000 * 1000,
    PERCENT_WIDTH = 6, /* " 100%", and the last column, where a terminal would wrap */
};

static bool takes_escapes(int fd)
{
    return isatty(fd) && !gs_slice_is(gs_slice_of(getenv("TERM")), "dumb");
}

struct gs_terminal gs_terminal_of(int fd)
{
    const char *no_color = getenv("NO_COLOR");
    struct gs_terminal terminal = { DEFAULT_WIDTH, takes_escapes(fd) && !(no_color && *no_color) };
    struct winsize window;
    int64_t columns = 0;

    if (ioctl(fd, TIOCGWINSZ, &window) == 0 && window.ws_col)
        terminal.width = window.ws_col;
    else if (gs_parse_integer(gs_slice_of(getenv("COLUMNS")), &columns) && columns > 0)
        terminal.width = (size_t)columns;
    return terminal;
}

static void draw(struct gs_progress_line *line, const char *stage, uint64_t done, uint64_t total)
{
    struct gs_sink out = { stderr };
    struct gs_error ignored; /* the work goes on without its progress line */

    gs_sink_char(&out, '\r');
    if (stage) {
        size_t width = gs_terminal_of(STDERR_FILENO).width;

        gs_display_cut(&out, gs_slice_of(stage), width - gs_min_size(width, PERCENT_WIDTH));
    }
    if (stage && total) {
        gs_sink_char(&out, ' ');
        gs_sink_integer(&out, done < total ? (int64_t)(100.0 * (double)done / (double)total) : 100);
        gs_sink_char(&out, '%');
    }
    gs_sink_text(&out, ERASE_TO_END);
    gs_sink_finish(&out, &ignored);
    line->visible = stage != NULL;
}

static void report(void *user, const char *stage, uint64_t done, uint64_t total)
{
    struct gs_progress_line *line = user;
    int64_t now = gs_monotonic_ns();

    if (stage ? now >= line->next_draw_ns : line->visible) {
        draw(line, stage, done, total);
        line->next_draw_ns = now + REDRAW_NS;
    }
}

void gs_progress_line_attach(struct gs_progress_line *line, struct gs_context *context)
{
    *line = (struct gs_progress_line){ gs_monotonic_ns() + FIRST_DRAW_NS };
    if (takes_escapes(STDERR_FILENO)) {
        context->progress = report;
        context->progress_user = line;
    }
}
