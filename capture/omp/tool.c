/* The tool that an OpenMP runtime finds through OMP_TOOL_LIBRARIES. The OpenMP standard fixes these
 * numbers and signatures, so no runtime's header is needed. */
#include "omp/ranges.h"

enum {
    ON_PARALLEL_BEGIN = 3,
    ON_PARALLEL_END = 4,
    ON_IMPLICIT_TASK = 7,
    ON_SYNC_REGION_WAIT = 16,
    ON_MUTEX_ACQUIRE = 26,
    ON_MUTEX_ACQUIRED = 27,
};

enum sync {
    ANY_IMPLICIT_BARRIER = 2, /* before OpenMP 5.1 */
    TASKWAIT = 5,
    TASKGROUP = 6,
    PARALLEL_BARRIER = 9,
    TEAMS_BARRIER = 10,
};

enum {
    SCOPE_BEGIN = 1,
    INITIAL_TASK = 1,
};

/* An implicit task's data is one of these, or on the first thread its region's address. */
enum {
    WORKING = 1,
    DONE = 2
};

typedef void (*function)(void);
typedef function (*look_up)(const char *name);

struct tool {
    int (*initialize)(look_up, int initial_device, uint64_t *data);
    void (*finalize)(uint64_t *data);
    uint64_t data;
};

static GSC_THREAD_LOCAL uintptr_t latest_region;
static GSC_THREAD_LOCAL int64_t lock_wanted_at;

static void begin_region(uint64_t *task, const void *frame, uint64_t *region, unsigned threads,
                         int flags, uintptr_t return_address)
{
    struct gso_region_labels labels = gso_region_labels(return_address ? return_address - 1 : 0);

    (void)task, (void)frame, (void)threads, (void)flags;
    latest_region = return_address;
    *region = labels.share;
    gso_begin(labels.whole);
}

static void end_region(void)
{
    gso_end();
}

static void on_share(int endpoint, const uint64_t *region, uint64_t *task, unsigned threads,
                     unsigned index, int flags)
{
    (void)threads;
    if (flags & INITIAL_TASK || !task)
        return;
    if (endpoint == SCOPE_BEGIN && region && *region) {
        *task = index == 0 && latest_region ? latest_region : WORKING;
        gso_begin((uint32_t)*region);
    } else if (endpoint != SCOPE_BEGIN && *task && *task != DONE) {
        gso_end();
    }
}

/* LLVM's runtime tells of the end of a worker's last barrier only when the next region begins,
 * which would count serial time as waiting. So a share ends where that barrier begins. */
static void on_wait(enum sync sync, int endpoint, const uint64_t *region, uint64_t *task,
                    uintptr_t return_address)
{
    (void)region;
    if (!task || *task == DONE)
        return;

    bool is_last = sync == PARALLEL_BARRIER || sync == TEAMS_BARRIER ||
                   (sync == ANY_IMPLICIT_BARRIER && (!return_address || return_address == *task));

    if (endpoint != SCOPE_BEGIN) {
        gso_end();
    } else if (is_last) {
        if (*task)
            gso_end();
        *task = DONE;
    } else {
        gso_begin(gso_wait_label(sync == TASKWAIT || sync == TASKGROUP ? GSO_TASKS : GSO_BARRIER));
    }
}

static void want_lock(void)
{
    lock_wanted_at = gsc_now();
}

static void get_lock(void)
{
    gso_log_lock_wait(lock_wanted_at);
}

static int initialize(look_up find, int initial_device, uint64_t *data)
{
    int (*set)(int, function) = (int (*)(int, function))find("ompt_set_callback");

    (void)initial_device, (void)data;
    if (!set)
        return 0;
    set(ON_PARALLEL_BEGIN, (function)begin_region);
    set(ON_PARALLEL_END, end_region);
    set(ON_IMPLICIT_TASK, (function)on_share);
    set(ON_SYNC_REGION_WAIT, (function)on_wait);
    set(ON_MUTEX_ACQUIRE, want_lock);
    set(ON_MUTEX_ACQUIRED, get_lock);
    return 1;
}

static void finalize(uint64_t *data)
{
    (void)data;
}

GSC_EXPORT struct tool *ompt_start_tool(unsigned version, const char *runtime);

struct tool *ompt_start_tool(unsigned version, const char *runtime)
{
    static struct tool tool = { initialize, finalize };

    (void)version, (void)runtime;
    return gsc_setting("omp") ? &tool : NULL;
}
