#include "record/cpu/threads.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "record/cpu/helper.h"
#include "record/raw_stacks.h"

enum {
    LONGEST_SAMPLE_NS = 50000000, /* a window of time takes or leaves a sample whole */
    LEAST_RUNNABLE_NS = 5000000,
    TOTALS_PERIOD_NS = 45000000,
    MOST_QUEUED_BYTES = 64 << 20,
    LINE_BYTES = 256,
};

struct totals {
    int64_t time;
    int64_t running, runnable, quanta;
};

struct thread {
    int64_t id, pid;
    bool is_carried_on;
    struct totals latest, reported;
    int64_t blocked, runnable;         /* time that is not yet given to any place */
    int64_t stack_quanta;              /* its stack was taken after that many */
    int64_t wait_start, wait_duration; /* at that stack, and not yet reported */
};

typedef GS_VECTOR(struct thread) thread_list;

struct cpu_threads {
    const struct gs_recorder *recorder;
    struct cpu_watch_request request;
    struct cpu_helper helper; /* whose lock guards the rest */
    GS_VECTOR(int64_t) pids;
    thread_list known; /* sorted by id */
    struct gs_buffer sightings;
    struct gs_raw_sample *sample;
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

static void report(struct cpu_threads *threads, const struct thread *thread,
                   struct cpu_sighting sighting, const struct gs_raw_sample *sample)
{
    size_t size = sample ? gs_rec_size(&sample->head) : 0;

    threads->sightings.failed |= threads->sightings.size > MOST_QUEUED_BYTES;

    char *room = gs_buffer_extend(&threads->sightings, sizeof(sighting) + size);

    if (!room)
        return;
    sighting.size = (uint32_t)(sizeof(sighting) + size);
    sighting.pid = thread->pid;
    sighting.thread = thread->id;
    memcpy(room, &sighting, sizeof(sighting));
    if (sample)
        memcpy(room + sizeof(sighting), sample, size);
}

static void report_wait(struct cpu_threads *threads, struct thread *thread)
{
    if (thread->wait_duration > 0)
        report(threads, thread,
               (struct cpu_sighting){ CPU_SEEN_BLOCKED, .time = thread->wait_start,
                                      .duration = thread->wait_duration },
               NULL);
    thread->wait_duration = 0;
}

static void report_runnable(struct cpu_threads *threads, struct thread *thread)
{
    if (thread->runnable > 0)
        report(threads, thread,
               (struct cpu_sighting){ CPU_SEEN_RUNNABLE, .time = thread->latest.time,
                                      .duration = thread->runnable },
               NULL);
    thread->runnable = 0;
}

static void report_totals(struct cpu_threads *threads, struct thread *thread)
{
    const struct totals *from = &thread->reported, *to = &thread->latest;

    if (threads->request.wants_totals && to->time > from->time)
        report(threads, thread,
               (struct cpu_sighting){ CPU_SEEN_TOTALS, .time = from->time, to->time - from->time,
                                      to->running - from->running, to->runnable - from->runnable,
                                      to->quanta - from->quanta },
               NULL);
    thread->reported = *to;
}

static void report_all(struct cpu_threads *threads, struct thread *thread)
{
    report_wait(threads, thread);
    report_runnable(threads, thread);
    report_totals(threads, thread);
}

/* The line of a blocked thread ends with its stack pointer and program counter. */
static bool copy_stack(struct cpu_threads *threads, const struct thread *thread, char *line)
{
    struct gs_raw_sample *sample = threads->sample;
    size_t most = threads->request.stack_bytes;
    char *last = strrchr(line, ' ');
    char *before = last ? memrchr(line, ' ', (size_t)(last - line)) : NULL;

    if (!before)
        return false;
    *sample = (struct gs_raw_sample){ .time = thread->latest.time,
                                      .has_pc_sp_only = true,
                                      .pc = strtoull(last, NULL, 16),
                                      .sp = strtoull(before, NULL, 16) };

    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    struct iovec from = { (void *)(uintptr_t)sample->sp, most }, to = { sample->stack, most };
    size_t size = (size_t)gs_max(process_vm_readv((pid_t)thread->id, &to, 1, &from, 1, 0), 0);

    sample->head.words = (uint16_t)((sizeof(*sample) + size) / 8);
    sample->is_partial = size == most;
    return sample->pc;
}

/* Its state follows its name, which is in brackets. */
static bool is_asleep(int folder, const struct thread *thread)
{
    char line[LINE_BYTES];
    const char *name_end = read_line(folder, thread->id, "stat", line) ? strrchr(line, ')') : NULL;

    return name_end && (strncmp(name_end, ") S", 3) == 0 || strncmp(name_end, ") D", 3) == 0);
}

/* Whether the thread is blocked. One that has not run is still where it was. */
static bool find_wait(struct cpu_threads *threads, int folder, struct thread *thread)
{
    const struct totals *now = &thread->latest;
    struct totals after;
    char line[LINE_BYTES];

    if (thread->stack_quanta == now->quanta)
        return true;

    bool is_readable = read_line(folder, thread->id, "syscall", line);

    if (is_readable ? !copy_stack(threads, thread, line) : !is_asleep(folder, thread))
        return false;
    if (!read_totals(folder, thread->id, &after) || after.quanta != now->quanta)
        return false;
    report(threads, thread, (struct cpu_sighting){ CPU_SEEN_STACK, .time = now->time },
           is_readable ? threads->sample : NULL);
    thread->stack_quanta = now->quanta;
    return true;
}

/* Waits too short to be seen are given to the next one that is. */
static void measure_waits(struct cpu_threads *threads, int folder, struct thread *thread,
                          struct totals before)
{
    const struct totals *now = &thread->latest;
    int64_t ran = now->running - before.running, queued = now->runnable - before.runnable;

    thread->runnable += queued;
    thread->blocked += now->time - before.time - ran - queued;
    if (thread->runnable >= LEAST_RUNNABLE_NS)
        report_runnable(threads, thread);
    if (now->quanta != before.quanta || thread->wait_duration >= LONGEST_SAMPLE_NS)
        report_wait(threads, thread);
    if (thread->blocked <= 0 || !find_wait(threads, folder, thread))
        return;
    if (!thread->wait_duration)
        thread->wait_start = now->time;
    thread->wait_duration += thread->blocked;
    thread->blocked = 0;
}

static int compare_threads(const void *a, const void *b)
{
    return gs_compare(((const struct thread *)a)->id, ((const struct thread *)b)->id);
}

static void visit_thread(struct cpu_threads *threads, int folder, struct thread found,
                         thread_list *next)
{
    const thread_list *known = &threads->known;
    struct thread *former =
        known->count ? bsearch(&found, known->items, known->count, sizeof(found), compare_threads)
                     : NULL;

    if (!read_totals(folder, found.id, &found.latest))
        return;
    found.reported = found.latest;
    if (former && former->pid == found.pid && former->latest.quanta <= found.latest.quanta) {
        struct totals before = former->latest;

        former->latest = found.latest;
        found = *former;
        former->is_carried_on = true;
        if (threads->request.wants_waits)
            measure_waits(threads, folder, &found, before);
        if (found.latest.time - found.reported.time >= TOTALS_PERIOD_NS)
            report_totals(threads, &found);
    }
    threads->sightings.failed |= !gs_vector_push(next, found);
}

static void visit_process(struct cpu_threads *threads, int64_t pid, thread_list *next)
{
    char path[64];

    snprintf(path, sizeof(path), "/proc/%" PRId64 "/task", pid);

    DIR *folder = opendir(path);

    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        int64_t id = strtoll(entry->d_name, NULL, 10);

        if (id > 0)
            visit_thread(threads, dirfd(folder), (struct thread){ id, pid }, next);
    }
    closedir(folder);
}

static void visit_all(struct cpu_threads *threads)
{
    thread_list next = { 0 };

    for (size_t i = 0; i < threads->pids.count && gs_recorder_capturing(threads->recorder); i++)
        visit_process(threads, threads->pids.items[i], &next);
    for (size_t i = 0; i < threads->known.count; i++) {
        if (!threads->known.items[i].is_carried_on)
            report_all(threads, &threads->known.items[i]);
    }
    gs_vector_sort(&next, compare_threads);
    gs_vector_free(&threads->known);
    threads->known = next;
}

static void *keep_watching(void *user)
{
    struct cpu_threads *threads = user;
    struct pollfd stop = { threads->helper.stop, POLLIN };

    do {
        pthread_mutex_lock(&threads->helper.lock);
        visit_all(threads);
        pthread_mutex_unlock(&threads->helper.lock);
    } while (poll(&stop, 1, (int)(threads->request.period / 1000000)) <= 0);
    return NULL;
}

struct cpu_threads *cpu_threads_new(const struct gs_recorder *recorder,
                                    struct cpu_watch_request request, int64_t pid)
{
    struct cpu_threads *threads = malloc(sizeof(*threads));

    if (!threads)
        return NULL;
    *threads = (struct cpu_threads){ recorder, request, CPU_IDLE_HELPER };
    threads->sample = malloc(sizeof(*threads->sample) + request.stack_bytes);
    if (threads->sample && gs_vector_push(&threads->pids, pid) &&
        cpu_helper_start(&threads->helper, keep_watching, threads))
        return threads;
    cpu_threads_free(threads);
    return NULL;
}

void cpu_threads_follow(struct cpu_threads *threads)
{
    const struct gs_recorded_process *process;

    pthread_mutex_lock(&threads->helper.lock);
    for (size_t i = 0; (process = gs_recorder_process_at(threads->recorder, i)); i++) {
        if (i == 0) /* until then, the first process has not yet logged */
            threads->pids.count = 0;
        if (gs_recorder_find(threads->recorder, process->pid) == process)
            threads->sightings.failed |= !gs_vector_push(&threads->pids, process->pid);
    }
    pthread_mutex_unlock(&threads->helper.lock);
}

struct gs_buffer cpu_threads_collect(struct cpu_threads *threads, int64_t ending)
{
    pthread_mutex_lock(&threads->helper.lock);
    for (size_t i = 0; i < threads->known.count; i++) {
        struct thread *thread = &threads->known.items[i];

        if (!ending || thread->pid == ending)
            report_all(threads, thread);
        if (threads->sightings.failed)
            thread->stack_quanta = 0;
    }

    struct gs_buffer sightings = threads->sightings;

    threads->sightings = (struct gs_buffer){ 0 };
    pthread_mutex_unlock(&threads->helper.lock);
    return sightings;
}

void cpu_threads_free(struct cpu_threads *threads)
{
    if (!threads)
        return;
    cpu_helper_stop(&threads->helper);
    gs_vector_free(&threads->pids);
    gs_vector_free(&threads->known);
    gs_buffer_free(&threads->sightings);
    free(threads->sample);
    free(threads);
}
