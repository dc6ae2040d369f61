/* Text on a terminal: made harmless, measured in columns, and wrapped. */
#ifndef GS_OUTPUT_DISPLAY_H
#define GS_OUTPUT_DISPLAY_H

#include "output/sink.h"

#define GS_ELLIPSIS "…"

struct gs_terminal {
    size_t width; /* in columns */
    bool styled;  /* bold and dim may be used */
};

enum gs_style {
    GS_STYLE_PLAIN,
    GS_STYLE_BOLD,
    GS_STYLE_DIM,
};

/* Does nothing unless the terminal is styled. */
void gs_display_style(struct gs_sink *sink, struct gs_terminal terminal, enum gs_style style);

/* C0, DEL, C1, line separators, and what reorders text from right to left. All are below U+10000.
 */
bool gs_is_control(uint32_t code_point);

/* Adds the text with control characters spelled out (\n, \x1b, \u202e) and U+FFFD for each byte
 * that is not UTF-8. */
void gs_display_add(struct gs_sink *sink, struct gs_slice text);
/* The columns that gs_display_add fills. */
size_t gs_display_width(struct gs_slice text);
/* The longest start of the text that fills at most `width` columns. */
struct gs_slice gs_display_prefix(struct gs_slice text, size_t width);
/* Adds at most `width` columns, the last being an ellipsis if the text had more. */
void gs_display_cut(struct gs_sink *sink, struct gs_slice text, size_t width);

/* Adds the text as gs_display_add does, and a newline. The cursor is `indent` columns in, and so
 * are further lines. A word longer than a line is broken, unless it is a path to copy. */
void gs_display_wrap(struct gs_sink *sink, struct gs_slice text, size_t indent, size_t width);
/* The same for our own prose, whose newlines are kept. */
void gs_display_prose(struct gs_sink *sink, const char *text, size_t indent, size_t width);

#endif
