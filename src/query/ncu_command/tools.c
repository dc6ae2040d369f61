/* The flags of each profiler. */
#include <inttypes.h>
#include <string.h>

#include "query/ncu_command/plan.h"

static struct gs_word_list words_of(const struct gs_plan *plan, const char *const *items,
                                    size_t count)
{
    struct gs_word_list words = { 0 };

    for (size_t i = 0; i < count; i++)
        gs_plan_add(plan, &words, items[i]);
    return words;
}

struct gs_word_list gs_plan_with_command(const struct gs_plan *plan, struct gs_word_list tool)
{
    struct gs_word_list words = words_of(plan, tool.items, tool.count);

    for (size_t i = 0; i < plan->command.count; i++)
        gs_plan_add(plan, &words, plan->command.items[i]);
    return words;
}

static const char *number_text(const struct gs_plan *plan, int64_t number)
{
    return gs_arena_printf(plan->query->arena, "%" PRId64, number);
}

struct gs_word_list gs_ncu_words(const struct gs_plan *plan, const char *output)
{
    const char *const words[] = {
        "ncu",
        "--kernel-name-base",
        plan->name_base,
        "--kernel-name",
        plan->kernel_name,
        "--launch-skip",
        number_text(plan, plan->skip),
        "--launch-count",
        "1",
        "--target-processes",
        "all",
        "--export",
        output,
        "--force-overwrite",
        "--",
    };

    return words_of(plan, words, GS_COUNT(words));
}

/* rocprofv3 searches names, which may end in the mark of a kernel descriptor. */
static const char *name_pattern(const struct gs_plan *plan)
{
    struct gs_buffer pattern = { 0 };

    gs_buffer_add_char(&pattern, '^');
    for (const char *at = plan->kernel_name; *at; at++) {
        if (strchr("\\^$.|?*+()[]{}", *at))
            gs_buffer_add_char(&pattern, '\\');
        gs_buffer_add_char(&pattern, *at);
    }
    gs_buffer_add_text(&pattern, "(\\.kd| \\[clone \\.kd\\])?$");
    return gs_buffer_finish(&pattern, plan->query->arena);
}

/* It counts from 1. The counters are basic ones, for the user to replace. */
struct gs_word_list gs_rocprofv3_words(const struct gs_plan *plan, const char *output)
{
    const char *const words[] = {
        "rocprofv3",
        "--pmc",
        "SQ_WAVES",
        "GRBM_COUNT",
        "GRBM_GUI_ACTIVE",
        "--kernel-include-regex",
        name_pattern(plan),
        "--kernel-iteration-range",
        gs_arena_printf(plan->query->arena, "[%" PRId64 "]", plan->skip + 1),
        "--output-format",
        "csv",
        "--output-directory",
        output,
        "--",
    };

    return words_of(plan, words, GS_COUNT(words));
}

/* rocprof-compute's flags, which count from 0. */
struct gs_word_list gs_kernel_profile_words(const struct gs_plan *plan, const char *name)
{
    const char *const words[] = { "gpuscope",
                                  "kernel",
                                  "profile",
                                  "-n",
                                  name,
                                  "-k",
                                  name_pattern(plan),
                                  "-d",
                                  number_text(plan, plan->skip),
                                  "--" };

    return words_of(plan, words, GS_COUNT(words));
}
