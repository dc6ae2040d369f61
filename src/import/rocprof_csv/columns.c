#include "import/rocprof_csv/columns.h"

#include <string.h>

/* rocprofv3's name first, then those of its earlier versions and of legacy rocprof. */
static const char *const value_names[ROCPROF_VALUE_COUNT] = {
    [ROCPROF_START] = "Start_Timestamp,BeginNs",
    [ROCPROF_END] = "End_Timestamp,EndNs",
    [ROCPROF_PID] = "Process_Id,pid",
    [ROCPROF_THREAD] = "Thread_Id,tid",
    [ROCPROF_CORRELATION] = "Correlation_Id",
    [ROCPROF_DISPATCH] = "Dispatch_Id",
    [ROCPROF_QUEUE] = "Queue_Id",
    [ROCPROF_STREAM] = "Stream_Id",
    [ROCPROF_GRAPH] = "Graph_Exec_Id",
    [ROCPROF_GRAPH_NODE] = "Graph_Node_Id",
    [ROCPROF_LDS] = "LDS_Block_Size,Group_Segment_Size,LDS_Per_Workgroup,lds",
    [ROCPROF_VGPRS] = "VGPR_Count,arch_vgpr,vgpr",
    [ROCPROF_ACCUM_VGPRS] = "Accum_VGPR_Count,accum_vgpr",
    [ROCPROF_BLOCK_X] = "Workgroup_Size_X,Workgroup_Size,wgr",
    [ROCPROF_BLOCK_Y] = "Workgroup_Size_Y",
    [ROCPROF_BLOCK_Z] = "Workgroup_Size_Z",
    [ROCPROF_GRID_X] = "Grid_Size_X,Grid_Size,grd",
    [ROCPROF_GRID_Y] = "Grid_Size_Y",
    [ROCPROF_GRID_Z] = "Grid_Size_Z",
    [ROCPROF_BYTES] = "Allocation_Size,Bytes",
};

static bool has(const struct gs_csv_header *header, const char *names)
{
    return gs_csv_column(header, names) != GS_CSV_NO_COLUMN;
}

static enum rocprof_table table_of(const struct gs_csv_header *header)
{
    if (has(header, "Agent_Type") && has(header, "Logical_Node_Id,Node_Id"))
        return ROCPROF_AGENTS;
    /* Streamed counters have a Timestamp, in ticks of the GPU's clock. */
    if (has(header, "Counter_Name") && has(header, "Counter_Value"))
        return has(header, "Timestamp") ? ROCPROF_UNMODELLED : ROCPROF_COUNTERS;
    if (has(header, "gpu-id") && has(header, "Kernel_Name"))
        return ROCPROF_WIDE_KERNELS;
    if (!has(header, value_names[ROCPROF_START]) || !has(header, value_names[ROCPROF_END]))
        return ROCPROF_NO_TABLE;
    if (has(header, "Function"))
        return ROCPROF_CALLS;
    if (has(header, "Kernel_Name"))
        return ROCPROF_KERNELS;
    if (has(header, "Direction"))
        return ROCPROF_COPIES;
    if (has(header, "Operation") && has(header, "Alloc_Flags"))
        return ROCPROF_SCRATCH;
    if (has(header, "Operation") && has(header, "Allocation_Size"))
        return ROCPROF_ALLOCATIONS;
    return has(header, "Kind") && !has(header, "Kernel_Id") ? ROCPROF_UNMODELLED : ROCPROF_NO_TABLE;
}

const char *rocprof_name_column(enum rocprof_table table)
{
    static const char *const name_columns[ROCPROF_NO_TABLE + 1] = {
        [ROCPROF_CALLS] = "Function",           [ROCPROF_KERNELS] = "Kernel_Name",
        [ROCPROF_WIDE_KERNELS] = "Kernel_Name", [ROCPROF_COUNTERS] = "Kernel_Name",
        [ROCPROF_COPIES] = "Direction",         [ROCPROF_ALLOCATIONS] = "Operation",
        [ROCPROF_SCRATCH] = "Operation",
    };

    return name_columns[table];
}

struct rocprof_columns rocprof_find_columns(const struct gs_csv_header *header)
{
    enum rocprof_table table = table_of(header);
    struct rocprof_columns columns = {
        table,
        .guid = gs_csv_column(header, "Guid"),
        .kind = gs_csv_column(header, "Kind,Domain"),
        .name = gs_csv_column(header, rocprof_name_column(table)),
        .agent = gs_csv_column(header, "Agent_Id,Destination_Agent_Id,gpu-id"),
        .source_agent = gs_csv_column(header, "Source_Agent_Id"),
        .address = gs_csv_column(header, "Address"),
        .duration = gs_csv_column(header, "Duration,DurationNs"),
        .counter_name = gs_csv_column(header, "Counter_Name"),
        .counter_value = gs_csv_column(header, "Counter_Value"),
        .is_flat = has(header, "Grid_Size,grd") && !has(header, "Grid_Size_X"),
    };

    for (size_t i = 0; i < ROCPROF_VALUE_COUNT; i++)
        columns.values[i] = gs_csv_column(header, value_names[i]);
    return columns;
}

bool rocprof_is_counter(const char *column)
{
    const struct gs_csv_header alone = { &column, 1 };

    for (size_t i = 0; i < ROCPROF_VALUE_COUNT; i++) {
        if (has(&alone, value_names[i]))
            return false;
    }
    return *column && !strpbrk(column, " :") &&
           !has(&alone, "Index,Kernel_Name,Kernel_Id,gpu-id,queue-index,scr,Scratch_Per_Workitem,"
                        "sgpr,fbar,wave_size,sig,obj,DispatchNs,CompleteNs,DurationNs");
}
