#include "query/ncu_command/answer.h"

#define KERNEL(...) GS_FIELD(struct gs_rerun_kernel, __VA_ARGS__)
static const struct gs_field kernel_fields[] = {
    KERNEL(row_id, GS_TEXT, GS_ALWAYS, "The kernel"),
    KERNEL(short_name, GS_SYMBOL, GS_ALWAYS, "Its name without templates or arguments"),
    KERNEL(demangled_name, GS_SYMBOL, GS_ALWAYS, "Its whole name"),
    KERNEL(start_ns, GS_TIMESTAMP, GS_ALWAYS, "Start"),
    KERNEL(end_ns, GS_TIMESTAMP, GS_ALWAYS, "End"),
    KERNEL(duration_ns, GS_DURATION, GS_ALWAYS, "Duration"),
    KERNEL(process_id, GS_INTEGER, GS_ALWAYS, "Process"),
    KERNEL(device_id, GS_INTEGER, GS_ALWAYS, "Device ordinal"),
    KERNEL(context_id, GS_INTEGER, GS_ALWAYS, "Context"),
    KERNEL(stream_id, GS_INTEGER, GS_ALWAYS, "Stream"),
    KERNEL(grid, GS_INTEGERS, GS_ALWAYS, "Blocks along each axis"),
    KERNEL(block, GS_INTEGERS, GS_ALWAYS, "Threads of a block along each axis"),
    KERNEL(static_shared_memory, GS_BYTES, GS_ALWAYS, "Shared memory of a block, as compiled"),
    KERNEL(dynamic_shared_memory, GS_BYTES, GS_ALWAYS, "What the launch added"),
    KERNEL(correlation_id, GS_INTEGER, GS_ALWAYS, "Ties it to its launch, within the process"),
    KERNEL(global_pid, GS_INTEGER, GS_ALWAYS, "Packed machine and process"),
    KERNEL(graph_id, GS_INTEGER, GS_OPTIONAL, "Graph"),
    KERNEL(graph_node_id, GS_INTEGER, GS_OPTIONAL, "Graph node"),
};
static const struct gs_shape kernel_shape = GS_SHAPE(struct gs_rerun_kernel, kernel_fields);

#define RECIPE(member, type, help) GS_FIELD(struct gs_rerun_recipe, member, type, GS_ALWAYS, help)
static const struct gs_field recipe_fields[] = {
    RECIPE(process_index, GS_INTEGER, "The launch's number, as --launch takes it"),
    RECIPE(command, GS_TEXT, "Program; null if the trace does not record it"),
    RECIPE(args, GS_TEXTS, "Its arguments, with REDACTED for secrets"),
    RECIPE(working_dir, GS_TEXT, "Its folder; \".\" if the trace does not record it"),
    RECIPE(env_policy, GS_TEXT, "none, safe or all"),
    RECIPE(captured_env_count, GS_QUANTITY, "Variables that were recorded"),
    RECIPE(emitted_env_count, GS_QUANTITY, "Those that the script sets"),
    RECIPE(redacted_env_count, GS_QUANTITY, "Those left out as secrets"),
    RECIPE(skipped_env_count, GS_QUANTITY, "The rest"),
    RECIPE(redacted_arg_count, GS_QUANTITY, "Arguments that held a secret"),
};
static const struct gs_shape recipe_shape = GS_SHAPE(struct gs_rerun_recipe, recipe_fields);

#define SELECTOR(member, type, help) \
    GS_FIELD(struct gs_rerun_selector, member, type, GS_ALWAYS, help)
static const struct gs_field selector_fields[] = {
    SELECTOR(mode, GS_TEXT, "name-skip"),
    SELECTOR(kernel_name_base, GS_TEXT, "function or demangled"),
    SELECTOR(kernel_name, GS_SYMBOL, "The name to stop at"),
    SELECTOR(launch_skip, GS_QUANTITY, "Kernels of that name that were launched earlier"),
    SELECTOR(launch_count, GS_QUANTITY, "1"),
    SELECTOR(matching_launch_count_before_selected, GS_QUANTITY, "Those that started earlier"),
};
static const struct gs_shape selector_shape = GS_SHAPE(struct gs_rerun_selector, selector_fields);

#define TOOL(member, type, help) GS_FIELD(struct gs_rerun_tool, member, type, GS_ALWAYS, help)
static const struct gs_field tool_fields[] = {
    TOOL(working_dir, GS_TEXT, "Where to run it"),
    TOOL(argv, GS_TEXTS, "The command; <COMMAND> stands for a program that is not recorded"),
    TOOL(export_path, GS_TEXT, "What it writes"),
    TOOL(emitted_env, GS_TEXTS, "Names of the variables that the script sets"),
};
static const struct gs_shape tool_shape = GS_SHAPE(struct gs_rerun_tool, tool_fields);

static const struct gs_field own_tool_fields[] = {
    GS_FIELD(struct gs_rerun_own_tool, argv, GS_TEXTS, GS_ALWAYS, "The command"),
    GS_FIELD(struct gs_rerun_own_tool, available, GS_BOOLEAN, GS_ALWAYS,
             "This version has the verb"),
    GS_FIELD(struct gs_rerun_own_tool, command_line, GS_TEXT, GS_ALWAYS,
             "The argv, quoted for bash"),
};
static const struct gs_shape own_tool_shape = GS_SHAPE(struct gs_rerun_own_tool, own_tool_fields);

#define DATA(...) GS_FIELD(struct gs_rerun, __VA_ARGS__)
static const struct gs_field data_fields[] = {
    DATA(source_event, GS_OBJECT, GS_ALWAYS, "The launch to profile", &kernel_shape),
    DATA(launch_recipe, GS_OBJECT, GS_ALWAYS, "How its program was started", &recipe_shape),
    DATA(selector, GS_OBJECT, GS_ALWAYS, "How the profiler finds it", &selector_shape),
    DATA(tool, GS_TEXT, GS_ALWAYS, "ncu or rocprofv3, and so which of those members is present"),
    DATA(ncu, GS_OBJECT, GS_OPTIONAL, "For NVIDIA", &tool_shape),
    DATA(rocprofv3, GS_OBJECT, GS_OPTIONAL, "For AMD", &tool_shape),
    DATA(kernel_profile, GS_OBJECT, GS_OPTIONAL, "For AMD, gpuscope's own command",
         &own_tool_shape),
    DATA(command_line, GS_TEXT, GS_ALWAYS, "The tool's argv, quoted for bash"),
    DATA(script, GS_TEXT, GS_ALWAYS, "A bash script that runs it, in its folder and environment"),
    DATA(confidence, GS_TEXT, GS_ALWAYS, "high, medium or low"),
    DATA(warnings, GS_TEXTS, GS_ALWAYS, "Why it is not high"),
};
const struct gs_shape gs_rerun_shape = GS_SHAPE(struct gs_rerun, data_fields);
