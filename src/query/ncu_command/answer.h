/* The data of ncu-command. */
#ifndef GS_QUERY_NCU_COMMAND_ANSWER_H
#define GS_QUERY_NCU_COMMAND_ANSWER_H

#include "result/shape.h"

struct gs_rerun_kernel {
    const char *row_id, *short_name, *demangled_name;
    int64_t start_ns, end_ns, duration_ns, process_id, device_id, context_id, stream_id;
    struct gs_list grid, block;
    int64_t static_shared_memory, dynamic_shared_memory, correlation_id, global_pid;
    int64_t graph_id, graph_node_id;
};

struct gs_rerun_recipe {
    int64_t process_index;
    const char *command;
    struct gs_list args;
    const char *working_dir, *env_policy;
    int64_t captured_env_count, emitted_env_count, redacted_env_count, skipped_env_count;
    int64_t redacted_arg_count;
};

struct gs_rerun_selector {
    const char *mode, *kernel_name_base, *kernel_name;
    int64_t launch_skip, launch_count, matching_launch_count_before_selected;
};

struct gs_rerun_tool {
    const char *working_dir;
    struct gs_list argv;
    const char *export_path;
    struct gs_list emitted_env;
};

struct gs_rerun_own_tool {
    struct gs_list argv;
    int64_t available;
    const char *command_line;
};

struct gs_rerun {
    const struct gs_rerun_kernel *source_event;
    const struct gs_rerun_recipe *launch_recipe;
    const struct gs_rerun_selector *selector;
    const char *tool;
    const struct gs_rerun_tool *ncu, *rocprofv3;
    const struct gs_rerun_own_tool *kernel_profile;
    const char *command_line, *script, *confidence;
    struct gs_list warnings;
};

extern const struct gs_shape gs_rerun_shape;

#endif
