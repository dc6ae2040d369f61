#include "query/common/duration_filter.h"

#include "base/text.h"

const struct gs_flag gs_flag_duration = { "duration", "RANGE",
                                          "Keep lengths such as '>1ms', '<=50us' or 1ms-5ms" };

static bool parse(struct gs_slice text, struct gs_duration_filter *filter)
{
    struct gs_slice first;

    if (!text.size || (text.data[0] != '<' && text.data[0] != '>'))
        return gs_next_item(&text, '-', &first) && gs_parse_time(first, &filter->shortest) &&
               gs_parse_time(text, &filter->longest) && filter->shortest <= filter->longest;

    bool or_equal = text.size > 1 && text.data[1] == '=';
    int64_t bound;

    if (!gs_parse_time((struct gs_slice){ text.data + 1 + or_equal, text.size - 1 - or_equal },
                       &bound) ||
        bound == INT64_MAX)
        return false;
    if (text.data[0] == '>')
        filter->shortest = bound + !or_equal;
    else
        filter->longest = bound - !or_equal;
    return true;
}

int gs_duration_filter_parse(const struct gs_call *call, struct gs_duration_filter *filter,
                             struct gs_error *err)
{
    const char *text = gs_call_text(call, "duration");

    *filter = (struct gs_duration_filter){ 0, INT64_MAX };
    if (!text || parse(gs_slice_of(text), filter))
        return 0;
    gs_error_set(err, 0, "nsys.command.invalid-duration", "cannot understand --duration '%s'",
                 text);
    return gs_hint(err, "Write '>1ms', '>=1ms', '<50us', '<=50us' or a range such as 1ms-5ms.");
}
