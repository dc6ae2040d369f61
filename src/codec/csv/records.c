#include "codec/csv/records.h"

#include "codec/csv/masks.h"

enum {
    /* A quote that stays open for longer is taken for a stray one. */
    LONGEST_MULTILINE_RECORD = 1 << 20
};

static bool is_line_end(char c)
{
    return c == '\n' || c == '\r';
}

/* The first line end, or `end`. */
GS_ALWAYS_INLINE const char *line_end_loop(const char *at, const char *end, bool *has_open_quote,
                                           csv_match_fn *match)
{
    for (uint64_t quotes = 0;; at += CSV_BLOCK) {
        uint64_t stops = match(at, '\n') | match(at, '\r') | ~csv_first_bits((size_t)(end - at));

        quotes ^= match(at, '"') & ~stops & (stops - 1);
        if (stops) {
            *has_open_quote = __builtin_parityll(quotes);
            return at + __builtin_ctzll(stops);
        }
    }
}

GS_TARGET_AVX2 static const char *line_end_avx2(const char *at, const char *end,
                                                bool *has_open_quote)
{
    return line_end_loop(at, end, has_open_quote, csv_match_avx2);
}

enum quote_state {
    FIELD_START,
    BARE,
    QUOTED,
    AFTER_QUOTE,
    AFTER_FIELD,
    STRAY
};

static enum quote_state next_state(enum quote_state state, char c, char separator)
{
    if (state == QUOTED)
        return c == '"' ? AFTER_QUOTE : QUOTED;
    if (c == separator)
        return FIELD_START;
    if (c == '"')
        return state == FIELD_START || state == AFTER_QUOTE ? QUOTED : STRAY;
    if (c == ' ')
        return state == AFTER_QUOTE ? AFTER_FIELD : state;
    return state == FIELD_START || state == BARE ? BARE : STRAY;
}

/* Where a record ends whose first line leaves a quote open, or NULL if it takes more text to tell.
 */
static const char *multiline_end(const struct csv_cursor *cursor, const char *first_line_end,
                                 int64_t *inner_lines)
{
    enum quote_state state = FIELD_START;
    const char *at = cursor->at;
    int64_t lines = 0;

    for (; at < cursor->end && (state == QUOTED || !is_line_end(*at)); at++) {
        state = next_state(state, *at, cursor->separator);
        if (state == STRAY || at - cursor->at > LONGEST_MULTILINE_RECORD)
            return first_line_end;
        lines += *at == '\r' || (*at == '\n' && at[-1] != '\r');
    }
    if (at == cursor->end && !cursor->is_final)
        return NULL;
    if (state == QUOTED)
        return first_line_end;
    *inner_lines = lines;
    return at;
}

bool csv_next_record(struct csv_cursor *cursor, struct csv_record *record)
{
    const char *at = cursor->at, *end = cursor->end;
    int64_t inner_lines = 0;
    bool has_open_quote;

    if (at == end)
        return false;

    const char *stop = gs_cpu_has_avx2()
                           ? line_end_avx2(at, end, &has_open_quote)
                           : line_end_loop(at, end, &has_open_quote, csv_match_portable);

    if (GS_UNLIKELY(has_open_quote) && !(stop = multiline_end(cursor, stop, &inner_lines)))
        return false;
    /* The byte after a CR may be its LF. */
    if (end - stop < 2 && !cursor->is_final)
        return false;
    *record = (struct csv_record){ { at, (size_t)(stop - at) }, cursor->line, stop == end };
    cursor->line += inner_lines + 1;
    cursor->at = stop + (stop < end) + (end - stop > 1 && stop[0] == '\r' && stop[1] == '\n');
    return true;
}

bool csv_is_blank(struct gs_slice record, char separator)
{
    for (size_t i = 0; i < record.size; i++) {
        char c = record.data[i];

        if (c == '"' && i + 1 < record.size && record.data[i + 1] == '"')
            i++;
        else if (c != separator && c != ' ' && c != '\t' && c != '\x1A') /* DOS's end of file */
            return false;
    }
    return true;
}
