#include "record/cpu/waits.h"

void cpu_waits_attach(struct cpu_waits *waits, int64_t pid)
{
    if (!waits->request.wants_waits && !waits->request.wants_totals)
        return;
    waits->stacks.keys.width = 1;
    waits->threads = cpu_threads_new(waits->images->writer->recorder, waits->request, pid);
    waits->has_dropped = !waits->threads;
}

/* The image that the pid had then, as far as it is still known. */
static const struct gs_recorded_process *owner_of(const struct gs_recorder *recorder,
                                                  const struct cpu_sighting *sighting)
{
    const struct gs_recorded_process *owner = NULL, *process;

    for (size_t i = 0; (process = gs_recorder_process_at(recorder, i)); i++) {
        if (process->pid == sighting->pid && (!owner || process->start <= sighting->time))
            owner = process;
    }
    return owner;
}

static int64_t stack_of_mark(struct cpu_writer *writer, const struct gs_recorded_process *process,
                             enum cpu_mark mark)
{
    cpu_chain_begin(&writer->chain);
    writer->chain.leaf = mark;
    return cpu_intern_stack(writer, process);
}

static int64_t stack_of(struct cpu_waits *waits, const struct gs_recorded_process *process,
                        const struct cpu_sighting *sighting)
{
    const struct gs_raw_sample *sample = (const void *)(sighting + 1);
    struct cpu_writer *writer = waits->images->writer;
    struct cpu_image *image = cpu_image_of(waits->images, process);

    if (!image || sighting->size == sizeof(*sighting)) {
        waits->lacks_stacks = true;
        return stack_of_mark(writer, process, CPU_MARK_BLOCKED);
    }
    cpu_unwind(&image->space, &image->words, sample, &writer->chain);
    if (writer->chain.has_unknown_address && cpu_image_refresh(waits->images, image))
        cpu_unwind(&image->space, &image->words, sample, &writer->chain);
    return cpu_intern_stack(writer, process);
}

static void write_totals(struct gs_recorder *recorder, const struct gs_recorded_process *process,
                         const struct cpu_sighting *totals)
{
    const struct {
        const char *name, *unit;
        double amount;
    } counters[] = {
        { "Thread on CPU", "%", 100 * (double)totals->running },
        { "Thread waiting for a CPU", "%", 100 * (double)totals->runnable },
        { "Thread switches", "1/s", 1e9 * (double)totals->quanta },
    };

    for (size_t i = 0; i < GS_COUNT(counters); i++) {
        struct gs_rec_fields fields = { 0 };

        gs_rec_set_real(&fields, counters[i].amount / (double)totals->duration);
        gs_recorder_event(recorder, process, totals->thread,
                          gs_recorder_label(recorder, process, GS_REC_KIND_COUNTER,
                                            counters[i].name, counters[i].unit),
                          totals->time, totals->time + totals->duration, &fields);
    }
}

static void write_sighting(struct cpu_waits *waits, const struct gs_recorded_process *process,
                           const struct cpu_sighting *sighting)
{
    struct cpu_writer *writer = waits->images->writer;
    struct cpu_sample sample = { sighting->thread, sighting->time, sighting->duration,
                                 .cpu = GS_NONE, CPU_BLOCKED };
    int64_t *stack;

    switch (sighting->type) {
    case CPU_SEEN_STACK:
        if ((stack = gs_tuple_map_at(&waits->stacks, &sighting->thread, GS_NONE)))
            *stack = stack_of(waits, process, sighting);
        break;
    case CPU_SEEN_BLOCKED:
        sample.stack = gs_tuple_map_get(&waits->stacks, &sighting->thread);
        cpu_write_sample(writer, process, sample);
        break;
    case CPU_SEEN_RUNNABLE:
        sample.stack = stack_of_mark(writer, process, CPU_MARK_RUNNABLE);
        sample.state = CPU_RUNNABLE;
        cpu_write_sample(writer, process, sample);
        break;
    case CPU_SEEN_TOTALS:
        write_totals(writer->recorder, process, sighting);
        break;
    }
}

void cpu_waits_write(struct cpu_waits *waits, int64_t ending)
{
    if (!waits->threads)
        return;
    cpu_threads_follow(waits->threads);

    struct gs_buffer sightings = cpu_threads_collect(waits->threads, ending);

    for (size_t at = 0; at < sightings.size;) {
        const struct cpu_sighting *sighting = (const void *)(sightings.data + at);
        const struct gs_recorded_process *process =
            owner_of(waits->images->writer->recorder, sighting);

        if (process)
            write_sighting(waits, process, sighting);
        at += sighting->size;
    }
    waits->has_dropped |= sightings.failed;
    gs_buffer_free(&sightings);
}

void cpu_waits_finish(struct cpu_waits *waits)
{
    struct gs_recorder *recorder = waits->images->writer->recorder;

    cpu_waits_write(waits, 0);
    cpu_waits_free(waits);
    if (waits->has_dropped)
        gs_recorder_remark(recorder, GS_REC_LOSS, GS_REC_KIND_TEXT, "waits-lost", GS_REC_NONE,
                           "Some waits of threads were lost for lack of memory. Lower "
                           "--stack-bytes.");
    if (waits->lacks_stacks)
        gs_recorder_remark(recorder, GS_REC_WARNING, GS_REC_KIND_CPU_SAMPLE, "waits-without-stack",
                           GS_REC_NONE,
                           "Some waits have no stack, as the kernel does not let the recorder "
                           "look into the process (see kernel.yama.ptrace_scope).");
    if (waits->request.wants_waits)
        gs_recorder_remark(recorder, GS_REC_INFO, GS_REC_KIND_CPU_SAMPLE, "wall-clock-samples",
                           GS_REC_NONE, "CPU samples include the time in which threads waited.");
}

void cpu_waits_free(struct cpu_waits *waits)
{
    cpu_threads_free(waits->threads);
    waits->threads = NULL;
    gs_tuple_map_free(&waits->stacks);
}
