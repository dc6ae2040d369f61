#include "kernel/ncu/as_workload.h"

#include <math.h>

#include "base/text.h"
#include "base/tuple_set.h"
#include "kernel/ncu/report.h"
#include "kernel/workload/system.h"

#define ATTRIBUTE "device__attribute_"

struct job {
    struct gs_workload *workload;
    const struct gs_ncu_report *report;
    struct gs_tuple_map columns; /* by the address of a metric's name, of which there is one copy */
};

static int64_t product(const int64_t size[3], int64_t factor)
{
    for (size_t axis = 0; axis < 3; axis++) {
        if (factor < 0 || size[axis] < 0 || __builtin_mul_overflow(factor, size[axis], &factor))
            return GS_NONE;
    }
    return factor;
}

static bool add_dispatches(const struct job *job)
{
    struct gs_workload *workload = job->workload;
    struct gs_string_set names = { 0 };
    bool is_done = true;

    for (size_t i = 0; is_done && i < job->report->launches.count; i++) {
        const struct gs_ncu_launch *launch = &job->report->launches.items[i];
        int64_t kernel = gs_string_add(&names, gs_slice_of(launch->name));
        double duration = gs_ncu_number(launch, GS_NCU_DURATION);
        bool is_timed = duration >= 0 && duration < 0x1p53;
        struct gs_dispatch dispatch = {
            .kernel = (size_t)kernel,
            .id = (int64_t)i,
            .gpu = launch->device,
            .start_ns = is_timed ? 0 : GS_NONE,
            .end_ns = is_timed ? llround(duration) : GS_NONE,
            .duration_ns = is_timed ? duration : NAN,
            .grid_size = product(launch->grid, product(launch->block, 1)),
            .workgroup_size = product(launch->block, 1),
            .lds_bytes = gs_ncu_count(gs_ncu_number(launch, "launch__shared_mem_per_block")),
            .scratch_bytes = GS_NONE,
            .vgprs = gs_ncu_count(gs_ncu_number(launch, "launch__registers_per_thread")),
            .accum_vgprs = GS_NONE,
            .sgprs = GS_NONE,
        };

        is_done =
            kernel >= 0 && gs_vector_push(&workload->dispatches, dispatch) &&
            ((size_t)kernel < workload->kernels.count ||
             gs_vector_push(&workload->kernels, gs_arena_text(&workload->arena, launch->name)));
    }
    gs_string_set_free(&names);
    return is_done;
}

/* -1 when memory runs out. */
static int64_t add_column(const struct job *job, const char *metric)
{
    struct gs_workload *workload = job->workload;
    struct gs_counter_table *table = &workload->tables.items[0];
    char *name = gs_arena_text(&workload->arena, metric), key[GS_COUNTER_KEY_BYTES];

    for (char *dot = name; dot && (dot = strchr(dot, '.'));)
        *dot = '_';

    int64_t number =
        name ? gs_string_add(&table->names, gs_counter_key(gs_slice_of(name), key)) : -1;

    if (number != (int64_t)table->counters.count)
        return number;

    double *values = gs_arena_new(&workload->arena, double, workload->dispatches.count);

    if (!values || !gs_vector_push(&table->counters, (struct gs_counter){ name, values }))
        return -1;
    workload_fill_with_nan(values, workload->dispatches.count);
    return number;
}

static bool set_value(struct job *job, const char *metric, size_t dispatch, double value)
{
    int64_t *column = gs_tuple_map_at(&job->columns, &(int64_t){ (intptr_t)metric }, GS_NONE);

    if (column && *column == GS_NONE)
        *column = add_column(job, metric);
    if (!column || *column < 0)
        return false;

    struct gs_counter *counter = &job->workload->tables.items[0].counters.items[*column];

    counter->present += isnan(counter->values[dispatch]) != 0;
    ((double *)counter->values)[dispatch] = value;
    return true;
}

static bool add_counters(struct job *job)
{
    if (!gs_vector_push(&job->workload->tables, (struct gs_counter_table){ WORKLOAD_JOINED }))
        return false;
    for (size_t i = 0; i < job->report->launches.count; i++) {
        const struct gs_ncu_launch *launch = &job->report->launches.items[i];
        double duration = job->workload->dispatches.items[i].duration_ns;

        if (!isnan(duration) && !(set_value(job, "Start_Timestamp", i, 0) &&
                                  set_value(job, "End_Timestamp", i, duration)))
            return false;
        for (size_t j = 0; j < launch->metrics.count; j++) {
            const struct gs_ncu_metric *metric = &launch->metrics.items[j];

            if (!isnan(metric->number) && !set_value(job, metric->name, i, metric->number))
                return false;
        }
    }
    return true;
}

static void add_facts(const struct job *job)
{
    struct gs_workload *workload = job->workload;
    const struct gs_ncu_launch *launch = &job->report->launches.items[0];
    const struct gs_ncu_metric *model = gs_ncu_metric(launch, ATTRIBUTE "display_name");
    const char *series = gs_ncu_architecture(launch, &workload->arena);
    double sms = gs_ncu_number(launch, ATTRIBUTE "multiprocessor_count");

    if (model && model->text)
        workload_set_fact(workload, "gpu_model", gs_slice_of(model->text), NAN);
    workload_set_fact(workload, "gpu_arch", gs_slice_of(GS_NCU_ARCH), NAN);
    if (series)
        workload_set_fact(workload, "gpu_series", gs_slice_of(series), NAN);
    workload_set_number(workload, "sm_per_gpu",
                        isnan(sms) ? gs_ncu_number(launch, "launch__sm_count") : sms);
    workload_set_number(workload, "max_sclk", gs_ncu_number(launch, ATTRIBUTE "clock_rate") / 1000);
    workload_set_number(workload, "max_mclk",
                        gs_ncu_number(launch, ATTRIBUTE "memory_clock_rate") / 1000);
    workload_set_number(workload, "gpu_l2",
                        gs_ncu_number(launch, ATTRIBUTE "l2_cache_size") / 1024);
}

static int fill(struct job *job, struct gs_error *err)
{
    struct gs_workload *workload = job->workload;

    if (!job->report->launches.count) {
        gs_error_set(err, 0, "input.no-counters", "%s has no kernel launch", workload->path);
        return gs_hint(err, "Check ncu's kernel filters, and that it does not profile whole ranges "
                            "or graphs.");
    }
    workload->arch = GS_NCU_ARCH;
    workload->layout = "ncu";
    workload->system_file = workload->path;
    workload->pass_count = 1;
    add_facts(job);
    for (size_t i = 0; i < job->report->quality.count; i++) {
        struct gs_quality note = job->report->quality.items[i];

        note.message = gs_arena_text(&workload->arena, note.message);
        workload->arena.failed |= !gs_vector_push(&workload->quality, note);
    }
    return add_dispatches(job) && add_counters(job) && !workload->arena.failed
               ? 0
               : gs_fail_memory(err);
}

int gs_ncu_fill_workload(struct gs_workload *workload, const struct gs_context *context,
                         struct gs_error *err)
{
    struct gs_ncu_report *report;

    if (gs_ncu_open(workload->path, GS_NCU_NO_DETAIL, context, &report, err))
        return -1;

    struct job job = { workload, report, .columns.keys.width = 1 };
    int rc = fill(&job, err);

    gs_tuple_map_free(&job.columns);
    gs_ncu_free(report);
    return rc;
}
