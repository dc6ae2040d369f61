/* Which functions are wanted, and under what names. */
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "instrument/instrument.h"

char *demangle(const char *symbol, char *buffer, size_t *size,
               int *status) __asm__("__cxa_demangle");

static pcre2_code *patterns[GS_LOG_MOST_PATTERNS];
static size_t pattern_count;
static pcre2_match_data *match;

/* Of the C library and its unwinder. */
static const struct {
    const char *symbol;
    enum gsi_role role;
} watched[] = {
    { "_dl_debug_state", GSI_LOADER_NOTICE },
    { "longjmp", GSI_LONG_JUMP },
    { "siglongjmp", GSI_LONG_JUMP },
    { "__longjmp_chk", GSI_LONG_JUMP },
    { "dlopen", GSI_ASKS_FOR_CALLER },
    { "dlmopen", GSI_ASKS_FOR_CALLER },
    { "_Unwind_ForcedUnwind", GSI_THREAD_END },
    { "dlsym", GSI_ASKS_FOR_CALLER },
    { "dlvsym", GSI_ASKS_FOR_CALLER },
};

/* These are not called as functions are, return twice or elsewhere, or read their return address;
 * or else the recorder calls them all the time. */
/* clang-format off */
static const char *const special[] = {
    "_start", "__restore_rt", "__start_context", "__morestack*", "__x86_*_thunk*", "__llvm_retpo*",
    "clone", "__clone3", "vfork", "setjmp", "_setjmp", "__sigsetjmp", "__sigjmp_save",
    "__longjmp*", "____longjmp_chk", "getcontext", "setcontext", "swapcontext",
    "_Unwind_*", "uw_*", "unw_*", "__unw_*", "_U*x86_64_*", "backtrace",
    "mcount", "__fentry__", "__cyg_profile_func_*", "clock_gettime", "__errno_location",
};
/* clang-format on */

bool gsi_compile_patterns(void)
{
    for (; pattern_count < GS_LOG_MOST_PATTERNS; pattern_count++) {
        char name[32];
        const char *text;
        PCRE2_SIZE offset;
        int error;

        snprintf(name, sizeof name, "instrument%zu", pattern_count);
        text = gsc_setting(name);
        if (!text)
            break;
        patterns[pattern_count] =
            pcre2_compile((PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED, 0, &error, &offset, NULL);
        if (!patterns[pattern_count])
            return false;
        pcre2_jit_compile(patterns[pattern_count], PCRE2_JIT_COMPLETE);
    }
    match = pcre2_match_data_create(1, NULL);
    return match;
}

static uint64_t patterns_matching(const char *text, size_t length)
{
    uint64_t found = 0;

    for (size_t i = 0; i < pattern_count; i++) {
        if (pcre2_match(patterns[i], (PCRE2_SPTR)text, length, 0, 0, match, NULL) >= 0)
            found |= UINT64_C(1) << i;
    }
    return found;
}

/* Where the bracket opens that closes at `at`. */
static const char *opening(const char *name, const char *at, char open)
{
    char close = *at;

    for (int depth = 0; at > name; at--) {
        depth += (*at == close) - (*at == open);
        if (!depth)
            break;
    }
    return at;
}

/* So that ^ns::add<float>$ matches "void ns::add<float>(int) const". */
static uint64_t patterns_matching_bare(const char *name)
{
    const char *end = strrchr(name, ')'), *start;

    if (!end)
        return 0;
    start = end = opening(name, end, '(');
    if (end == name || end[-1] != '>' || strstr(name, "operator"))
        return patterns_matching(name, end - name);
    while (start > name && start[-1] != ' ') {
        start--;
        if (*start == '>' || *start == ')')
            start = opening(name, start, *start == '>' ? '<' : '(');
    }
    return patterns_matching(start, end - start);
}

/* Without a version, or the suffix of a compiler's copy (.isra.0), whose calls are the function's
 * own. NULL when memory runs out. */
static char *name_of(const char *symbol)
{
    bool is_go_or_rust = strstr(symbol, "..") || strchr(symbol, '/');
    char *plain = strndup(symbol, strcspn(symbol, is_go_or_rust ? "@" : ".@")), *name;
    int status;

    if (!plain || strncmp(plain, "_Z", 2) != 0 || !(name = demangle(plain, NULL, NULL, &status)))
        return plain;
    free(plain);
    return name;
}

/* The compiler split off the rest of the function, and may have inlined its beginning. */
static char *name_as_part(char *name)
{
    char *longer;

    if (asprintf(&longer, "%s [part]", name) < 0)
        return name;
    free(name);
    return longer;
}

static uint64_t match_function(struct gsi_function *function)
{
    char *name = strstr(function->symbol, ".cold") ? NULL : name_of(function->symbol);
    uint64_t found =
        name ? patterns_matching(name, strlen(name)) | patterns_matching_bare(name) : 0;

    if (found && !function->name)
        function->name = strstr(function->symbol, ".part.") ? name_as_part(name) : name;
    else
        free(name);
    return found;
}

static enum gsi_role watched_role(const char *symbol)
{
    size_t length = strcspn(symbol, "@");

    for (size_t i = 0; i < GSC_COUNT(watched); i++) {
        if (!strncmp(symbol, watched[i].symbol, length) && !watched[i].symbol[length])
            return watched[i].role;
    }
    return GSI_IGNORED;
}

static bool is_special(const struct gsi_function *aliases, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < GSC_COUNT(special); j++) {
            if (!fnmatch(special[j], aliases[i].symbol, 0))
                return true;
        }
    }
    return false;
}

/* The first alias stands for all, with the first name that matched. */
static uint64_t choose_among(struct gsi_function *aliases, size_t count, bool is_libc,
                             bool may_be_timed)
{
    struct gsi_function *first = aliases;
    uint64_t found = 0;

    for (struct gsi_function *alias = aliases; alias < aliases + count; alias++) {
        if (is_libc && !first->role)
            first->role = watched_role(alias->symbol);
        if (may_be_timed)
            found |= match_function(alias);
        if (alias->size > first->size)
            first->size = alias->size;
        if (!first->name) {
            first->name = alias->name;
            first->is_indirect = alias->is_indirect;
        } else if (alias != first) {
            free(alias->name);
        }
        if (alias != first)
            alias->name = NULL;
    }
    if (found && !first->role) {
        first->role = GSI_TIMED;
        if (is_special(aliases, count))
            first->refusal = GS_REFUSED_SPECIAL;
    }
    return found;
}

uint64_t gsi_choose(const struct gsi_module *module, struct gsi_symbols *symbols)
{
    const char *file = basename(module->path);
    bool is_loader = module->bias && module->bias == getauxval(AT_BASE);
    bool is_libc = is_loader || !strncmp(file, "libc.so", 7) || !strncmp(file, "libdl.so", 8) ||
                   !strncmp(file, "libgcc_s", 8);
    struct gsi_function *functions = symbols->functions;
    uint64_t found = 0;

    for (size_t at = 0, next; at < symbols->count; at = next) {
        for (next = at + 1; next < symbols->count && functions[next].code == functions[at].code;)
            next++;
        found |= choose_among(&functions[at], next - at, is_libc, !is_loader);
    }
    return found;
}
