#include "output/symbol.h"

#include <ctype.h>

#include "output/display.h"

enum {
    DEEPEST_LEVEL_SHOWN = 6,
    MOST_BYTES_PER_COLUMN = 4,
    LONGEST_CLUTTER = 64,
    LEAST_ARGUMENT_COLUMNS = 8, /* fewer say nothing */
};

static struct gs_slice from(struct gs_slice text, size_t at)
{
    return (struct gs_slice){ text.data + at, text.size - at };
}

static bool fits(struct gs_slice text, size_t width)
{
    return gs_display_prefix(text, width).size == text.size;
}

static bool has_prefix(struct gs_slice text, const char *prefix)
{
    return text.size >= strlen(prefix) && memcmp(text.data, prefix, strlen(prefix)) == 0;
}

static bool is_word(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

/* 1 for an opening bracket, -1 for a closing one. */
static int nesting(char c)
{
    return (c == '<' || c == '(' || c == '[' || c == '{') -
           (c == '>' || c == ')' || c == ']' || c == '}');
}

/* Where the bracket that ends at `end` opens; `end` if it never does. */
static size_t group_start(const char *text, size_t end)
{
    int64_t depth = 0;

    for (size_t at = end; at-- > 0;) {
        depth += nesting(text[at]);
        if (depth == 0)
            return at + 1 < end ? at : end;
    }
    return end;
}

/* The size of the bracket that starts the text; 0 if it never closes. */
static size_t group_size(struct gs_slice text)
{
    int64_t depth = 0;

    for (size_t at = 0; at < text.size; at++) {
        depth += nesting(text.data[at]);
        if (depth == 0)
            return at + 1;
    }
    return 0;
}

/* Prose such as "step (warm-up)" has no parameters: a space comes before its bracket. */
static struct gs_slice without_parameters(struct gs_slice name)
{
    if (name.size && name.data[name.size - 1] == ')') {
        size_t start = group_start(name.data, name.size);

        if (start && name.data[start - 1] != ' ')
            name.size = start;
    }
    return name;
}

/* Demanglers give a return type only to templates, but kernels often carry their void. */
static struct gs_slice without_return_type(struct gs_slice name)
{
    struct gs_slice head = without_parameters(name);
    size_t start = has_prefix(name, "void ") ? strlen("void ") : 0;
    int64_t depth = 0;

    if (head.size == name.size || head.data[head.size - 1] != '>')
        return from(name, start);
    for (size_t at = 0; at < head.size; at++) {
        depth += nesting(head.data[at]);
        if (depth == 0 && head.data[at] == ' ')
            start = at + 1;
    }
    return from(name, start);
}

/* The size of what starts the text and says little: a cast, as in "(int)4", a void, or a namespace
 * such as "at::" or "<unnamed>::". */
static size_t clutter_size(struct gs_slice text, bool namespaces_too)
{
    size_t size = 0;

    if (has_prefix(text, "void ") && text.size > 5 && is_word(text.data[5]))
        return 5;
    if (text.data[0] == '(' || text.data[0] == '<') {
        size = group_size((struct gs_slice){ text.data, gs_min_size(text.size, LONGEST_CLUTTER) });
        if (size && size < text.size &&
            (isdigit((unsigned char)text.data[size]) || text.data[size] == '-'))
            return text.data[0] == '(' ? size : 0;
    } else {
        while (size < text.size && is_word(text.data[size]))
            size++;
    }
    return namespaces_too && size && has_prefix(from(text, size), "::") ? size + 2 : 0;
}

/* A lambda is known by its function: the size of the "(int)::[lambda() (instance 1)]" that follows
 * that function's name, or 0. */
static size_t local_scope_size(struct gs_slice text)
{
    size_t size = text.data[0] == '(' ? group_size(text) : 0;

    if (!size || !has_prefix(from(text, size), "::"))
        return 0;
    for (int64_t depth = 0; size < text.size; size++) {
        depth += nesting(text.data[size]);
        if (depth < 0 || (depth == 0 && text.data[size] == ','))
            break;
    }
    return size;
}

struct draft {
    struct gs_slice name;
    size_t width;
    struct gs_sink text;
};

/* Drafts the name with `levels` levels of template arguments, and tells whether that fits. A draft
 * that is plainly too long is left unfinished. */
static bool abridge(struct draft *draft, size_t levels, bool drop_scopes)
{
    struct gs_slice name = draft->name;
    size_t at = 0, depth = 0;
    char previous = ' ';

    draft->text.size = 0;
    while (at < name.size && draft->text.size / MOST_BYTES_PER_COLUMN <= draft->width) {
        struct gs_slice rest = from(name, at);
        bool opens_hidden_level = rest.data[0] == '<' && is_word(previous) && depth == levels;
        size_t hidden = opens_hidden_level ? group_size(rest) : 0, dropped = 0;

        if (strchr(" <(,:", previous))
            dropped = clutter_size(rest, drop_scopes);
        else if (depth && drop_scopes)
            dropped = local_scope_size(rest);
        if (dropped) {
            at += dropped;
        } else if (hidden > strlen("<T>")) {
            gs_sink_text(&draft->text, "<" GS_ELLIPSIS ">");
            previous = '>';
            at += hidden;
        } else {
            previous = name.data[at++];
            depth += previous == '<';
            depth -= previous == '>' && depth;
            gs_sink_char(&draft->text, previous);
        }
    }
    return at == name.size && fits(gs_sink_content(&draft->text), draft->width);
}

/* Leaves the fullest form that fits, or else one to be cut. */
static void abridge_to_fit(struct draft *draft)
{
    size_t levels = 0;

    while (levels < DEEPEST_LEVEL_SHOWN && abridge(draft, levels + 1, true))
        levels++;
    if (levels) {
        if (!abridge(draft, levels, false))
            abridge(draft, levels, true);
        return;
    }
    abridge(draft, 0, true);

    /* The first arguments are often all that tells two instances of a template apart. */
    size_t used = gs_display_width(gs_sink_content(&draft->text));

    if (used + LEAST_ARGUMENT_COLUMNS <= draft->width &&
        draft->name.data[draft->name.size - 1] == '>')
        abridge(draft, 1, true);
}

static void shorten_name(struct gs_sink *sink, struct gs_slice name, size_t width)
{
    if (!fits(name, width))
        name = without_return_type(name);
    if (!fits(name, width))
        name = without_parameters(name);
    if (fits(name, width)) {
        gs_display_add(sink, name);
        return;
    }

    struct draft draft = { name, width };

    abridge_to_fit(&draft);
    gs_display_cut(sink, gs_sink_content(&draft.text), width);
    gs_sink_release(&draft.text, sink);
}

/* What follows the first slash that is neither escaped nor in brackets; 0 if nothing does. */
static size_t next_range(struct gs_slice path)
{
    int64_t depth = 0;

    for (size_t at = 0; at + 1 < path.size; at++) {
        depth += nesting(path.data[at]);
        if (path.data[at] == '\\')
            at++;
        else if (path.data[at] == '/' && depth <= 0)
            return at + 1;
    }
    return 0;
}

void gs_symbol_shorten(struct gs_sink *sink, struct gs_slice name, size_t width)
{
    size_t next = fits(name, width) || width < 4 ? 0 : next_range(name);

    if (next) {
        gs_sink_text(sink, GS_ELLIPSIS "/");
        width -= 2;
    }
    while (next) {
        name = from(name, next);
        next = fits(name, width) ? 0 : next_range(name);
    }
    shorten_name(sink, name, width);
}
