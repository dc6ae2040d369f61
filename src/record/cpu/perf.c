#include "record/cpu/perf.h"

#include <stdio.h>
#include <string.h>

#include "output/units.h"

enum {
    LEAST_NOTABLE_NS = 50000000
};

/* The bodies of the kernel's records. */

struct mapping_body {
    int32_t pid, thread;
    uint64_t low, size, offset;
    union {
        struct {
            uint64_t device, inode, generation;
        };
        struct {
            uint8_t build_id_size, unused[3], build_id[20];
        };
    };
    uint32_t rights, flags;
    char path[];
};

struct name_body {
    int32_t pid, thread;
    char name[];
};

struct task_body {
    int32_t pid, parent_pid, thread, parent_thread;
};

static struct cpu_task *find_task(struct cpu_perf *perf, int64_t pid)
{
    for (size_t i = perf->tasks.count; i-- > 0;) {
        if (perf->tasks.items[i].pid == pid)
            return &perf->tasks.items[i];
    }
    return NULL;
}

/* Valid until a task is added or ends. NULL when memory runs out. */
static struct cpu_task *task_of(struct cpu_perf *perf, int64_t pid)
{
    struct cpu_task *task = find_task(perf, pid);

    if (task || !gs_vector_push(&perf->tasks, (struct cpu_task){ pid, GS_NONE, 1 }))
        return task;
    return &perf->tasks.items[perf->tasks.count - 1];
}

static void take_mapping(struct cpu_perf *perf, struct cpu_task *task,
                         const struct cpu_perf_item *item)
{
    const struct mapping_body *body = (const void *)(item + 1);
    char build_id[2 * sizeof(body->build_id) + 1];
    struct cpu_file file = { body->path, .pid = task->pid };

    if (!(item->misc & PERF_RECORD_MISC_MMAP_BUILD_ID)) {
        file.inode = body->inode;
    } else {
        for (size_t i = 0; i < body->build_id_size && i < sizeof(body->build_id); i++) {
            snprintf(build_id + 2 * i, 3, "%02x", body->build_id[i]);
            file.build_id = build_id;
        }
    }
    cpu_space_add_part(
        &task->space, &perf->images->writer->binaries, file, body->offset,
        (struct cpu_mapping){ body->low, body->low + body->size, .since = item->time });
}

static void take_fork(struct cpu_perf *perf, const struct task_body *body)
{
    struct cpu_task *task = task_of(perf, body->pid);
    const struct cpu_task *parent = find_task(perf, body->parent_pid);

    if (task && body->pid == body->parent_pid) {
        task->thread_count++;
    } else if (task) {
        cpu_space_free(&task->space);
        *task = (struct cpu_task){ body->pid, body->parent_pid, 1 };
        if (parent) {
            memcpy(task->name, parent->name, sizeof(task->name));
            cpu_space_inherit(&task->space, &parent->space);
        }
    }
}

/* NULL if that process or that moment is not wanted. */
static const struct gs_recorded_process *owner_of(struct cpu_perf *perf,
                                                  const struct cpu_task *task, int64_t time)
{
    struct gs_recorder *recorder = perf->images->writer->recorder;

    if (!gs_recorder_captured(recorder, time))
        return NULL;
    if (!perf->has_chosen_ranks)
        return gs_recorder_adopt(recorder, task->pid, task->parent_pid, task->name);

    const struct gs_recorded_process *process = gs_recorder_find(recorder, task->pid);

    return process && process->start >= task->exec_time ? process : NULL;
}

static void write_switch(struct cpu_perf *perf, const struct cpu_task *task,
                         const struct cpu_perf_item *item, enum cpu_state state)
{
    const struct gs_recorded_process *process =
        perf->request.wants_switches ? owner_of(perf, task, item->time) : NULL;

    if (process)
        cpu_write_switch(
            perf->images->writer, process,
            (struct cpu_sample){ item->thread, item->time, .cpu = item->cpu, .state = state });
}

static void take_exec(struct cpu_perf *perf, struct cpu_task *task,
                      const struct cpu_perf_item *item)
{
    snprintf(task->name, sizeof(task->name), "%s", ((const struct name_body *)(item + 1))->name);
    task->exec_time = item->time;
    cpu_space_free(&task->space);
    if (!perf->has_begun) /* it had its CPU before anything was watched */
        write_switch(perf, task, item, CPU_RUNNING);
    perf->has_begun = true;
}

static void take_exit(struct cpu_perf *perf, struct cpu_task *task,
                      const struct cpu_perf_item *item)
{
    write_switch(perf, task, item, CPU_EXITED);
    if (--task->thread_count > 0)
        return;
    cpu_space_free(&task->space);
    *task = perf->tasks.items[--perf->tasks.count];
}

static void take_sample(struct cpu_perf *perf, struct cpu_task *task,
                        const struct cpu_perf_item *item)
{
    const struct gs_raw_sample *sample = (const void *)(item + 1);
    const struct gs_recorded_process *process = owner_of(perf, task, item->time);
    const struct cpu_image *image = process ? cpu_image_of(perf->images, process) : NULL;
    struct cpu_writer *writer = perf->images->writer;

    perf->sampled_time += sample->duration;
    if (!image)
        return;
    cpu_unwind(&task->space, &image->words, sample, &writer->chain);
    if ((item->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL)
        writer->chain.leaf = CPU_MARK_KERNEL;
    cpu_write_sample(writer, process,
                     (struct cpu_sample){ item->thread, item->time, sample->duration,
                                          cpu_intern_stack(writer, process), item->cpu,
                                          CPU_RUNNING });
}

static enum cpu_state state_after(uint16_t misc)
{
    if (!(misc & PERF_RECORD_MISC_SWITCH_OUT))
        return CPU_RUNNING;
    return misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? CPU_RUNNABLE : CPU_BLOCKED;
}

static void take_item(void *user, const struct cpu_perf_item *item)
{
    struct cpu_perf *perf = user;
    /* A task that is being reaped has no pid any more. */
    struct cpu_task *task = item->pid > 0 ? task_of(perf, item->pid) : NULL;

    if (!task)
        return;
    if (item->type == PERF_RECORD_SAMPLE)
        take_sample(perf, task, item);
    else if (item->type == PERF_RECORD_SWITCH)
        write_switch(perf, task, item, state_after(item->misc));
    else if (item->type == PERF_RECORD_MMAP2)
        take_mapping(perf, task, item);
    else if (item->type == PERF_RECORD_FORK)
        take_fork(perf, (const void *)(item + 1));
    else if (item->type == PERF_RECORD_EXIT)
        take_exit(perf, task, item);
    else if (item->type == PERF_RECORD_COMM && item->misc & PERF_RECORD_MISC_COMM_EXEC)
        take_exec(perf, task, item);
}

void cpu_perf_drain(struct cpu_perf *perf, int64_t until)
{
    if (perf->rings)
        cpu_rings_drain(perf->rings, until, take_item, perf);
}

void cpu_perf_finish(struct cpu_perf *perf)
{
    if (!perf->rings)
        return;

    struct gs_recorder *recorder = perf->images->writer->recorder;
    struct cpu_perf_totals totals = cpu_rings_totals(perf->rings);
    int64_t unsampled = gs_or(totals.cpu_time, 0) - perf->sampled_time;

    cpu_rings_free(perf->rings); /* the program may go on */
    perf->rings = NULL;
    if (totals.lost)
        gs_recorder_remark(recorder, GS_REC_LOSS, GS_REC_KIND_TEXT, "samples-lost", totals.lost,
                           "of the CPU samples and switches came too fast, and were lost. Lower "
                           "--frequency or --stack-bytes.");
    if (totals.throttled)
        gs_recorder_remark(recorder, GS_REC_WARNING, GS_REC_KIND_CPU_SAMPLE, "sampling-throttled",
                           GS_REC_NONE,
                           "The kernel paused sampling at times, so CPU time reads low. Lower "
                           "--frequency.");
    if (!totals.samples_kernel && perf->request.period && !totals.lost &&
        unsampled > gs_max(totals.cpu_time / 10, LEAST_NOTABLE_NS))
        gs_recorder_remark(
            recorder, GS_REC_WARNING, GS_REC_KIND_CPU_SAMPLE, "cpu-time-unsampled", GS_REC_NONE,
            "%s of %s of CPU time has no samples: this user may not sample inside "
            "the kernel. --sampler timer gives such time to the calls that spend it.",
            gs_human_duration(unsampled).text, gs_human_duration(totals.cpu_time).text);
}

void cpu_perf_free(struct cpu_perf *perf)
{
    cpu_rings_free(perf->rings);
    for (size_t i = 0; i < perf->tasks.count; i++)
        cpu_space_free(&perf->tasks.items[i].space);
    gs_vector_free(&perf->tasks);
}
