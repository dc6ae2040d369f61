#include "kernel/analyze/grid.h"

#include <math.h>
#include <stdarg.h>

enum {
    LEAST_EXTRA_WIDTH = 10,
    LEAST_TEXT_WIDTH = 24,
};

static void end_cell(struct gs_grid *grid, size_t width)
{
    if (!gs_vector_push(&grid->cells,
                        (struct gs_grid_cell){ (uint32_t)grid->text.size, (uint32_t)width }))
        gs_sink_fail_memory(&grid->page->out);
}

void gs_grid_column(struct gs_grid *grid, const char *heading, enum gs_grid_kind kind)
{
    if (!gs_vector_push(&grid->columns, (struct gs_grid_column){ kind }))
        gs_sink_fail_memory(&grid->page->out);
    gs_grid_text(grid, heading);
}

void gs_grid_text(struct gs_grid *grid, const char *text)
{
    struct gs_slice slice = gs_slice_of(text ? text : "");

    gs_display_add(&grid->text, slice);
    end_cell(grid, gs_display_width(slice));
}

/* What printf would write, several times faster, ending at `end`. NULL if only printf can tell. */
static char *format_quickly(double number, int decimals, char *end)
{
    static const double scales[] = { 1, 10, 100, 1e3, 1e4, 1e5, 1e6 };

    if ((size_t)decimals >= GS_COUNT(scales) || !(number >= 0 && number < 1e12))
        return NULL;

    double scaled = number * scales[decimals];
    uint64_t digits = (uint64_t)scaled;
    double rest = scaled - (double)digits;

    if (fabs(rest - 0.5) <= scaled * 1e-15)
        return NULL;
    digits += rest > 0.5;
    for (int place = 0; digits || place <= decimals; place++, digits /= 10) {
        if (place && place == decimals)
            *--end = '.';
        *--end = (char)('0' + digits % 10);
    }
    return end;
}

void gs_grid_number(struct gs_grid *grid, double number, int decimals)
{
    char room[96], *end = room + sizeof(room), *text = format_quickly(number, decimals, end);

    if (!text) {
        text = room;
        end = room + (isnan(number)
                          ? snprintf(room, sizeof(room), "-")
                          : snprintf(room, sizeof(room), fabs(number) < 1e30 ? "%.*f" : "%.*e",
                                     decimals, number));
    }
    gs_sink_add(&grid->text, text, (size_t)(end - text));
    end_cell(grid, (size_t)(end - text));
}

static void narrow(struct gs_grid *grid, enum gs_grid_kind kind, size_t *used)
{
    size_t room = grid->page->terminal.width;

    for (size_t i = grid->columns.count; i-- > 0 && *used > room;) {
        struct gs_grid_column *column = &grid->columns.items[i];
        size_t excess = *used - room, width = column->width;

        if (column->kind != kind || !width)
            continue;
        if (kind == GS_GRID_EXTRA)
            column->width = width >= excess + LEAST_EXTRA_WIDTH ? width - excess : 0;
        else if (width >= excess + LEAST_TEXT_WIDTH)
            column->width = width - excess;
        *used -= width - column->width + (column->width ? 0 : GS_COLUMN_GAP);
    }
}

/* Numbers are never cut. If they alone overflow the terminal, so does the table. */
static void fit_columns(struct gs_grid *grid)
{
    size_t count = grid->columns.count, used = 0;

    for (size_t first = 0; first + count <= grid->cells.count; first += count) {
        for (size_t i = 0; i < count; i++)
            grid->columns.items[i].width =
                gs_max_size(grid->columns.items[i].width, grid->cells.items[first + i].width);
    }
    for (size_t i = 0; i < count; i++)
        used += grid->columns.items[i].width ? grid->columns.items[i].width + GS_COLUMN_GAP : 0;
    used -= gs_min_size(used, GS_COLUMN_GAP);
    narrow(grid, GS_GRID_EXTRA, &used);
    narrow(grid, GS_GRID_TEXT, &used);
}

static void draw_row(struct gs_grid *grid, size_t first)
{
    struct gs_page *page = grid->page;
    size_t owed = 0; /* spaces, held back so that no line ends in them */

    for (size_t i = 0; i < grid->columns.count; i++) {
        struct gs_grid_column column = grid->columns.items[i];
        struct gs_grid_cell cell = grid->cells.items[first + i];
        size_t start = first + i ? grid->cells.items[first + i - 1].end : 0;
        size_t padding = column.width - gs_min_size(cell.width, column.width);
        size_t before = column.kind == GS_GRID_NUMBER ? padding : 0;
        bool is_dim = page->terminal.styled && (!first || column.kind >= GS_GRID_DIM);
        struct gs_slice text = { grid->text.data + start, cell.end - start };

        if (!column.width)
            continue;
        if (text.size) {
            gs_sink_spaces(&page->out, owed + before);
            if (is_dim)
                gs_display_style(&page->out, page->terminal, GS_STYLE_DIM);
            if (cell.width > column.width)
                gs_display_cut(&page->out, text, column.width);
            else
                gs_sink_add(&page->out, text.data, text.size);
            if (is_dim)
                gs_display_style(&page->out, page->terminal, GS_STYLE_PLAIN);
        }
        owed = (text.size ? padding - before : owed + padding) + GS_COLUMN_GAP;
    }
    gs_sink_char(&page->out, '\n');
}

void gs_grid_draw(struct gs_grid *grid)
{
    size_t count = grid->columns.count;

    if (count && grid->cells.count > count && !grid->text.failure) {
        fit_columns(grid);
        for (size_t first = 0; first + count <= grid->cells.count; first += count)
            draw_row(grid, first);
    }
    grid->columns.count = grid->cells.count = grid->text.size = 0;
}

void gs_grid_free(struct gs_grid *grid)
{
    gs_vector_free(&grid->columns);
    gs_vector_free(&grid->cells);
    gs_sink_release(&grid->text, &grid->page->out);
}

void gs_draw_line(struct gs_page *page, enum gs_style style, size_t indent, const char *format, ...)
{
    char text[1024];
    va_list arguments;

    va_start(arguments, format);
    /* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized) */
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    gs_sink_spaces(&page->out, indent);
    if (style != GS_STYLE_PLAIN)
        gs_display_style(&page->out, page->terminal, style);
    gs_display_wrap(&page->out, gs_slice_of(text), indent, page->terminal.width);
    if (style != GS_STYLE_PLAIN)
        gs_display_style(&page->out, page->terminal, GS_STYLE_PLAIN);
}
