/* What `doctor` says of the CPU. */
#include <dlfcn.h>
#include <errno.h>
#include <string.h>

#include "codec/elf/elf.h"
#include "record/cpu/counters.h"
#include "record/cpu/cpu.h"
#include "record/cpu/perf_rings.h"
#include "record/cpu/threads.h"

const char *cpu_perf_remedy(int number)
{
    if (number == EACCES)
        return "Run `sudo sysctl kernel.perf_event_paranoid=2`.";
    if (number == EPERM)
        return "In a container, allow perf_event_open, as with `--cap-add PERFMON`.";
    if (number == ENOMEM)
        return "Raise `ulimit -l` or kernel.perf_event_mlock_kb.";
    return number == EMFILE ? "Raise `ulimit -n`." : "Use a kernel that has perf events.";
}

static struct gs_check check_perf(struct gs_arena *arena)
{
    struct cpu_rings *rings = cpu_rings_new((struct cpu_perf_request){ 1000000, 512, true });
    struct gs_check check = { "cpu.perf-events", "ready", "Samples stacks and records switches" };

    if (!rings) {
        check.status = "off";
        check.remedy = cpu_perf_remedy(errno);
        check.detail = gs_arena_printf(arena, "%s; timers sample instead", strerror(errno));
    } else if (!cpu_rings_totals(rings).samples_kernel) {
        check.status = "limited";
        check.detail = "Time inside the kernel has no samples";
        check.remedy = "Use --sampler timer, or run `sudo sysctl kernel.perf_event_paranoid=1`.";
    }
    cpu_rings_free(rings);
    return check;
}

static struct gs_check check_timers(struct gs_arena *arena)
{
    if (gs_capture_library("sampler", arena))
        return (struct gs_check){ "cpu.timers", "ready", "Sample stacks without perf events" };
    return (struct gs_check){ "cpu.timers", "off", "libgpuscope-sampler.so is missing",
                              "Build gpuscope again." };
}

static struct gs_check check_waits(void)
{
    if (cpu_threads_can_be_watched())
        return (struct gs_check){ "cpu.waits", "ready", "--sample wall samples blocked threads" };
    return (struct gs_check){ "cpu.waits", "off", "/proc has no schedstat",
                              "Use a kernel with CONFIG_SCHED_INFO." };
}

static struct gs_check check_counters(void)
{
    int number = cpu_counters_probe();

    if (!number)
        return (struct gs_check){ "cpu.counters", "ready", "--cpu-counters reads the hardware's" };
    if (number == ENOENT || number == EOPNOTSUPP)
        return (struct gs_check){ "cpu.counters", "limited",
                                  "No hardware counters, only page-faults",
                                  "In a virtual machine, have the host expose its PMU." };
    return (struct gs_check){ "cpu.counters", "off", "They need perf events",
                              cpu_perf_remedy(number) };
}

static struct gs_check check_symbols(void)
{
    struct gs_elf_reader *reader = gs_elf_reader_new();
    struct gs_check check = { "cpu.symbols", "ready", "libdw names and unwinds stacks" };

    if (!reader)
        check =
            (struct gs_check){ check.key, "off",
                               "Without libdw, stacks have no names and samples few callers",
                               "Install libdw-dev (elfutils-devel), and build gpuscope again." };
    gs_elf_reader_free(reader);
    return check;
}

static struct gs_check check_unwinder(void)
{
    void *library = dlopen("libunwind.so.8", RTLD_LAZY);

    if (!library)
        return (struct gs_check){ "cpu.launch-stacks", "limited",
                                  "glibc takes them, which is slower than libunwind",
                                  "Install libunwind8." };
    dlclose(library);
    return (struct gs_check){ "cpu.launch-stacks", "ready", "libunwind takes them" };
}

bool cpu_examine(gs_checks *checks, struct gs_arena *arena)
{
    const struct gs_check found[] = { check_perf(arena), check_timers(arena), check_waits(),
                                      check_counters(),  check_symbols(),     check_unwinder() };

    for (size_t i = 0; i < GS_COUNT(found); i++) {
        if (!gs_vector_push(checks, found[i]))
            return false;
    }
    return !arena->failed;
}
