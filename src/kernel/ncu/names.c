/* The labels and units under which Nsight Compute's pages show metrics. */
#include <math.h>
#include <strings.h>

#include "base/text.h"
#include "kernel/ncu/readers.h"

#define ELAPSED ".avg.pct_of_peak_sustained_elapsed"
#define ACTIVE ".avg.pct_of_peak_sustained_active"

struct known {
    const char *labels; /* a comma list, newest first */
    const char *metric, *unit;
};

/* From the section headers of reports of 2020.3 to 2025.3. */
static const struct known known[] = {
    { "Duration", GS_NCU_DURATION, "ns" },
    { "Compute (SM) Throughput,Compute (SM) [%],SM [%],SOL SM", GS_NCU_COMPUTE, "%" },
    { "Memory Throughput,Memory [%],SOL Memory", GS_NCU_MEMORY, "%" },
    { "DRAM Throughput,SOL DRAM", "gpu__dram_throughput" ELAPSED, "%" },
    { "L1/TEX Cache Throughput,SOL L1/TEX Cache", "l1tex__throughput" ACTIVE, "%" },
    { "L2 Cache Throughput,SOL L2 Cache", "lts__throughput" ELAPSED, "%" },
    { "Elapsed Cycles", "gpc__cycles_elapsed.max", "cycle" },
    { "SM Active Cycles", "sm__cycles_active.avg", "cycle" },
    { "SM Frequency", "gpc__cycles_elapsed.avg.per_second", "hz" },
    { "DRAM Frequency", "dram__cycles_elapsed.avg.per_second", "hz" },
    { "Executed Ipc Elapsed", "sm__inst_executed.avg.per_cycle_elapsed", "inst/cycle" },
    { "Executed Ipc Active", "sm__inst_executed.avg.per_cycle_active", "inst/cycle" },
    { "Issued Ipc Active", "sm__inst_issued.avg.per_cycle_active", "inst/cycle" },
    { "SM Busy", "sm__instruction_throughput" ACTIVE, "%" },
    { "Issue Slots Busy", "sm__inst_issued" ACTIVE, "%" },
    { "Memory Throughput", "dram__bytes.sum.per_second", "byte/s" },
    { "Mem Busy", "gpu__compute_memory_access_throughput" ELAPSED, "%" },
    { "Max Bandwidth", "gpu__compute_memory_request_throughput" ELAPSED, "%" },
    { "Mem Pipes Busy", "sm__memory_throughput" ELAPSED, "%" },
    { "L1/TEX Hit Rate", "l1tex__t_sector_hit_rate.pct", "%" },
    { "L2 Hit Rate", "lts__t_sector_hit_rate.pct", "%" },
    { "Local Memory Spilling Requests", "derived__local_spilling_requests", NULL },
    { "Active Warps Per Scheduler", "smsp__warps_active.avg.per_cycle_active", "warp" },
    { "Eligible Warps Per Scheduler", "smsp__warps_eligible.avg.per_cycle_active", "warp" },
    { "Issued Warp Per Scheduler", "smsp__issue_active.avg.per_cycle_active", NULL },
    { "One or More Eligible", "smsp__issue_active" ACTIVE, "%" },
    { "No Eligible", "smsp__issue_inst0" ACTIVE, "%" },
    { "Warp Cycles Per Issued Instruction", "smsp__average_warp_latency_per_inst_issued.ratio",
      "cycle" },
    { "Warp Cycles Per Executed Instruction", "smsp__average_warps_active_per_inst_executed.ratio",
      "cycle" },
    { "Avg. Active Threads Per Warp", "smsp__thread_inst_executed_per_inst_executed.ratio", NULL },
    { "Avg. Not Predicated Off Threads Per Warp",
      "smsp__thread_inst_executed_pred_on_per_inst_executed.ratio", NULL },
    { "Executed Instructions", "smsp__inst_executed.sum", "inst" },
    { "Issued Instructions", "smsp__inst_issued.sum", "inst" },
    { "Avg. Executed Instructions Per Scheduler", "smsp__inst_executed.avg", "inst" },
    { "Avg. Issued Instructions Per Scheduler", "smsp__inst_issued.avg", "inst" },
    { "Branch Instructions", "smsp__inst_executed_op_branch.sum", "inst" },
    { "Branch Efficiency", "smsp__sass_average_branch_targets_threads_uniform.pct", "%" },
    { "Avg. Divergent Branches", "smsp__sass_branch_targets_threads_divergent.avg", NULL },
    { "Grid Size", "launch__grid_size", NULL },
    { "Block Size", "launch__block_size", NULL },
    { "Threads", "launch__thread_count", "thread" },
    { "# SMs", "launch__sm_count", "SM" },
    { "Waves Per SM", "launch__waves_per_multiprocessor", NULL },
    { "Registers Per Thread", "launch__registers_per_thread", "register/thread" },
    { "Function Cache Configuration", "launch__func_cache_config", NULL },
    { "Shared Memory Configuration Size", "launch__shared_mem_config_size", "byte" },
    { "Static Shared Memory Per Block", "launch__shared_mem_per_block_static", "byte/block" },
    { "Dynamic Shared Memory Per Block", "launch__shared_mem_per_block_dynamic", "byte/block" },
    { "Driver Shared Memory Per Block", "launch__shared_mem_per_block_driver", "byte/block" },
    { "Theoretical Occupancy", "sm__maximum_warps_per_active_cycle_pct", "%" },
    { "Achieved Occupancy", GS_NCU_OCCUPANCY, "%" },
    { "Theoretical Active Warps per SM", "sm__maximum_warps_avg_per_active_cycle", "warp" },
    { "Achieved Active Warps Per SM", "sm__warps_active.avg.per_cycle_active", "warp" },
    { "Block Limit Registers", "launch__occupancy_limit_registers", "block" },
    { "Block Limit Shared Mem", "launch__occupancy_limit_shared_mem", "block" },
    { "Block Limit Warps", "launch__occupancy_limit_warps", "block" },
    { "Block Limit SM", "launch__occupancy_limit_blocks", "block" },
    { "Block Limit Barriers", "launch__occupancy_limit_barriers", "block" },
};

/* The first that matches applies. */
static const struct {
    const char *glob, *unit;
} patterns[] = {
    { "*:*", NULL },
    { "*.pct*", "%" },
    { "gpu__time_*", "ns" },
    { "*cycles_*.per_second", "hz" },
    { "*_bytes*.per_second", "byte/s" },
    { "*_bytes*.peak_sustained", "byte/cycle" },
    { "*.???.*", NULL },
    { "*_per_*.ratio", NULL },
    { "*_bytes*.???", "byte" },
    { "*_sectors*.???", "sector" },
    { "*_cycles*.???", "cycle" },
    { "*inst_executed*.???", "inst" },
    { "launch__shared_mem_per_block*", "byte/block" },
};

static bool is_same(const char *a, const char *b)
{
    return strcasecmp(a ? a : "", b ? b : "") == 0;
}

const char *ncu_labelled_metric(struct gs_slice label, const char *base_unit)
{
    for (size_t i = 0; i < GS_COUNT(known); i++) {
        if (is_same(known[i].unit, base_unit) && gs_is_one_of(label, known[i].labels))
            return known[i].metric;
    }
    return NULL;
}

const char *ncu_unit_of(const char *metric)
{
    for (size_t i = 0; i < GS_COUNT(known); i++) {
        if (strcmp(known[i].metric, metric) == 0)
            return known[i].unit;
    }
    for (size_t i = 0; i < GS_COUNT(patterns); i++) {
        if (gs_glob_matches(patterns[i].glob, metric))
            return patterns[i].unit;
    }
    return NULL;
}

/* One side of a unit without its prefix, with "s" for any time. */
static struct gs_slice unprefixed(struct gs_slice word, double *scale)
{
    static const char letters[] = "numKMGTP";
    static const double scales[] = { 1e-9, 1e-6, 1e-3, 1e3, 1e6, 1e9, 1e12, 1e15 };
    const char *letter = word.size > 1 && *word.data ? strchr(letters, *word.data) : NULL;
    struct gs_slice rest = letter ? (struct gs_slice){ word.data + 1, word.size - 1 } : word;

    *scale = 1;
    if (letter && gs_is_one_of(rest, "s,second,byte,hz")) {
        *scale = scales[letter - letters];
        word = rest;
    }
    return gs_slice_is(word, "second") ? gs_slice_of("s") : word;
}

const char *ncu_base_unit(struct gs_ncu_report *report, struct gs_slice unit, double *scale)
{
    const char *slash = unit.size ? memchr(unit.data, '/', unit.size) : NULL;
    size_t size = slash ? (size_t)(slash - unit.data) : unit.size;
    struct gs_slice above = unprefixed((struct gs_slice){ unit.data, size }, scale);
    struct gs_buffer text = { 0 };
    double divisor;

    if (!slash && gs_slice_is(above, "s")) {
        *scale = round(*scale * 1e9);
        return "ns";
    }
    if (!slash)
        return ncu_text(report, above);

    struct gs_slice below =
        unprefixed((struct gs_slice){ slash + 1, unit.size - size - 1 }, &divisor);

    /* ncu divides by the prefix of a size even below the line: 3916 %/byte reads 3.92 %/Kbyte. */
    *scale *= divisor < 1 ? round(1 / divisor) : divisor;
    if (gs_slice_is(above, "cycle") && gs_slice_is(below, "s"))
        return "hz";
    gs_buffer_add(&text, above.data, above.size);
    gs_buffer_add_char(&text, '/');
    gs_buffer_add(&text, below.data, below.size);
    report->arena.failed |= text.failed;

    const char *base = ncu_text(report, (struct gs_slice){ text.data, text.size });

    gs_buffer_free(&text);
    return base;
}
