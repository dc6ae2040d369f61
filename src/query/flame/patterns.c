#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "query/flame/profile.h"
#include "stacks/reshape.h"

static const struct {
    const char *flag;
    enum gs_name_mark mark;
} filters[] = { { "include", GS_MARK_INCLUDE },
                { "exclude", GS_MARK_EXCLUDE },
                { "focus", GS_MARK_FOCUS } };

static int refuse(const char *flag, const char *pattern, int code, struct gs_error *err)
{
    PCRE2_UCHAR reason[160];

    pcre2_get_error_message(code, reason, sizeof(reason));
    gs_error_set(err, 0, "flame.pattern-invalid", "--%s '%s' cannot be used: %s", flag, pattern,
                 (const char *)reason);
    return gs_hint(err,
                   "It is a regular expression that may match any part of a name: write gemm, "
                   "not *gemm*. Put a backslash before ( [ * + and ? to match them as they are.");
}

static int mark_names(const struct gs_string_set *names, size_t filter, const char *pattern,
                      uint8_t *marks, struct gs_error *err)
{
    size_t offset;
    int code;
    pcre2_code *compiled = pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED,
                                         PCRE2_UTF | PCRE2_DOLLAR_ENDONLY, &code, &offset, NULL);

    if (!compiled)
        return refuse(filters[filter].flag, pattern, code, err);

    pcre2_match_data *match = pcre2_match_data_create(1, NULL);
    int rc = match ? 0 : gs_fail_memory(err);

    for (size_t i = 0; !rc && i < names->ends.count; i++) {
        struct gs_slice name = gs_string_at(names, i);

        code = pcre2_match(compiled, (PCRE2_SPTR)name.data, name.size, 0, 0, match, NULL);
        if (code >= 0)
            marks[i] |= filters[filter].mark;
        else if (code != PCRE2_ERROR_NOMATCH)
            rc = refuse(filters[filter].flag, pattern, code, err);
    }
    pcre2_match_data_free(match);
    pcre2_code_free(compiled);
    return rc;
}

int flame_apply_patterns(struct flame_profile *profile, struct gs_error *err)
{
    struct gs_tree *tree = &profile->tree;
    uint8_t *marks = gs_arena_new(&profile->result->arena, uint8_t, tree->names.ends.count);
    bool had_weight = tree->total[GS_CURRENT];
    const char *pattern;
    unsigned used = 0;

    if (!marks)
        return gs_fail_memory(err);
    for (size_t filter = 0; filter < GS_COUNT(filters); filter++) {
        for (size_t i = 0; (pattern = gs_call_text_at(profile->call, filters[filter].flag, i));
             i++) {
            if (mark_names(&tree->names, filter, pattern, marks, err))
                return -1;
            used |= filters[filter].mark;
        }
    }
    if (used && gs_tree_filter(tree, marks, used, err))
        return -1;
    if (had_weight && !tree->total[GS_CURRENT])
        gs_result_warn(profile->result, "warn", "empty-with-scope",
                       "No stack passes --include, --exclude and --focus. Without them, the answer "
                       "lists the names of frames.");
    return 0;
}
