/* How to run a traced program again, so that a kernel profiler stops at one launch. */
#ifndef GS_QUERY_NCU_COMMAND_PLAN_H
#define GS_QUERY_NCU_COMMAND_PLAN_H

#include "import/describe/describe.h"
#include "query/common/query.h"

/* Stands in the arguments for a command line that the trace lacks. */
#define GS_COMMAND_PLACE "<COMMAND>"

enum gs_confidence {
    GS_CONFIDENCE_HIGH,
    GS_CONFIDENCE_MEDIUM,
    GS_CONFIDENCE_LOW,
};

enum gs_env_policy {
    GS_ENV_NONE,
    GS_ENV_SAFE,
    GS_ENV_ALL,
    GS_ENV_POLICY_COUNT
};

/* Words in the query's arena, which is marked as failed when memory runs out. */
struct gs_word_list {
    const char **items;
    size_t count, capacity;
};

struct gs_plan {
    struct gs_query *query;
    struct gs_event kernel;
    const struct gs_lane *lane; /* the kernel's */
    const struct gs_description *description;
    bool is_amd;
    enum gs_confidence confidence;
    struct gs_word_list warnings;

    /* launch.c */
    const struct gs_launch *launch; /* NULL if the trace has none */
    size_t launch_count;
    struct gs_word_list command; /* with its arguments, and without secrets */
    struct gs_word_list variable_names, assignments;
    int64_t redacted_variables, redacted_arguments;

    /* selector.c */
    const char *kernel_name, *name_base;
    int64_t skip, started_earlier;
};

void gs_plan_add(const struct gs_plan *plan, struct gs_word_list *list, const char *word);
/* Lowers the confidence to at most that. */
void gs_plan_warn(struct gs_plan *plan, enum gs_confidence confidence, const char *message);

int gs_plan_launch(struct gs_plan *plan, enum gs_env_policy policy, struct gs_error *err);
/* After the launch. */
int gs_plan_selector(struct gs_plan *plan, struct gs_error *err);

/* tools.c: a profiler's command, up to the "--" before the program; and that with the program. */
struct gs_word_list gs_ncu_words(const struct gs_plan *plan, const char *output);
struct gs_word_list gs_rocprofv3_words(const struct gs_plan *plan, const char *output);
struct gs_word_list gs_kernel_profile_words(const struct gs_plan *plan, const char *name);
struct gs_word_list gs_plan_with_command(const struct gs_plan *plan, struct gs_word_list tool);

/* script.c. The remark may be NULL. */
const char *gs_plan_script(const struct gs_plan *plan, const struct gs_word_list *tool,
                           const char *remark);
/* The words as one line for a shell. */
const char *gs_plan_line(const struct gs_plan *plan, const struct gs_word_list *words);

#endif
