#include "record/cpu/perf_rings.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/vector.h"
#include "record/cpu/helper.h"
#include "record/cpu/perf_queue.h"

enum {
    LARGEST_RING = 4 << 20,
    SMALLEST_RING = 256 << 10,
    MOST_RING_BYTES = 128 << 20, /* on all CPUs together */
    READS_LOST = 1 << 4,         /* PERF_FORMAT_LOST, which older headers lack */
};

/* A ring belongs to an event of the launcher's that never fires. So it can be made before the
 * program exists, and outlasts the program's first process. */
struct ring {
    int cpu, owner, event;
    struct perf_event_mmap_page *page;
};

struct cpu_rings {
    struct perf_event_attr attributes;
    size_t page_bytes, ring_bytes;
    GS_VECTOR(struct ring) rings;
    struct pollfd *watched; /* the rings, and then the helper's `stop` */
    struct gs_buffer held;  /* items that were not yet due */

    struct cpu_helper helper; /* whose lock guards the rest, and the rings' tails */
    struct cpu_perf_queue queue;
    uint64_t joined[UINT16_MAX / 8 + 1]; /* a record that wraps */
};

static int open_event(struct perf_event_attr *attributes, pid_t pid, int cpu)
{
    attributes->size = sizeof(*attributes);
    return (int)syscall(SYS_perf_event_open, attributes, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

int cpu_perf_open(struct perf_event_attr *attributes, pid_t pid, int cpu)
{
    int fd = open_event(attributes, pid, cpu);

    if (fd >= 0 || errno != EACCES || attributes->exclude_kernel)
        return fd;
    attributes->exclude_kernel = attributes->exclude_hv = true;
    return open_event(attributes, pid, cpu);
}

static struct perf_event_attr attributes_for(struct cpu_perf_request request)
{
    return (struct perf_event_attr){
        .type = PERF_TYPE_SOFTWARE,
        .config = request.period ? PERF_COUNT_SW_TASK_CLOCK : PERF_COUNT_SW_DUMMY,
        .sample_period = (uint64_t)request.period,
        .sample_type = CPU_PERF_SAMPLE_TYPE,
        .read_format = READS_LOST,
        .sample_regs_user = CPU_PERF_REGISTERS,
        .sample_stack_user = request.stack_bytes,
        .disabled = true,
        .enable_on_exec = true,
        .inherit = true,
        .mmap = request.period != 0,
        .mmap2 = request.period != 0,
        .build_id = request.period != 0,
        .comm = true,
        .comm_exec = true,
        .task = true,
        .context_switch = request.wants_switches,
        .sample_id_all = true,
        .use_clockid = true,
        .clockid = CLOCK_BOOTTIME,
    };
}

/* Tries the event on this process, which settles what the kernel allows. */
static bool settle(struct perf_event_attr *attributes)
{
    int fd = cpu_perf_open(attributes, 0, -1);

    if (fd < 0 && errno == EINVAL) {
        attributes->read_format = 0; /* Linux has it from 6.0 on */
        fd = cpu_perf_open(attributes, 0, -1);
    }
    if (fd < 0 && errno == EINVAL) {
        attributes->build_id = false; /* Linux has it from 5.12 on */
        fd = cpu_perf_open(attributes, 0, -1);
    }
    return fd >= 0 && close(fd) == 0;
}

static void close_rings(struct cpu_rings *rings)
{
    int saved_errno = errno;

    for (size_t i = 0; i < rings->rings.count; i++) {
        struct ring *ring = &rings->rings.items[i];

        if (ring->event >= 0)
            close(ring->event);
        if (ring->page != MAP_FAILED)
            munmap(ring->page, rings->page_bytes + rings->ring_bytes);
        close(ring->owner);
    }
    rings->rings.count = 0;
    errno = saved_errno;
}

static bool open_rings(struct cpu_rings *rings, int cpu_count)
{
    struct perf_event_attr owner = {
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .disabled = true,
        .use_clockid = true,
        .clockid = CLOCK_BOOTTIME,
        .watermark = true,
        .wakeup_watermark = (uint32_t)rings->ring_bytes / 4,
    };

    for (int cpu = 0; cpu < cpu_count; cpu++) {
        struct ring ring = { cpu, cpu_perf_open(&owner, 0, cpu), -1 };

        if (ring.owner < 0 && errno == ENODEV) /* it is offline */
            continue;
        if (ring.owner < 0)
            return false;
        ring.page = mmap(NULL, rings->page_bytes + rings->ring_bytes, PROT_READ | PROT_WRITE,
                         MAP_SHARED, ring.owner, 0);
        rings->rings.items[rings->rings.count++] = ring;
        if (ring.page == MAP_FAILED) {
            errno = ENOMEM; /* and not EPERM, which reads as a ban */
            return false;
        }
    }
    return rings->rings.count;
}

/* A user may lock only so much memory. */
static bool open_largest_rings(struct cpu_rings *rings)
{
    size_t cpu_count = (size_t)gs_max(sysconf(_SC_NPROCESSORS_CONF), 1);

    if (!gs_vector_reserve(&rings->rings, cpu_count))
        return false;
    for (size_t bytes = LARGEST_RING; bytes >= SMALLEST_RING; bytes /= 2) {
        if (bytes * cpu_count > MOST_RING_BYTES && bytes > SMALLEST_RING)
            continue;
        rings->ring_bytes = bytes;
        if (open_rings(rings, (int)cpu_count))
            return true;
        close_rings(rings);
    }
    return false;
}

struct cpu_rings *cpu_rings_new(struct cpu_perf_request request)
{
    struct cpu_rings *rings = calloc(1, sizeof(*rings));

    if (!rings)
        return NULL;
    rings->attributes = attributes_for(request);
    rings->page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    rings->queue.period = request.period;
    rings->helper = CPU_IDLE_HELPER;
    if (settle(&rings->attributes) && open_largest_rings(rings) &&
        (rings->watched = calloc(rings->rings.count + 1, sizeof(*rings->watched))))
        return rings;

    int saved_errno = errno;

    cpu_rings_free(rings);
    errno = saved_errno;
    return NULL;
}

static void empty_ring(struct cpu_rings *rings, struct perf_event_mmap_page *page)
{
    const char *data = (const char *)page + rings->page_bytes;
    uint64_t head = __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE);

    for (uint64_t tail = page->data_tail; tail < head;) {
        size_t at = tail & (rings->ring_bytes - 1), to_end = rings->ring_bytes - at;
        const struct perf_event_header *record = (const void *)(data + at);

        if (record->size > to_end) {
            memcpy(rings->joined, record, to_end);
            memcpy((char *)rings->joined + to_end, data, record->size - to_end);
            record = (const void *)rings->joined;
        }
        cpu_queue_add(&rings->queue, record);
        tail += record->size;
    }
    __atomic_store_n(&page->data_tail, head, __ATOMIC_RELEASE);
}

static void empty_rings(struct cpu_rings *rings)
{
    for (size_t i = 0; i < rings->rings.count; i++)
        empty_ring(rings, rings->rings.items[i].page);
}

static void *keep_emptying(void *user)
{
    struct cpu_rings *rings = user;
    size_t count = rings->rings.count;

    for (size_t i = 0; i < count; i++)
        rings->watched[i] = (struct pollfd){ rings->rings.items[i].owner, POLLIN };
    rings->watched[count] = (struct pollfd){ rings->helper.stop, POLLIN };
    while ((poll(rings->watched, count + 1, -1) >= 0 || errno == EINTR) &&
           !rings->watched[count].revents) {
        pthread_mutex_lock(&rings->helper.lock);
        empty_rings(rings);
        pthread_mutex_unlock(&rings->helper.lock);
    }
    return NULL;
}

bool cpu_rings_attach(struct cpu_rings *rings, pid_t pid)
{
    for (size_t i = 0; i < rings->rings.count; i++) {
        struct ring *ring = &rings->rings.items[i];

        ring->event = cpu_perf_open(&rings->attributes, pid, ring->cpu);
        if (ring->event < 0 || ioctl(ring->event, PERF_EVENT_IOC_SET_OUTPUT, ring->owner) != 0)
            return false;
    }
    cpu_helper_start(&rings->helper, keep_emptying, rings); /* without it, more may be lost */
    return true;
}

void cpu_rings_drain(struct cpu_rings *rings, int64_t until,
                     void (*take)(void *user, const struct cpu_perf_item *item), void *user)
{
    pthread_mutex_lock(&rings->helper.lock);
    empty_rings(rings);
    if (rings->queue.items.size)
        gs_buffer_add(&rings->held, rings->queue.items.data, rings->queue.items.size);
    gs_buffer_free(&rings->queue.items);
    pthread_mutex_unlock(&rings->helper.lock);

    int64_t lost = cpu_queue_release(&rings->held, until, take, user);

    pthread_mutex_lock(&rings->helper.lock);
    rings->queue.lost += lost;
    pthread_mutex_unlock(&rings->helper.lock);
}

struct cpu_perf_totals cpu_rings_totals(struct cpu_rings *rings)
{
    struct cpu_perf_totals totals = { .samples_kernel = !rings->attributes.exclude_kernel };
    int64_t lost = 0;

    for (size_t i = 0; i < rings->rings.count; i++) {
        int64_t values[2] = { 0 };
        bool is_read = read(rings->rings.items[i].event, values, sizeof(values)) > 0;

        totals.cpu_time = gs_add_total(totals.cpu_time, is_read ? values[0] : GS_NONE);
        lost += values[1];
    }
    pthread_mutex_lock(&rings->helper.lock);
    /* A ring itself tells of a loss only with its next record, which may never come. */
    totals.lost = rings->queue.lost + gs_max(lost, rings->queue.lost_in_rings);
    totals.throttled = rings->queue.throttled;
    pthread_mutex_unlock(&rings->helper.lock);
    return totals;
}

void cpu_rings_free(struct cpu_rings *rings)
{
    if (!rings)
        return;
    cpu_helper_stop(&rings->helper);
    close_rings(rings);
    gs_vector_free(&rings->rings);
    gs_buffer_free(&rings->queue.items);
    gs_buffer_free(&rings->held);
    free(rings->watched);
    free(rings);
}
