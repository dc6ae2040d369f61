/* Joins the process to the launcher, and keeps its log of definitions. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "core/state.h"

enum {
    LOCK_PAUSE_NS = 20000,
    NAME_ROOM = 32, /* for a file's name after the folder's */
};

enum stage {
    UNCONFIGURED,
    CONFIGURING,
    CONFIGURED
};

struct gs_log_control *gsc_control;
struct gsc_image *gsc_image;

static _Atomic enum stage stage;
static const char *all_settings;
static char folder[PATH_MAX - NAME_ROOM];
static int64_t part_rank, known_rank;

static const char *find_setting(const char *name)
{
    size_t size = strlen(name);

    for (const char *at = all_settings; *at; at += strlen(at) + 1) {
        if (strncmp(at, name, size) == 0 && at[size] == '=')
            return at + size + 1;
    }
    return NULL;
}

static struct gs_log_control *map_control(void)
{
    char path[PATH_MAX];

    stpcpy(stpcpy(path, folder), "/" GS_LOG_CONTROL_FILE);

    int fd = (int)syscall(SYS_openat, AT_FDCWD, path, O_RDWR | O_CLOEXEC);
    struct gs_log_control *control = MAP_FAILED;

    if (fd < 0)
        return NULL;
    if (lseek(fd, 0, SEEK_END) == sizeof(*control))
        control = mmap(NULL, sizeof(*control), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    syscall(SYS_close, fd);
    return control != MAP_FAILED && control->magic == GS_LOG_MAGIC ? control : NULL;
}

static void forget_image(void)
{
    memset(gsc_image, 0, sizeof(*gsc_image));
}

static void join_launcher(void)
{
    const char *path = getenv(GS_LOG_VARIABLE);

    if (!path || strlen(path) >= sizeof(folder))
        return;
    stpcpy(folder, path);

    struct gs_log_control *control = map_control();

    if (!control)
        return;
    all_settings = control->settings;
    part_rank = known_rank = gs_log_rank();
    if (gs_log_rank_is_chosen(find_setting("ranks"), part_rank) != 1)
        return;
    gsc_image =
        mmap(NULL, sizeof(*gsc_image), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (gsc_image == MAP_FAILED)
        return;
    /* Unlike a handler, this also serves _Fork and clone. Linux has it from 4.14 on. */
    if (madvise(gsc_image, sizeof(*gsc_image), MADV_WIPEONFORK) != 0)
        pthread_atfork(NULL, NULL, forget_image);
    gsc_control = control;
}

/* A hook can run before libc has its environment. Later ones then try again. */
static void configure(void)
{
    int saved_errno = errno;

    if (environ &&
        atomic_compare_exchange_strong(&stage, &(enum stage){ UNCONFIGURED }, CONFIGURING)) {
        join_launcher();
        atomic_store(&stage, CONFIGURED);
    }
    errno = saved_errno;
}

static bool is_recorded(void)
{
    if (atomic_load_explicit(&stage, memory_order_acquire) == UNCONFIGURED)
        configure();
    return gsc_control;
}

const char *gsc_all_settings(void)
{
    is_recorded();
    return all_settings;
}

const char *gsc_setting(const char *name)
{
    return is_recorded() ? find_setting(name) : NULL;
}

const char *gsc_log_folder(void)
{
    return folder;
}

bool gsc_capturing(void)
{
    return is_recorded() && gs_log_is_capturing(gsc_control);
}

uint32_t gsc_new_id(void)
{
    return is_recorded() ? (atomic_fetch_add(&gsc_control->last_id, 1) + 1) & ~GS_LOG_TRIGGER_BIT
                         : 0;
}

int64_t gsc_new_correlation(void)
{
    return is_recorded() ? atomic_fetch_add(&gsc_image->last_correlation, 1) + 1 : GS_REC_NONE;
}

void gsc_lock(sigset_t *former)
{
    sigset_t all;

    sigfillset(&all);
    syscall(SYS_rt_sigprocmask, SIG_BLOCK, &all, former, _NSIG / 8);
    while (atomic_exchange_explicit(&gsc_image->is_locked, true, memory_order_acquire))
        gsc_pause(LOCK_PAUSE_NS);
}

void gsc_unlock(const sigset_t *former)
{
    atomic_store_explicit(&gsc_image->is_locked, false, memory_order_release);
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, former, NULL, _NSIG / 8);
}

void gsc_define_locked(const struct gs_rec_head *head, size_t size, const char *const *texts,
                       size_t text_count)
{
    size_t room = gs_rec_definition_size(size, texts, text_count);
    void *record = gsc_reserve(&gsc_image->definitions, room, true);

    if (record) {
        gs_rec_pack_definition(record, room, head, size, texts, text_count);
        gsc_publish(&gsc_image->definitions, room);
    }
}

void gsc_define(struct gsc_thread *thread, const struct gs_rec_head *head, size_t size,
                const char *const *texts, size_t text_count)
{
    sigset_t signals;

    (void)thread;
    gsc_lock(&signals);
    gsc_define_locked(head, size, texts, text_count);
    gsc_unlock(&signals);
}

void gsc_remark(struct gsc_thread *thread, enum gs_rec_weight weight, enum gs_rec_kind kind,
                const char *code, int64_t count, const char *message)
{
    struct gs_rec_remark remark = { { GS_REC_REMARK }, weight, kind, .count = count };

    gsc_define(thread, &remark.head, sizeof(remark), (const char *[]){ code, message }, 2);
}

static void describe_process(uint32_t id)
{
    struct gs_rec_process process = {
        { GS_REC_PROCESS, .id = id }, gsc_image->pid, getppid(), known_rank, gsc_now()
    };
    const char *name = program_invocation_short_name;

    gsc_define_locked(&process.head, sizeof(process), &name, 1);
}

static void open_process_log(void)
{
    uint32_t id = gsc_new_id();

    gsc_image->pid = getpid();

    struct gs_log_ring *ring = gsc_ring_new(GS_LOG_OF_PROCESS, id, part_rank);

    if (!ring) {
        gsc_image->has_failed = true;
        atomic_fetch_add(&gsc_control->lost_logs, 1);
        return;
    }
    gsc_writer_attach(&gsc_image->definitions, ring);
    describe_process(id);
    /* An exec keeps the pid, so each image counts from a start of its own. */
    atomic_store(&gsc_image->last_correlation, (int64_t)(id % 9000 + 5) * 1000000000);
    atomic_store(&gsc_image->id, id);
}

bool gsc_begin_image(void)
{
    sigset_t signals;

    if (!is_recorded() || gsc_image->has_failed)
        return false;
    if (!atomic_load(&gsc_image->id)) {
        gsc_lock(&signals);
        if (!atomic_load(&gsc_image->id) && !gsc_image->has_failed)
            open_process_log();
        gsc_unlock(&signals);
    }
    return !gsc_image->has_failed;
}

/* The launcher would notice only in its next round. */
__attribute__((destructor)) static void note_exit(void)
{
    if (gsc_control && atomic_load(&gsc_image->id) && gsc_image->pid == getpid())
        gsc_image->definitions.ring->exit_time = gsc_now();
}

void gsc_set_rank(struct gsc_thread *thread, int64_t rank)
{
    sigset_t signals;

    gsc_lock(&signals);
    known_rank = rank;
    describe_process(thread->image);
    gsc_unlock(&signals);
}

void gsc_request_capture(bool wanted)
{
    if (gsc_setting("capture-api") && atomic_exchange(&gsc_image->wants_capture, wanted) != wanted)
        gs_log_trigger(gsc_control, wanted, gsc_now());
}
