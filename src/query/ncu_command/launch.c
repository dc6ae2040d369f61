/* Which recorded launch led to the kernel, and what of it may be repeated. */
#include <ctype.h>
#include <inttypes.h>

#include "base/text.h"
#include "query/ncu_command/plan.h"
#include "query/ncu_command/secrets.h"

static const char *const safe_variables[] = { "CUDA_VISIBLE_DEVICES",
                                              "NVIDIA_VISIBLE_DEVICES",
                                              "NVIDIA_DRIVER_CAPABILITIES",
                                              "CUDA_HOME",
                                              "PATH",
                                              "LD_LIBRARY_PATH",
                                              "LIBRARY_PATH",
                                              "RANK",
                                              "LOCAL_RANK",
                                              "WORLD_SIZE",
                                              "MASTER_ADDR",
                                              "MASTER_PORT",
                                              "NCCL_*",
                                              "UCX_*",
                                              "NVSHMEM_*",
                                              NULL };
static const char *const safe_amd_variables[] = { "HIP_VISIBLE_DEVICES",
                                                  "ROCR_VISIBLE_DEVICES",
                                                  "ROCM_PATH",
                                                  "HSA_OVERRIDE_GFX_VERSION",
                                                  "RCCL_*",
                                                  NULL };
/* These would load the first profiler again, beside the second. */
static const char *const profiler_variables[] = {
    "ROCPROF*", "ROCP_*", "HSA_TOOLS_*", "*_INJECTION64_PATH", "NSYS_*", "QUADD_*", NULL
};

static bool matches_any(const char *const *patterns, const char *name)
{
    while (*patterns && !gs_glob_matches(*patterns, name))
        patterns++;
    return *patterns != NULL;
}

static const char *base_name(const char *path)
{
    for (const char *at = path; *at; at++)
        path = *at == '/' || *at == '\\' ? at + 1 : path;
    return path;
}

static const struct gs_process *process_of(const struct gs_plan *plan)
{
    return gs_lane_process(plan->query->trace, plan->lane);
}

typedef bool launch_test(const struct gs_plan *plan, const struct gs_launch *launch);

static bool has_its_pid(const struct gs_plan *plan, const struct gs_launch *launch)
{
    return launch->pid != GS_NONE && launch->pid == process_of(plan)->pid;
}

static bool has_its_name(const struct gs_plan *plan, const struct gs_launch *launch)
{
    const char *name = gs_trace_string(plan->query->trace, process_of(plan)->name);

    return name && strcmp(base_name(name), base_name(launch->command)) == 0;
}

static bool has_its_rank(const struct gs_plan *plan, const struct gs_launch *launch)
{
    for (size_t i = 0; i < launch->variables.count; i++) {
        const struct gs_launch_word *variable = &launch->variables.items[i];
        int64_t rank;

        if (gs_is_one_of(gs_slice_of(variable->name),
                         "RANK,OMPI_COMM_WORLD_RANK,MPI_COMM_WORLD_RANK,PMI_RANK") &&
            gs_parse_integer(gs_slice_of(variable->value), &rank))
            return rank == process_of(plan)->rank;
    }
    return false;
}

struct candidates {
    const struct gs_launch **items;
    size_t count;
};

/* Keeps those that pass, unless none does. */
static bool narrow(const struct gs_plan *plan, struct candidates *candidates, launch_test *passes)
{
    size_t kept = 0;

    for (size_t i = 0; i < candidates->count; i++) {
        if (passes(plan, candidates->items[i]))
            candidates->items[kept++] = candidates->items[i];
    }
    candidates->count = kept ? kept : candidates->count;
    return kept > 0;
}

/* Programs that were started in order usually have rising pids. */
static void choose_by_order(struct gs_plan *plan, const struct candidates *candidates)
{
    const struct gs_trace *trace = plan->query->trace;
    const struct gs_process *own = process_of(plan);
    size_t namesakes = 0, earlier = 0;

    for (size_t i = 0; i < trace->processes.count; i++) {
        const struct gs_process *other = &trace->processes.items[i];

        if (other->order != GS_NONE && other->file == own->file && other->name == own->name) {
            namesakes++;
            earlier += other->pid < own->pid;
        }
    }

    bool is_paired = namesakes == candidates->count;

    plan->launch = candidates->items[is_paired ? earlier : 0];
    gs_plan_warn(plan, is_paired ? GS_CONFIDENCE_MEDIUM : GS_CONFIDENCE_LOW,
                 gs_arena_printf(plan->query->arena,
                                 "%zu recorded launches could have started the kernel's process. "
                                 "Launch %" PRId64 " was taken %s; --launch N chooses another.",
                                 candidates->count, plan->launch->index,
                                 is_paired ? "by the order of the pids" : "as the first"));
}

static void choose(struct gs_plan *plan, struct candidates *candidates)
{
    const char *name = gs_trace_string(plan->query->trace, process_of(plan)->name);
    bool is_known = narrow(plan, candidates, has_its_pid) || narrow(plan, candidates, has_its_name);

    if (candidates->count > 1)
        narrow(plan, candidates, has_its_rank);
    plan->launch = candidates->items[0];
    if (!is_known && (name || plan->launch_count > 1))
        gs_plan_warn(
            plan, plan->launch_count > 1 ? GS_CONFIDENCE_LOW : GS_CONFIDENCE_MEDIUM,
            gs_arena_printf(plan->query->arena,
                            "The kernel's process, %s, matches no recorded command. It may "
                            "be a child of one.",
                            name ? base_name(name) : "which has no name"));
    if (candidates->count > 1)
        choose_by_order(plan, candidates);
}

static int find_launch(struct gs_plan *plan, struct gs_error *err)
{
    const struct gs_description *description = plan->description;
    int64_t wanted = gs_call_integer(plan->query->call, "launch");
    struct candidates candidates = { gs_arena_new(plan->query->arena, const struct gs_launch *,
                                                  description->launches.count + 1) };

    if (!candidates.items)
        return gs_fail_memory(err);
    for (size_t i = 0; i < description->launches.count; i++) {
        const struct gs_launch *launch = &description->launches.items[i];

        if (launch->command)
            candidates.items[candidates.count++] = launch;
        if (launch->command && launch->index == wanted)
            plan->launch = launch;
    }
    plan->launch_count = candidates.count;
    if (wanted != GS_NONE && !plan->launch) {
        gs_error_set(err, 0, "nsys.query.ncu-command-launch-recipe-missing",
                     "%s records no launch numbered %" PRId64, plan->query->input->source_path,
                     wanted);
        return gs_hint(err, "It records %zu, usually numbered from 0.", candidates.count);
    }
    if (!plan->launch && candidates.count)
        choose(plan, &candidates);
    return 0;
}

static void take_command(struct gs_plan *plan)
{
    const struct gs_launch *launch = plan->launch;
    const char *previous = NULL;
    bool was_repaired = false;

    for (size_t i = 0; i <= launch->arguments.count; i++) {
        const char *word = i ? launch->arguments.items[i - 1].value : launch->command;
        const char *shown = gs_redact(previous, word, plan->query->arena);

        gs_plan_add(plan, &plan->command, shown);
        plan->redacted_arguments += shown != word;
        was_repaired |= strstr(word, GS_REPLACEMENT_CHARACTER) != NULL;
        previous = word;
    }
    if (plan->redacted_arguments)
        gs_plan_warn(plan, GS_CONFIDENCE_MEDIUM,
                     gs_arena_printf(plan->query->arena,
                                     "Arguments that hold a secret: %" PRId64
                                     ". Put the values back "
                                     "in place of " GS_REDACTED ".",
                                     plan->redacted_arguments));
    if (was_repaired)
        gs_plan_warn(plan, GS_CONFIDENCE_MEDIUM,
                     "Bytes of the command that are not UTF-8 were replaced.");
    if (launch->was_joined && launch->arguments.count)
        gs_plan_warn(plan, GS_CONFIDENCE_MEDIUM,
                     "The trace has the command as one line, which was split at its spaces. Check "
                     "any argument that held one.");
    if (!launch->working_dir)
        gs_plan_warn(plan, GS_CONFIDENCE_MEDIUM,
                     "The trace does not record the working folder. Run the script from there.");
}

static bool is_identifier(const char *name)
{
    size_t size = 0;

    while (isalnum((unsigned char)name[size]) || name[size] == '_')
        size++;
    return size && !name[size] && !isdigit((unsigned char)name[0]);
}

static bool is_wanted(const struct gs_plan *plan, enum gs_env_policy policy,
                      const struct gs_launch_word *variable)
{
    const char *name = variable->name;
    bool preloads_profiler =
        strcmp(name, "LD_PRELOAD") == 0 &&
        (strstr(variable->value, "rocprof") || strstr(variable->value, "Injection"));

    if (policy == GS_ENV_ALL)
        return is_identifier(name) && !matches_any(profiler_variables, name) && !preloads_profiler;
    return policy == GS_ENV_SAFE && is_identifier(name) &&
           (matches_any(safe_variables, name) ||
            (plan->is_amd && matches_any(safe_amd_variables, name)));
}

static void take_variables(struct gs_plan *plan, enum gs_env_policy policy)
{
    struct gs_arena *arena = plan->query->arena;

    for (size_t i = 0; i < plan->launch->variables.count; i++) {
        const struct gs_launch_word *variable = &plan->launch->variables.items[i];

        if (gs_is_secret_variable(variable->name) ||
            gs_redact(NULL, variable->value, arena) != variable->value) {
            plan->redacted_variables++;
        } else if (is_wanted(plan, policy, variable)) {
            gs_plan_add(plan, &plan->variable_names, variable->name);
            gs_plan_add(plan, &plan->assignments,
                        gs_arena_printf(arena, "%s=%s", variable->name, variable->value));
        }
    }
    if (plan->redacted_variables)
        gs_plan_warn(
            plan, GS_CONFIDENCE_MEDIUM,
            gs_arena_printf(arena,
                            "Environment variables omitted because they look sensitive: %" PRId64
                            ". Export any that the program needs.",
                            plan->redacted_variables));
    if (policy == GS_ENV_NONE && plan->launch->variables.count)
        gs_plan_warn(plan, GS_CONFIDENCE_MEDIUM, "--env none omits the recorded environment.");
}

int gs_plan_launch(struct gs_plan *plan, enum gs_env_policy policy, struct gs_error *err)
{
    if (find_launch(plan, err))
        return -1;
    if (plan->launch) {
        take_command(plan);
        take_variables(plan, policy);
    } else {
        gs_plan_add(plan, &plan->command, GS_COMMAND_PLACE);
        gs_plan_warn(
            plan, GS_CONFIDENCE_LOW,
            "The trace does not record its command line. Put it in place of " GS_COMMAND_PLACE
            ", or give it to the script as arguments.");
    }
    return 0;
}
