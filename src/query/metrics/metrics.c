/* The verbs `metrics` and `telemetry`: their flags, and which type answers. */
#include "query/metrics/metrics.h"

#include <stdio.h>

#include "base/text.h"
#include "query/timeline_verbs.h"

static const struct type {
    const char *name, *aliases;
    int (*answer)(struct gs_metrics *metrics, int64_t *matched, struct gs_error *err);
    const struct gs_shape *shape;
    enum gs_capability capability;
    const char *evidence, *how_to_record;
} types[GS_METRICS_TYPE_COUNT] = {
    [GS_METRICS_GPU] = { "gpu", "", gs_metrics_counters, &gs_counters_shape, GS_HAS_GPU_METRICS,
                         "GPU counters (GPU_METRICS, from nsys profile --gpu-metrics-devices=all)",
                         "On AMD, record them with rocprof-sys-run and ROCPROFSYS_USE_AMD_SMI=ON, "
                         "or for each kernel with rocprofv3 --pmc." },
    [GS_METRICS_NIC] = { "nic", "network", gs_metrics_counters, &gs_counters_shape,
                         GS_HAS_NIC_METRICS,
                         "network counters (NET_NIC_METRIC, from nsys profile --nic-metrics)",
                         "Record it again with that option. Network counters of other profilers "
                         "are in `gpuscope telemetry`." },
    [GS_METRICS_TELEMETRY] = { "telemetry", "counters", gs_metrics_counters, &gs_counters_shape,
                               GS_HAS_COUNTERS, "counters over time",
                               "Record them with gpuscope record, with rocprof-sys-run and "
                               "ROCPROFSYS_USE_AMD_SMI=ON, or "
                               "with nsys profile --gpu-metrics-devices=all." },
    [GS_METRICS_SAMPLING] = { "cpu-sampling", "cpu_sampling,cpu-ip,cpu_ip", gs_metrics_sampling,
                              &gs_sampling_shape, GS_HAS_COMPOSITE_EVENTS,
                              "CPU samples (COMPOSITE_EVENTS, from nsys profile --sample)",
                              "Record it with --sample=process-tree, with gpuscope record, or on "
                              "AMD with "
                              "rocprof-sys-sample." },
    [GS_METRICS_SCHED] = { "cpu-sched", "cpu_sched,sched", gs_metrics_sched, &gs_sched_shape,
                           GS_HAS_SCHED_EVENTS,
                           "thread switches (SCHED_EVENTS, from nsys profile --cpuctxsw)",
                           "Record it with --cpuctxsw=process-tree, or with gpuscope record "
                           "--trace default,sched." },
};

int gs_metrics_refuse_missing(const struct gs_metrics *metrics, struct gs_error *err)
{
    const struct type *type = &types[metrics->type];
    struct gs_buffer others = { 0 };
    char code[sizeof(err->code)];

    for (const struct type *other = types; other < types + GS_METRICS_TYPE_COUNT; other++) {
        if (other != type && gs_trace_has(metrics->query->trace, other->capability))
            gs_buffer_printf(&others, "%s%s", others.size ? ", " : "", other->name);
    }
    snprintf(code, sizeof(code), "nsys.query.metrics-%s-table-missing", type->name);
    gs_error_set(err, 0, code, "%s has no %s", metrics->query->input->source_path, type->evidence);
    if (others.size)
        gs_error_set_hint(err, "%s This trace has these for `gpuscope metrics --type`: %s.",
                          type->how_to_record, gs_buffer_text(&others));
    else
        gs_error_set_hint(err, "%s `gpuscope summary` lists what the trace has.",
                          type->how_to_record);
    gs_buffer_free(&others);
    return -1;
}

static int parse_type(const char *word, struct gs_metrics *metrics, struct gs_error *err)
{
    struct gs_suggestion suggestion = { gs_slice_of(word) };

    for (enum gs_metrics_type type = 0; type < GS_METRICS_TYPE_COUNT; type++) {
        if (*word && (gs_is_one_of(suggestion.typed, types[type].name) ||
                      gs_is_one_of(suggestion.typed, types[type].aliases))) {
            metrics->type = type;
            metrics->type_name = types[type].name;
            return 0;
        }
        gs_suggestion_offer(&suggestion, types[type].name);
    }
    gs_error_set(err, 0, "nsys.command.metrics-unknown-source",
                 "there is no --type '%s' of metrics", word);
    /* By its letters alone, "cpu" is nearest to gpu. */
    if (gs_starts_with(word, "cpu") && suggestion.best == types[GS_METRICS_GPU].name)
        suggestion.best = types[GS_METRICS_SAMPLING].name;
    gs_hint_choices(err, suggestion.best, "gpu, nic, telemetry, cpu-sampling, cpu-sched");
    return -1;
}

static int check_flags(const struct gs_call *call, const struct gs_metrics *metrics,
                       struct gs_error *err)
{
    enum {
        CPU = 1 << GS_METRICS_SAMPLING | 1 << GS_METRICS_SCHED,
        SAMPLING = 1 << GS_METRICS_SAMPLING,
        NIC = 1 << GS_METRICS_NIC,
    };
    static const struct {
        const char *flag;
        int refused_by;
        const char *conflict, *hint;
    } rules[] = {
        { "group-by", ~CPU, "cpu", "Leave it out, or give a CPU type." },
        { "cpu", ~CPU, "cpu", "Leave it out, or give a CPU type." },
        { "tid", ~CPU, "cpu", "Leave it out, or give a CPU type." },
        { "name", ~CPU, "cpu", "Choose counters with --counter." },
        { "name", CPU & ~SAMPLING, "name", "Choose a thread with --tid, or a CPU with --cpu." },
        { "counter", CPU, "counter", "For cpu-sampling, --name matches symbols." },
        { "device", CPU | NIC, "device", "Leave it out." },
        { "process", NIC, "process", "An adapter's counters belong to no process." },
        { "rank", NIC, "process", "An adapter's counters belong to no process." },
    };

    for (size_t i = 0; i < GS_COUNT(rules); i++) {
        char code[sizeof(err->code)];

        if (!(rules[i].refused_by & 1 << metrics->type) || !gs_call_has(call, rules[i].flag))
            continue;
        snprintf(code, sizeof(code), "nsys.command.metrics-%s-flag-conflict", rules[i].conflict);
        gs_error_set(err, 0, code, "--type %s does not take --%s", metrics->type_name,
                     rules[i].flag);
        return gs_hint(err, "%s", rules[i].hint);
    }
    if (!gs_call_has(call, "bucket") || !gs_call_has(call, "sort"))
        return 0;
    gs_error_set(err, 0, "nsys.query.metrics-sort-bucket-conflict",
                 "--sort does not go with --bucket");
    return gs_hint(err, "Buckets come in time order. Leave out one of the two.");
}

static int answer(const struct gs_call *call, const char *type, struct gs_result *result,
                  struct gs_error *err)
{
    struct gs_metrics *metrics = gs_arena_new(&result->arena, struct gs_metrics, 1);
    int64_t matched = 0;

    gs_query_name_contract(result);
    if (!metrics)
        return gs_fail_memory(err);
    if (parse_type(type, metrics, err) || check_flags(call, metrics, err) ||
        gs_query_open(call, result, &metrics->query, err) ||
        gs_query_limit(metrics->query, &metrics->limit, err) ||
        gs_buckets_parse(metrics->query, &metrics->buckets, err) ||
        gs_filter_parse(metrics->query, 0, &metrics->filter, err))
        return -1;
    metrics->filter.kinds =
        GS_KIND(metrics->type < GS_METRICS_SAMPLING ? GS_COUNTER : GS_CPU_SAMPLE);
    metrics->buckets.anchor = metrics->filter.has_window && metrics->type != GS_METRICS_SCHED
                                  ? metrics->filter.from
                                  : gs_or(metrics->query->span.start, 0);
    result->data_shape = types[metrics->type].shape;

    int rc = types[metrics->type].answer(metrics, &matched, err);

    gs_string_set_free(&metrics->keys);
    return rc ? -1 : gs_filter_report(metrics->query, &metrics->filter, matched, err);
}

static int run_metrics(const struct gs_call *call, struct gs_result *result, struct gs_error *err)
{
    return answer(call, gs_call_text(call, "type"), result, err);
}

static int run_telemetry(const struct gs_call *call, struct gs_result *result, struct gs_error *err)
{
    return answer(call, types[GS_METRICS_TELEMETRY].name, result, err);
}

static const struct gs_flag type_flag = { "type", "TYPE",
                                          "gpu, nic, telemetry, cpu-sampling or cpu-sched", "gpu" };
static const struct gs_flag bucket_flag = { "bucket", "TIME",
                                            "Give a series over time, in buckets such as 10ms" };
static const struct gs_flag counter_flag = { "counter", "GLOB", "Keep the counters of that name" };
static const struct gs_flag group_flag = {
    "group-by", "AXIS",
    "For cpu-sampling: symbol, line, module, tid, cpu or stack. For cpu-sched: tid, cpu or state"
};
static const struct gs_flag name_flag = {
    "name", "GLOB", "For cpu-sampling: keep these symbols or modules, or stacks with such a frame"
};
static const struct gs_flag cpu_flag = { "cpu", "N", "Keep one CPU", .integer = true };
static const struct gs_flag tid_flag = { "tid", "ID", "Keep one thread, by its global_tid or tid",
                                         .integer = true };
static const struct gs_flag sort_flag = {
    "sort", "KEYS",
    "Counters: name, samples, mean, min, max, p50, p95, p99. cpu-sampling: samples, key, symbol, "
    "module. cpu-sched: on_cpu, off_cpu, ctx_switches, avg_quantum, observed_span"
};
static const struct gs_flag counter_sort_flag = {
    "sort", "KEYS", "A comma list of name, device, samples, mean, min, max, p50, p95 and p99"
};

static const struct gs_flag *const metrics_flags[] = {
    &type_flag, &bucket_flag, &counter_flag,         &group_flag,    &name_flag, &cpu_flag,
    &tid_flag,  &sort_flag,   GS_LIMIT_FLAG("1000"), GS_SCOPE_FLAGS, NULL,
};

static const struct gs_example metrics_examples[] = {
    { "How busy the SMs were, over time",
      "metrics trace.sqlite --counter 'SMs Active*' --bucket 5ms" },
    { "Where the CPU spent its time", "metrics trace.sqlite --type cpu-sampling" },
    { "How long each thread ran and waited", "metrics trace.sqlite --type cpu-sched" },
    { NULL },
};

const struct gs_verb gs_verb_metrics = {
    .name = "metrics",
    .command = "nsys.metrics",
    .summary = "Sampled data: GPU and network counters, CPU samples and scheduling",
    .description = "Gives statistics of each counter, the functions or threads that samples fell "
                   "in, or the time that threads spent on and off CPUs. With --bucket it gives a "
                   "series over time instead. Check the coverage before you trust a figure.",
    .input = "TRACE",
    .flags = metrics_flags,
    .examples = metrics_examples,
    .effects = GS_READS,
    .data_shape = &gs_counters_shape,
    .other_shapes = (const struct gs_shape *const[]){ &gs_sampling_shape, &gs_sched_shape, NULL },
    .run = run_metrics,
};

static const struct gs_flag *const telemetry_flags[] = {
    &bucket_flag, &counter_flag, &counter_sort_flag, GS_LIMIT_FLAG("1000"), GS_SCOPE_FLAGS, NULL,
};

static const struct gs_example telemetry_examples[] = {
    { "Every counter of every GPU and process", "telemetry results.db" },
    { "Power over time", "telemetry results.db --counter '*power*' --bucket 10ms" },
    { NULL },
};

const struct gs_verb gs_verb_telemetry = {
    .name = "telemetry",
    .command = "telemetry",
    .summary = "Power, temperature, clocks, memory and other counters over time",
    .description = "Gives statistics of each counter of each process and device, with the time "
                   "that its readings cover. With --bucket it gives a series over time instead. It "
                   "is the same as metrics --type telemetry.",
    .input = "TRACE",
    .flags = telemetry_flags,
    .examples = telemetry_examples,
    .effects = GS_READS,
    .data_shape = &gs_counters_shape,
    .run = run_telemetry,
};
