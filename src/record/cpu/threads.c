#include "record/cpu/threads.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    LONGEST_SAMPLE_NS = 50000000, /* a window of time takes or leaves a sample whole */
    COUNTER_PERIOD_NS = 45000000,
    LINE_BYTES = 256,
};

struct totals {
    int64_t time;
    int64_t running, runnable, quanta;
};

struct cpu_thread {
    int64_t id;
    const struct gs_recorded_process *process; /* NULL once it has ended */
    bool is_seen;
    struct totals latest, counted; /* the second as the counters last gave them */
    int64_t blocked, runnable;     /* time that no sample has yet */
    int64_t stack, stack_quanta;   /* where it was blocked after that many quanta */
    struct cpu_sample open;        /* of a wait that goes on; its duration is 0 if there is none */
};

static bool read_line(int folder, int64_t thread, const char *name, char line[LINE_BYTES])
{
    snprintf(line, LINE_BYTES, "%" PRId64 "/%s", thread, name);

    int fd = openat(folder, line, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? -1 : read(fd, line, LINE_BYTES - 1);

    if (fd >= 0)
        close(fd);
    line[size > 0 ? size : 0] = '\0';
    return size > 0;
}

static bool read_totals(int folder, int64_t thread, struct totals *totals)
{
    char line[LINE_BYTES], *at = line;

    if (!read_line(folder, thread, "schedstat", line))
        return false;
    totals->time = gs_boot_time();
    totals->running = strtoll(at, &at, 10);
    totals->runnable = strtoll(at, &at, 10);
    totals->quanta = strtoll(at, &at, 10);
    return totals->quanta > 0;
}

bool cpu_threads_can_be_watched(void)
{
    int folder = open("/proc/self/task", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool ok = folder >= 0 && read_totals(folder, getpid(), &(struct totals){ 0 });

    if (folder >= 0)
        close(folder);
    return ok;
}

static void close_sample(struct cpu_writer *writer, struct cpu_thread *thread)
{
    if (thread->open.duration > 0)
        cpu_write_sample(writer, thread->process, thread->open);
    thread->open.duration = 0;
}

static int64_t stack_of_mark(struct cpu_writer *writer, const struct cpu_thread *thread,
                             enum cpu_mark mark)
{
    cpu_chain_begin(&writer->chain);
    writer->chain.leaf = mark;
    return cpu_intern_stack(writer, thread->process);
}

static void write_runnable(struct cpu_writer *writer, struct cpu_thread *thread)
{
    if (thread->runnable > 0)
        cpu_write_sample(writer, thread->process,
                         (struct cpu_sample){ thread->id, thread->latest.time, thread->runnable,
                                              stack_of_mark(writer, thread, CPU_MARK_RUNNABLE),
                                              GS_NONE, CPU_RUNNABLE });
    thread->runnable = 0;
}

/* The line of a blocked thread ends with its stack pointer and program counter. */
static bool copy_stack(struct cpu_threads *threads, const struct cpu_thread *thread, char *line)
{
    struct gs_raw_sample *sample = threads->sample;
    char *last = strrchr(line, ' '),
         *before = last ? memrchr(line, ' ', (size_t)(last - line)) : NULL;

    if (!before)
        return false;
    *sample = (struct gs_raw_sample){ .time = thread->latest.time,
                                      .has_pc_sp_only = true,
                                      .pc = strtoull(last, NULL, 16),
                                      .sp = strtoull(before, NULL, 16) };

    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    struct iovec remote = { (void *)(uintptr_t)sample->sp, threads->stack_bytes };
    ssize_t size =
        process_vm_readv((pid_t)thread->id, &(struct iovec){ sample->stack, threads->stack_bytes },
                         1, &remote, 1, 0);

    sample->head.words = (uint16_t)((sizeof(*sample) + (size_t)gs_max(size, 0)) / 8);
    sample->is_partial = size == (ssize_t)threads->stack_bytes;
    return sample->pc;
}

static int64_t unwind_copy(struct cpu_threads *threads, const struct cpu_thread *thread)
{
    struct cpu_writer *writer = threads->images->writer;
    struct cpu_image *image = cpu_image_of(threads->images, thread->process);

    if (!image)
        return GS_NONE;
    cpu_unwind(&image->space, &image->words, threads->sample, &writer->chain);
    if (writer->chain.has_unknown_address && cpu_image_refresh(threads->images, image))
        cpu_unwind(&image->space, &image->words, threads->sample, &writer->chain);
    return cpu_intern_stack(writer, thread->process);
}

/* Whether the thread is blocked, and then its stack. One that has not run has not moved. */
static bool find_wait(struct cpu_threads *threads, int folder, struct cpu_thread *thread,
                      bool has_run)
{
    struct totals after;
    char line[LINE_BYTES];

    if (thread->stack_quanta == thread->latest.quanta)
        return true;
    if (!read_line(folder, thread->id, "syscall", line)) {
        if (has_run)
            return false;
        threads->lacks_stacks = true;
        thread->stack = stack_of_mark(threads->images->writer, thread, CPU_MARK_BLOCKED);
    } else if (copy_stack(threads, thread, line) && read_totals(folder, thread->id, &after) &&
               after.quanta == thread->latest.quanta && after.running == thread->latest.running) {
        thread->stack = unwind_copy(threads, thread);
    } else {
        return false;
    }
    thread->stack_quanta = thread->latest.quanta;
    return true;
}

/* Waits too short to be seen are given to the next one that is. */
static void sample_waits(struct cpu_threads *threads, int folder, struct cpu_thread *thread,
                         struct totals before)
{
    struct cpu_writer *writer = threads->images->writer;
    const struct totals *now = &thread->latest;
    int64_t ran = now->running - before.running, queued = now->runnable - before.runnable;

    thread->runnable += queued;
    thread->blocked += now->time - before.time - ran - queued;
    if (thread->runnable >= LONGEST_SAMPLE_NS / 10)
        write_runnable(writer, thread);
    if (now->quanta != before.quanta || thread->open.duration >= LONGEST_SAMPLE_NS)
        close_sample(writer, thread);
    if (thread->blocked <= 0 || !find_wait(threads, folder, thread, ran))
        return;
    if (!thread->open.duration)
        thread->open =
            (struct cpu_sample){ thread->id, now->time, 0, thread->stack, GS_NONE, CPU_BLOCKED };
    thread->open.duration += thread->blocked;
    thread->blocked = 0;
}

static void write_counters(struct gs_recorder *recorder, struct cpu_thread *thread)
{
    const struct totals *from = &thread->counted, *to = &thread->latest;
    const struct {
        const char *name, *unit;
        int64_t amount;
        double scale;
    } counters[] = {
        { "Thread on CPU", "%", to->running - from->running, 100 },
        { "Thread waiting for a CPU", "%", to->runnable - from->runnable, 100 },
        { "Thread switches", "1/s", to->quanta - from->quanta, 1e9 },
    };

    for (size_t i = 0; to->time > from->time && i < GS_COUNT(counters); i++) {
        struct gs_rec_fields fields = { 0 };

        gs_rec_set_real(&fields, counters[i].scale * (double)counters[i].amount /
                                     (double)(to->time - from->time));
        gs_recorder_event(recorder, thread->process, thread->id,
                          gs_recorder_label(recorder, thread->process, GS_REC_KIND_COUNTER,
                                            counters[i].name, counters[i].unit),
                          from->time, to->time, &fields);
    }
    thread->counted = *to;
}

static void end_thread(struct cpu_threads *threads, struct cpu_thread *thread)
{
    if (!thread->process)
        return;
    close_sample(threads->images->writer, thread);
    write_runnable(threads->images->writer, thread);
    if (threads->wants_counters)
        write_counters(threads->images->writer->recorder, thread);
    thread->process = NULL;
}

static int compare_threads(const void *a, const void *b)
{
    return gs_compare(((const struct cpu_thread *)a)->id, ((const struct cpu_thread *)b)->id);
}

static void visit_thread(struct cpu_threads *threads, int folder, struct cpu_thread found,
                         cpu_thread_list *next)
{
    struct cpu_thread *thread = threads->known.count
                                    ? bsearch(&found, threads->known.items, threads->known.count,
                                              sizeof(found), compare_threads)
                                    : NULL;

    if (!read_totals(folder, found.id, &found.latest) || !gs_vector_reserve(next, next->count + 1))
        return;
    if (thread && thread->process == found.process &&
        thread->latest.quanta <= found.latest.quanta) {
        struct totals before = thread->latest;

        thread->latest = found.latest;
        thread->is_seen = true;
        if (threads->wants_samples)
            sample_waits(threads, folder, thread, before);
        if (threads->wants_counters &&
            thread->latest.time - thread->counted.time >= COUNTER_PERIOD_NS)
            write_counters(threads->images->writer->recorder, thread);
        found = *thread;
        found.is_seen = false;
    } else {
        found.counted = found.latest;
    }
    next->items[next->count++] = found;
}

static void visit_process(struct cpu_threads *threads, const struct gs_recorded_process *process,
                          cpu_thread_list *next)
{
    char path[64];

    snprintf(path, sizeof(path), "/proc/%" PRId64 "/task", process->pid);

    DIR *folder = opendir(path);

    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        int64_t id = strtoll(entry->d_name, NULL, 10);

        if (id > 0)
            visit_thread(threads, dirfd(folder), (struct cpu_thread){ id, process }, next);
    }
    closedir(folder);
}

void cpu_threads_poll(struct cpu_threads *threads)
{
    struct gs_recorder *recorder = threads->images->writer->recorder;
    const struct gs_recorded_process *process;
    cpu_thread_list next = { 0 };

    if (!threads->sample)
        threads->sample = malloc(sizeof(*threads->sample) + threads->stack_bytes);
    for (size_t i = 0; threads->sample && gs_recorder_capturing(recorder) &&
                       (process = gs_recorder_process_at(recorder, i));
         i++) {
        if (gs_recorder_find(recorder, process->pid) == process)
            visit_process(threads, process, &next);
    }
    for (size_t i = 0; i < threads->known.count; i++) {
        if (!threads->known.items[i].is_seen)
            end_thread(threads, &threads->known.items[i]);
    }
    gs_vector_sort(&next, compare_threads);
    gs_vector_free(&threads->known);
    threads->known = next;
}

void cpu_threads_end(struct cpu_threads *threads, const struct gs_recorded_process *process)
{
    for (size_t i = 0; i < threads->known.count; i++) {
        if (threads->known.items[i].process == process)
            end_thread(threads, &threads->known.items[i]);
    }
}

void cpu_threads_finish(struct cpu_threads *threads)
{
    for (size_t i = 0; i < threads->known.count; i++)
        end_thread(threads, &threads->known.items[i]);
    if (threads->lacks_stacks)
        gs_recorder_remark(threads->images->writer->recorder, GS_REC_WARNING,
                           GS_REC_KIND_CPU_SAMPLE, "waits-without-stack", GS_REC_NONE,
                           "Some waits have no stack, as the kernel does not let the recorder "
                           "look into the process (see kernel.yama.ptrace_scope).");
}

void cpu_threads_free(struct cpu_threads *threads)
{
    gs_vector_free(&threads->known);
    free(threads->sample);
}
