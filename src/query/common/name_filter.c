#include "query/common/name_filter.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "base/text.h"

const struct gs_flag gs_flag_name = { "name", "GLOB",
                                      "Keep names that match as a whole; * and ? are special" };
const struct gs_flag gs_flag_name_regex = { "name-regex", "REGEX",
                                            "Keep names that contain a match" };

enum verdict {
    FAILS,
    PASSES,
    DEPENDS_ON_WHOLE_TEXT
};

struct gs_name_filter {
    const struct gs_trace *trace;
    const char *glob, *regex;
    pcre2_code *compiled;
    uint8_t *verdicts;   /* by label */
    atomic_bool gave_up; /* on some name, so the answer would be incomplete */
};

static bool matches(struct gs_name_filter *filter, const char *name)
{
    if (filter->glob)
        return gs_glob_matches(filter->glob, name);
    if (filter->gave_up)
        return false;

    pcre2_match_data *match = pcre2_match_data_create(1, NULL);
    int rc = match ? pcre2_match(filter->compiled, (PCRE2_SPTR)name, PCRE2_ZERO_TERMINATED, 0, 0,
                                 match, NULL)
                   : PCRE2_ERROR_NOMEMORY;

    if (rc == PCRE2_ERROR_JIT_STACKLIMIT)
        rc = pcre2_match(filter->compiled, (PCRE2_SPTR)name, PCRE2_ZERO_TERMINATED, 0, PCRE2_NO_JIT,
                         match, NULL);
    pcre2_match_data_free(match);
    if (rc < 0 && rc != PCRE2_ERROR_NOMATCH)
        filter->gave_up = true;
    return rc >= 0;
}

static void release(void *filter)
{
    pcre2_code_free(((struct gs_name_filter *)filter)->compiled);
}

static int check(void *object, struct gs_error *err)
{
    const struct gs_name_filter *filter = object;

    if (!filter->gave_up)
        return 0;
    gs_error_set(err, 0, "nsys.query.name-regex-invalid",
                 "matching names against '%s' takes too long",
                 filter->glob ? filter->glob : filter->regex);
    return gs_hint(err, "Avoid nested repeats such as (a+)+, or use --name with a glob.");
}

static int compile(struct gs_name_filter *filter, struct gs_error *err)
{
    PCRE2_UCHAR reason[160];
    PCRE2_SIZE offset;
    int code;

    filter->compiled = pcre2_compile((PCRE2_SPTR)filter->regex, PCRE2_ZERO_TERMINATED,
                                     PCRE2_UTF | PCRE2_DOLLAR_ENDONLY, &code, &offset, NULL);
    if (filter->compiled) {
        pcre2_jit_compile(filter->compiled,
                          PCRE2_JIT_COMPLETE); /* without it, matching is only slower */
        return 0;
    }
    pcre2_get_error_message(code, reason, sizeof(reason));
    gs_error_set(err, 0, "nsys.query.name-regex-invalid",
                 "--name-regex '%s' is invalid at character %zu: %s", filter->regex, offset,
                 (const char *)reason);
    return gs_hint(err, "Put a backslash before ( [ * + and ? to match them as they are, or use "
                        "--name with a glob.");
}

static bool have_more_text(const struct gs_table *ranges)
{
    for (size_t block = 0; block < ranges->header.block_count; block++) {
        if (gs_table_chunk(ranges, block, GS_COL_OPERATOR).most != GS_NONE ||
            gs_table_chunk(ranges, block, GS_COL_SEQUENCE).most != GS_NONE ||
            gs_table_chunk(ranges, block, GS_COL_DETAIL).most != GS_NONE)
            return true;
    }
    return false;
}

/* The rest of a range's text starts with a comma, which the fixed start of a glob must allow. */
static bool may_match_more(const struct gs_name_filter *filter, const char *name)
{
    size_t fixed = filter->glob ? strcspn(filter->glob, "*?") : 0, size = strlen(name);

    return !fixed || (strncmp(filter->glob, name, gs_min_size(fixed, size)) == 0 &&
                      (fixed <= size || filter->glob[size] == ','));
}

static void judge_labels(struct gs_name_filter *filter, unsigned kinds)
{
    const struct gs_trace *trace = filter->trace;
    bool has_more = kinds & GS_KIND(GS_RANGE) && have_more_text(&trace->events[GS_RANGE]);

    for (int64_t label = 0; label < (int64_t)trace->label_count; label++) {
        int64_t kind = gs_trace_label(trace, label)->kind;

        if (kind != GS_NONE && kinds & GS_KIND(kind) &&
            matches(filter, gs_label_name(trace, label)))
            filter->verdicts[label] = PASSES;
        else if (has_more && kind == GS_RANGE &&
                 may_match_more(filter, gs_label_name(trace, label)))
            filter->verdicts[label] = DEPENDS_ON_WHOLE_TEXT;
    }
}

int gs_name_filter_new(const struct gs_query *query, const char *glob, const char *regex,
                       unsigned kinds, struct gs_name_filter **out, struct gs_error *err)
{
    const struct gs_trace *trace = query->trace;

    *out = NULL;
    if (!glob && !regex)
        return 0;

    struct gs_name_filter *filter = gs_arena_new(query->arena, struct gs_name_filter, 1);
    uint8_t *verdicts = gs_arena_new(query->arena, uint8_t, trace->label_count);

    if (!filter || !verdicts)
        return gs_fail_memory(err);
    *filter = (struct gs_name_filter){ trace, glob, regex, NULL, verdicts };
    if (gs_result_keep(query->result, (struct gs_result_resource){ filter, release, check }, err) ||
        (regex && compile(filter, err)))
        return -1;
    judge_labels(filter, kinds);
    *out = filter;
    return 0;
}

int gs_name_filter_parse(const struct gs_query *query, unsigned kinds, struct gs_name_filter **out,
                         struct gs_error *err)
{
    const char *glob = gs_call_text(query->call, "name"),
               *regex = gs_call_text(query->call, "name-regex");

    if (glob && regex) {
        gs_error_set(err, 0, "nsys.query.name-filter-conflict",
                     "--name and --name-regex cannot be used together");
        return gs_hint(err, "Keep one of them.");
    }
    return gs_name_filter_new(query, glob, regex, kinds, out, err);
}

bool gs_name_filter_passes_in(struct gs_name_filter *filter, const struct gs_table *table,
                              int64_t position, int64_t label)
{
    if (!filter || filter->verdicts[label] != DEPENDS_ON_WHOLE_TEXT)
        return !filter || filter->verdicts[label] == PASSES;

    struct gs_buffer text = { 0 };

    gs_event_full_name(filter->trace, (struct gs_event){ table, GS_RANGE, position }, &text);
    if (text.failed)
        filter->gave_up = true;

    bool passes = matches(filter, gs_buffer_text(&text));

    gs_buffer_free(&text);
    return passes;
}

bool gs_name_filter_passes(struct gs_name_filter *filter, enum gs_kind kind, int64_t position,
                           int64_t label)
{
    return !filter ||
           gs_name_filter_passes_in(filter, &filter->trace->events[kind], position, label);
}
