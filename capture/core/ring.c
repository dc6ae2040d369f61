/* Makes logs and finds room in them. System calls are made directly: libc's wrappers may be
 * cancellation points, or be hooked. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "core/state.h"

enum {
    PAUSE_NS = 100000,
    PAUSES_BETWEEN_WAKES = 100,
};

#define PATIENCE_NS INT64_C(30000000000)

void gsc_pause(long ns)
{
    syscall(SYS_nanosleep, &(struct timespec){ 0, ns }, NULL);
}

void gsc_count_loss(void)
{
    atomic_fetch_add(&gsc_control->lost_records, 1);
}

static char *in_log_folder(char path[PATH_MAX], const char *name)
{
    return stpcpy(stpcpy(stpcpy(path, gsc_log_folder()), "/"), name);
}

static int open_file(const char *path, int flags)
{
    return (int)syscall(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC | O_NONBLOCK, 0600);
}

/* False if the launcher is gone. */
static bool wake_launcher(void)
{
    char path[PATH_MAX];

    in_log_folder(path, GS_LOG_WAKE_FILE);

    int fd = open_file(path, O_WRONLY);

    if (fd < 0)
        return errno != ENXIO;
    syscall(SYS_close, fd);
    fd = open_file(path, O_RDWR); /* with a reader of our own, a write cannot raise SIGPIPE */
    if (fd >= 0) {
        syscall(SYS_write, fd, "", 1);
        syscall(SYS_close, fd);
    }
    return true;
}

static void name_log(char path[PATH_MAX], const char *prefix, uint32_t number)
{
    char *end = in_log_folder(path, prefix);

    for (uint32_t unit = 1000000000; unit; unit /= 10)
        *end++ = (char)('0' + number / unit % 10);
    *end = '\0';
}

/* Blocks are taken now, since a store to a hole on a full disk raises SIGBUS. */
static bool take_room(int fd, size_t bytes)
{
    static const char zeros[4096];
    struct rlimit limit;

    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < bytes)
        return false; /* it would raise SIGXFSZ */
    if (syscall(SYS_fallocate, fd, 0, 0L, bytes) == 0)
        return true;
    if (errno != EOPNOTSUPP && errno != EINTR)
        return false;
    for (size_t done = 0; done < bytes; done += sizeof(zeros)) {
        if (syscall(SYS_write, fd, zeros, sizeof(zeros)) != sizeof(zeros))
            return false;
    }
    return true;
}

/* The lock lasts as long as the mapping, which tells the launcher when the process is gone. */
static struct gs_log_ring *map_new_file(const char *path, size_t bytes)
{
    int fd = open_file(path, O_RDWR | O_CREAT | O_EXCL);
    void *ring = MAP_FAILED;

    if (fd < 0)
        return NULL;
    flock(fd, LOCK_SH | LOCK_NB);
    if (take_room(fd, bytes))
        ring = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    syscall(SYS_close, fd);
    if (ring == MAP_FAILED) {
        unlink(path);
        return NULL;
    }
    madvise(ring, bytes, MADV_DONTFORK);
    madvise(ring, bytes, MADV_RANDOM); /* or the first touch would read all of it ahead */
    return ring;
}

struct gs_log_ring *gsc_ring_new(enum gs_log_role role, uint32_t process, int64_t rank)
{
    uint32_t size = role == GS_LOG_OF_PROCESS ? 4 * GS_REC_LARGEST : 2 << 20;
    uint32_t number = atomic_fetch_add(&gsc_control->last_file, 1) + 1;
    char draft[PATH_MAX], path[PATH_MAX];

    if (atomic_load(&gsc_control->holds) & GS_HOLD_STOPPED)
        return NULL;
    name_log(draft, "new-", number);
    name_log(path, "", number);

    struct gs_log_ring *ring = map_new_file(draft, sizeof(*ring) + size);

    if (!ring)
        return NULL;
    ring->magic = GS_LOG_MAGIC;
    ring->role = role;
    ring->process = process;
    ring->size = size;
    ring->pid = gsc_image->pid;
    ring->rank = rank;
    ring->thread = ring->drained_thread = GS_REC_NONE;
    syscall(SYS_renameat2, AT_FDCWD, draft, AT_FDCWD, path, 0);
    atomic_fetch_add(&gsc_control->published, 1);
    return ring;
}

void gsc_writer_attach(struct gsc_writer *writer, struct gs_log_ring *ring)
{
    *writer = (struct gsc_writer){ ring, atomic_load(&ring->written) };
}

/* Until the launcher has drained up to `wanted`. A launcher that is stuck costs one long wait. */
static bool wait_for(struct gsc_writer *writer, uint64_t wanted)
{
    int64_t began = gsc_now();
    uint64_t drained;

    for (int pauses = 0; (drained = atomic_load(&writer->ring->drained)) < wanted; pauses++) {
        if (atomic_load(&gsc_control->holds) & GS_HOLD_STOPPED ||
            writer->given_up_at == drained + 1)
            return false;
        if (pauses % PAUSES_BETWEEN_WAKES == 0 && !wake_launcher())
            atomic_fetch_or(&gsc_control->holds, GS_HOLD_STOPPED);
        if (gsc_now() - began > PATIENCE_NS)
            writer->given_up_at = drained + 1;
        gsc_pause(PAUSE_NS);
    }
    atomic_fetch_add(&gsc_control->waited_ns, (uint64_t)(gsc_now() - began));
    return true;
}

static void *make_room(struct gsc_writer *writer, size_t size, bool may_wait)
{
    struct gs_log_ring *ring = writer->ring;
    uint64_t mask = ring->size - 1, to_end = ring->size - (writer->written & mask);
    uint64_t padding = size > to_end ? to_end : 0, end = writer->written + padding + size;

    if (end - atomic_load(&ring->drained) > ring->size &&
        !(may_wait && wait_for(writer, end - ring->size)))
        return NULL;
    if (padding) {
        *(struct gs_rec_head *)(ring->records + (writer->written & mask)) =
            (struct gs_rec_head){ GS_REC_PADDING, (uint16_t)(padding / 8) };
        gsc_publish(writer, padding);
    }

    uint64_t drained = atomic_load(&ring->drained);
    uint64_t limits[] = { end + ring->size / 4, drained + ring->size,
                          (writer->written | mask) + 1 };

    writer->calm_until = UINT64_MAX;
    for (size_t i = 0; i < GSC_COUNT(limits); i++)
        writer->calm_until = limits[i] < writer->calm_until ? limits[i] : writer->calm_until;
    if (end - drained >= ring->size / 4)
        wake_launcher();
    return ring->records + (writer->written & mask);
}

void *gsc_reserve_slowly(struct gsc_writer *writer, size_t size, bool may_wait)
{
    int saved_errno = errno;
    void *room = writer->ring && size <= GS_REC_LARGEST ? make_room(writer, size, may_wait) : NULL;

    if (!room)
        gsc_count_loss();
    errno = saved_errno;
    return room;
}
