/* GCC's OpenMP runtime has no interface for tools, so its entry points are hooked. */
#include <string.h>

#include "omp/ranges.h"
#include "runtimes/redirect.h"

/* clang-format off */
#define FUNCTIONS(X) \
    X(parallel, run_region) X(parallel_sections, run_region) \
    X(parallel_reductions, run_region) X(parallel_loop_static, run_region) \
    X(parallel_loop_dynamic, run_region) X(parallel_loop_guided, run_region) \
    X(parallel_loop_runtime, run_region) X(parallel_loop_nonmonotonic_dynamic, run_region) \
    X(parallel_loop_nonmonotonic_guided, run_region) \
    X(parallel_loop_nonmonotonic_runtime, run_region) \
    X(parallel_loop_maybe_nonmonotonic_runtime, run_region) X(barrier, wait_at_barrier) \
    X(barrier_cancel, wait_at_barrier) X(loop_end, wait_at_barrier) \
    X(loop_end_cancel, wait_at_barrier) X(sections_end, wait_at_barrier) \
    X(sections_end_cancel, wait_at_barrier) X(taskwait, wait_for_tasks) \
    X(taskgroup_end, wait_for_tasks) X(critical_start, wait_for_lock) \
    X(critical_name_start, wait_for_lock) X(ordered_start, wait_for_lock)
/* clang-format on */

#define NUMBER(name, how) NUMBER_##name,
enum function {
    FUNCTIONS(NUMBER) FUNCTION_COUNT
};

static struct gsr_hook hooks[FUNCTION_COUNT];

struct region {
    gsr_word reductions; /* the runtime reads the first word of the data, where there are any */
    void (*body)(void *);
    void *data;
    uint32_t share_label;
};

static void run_share(void *data)
{
    const struct region *region = data;

    gso_begin(region->share_label);
    region->body(region->data);
    gso_end();
}

static gsr_word run_region(enum function function, const gsr_word *given)
{
    gsr_word arguments[GSR_MOST_ARGUMENTS];

    memcpy(arguments, given, sizeof(arguments));

    struct gso_region_labels labels = gso_region_labels(arguments[0]);
    struct region region = { 0, (void (*)(void *))gsr_pointer(arguments[0]),
                             gsr_pointer(arguments[1]), labels.share };

    if (function == NUMBER_parallel_reductions)
        memcpy(&region.reductions, region.data, sizeof(region.reductions));
    arguments[0] = (gsr_word)run_share;
    arguments[1] = (gsr_word)&region;
    gso_begin(labels.whole);

    gsr_word result = gsr_call(hooks[function].original, arguments);

    gso_end();
    return result;
}

static gsr_word wait_in(enum function function, const gsr_word *arguments, enum gso_wait wait)
{
    gso_begin(gso_wait_label(wait));

    gsr_word result = gsr_call(hooks[function].original, arguments);

    gso_end();
    return result;
}

static gsr_word wait_at_barrier(enum function function, const gsr_word *arguments)
{
    return wait_in(function, arguments, GSO_BARRIER);
}

static gsr_word wait_for_tasks(enum function function, const gsr_word *arguments)
{
    return wait_in(function, arguments, GSO_TASKS);
}

static gsr_word wait_for_lock(enum function function, const gsr_word *arguments)
{
    int64_t start = gsc_now();
    gsr_word result = gsr_call(hooks[function].original, arguments);

    gso_log_lock_wait(start);
    return result;
}

#define DEFINE(name, how)                         \
    static gsr_word hook_##name(GSR_PARAMETERS)   \
    {                                             \
        return how(NUMBER_##name, GSR_ARGUMENTS); \
    }
FUNCTIONS(DEFINE)

#define HOOK(name, how) { "GOMP_" #name, (gsr_function)hook_##name },
static struct gsr_hook hooks[FUNCTION_COUNT] = { FUNCTIONS(HOOK) };

/* LLVM's runtime has these names too, and reports through OMPT. */
static bool recognise(const struct gsr_object *object)
{
    return gsr_object_symbol(object, "GOMP_parallel") &&
           !gsr_object_symbol(object, "__kmpc_fork_call");
}

const struct gsr_runtime gsr_gomp = {
    "omp",
    "",
    "second-libgomp",
    "A process loaded a second copy of libgomp, whose regions are not recorded.",
    hooks,
    GSC_COUNT(hooks),
    recognise,
};
