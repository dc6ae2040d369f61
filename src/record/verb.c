#include <errno.h>

#include "query/flame/flame.h"
#include "record/child.h"
#include "record/cpu/cpu.h"
#include "record/descriptors.h"
#include "record/functions/functions.h"
#include "record/pictures.h"
#include "record/record.h"
#include "record/rocm/rocm.h"
#include "record/run.h"
#include "record/summary.h"
#include "record/telemetry/telemetry.h"

enum {
    STATUS_NOT_EXECUTABLE = 126,
    STATUS_NOT_FOUND = 127,
};

static void check_injection(struct gs_recorder *recorder)
{
    const char *reason = gs_why_not_injectable(recorder->program);

    if (reason)
        gs_recorder_remark(
            recorder, GS_REC_WARNING, GS_REC_KIND_TEXT, "not-injectable", GS_NONE,
            "%s %s, so it loads none of gpuscope's libraries. Only what can be seen "
            "from outside is recorded. For the rest, run a dynamically linked 64-bit "
            "build with your own rights.",
            recorder->call->operands[0], reason);
}

static int record(struct gs_recorder *recorder, struct gs_result *result, struct gs_error *err)
{
    const struct gs_call *call = recorder->call;
    int64_t status;

    for (size_t i = 0; i < call->operand_count; i++)
        gs_recorder_push(recorder, &recorder->command, call->operands[i]);
    if (gs_read_record_options(recorder, err) || gs_plan_folder(recorder, err) ||
        gs_check_pictures(recorder, err) ||
        gs_find_program(call->operands[0], recorder->arena, &recorder->program, err))
        return -1;

    bool is_chosen = gs_log_rank_is_chosen(gs_call_text(call, "ranks"), recorder->rank);

    if (is_chosen) {
        check_injection(recorder);
        if (gs_recorder_prepare_backends(recorder, err) || gs_plan_environment(recorder, err))
            return -1;
    }
    if (gs_call_has(call, "dry-run"))
        return gs_show_plan(recorder, result, err);
    if (is_chosen ? gs_record_program(recorder, &status, err)
                  : gs_run_unrecorded(recorder, &status, err))
        return -1;
    result->exit_status = (int)status;
    if (is_chosen)
        gs_draw_pictures(recorder, result);
    return gs_summarise_recording(recorder, status, result, err);
}

static int run(const struct gs_call *call, struct gs_result *result, struct gs_error *err)
{
    struct gs_recorder recorder;

    gs_fill_closed_streams();
    gs_recorder_init(&recorder, call, &result->arena);

    int rc = record(&recorder, result, err);

    if (rc && gs_error_is(err, "record.cannot-run"))
        result->exit_status =
            err->system_errno == ENOENT ? STATUS_NOT_FOUND : STATUS_NOT_EXECUTABLE;
    gs_recorder_free(&recorder);
    return rc;
}

#define FLAG(...) (&(const struct gs_flag){ __VA_ARGS__ })

static const struct gs_flag *const flags[] = {
    FLAG("output", "PATH",
         "The recording, a folder. %h is the host's name and %p gpuscope's pid. Without it: "
         "PROGRAM.gsrec",
         .letter = 'o'),
    FLAG("force", NULL, "Replace the recording that is there"),
    FLAG("flame", "PATH", "Also draw a flame graph, as SVG"),
    FLAG("folded", "PATH", "Also write folded stacks; - is standard output"),
    FLAG("weight", "WHAT",
         "Of those: gpu, cpu, both or stall. Without it: stall if that is sampled, else all that "
         "was recorded"),
    FLAG("frames", "DETAIL", GS_FLAME_DETAIL_HELP, "standard", .letter = 'p'),
    FLAG("trace", "SOURCES",
         "A comma list of cuda, rocm, opencl, markers, mpi, nccl, omp and telemetry, which are the "
         "default, and locks, alloc and sched. Write default,locks to add one, -mpi to leave one "
         "out, or none"),
    FLAG("no-stacks", NULL,
         "Take no call stack at launches and other calls, which makes them cheaper"),
    GS_CPU_FLAGS,
    &gs_instrument_flag,
    &gs_python_flag,
    FLAG("ranks", "LIST", "Record only these ranks, as in 0,4-7"),
    FLAG("delay", "TIME", "Begin to capture after this long, as in 30s"),
    FLAG("duration", "TIME", "Capture for this long. The program goes on"),
    FLAG("capture-range", "WHEN",
         "Capture only between cudaProfilerStart and Stop or roctxProfilerResume and Pause (api), "
         "inside matching ranges (range:GLOB), or from one SIGUSR2 to the next (signal)"),
    FLAG("last", "TIME", "Keep only this much of the end"),
    FLAG("cuda-graphs", "HOW",
         "Record CUDA graph replays as their nodes, or each as a whole, which costs less. Without "
         "it: nodes"),
    FLAG("stalls", NULL,
         "Sample why kernels stall, by source line and instruction. NVIDIA's then run one at a "
         "time"),
    FLAG("sampling-period", "LENGTH",
         "Between stall samples: min, low, mid, high or max. Without it: low, 1,024 GPU cycles",
         .excludes = "sampling-period-exp"),
    FLAG("sampling-period-exp", "N", "The same as 2^N GPU cycles, from 5 to 31", .integer = true),
    FLAG("show-all-stalls", NULL,
         "In a flame graph of stalls, also show the samples that issued an instruction"),
    &gs_flag_telemetry_period,
    GS_ROCM_FLAGS,
    FLAG("dry-run", NULL, "Print the command with its variables, and run nothing",
         .asks_for_document = true),
    NULL
};

static const struct gs_example examples[] = {
    { "Record a program", "record -o run.gsrec -- ./app" },
    { "From a program to its flame graph", "record --flame app.svg -- ./app" },
    { "What would be run for a thread trace of one AMD kernel",
      "record --att --kernel gemm --iteration 2 --dry-run -- ./app" },
    { "Five seconds of a long run, after it has warmed up",
      "record --delay 30s --duration 5s -- ./app" },
    { "The summary as JSON, on standard error", "record --format json -- ./app" },
    { NULL },
};

const struct gs_verb gs_verb_record = {
    .name = "record",
    .command = "record",
    .summary = "Run a program, and record its CPU and GPU work",
    .description =
        "Needs no rebuild and no root. It follows threads, forks and execs, and leaves a recording "
        "that every timeline verb opens. The program keeps its input, output, signals and exit "
        "status; the summary goes to standard error. Under mpirun or srun, put it before the "
        "program: each rank then writes its own part of one recording.",
    .operand = "PROGRAM",
    .flags = flags,
    .examples = examples,
    .effects = GS_WRITES | GS_EXECUTES,
    .takes_command = true,
    .answers_on_stderr = true,
    .data_shape = &gs_record_data_shape,
    .run = run,
};
