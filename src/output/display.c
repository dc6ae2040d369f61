#include "output/display.h"

struct range {
    uint32_t first, last;
};

static const struct range controls[] = {
    { 0x00, 0x1F },     { 0x7F, 0x9F },     { 0x061C, 0x061C },
    { 0x200E, 0x200F }, { 0x2028, 0x202E }, { 0x2066, 0x2069 },
};

/* wcwidth would need a UTF-8 locale, which many compute nodes lack. These are the main blocks. */
static const struct range zero_width[] = {
    { 0x0300, 0x036F }, { 0x0483, 0x0489 }, { 0x0591, 0x05BD },   { 0x0610, 0x061A },
    { 0x064B, 0x065F }, { 0x0E31, 0x0E31 }, { 0x0E34, 0x0E3A },   { 0x0E47, 0x0E4E },
    { 0x1160, 0x11FF }, { 0x1AB0, 0x1AFF }, { 0x1DC0, 0x1DFF },   { 0x200B, 0x200D },
    { 0x2060, 0x2064 }, { 0x20D0, 0x20FF }, { 0x3099, 0x309A },   { 0xFE00, 0xFE0F },
    { 0xFE20, 0xFE2F }, { 0xFEFF, 0xFEFF }, { 0xE0000, 0xE01EF },
};

static const struct range double_width[] = {
    { 0x1100, 0x115F },   { 0x231A, 0x231B },   { 0x23E9, 0x23EC },   { 0x23F0, 0x23F0 },
    { 0x23F3, 0x23F3 },   { 0x26A1, 0x26A1 },   { 0x2705, 0x2705 },   { 0x2728, 0x2728 },
    { 0x274C, 0x274C },   { 0x2753, 0x2755 },   { 0x2B50, 0x2B50 },   { 0x2E80, 0x303E },
    { 0x3041, 0xA4CF },   { 0xA960, 0xA97F },   { 0xAC00, 0xD7A3 },   { 0xF900, 0xFAFF },
    { 0xFE30, 0xFE6F },   { 0xFF01, 0xFF60 },   { 0xFFE0, 0xFFE6 },   { 0x1F300, 0x1F64F },
    { 0x1F680, 0x1F6FF }, { 0x1F7E0, 0x1F7F0 }, { 0x1F90C, 0x1F9FF }, { 0x1FA70, 0x1FAFF },
    { 0x20000, 0x3FFFD },
};

static bool is_in(uint32_t code_point, const struct range *sorted, size_t count)
{
    for (size_t i = 0; i < count && code_point >= sorted[i].first; i++) {
        if (code_point <= sorted[i].last)
            return true;
    }
    return false;
}

bool gs_is_control(uint32_t code_point)
{
    return is_in(code_point, controls, GS_COUNT(controls));
}

void gs_display_style(struct gs_sink *sink, struct gs_terminal terminal, enum gs_style style)
{
    static const char *const codes[] = { "\033[0m", "\033[1m", "\033[2m" };

    if (terminal.styled)
        gs_sink_text(sink, codes[style]);
}

/* One character as it is shown. */
struct glyph {
    size_t length; /* bytes of the source */
    size_t width;
    char stand_in[12]; /* empty if it is shown as it is */
};

static struct glyph read_glyph(const char *data, size_t size)
{
    uint32_t code_point = 0;
    struct glyph glyph = { gs_utf8_decode(data, size, &code_point), 1 };

    if (!glyph.length)
        return (struct glyph){ 1, 1, GS_REPLACEMENT_CHARACTER };
    if (code_point == '\n')
        return (struct glyph){ 1, 2, "\\n" };
    if (code_point == '\t')
        return (struct glyph){ 1, 2, "\\t" };
    if (gs_is_control(code_point))
        glyph.width = (size_t)snprintf(glyph.stand_in, sizeof(glyph.stand_in),
                                       code_point < 0x80 ? "\\x%02x" : "\\u%04x", code_point);
    else if (is_in(code_point, zero_width, GS_COUNT(zero_width)))
        glyph.width = 0;
    else if (is_in(code_point, double_width, GS_COUNT(double_width)))
        glyph.width = 2;
    return glyph;
}

static bool is_plain(char c)
{
    return (unsigned char)c >= ' ' && (unsigned char)c < 0x7F;
}

void gs_display_add(struct gs_sink *sink, struct gs_slice text)
{
    size_t start = 0;

    for (size_t at = 0; at < text.size;) {
        if (is_plain(text.data[at])) {
            at++;
            continue;
        }

        struct glyph glyph = read_glyph(text.data + at, text.size - at);

        if (glyph.stand_in[0]) {
            gs_sink_add(sink, text.data + start, at - start);
            gs_sink_text(sink, glyph.stand_in);
            start = at + glyph.length;
        }
        at += glyph.length;
    }
    if (start < text.size)
        gs_sink_add(sink, text.data + start, text.size - start);
}

/* The width of the longest start within `limit` columns, to which it cuts the text. */
static size_t measure(struct gs_slice *text, size_t limit)
{
    size_t at = 0, width = 0;

    while (at < text->size) {
        struct glyph glyph = { 1, 1 };

        if (!is_plain(text->data[at]))
            glyph = read_glyph(text->data + at, text->size - at);
        if (glyph.width > limit - width)
            break;
        at += glyph.length;
        width += glyph.width;
    }
    text->size = at;
    return width;
}

size_t gs_display_width(struct gs_slice text)
{
    return measure(&text, SIZE_MAX);
}

struct gs_slice gs_display_prefix(struct gs_slice text, size_t width)
{
    measure(&text, width);
    return text;
}

void gs_display_cut(struct gs_sink *sink, struct gs_slice text, size_t width)
{
    if (gs_display_prefix(text, width).size == text.size) {
        gs_display_add(sink, text);
    } else if (width) {
        size_t mark = strlen(GS_ELLIPSIS);

        text = gs_display_prefix(text, width - 1);
        gs_display_add(sink, text);
        if (text.size < mark || memcmp(text.data + text.size - mark, GS_ELLIPSIS, mark) != 0)
            gs_sink_text(sink, GS_ELLIPSIS);
    }
}

/* How much of the text goes on a line of `room` columns. */
static size_t line_size(struct gs_slice text, size_t room)
{
    size_t fitting = gs_display_prefix(text, room).size;

    if (fitting == text.size)
        return fitting;

    const char *space = memrchr(text.data + 1, ' ', fitting);

    if (space)
        return (size_t)(space - text.data);
    space = memchr(text.data + fitting, ' ', text.size - fitting);

    size_t word_size = space ? (size_t)(space - text.data) : text.size;

    return memchr(text.data, '/', word_size) ? word_size : fitting;
}

void gs_display_wrap(struct gs_sink *sink, struct gs_slice text, size_t indent, size_t width)
{
    enum {
        LEAST_ROOM = 20
    };
    size_t room = width > indent + LEAST_ROOM ? width - indent : LEAST_ROOM;

    for (;;) {
        size_t size = line_size(text, room);

        gs_display_add(sink, (struct gs_slice){ text.data, size });
        gs_sink_char(sink, '\n');
        while (size < text.size && text.data[size] == ' ')
            size++;
        if (size == text.size)
            return;
        text = (struct gs_slice){ text.data + size, text.size - size };
        gs_sink_spaces(sink, indent);
    }
}

void gs_display_prose(struct gs_sink *sink, const char *text, size_t indent, size_t width)
{
    for (;;) {
        size_t size = strcspn(text, "\n");

        gs_display_wrap(sink, (struct gs_slice){ text, size }, indent, width);
        text += size + (text[size] == '\n');
        if (!*text)
            return;
        if (*text != '\n')
            gs_sink_spaces(sink, indent);
    }
}
