/* Counts the launches that the profiler will see before the chosen one. Nsight Compute counts a
 * short name over all that it starts; rocprofv3 counts a whole name, by process and GPU. */
#include <inttypes.h>

#include "base/text.h"
#include "query/common/scan.h"
#include "query/ncu_command/plan.h"

struct counts {
    GS_WORKER_ALIGNED int64_t started_earlier, launched_earlier;
    bool lacks_calls, is_shared; /* with another process, or on AMD another GPU */
};

struct job {
    const struct gs_plan *plan;
    bool *label_matches, *lane_is_rerun;
    int64_t start, row, call;
    struct counts *workers;
};

static int64_t name_of(const struct gs_plan *plan, const struct gs_label *label)
{
    return plan->is_amd ? label->name : gs_or(label->short_name, label->name);
}

static bool count_block(void *user, size_t worker, const struct gs_selection *selection)
{
    const struct job *job = user;
    const struct gs_plan *plan = job->plan;
    struct counts *counts = &job->workers[worker];
    struct gs_cursor lanes = gs_cursor_on(selection->table, GS_COL_LANE);
    struct gs_cursor starts = gs_cursor_on(selection->table, GS_COL_START);
    struct gs_cursor rows = gs_cursor_on(selection->table, GS_COL_ROW);
    struct gs_cursor calls = gs_cursor_on(&plan->query->links->of[GS_KERNEL], GS_COL_CALL);
    int64_t label[GS_BLOCK_ROWS];

    gs_selection_read(selection, selection->table, GS_COL_LABEL, label);
    for (size_t i = 0; i < selection->count; i++) {
        int64_t at = gs_selection_position(selection, i);

        if (!job->label_matches[label[i]] || !job->lane_is_rerun[gs_cursor_get(&lanes, at)])
            continue;

        const struct gs_lane *lane = &plan->query->trace->lanes.items[gs_cursor_get(&lanes, at)];
        int64_t start = gs_cursor_get(&starts, at), call = gs_cursor_get(&calls, at);
        bool is_earlier =
            start != job->start ? start < job->start : gs_cursor_get(&rows, at) < job->row;
        bool is_foreign = plan->is_amd ? lane->device_index != plan->lane->device_index
                                       : lane->place.process != plan->lane->place.process;

        counts->is_shared |= is_foreign;
        if (is_foreign && plan->is_amd)
            continue;
        counts->lacks_calls |= call == GS_NONE;
        counts->started_earlier += is_earlier;
        counts->launched_earlier += call != job->call ? call < job->call : is_earlier;
    }
    return true;
}

/* The script repeats one launch: a file's only one with its children, or else just this process. */
static void choose_events(struct job *job)
{
    const struct gs_plan *plan = job->plan;
    const struct gs_trace *trace = plan->query->trace;
    const struct gs_process *own = gs_lane_process(trace, plan->lane);
    int64_t name = name_of(plan, gs_event_label(trace, plan->kernel));

    for (size_t i = 0; i < trace->label_count; i++)
        job->label_matches[i] = name_of(plan, gs_trace_label(trace, (int64_t)i)) == name;
    for (size_t i = 0; i < trace->lanes.count; i++) {
        const struct gs_process *other = gs_lane_process(trace, &trace->lanes.items[i]);

        job->lane_is_rerun[i] =
            other == own || (plan->launch_count <= 1 && other->file == own->file);
    }
}

static int count_namesakes(const struct gs_plan *plan, struct counts *total, struct gs_error *err)
{
    const struct gs_query *query = plan->query;
    const struct gs_filter kernels = { GS_KIND(GS_KERNEL), .from = -GS_TIME_LIMIT,
                                       .to = GS_TIME_LIMIT };
    struct job job = {
        plan,
        gs_arena_new(query->arena, bool, query->trace->label_count),
        gs_arena_new(query->arena, bool, query->trace->lanes.count),
        gs_event_get(plan->kernel, GS_COL_START),
        gs_event_get(plan->kernel, GS_COL_ROW),
        gs_link_get(query->trace, query->links, plan->kernel, GS_COL_CALL),
        gs_worker_array(query->context, sizeof(*job.workers)),
    };
    int rc = job.label_matches && job.lane_is_rerun && job.workers ? 0 : gs_fail_memory(err);

    if (!rc) {
        choose_events(&job);
        rc = gs_scan_events(query, &kernels, count_block, &job, err);
    }
    for (size_t i = 0; !rc && i < query->context->threads; i++) {
        total->started_earlier += job.workers[i].started_earlier;
        total->launched_earlier += job.workers[i].launched_earlier;
        total->lacks_calls |= job.workers[i].lacks_calls;
        total->is_shared |= job.workers[i].is_shared;
    }
    free(job.workers);
    return rc;
}

static bool was_started_by_program(const struct gs_trace *trace)
{
    for (size_t i = 0; i < trace->label_count; i++) {
        const struct gs_label *label = gs_trace_label(trace, (int64_t)i);

        if (label->kind == GS_CALL && strstr(gs_label_name(trace, (int64_t)i), "ProfilerStart"))
            return true;
    }
    return false;
}

static void warn_of_unseen_launches(struct gs_plan *plan)
{
    const struct gs_trace *trace = plan->query->trace;
    struct gs_event call = gs_event_at(
        trace, GS_CALL, gs_link_get(trace, plan->query->links, plan->kernel, GS_COL_CALL));
    int64_t first_replay = trace->events[GS_GRAPH].header.row_count
                               ? gs_table_block_span(&trace->events[GS_GRAPH], 0).start
                               : INT64_MAX;

    if (gs_or(gs_event_get(plan->kernel, GS_COL_GRAPH), 0) ||
        gs_or(gs_event_get(plan->kernel, GS_COL_GRAPH_NODE), 0) ||
        (call.position != GS_NONE && gs_event_label(trace, call)->flags & GS_LABEL_GRAPH_LAUNCH))
        gs_plan_warn(
            plan, GS_CONFIDENCE_MEDIUM,
            plan->is_amd
                ? "The kernel ran in a HIP graph, whose nodes may be counted in another order."
                : "The kernel ran in a CUDA graph, whose nodes may be counted in another order.");
    if (first_replay < gs_event_get(plan->kernel, GS_COL_START))
        gs_plan_warn(plan, GS_CONFIDENCE_MEDIUM,
                     "Earlier graph replays were recorded whole. Any launches of this kernel "
                     "inside them are not counted.");
    if (!plan->launch || plan->description->starts_late || was_started_by_program(trace))
        gs_plan_warn(plan, GS_CONFIDENCE_MEDIUM,
                     "Launches are counted from the start of the trace. If it began after the "
                     "program, the profiler will stop at an earlier one.");
}

int gs_plan_selector(struct gs_plan *plan, struct gs_error *err)
{
    const struct gs_trace *trace = plan->query->trace;
    const struct gs_label *label = gs_event_label(trace, plan->kernel);
    struct counts counts = { 0 };

    plan->kernel_name = gs_trace_string(trace, name_of(plan, label));
    if (!plan->kernel_name || !plan->kernel_name[0] || plan->kernel_name[0] == '<') {
        gs_error_set(err, 0, "nsys.query.ncu-command-kernel-name-missing", "%s has no name in %s",
                     plan->query->call->operands[0], plan->query->input->source_path);
        return gs_hint(err, "A profiler finds a launch by its name. Choose another kernel.");
    }
    /* A kernel without a short name has its whole name there. */
    plan->name_base =
        plan->is_amd || (strpbrk(plan->kernel_name, "(<") && label->name == name_of(plan, label))
            ? "demangled"
            : "function";
    if (count_namesakes(plan, &counts, err))
        return -1;
    /* Streams can start kernels out of order. Between processes neither order will repeat. */
    bool goes_by_calls = !counts.lacks_calls && (plan->is_amd || !counts.is_shared);

    plan->started_earlier = counts.started_earlier;
    plan->skip = goes_by_calls ? counts.launched_earlier : counts.started_earlier;
    if (counts.is_shared)
        gs_plan_warn(plan, GS_CONFIDENCE_MEDIUM,
                     plan->is_amd
                         ? "Other GPUs or processes run this kernel too. Each counts for "
                           "itself, so a launch of each will be profiled."
                         : "Several processes launch a kernel of this name. They are counted "
                           "together, and their order may differ in another run.");
    warn_of_unseen_launches(plan);
    return 0;
}
