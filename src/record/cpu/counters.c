#include "record/cpu/counters.h"

#include <errno.h>
#include <unistd.h>

#include "base/text.h"
#include "record/cpu/perf_rings.h"

enum {
    PERIOD_NS = 45000000
};

struct cpu_counter_type {
    const char *name, *label;
    uint32_t source;
    uint64_t number;
};

static const struct cpu_counter_type types[] = {
    { "cycles", "CPU cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES },
    { "instructions", "CPU instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS },
    { "cache-references", "CPU cache references", PERF_TYPE_HARDWARE,
      PERF_COUNT_HW_CACHE_REFERENCES },
    { "cache-misses", "CPU cache misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES },
    { "branches", "CPU branches", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS },
    { "branch-misses", "CPU branch misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES },
    { "page-faults", "Page faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS },
};

static bool is_chosen(const struct cpu_counters *counters, const struct cpu_counter_type *type)
{
    for (size_t i = 0; i < counters->items.count; i++) {
        if (counters->items.items[i].type == type)
            return true;
    }
    return false;
}

int cpu_counters_choose(struct cpu_counters *counters, const char *list, struct gs_error *err)
{
    struct gs_slice rest = gs_slice_of(list), name;

    while (list && gs_next_item(&rest, ',', &name)) {
        const struct cpu_counter_type *type = types;

        while (type < types + GS_COUNT(types) && !gs_slice_is(name, type->name))
            type++;
        if (type == types + GS_COUNT(types)) {
            gs_error_set(err, 0, GS_ERROR_USAGE, "--cpu-counters has no counter '%.*s'",
                         (int)name.size, name.data);
            return gs_hint(err, "Choose among " CPU_COUNTER_NAMES ".");
        }
        if (!is_chosen(counters, type) &&
            !gs_vector_push(&counters->items, (struct cpu_counter){ type, -1 }))
            return gs_fail_memory(err);
    }
    return 0;
}

static int open_counter(const struct cpu_counter_type *type, pid_t pid, bool *lacks_kernel)
{
    struct perf_event_attr attributes = {
        .type = type->source,
        .config = type->number,
        .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
        .disabled = true,
        .enable_on_exec = true,
        .inherit = true,
    };
    int fd = cpu_perf_open(&attributes, pid, -1);

    *lacks_kernel |= fd >= 0 && attributes.exclude_kernel;
    return fd;
}

int cpu_counters_probe(void)
{
    int fd = open_counter(&types[0], 0, &(bool){ false });

    return fd < 0 ? errno : close(fd);
}

void cpu_counters_attach(struct cpu_counters *counters, struct gs_recorder *recorder, pid_t pid)
{
    bool lacks_kernel = false;

    for (size_t i = 0; i < counters->items.count; i++) {
        struct cpu_counter *counter = &counters->items.items[i];

        counter->fd = open_counter(counter->type, pid, &lacks_kernel);
        if (counter->fd < 0)
            gs_recorder_remark(
                recorder, GS_REC_WARNING, GS_REC_KIND_COUNTER,
                gs_arena_printf(gs_recorder_arena(recorder), "counter-missing-%s",
                                counter->type->name),
                GS_REC_NONE, "The CPU counter %s was not recorded: %s.", counter->type->name,
                errno == ENOENT || errno == EOPNOTSUPP ? "this machine has none" : strerror(errno));
    }
    if (lacks_kernel)
        gs_recorder_remark(recorder, GS_REC_INFO, GS_REC_KIND_COUNTER, "counters-without-kernel",
                           GS_REC_NONE,
                           "CPU counters leave out the kernel, which this user may not watch.");
    counters->read_at = gs_boot_time();
}

/* The events since the last reading; negative if that is not known. */
static double read_counter(struct cpu_counters *counters, struct cpu_counter *counter)
{
    uint64_t values[3];

    if (counter->fd < 0 || read(counter->fd, values, sizeof(values)) != sizeof(values))
        return -1;

    uint64_t count = values[0] - counter->count, enabled = values[1] - counter->enabled_ns;
    uint64_t running = values[2] - counter->running_ns;

    *counter = (struct cpu_counter){ counter->type, counter->fd, values[0], values[1], values[2] };
    if (running >= enabled)
        return (double)count;
    counters->were_shared = true;
    return running ? (double)count * (double)enabled / (double)running : -1;
}

void cpu_counters_poll(struct cpu_counters *counters, struct gs_recorder *recorder, bool is_last)
{
    int64_t start = counters->read_at, end = gs_boot_time();

    if (end - start < (is_last ? 1 : PERIOD_NS))
        return;
    counters->read_at = end;
    for (size_t i = 0; i < counters->items.count; i++) {
        struct cpu_counter *counter = &counters->items.items[i];
        double count = read_counter(counters, counter);
        struct gs_rec_fields fields = { 0 };

        if (count < 0 || !gs_recorder_captured(recorder, end))
            continue;
        gs_rec_set_real(&fields, count * 1e9 / (double)(end - start));
        gs_recorder_event(
            recorder, NULL, GS_REC_NONE,
            gs_recorder_label(recorder, NULL, GS_REC_KIND_COUNTER, counter->type->label, "1/s"),
            start, end, &fields);
    }
    if (is_last && counters->were_shared)
        gs_recorder_remark(recorder, GS_REC_INFO, GS_REC_KIND_COUNTER, "counters-multiplexed",
                           GS_REC_NONE,
                           "CPU counters took turns, so their values are scaled estimates.");
}

void cpu_counters_free(struct cpu_counters *counters)
{
    for (size_t i = 0; i < counters->items.count; i++) {
        if (counters->items.items[i].fd >= 0)
            close(counters->items.items[i].fd);
    }
    gs_vector_free(&counters->items);
}
