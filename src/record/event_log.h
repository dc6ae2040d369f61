/* The temporary files through which a recorded program reaches the launcher. They lie in one
 * private folder and are mapped by both, so what was logged outlives the program. This is all that
 * capture/ shares with src/. Nothing here is stored, so it may change freely. */
#ifndef GS_RECORD_EVENT_LOG_H
#define GS_RECORD_EVENT_LOG_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>

#include "import/recording/records.h"

#define GS_LOG_VARIABLE "GPUSCOPE_LOG" /* names the folder */
#define GS_LOG_CONTROL_FILE "control"
#define GS_LOG_WAKE_FILE "wake" /* a FIFO, which has a reader as long as the launcher lives */
/* In the id of a range's label: --capture-range names it. */
#define GS_LOG_TRIGGER_BIT (UINT32_C(1) << 31)

enum gs_raw_type {
    GS_RAW_STACK = GS_REC_FIRST_RAW,
    GS_RAW_SAMPLE,
    GS_RAW_WORD,
    GS_RAW_PATCHING,
    GS_RAW_PYTHON,
    GS_RAW_CUDA,
    GS_RAW_REGION,
};

enum {
    GS_LOG_MAGIC = 0x67736C01,
    GS_LOG_SETTINGS_BYTES = 60 << 10,
    GS_LOG_OPEN_EVENTS = 672,
    GS_LOG_TRIGGER_TURNS = 8192,
};

/* Why nothing is being captured. */
enum gs_log_hold {
    GS_HOLD_DELAY = 1 << 0,
    GS_HOLD_TRIGGER = 1 << 1, /* --capture-range; it holds while no trigger is open */
    GS_HOLD_OVER = 1 << 2,    /* --duration has passed */
    GS_HOLD_STOPPED = 1 << 3, /* nobody will drain the logs any more */
};

/* One for the whole run. */
struct gs_log_control {
    uint32_t magic;
    _Atomic uint32_t holds;
    _Atomic int64_t last_held; /* when capturing last stopped */
    _Atomic int64_t first_triggered;
    _Atomic int32_t open_triggers;
    int64_t last_round; /* when the launcher was last known to live */
    uint64_t token;     /* random; the recording names it too */

    _Alignas(64) _Atomic uint32_t last_id;
    _Atomic uint32_t last_file; /* a log's name is its number */
    _Atomic uint32_t published; /* counts the logs that are ready */
    _Atomic uint64_t lost_records, lost_logs, waited_ns;

    /* The latest times at which the first trigger opened; and, negated, at which the last closed.
     */
    _Atomic uint64_t turn_count;
    _Atomic int64_t turns[GS_LOG_TRIGGER_TURNS];

    /* "name=value" texts, and an empty one last. The names in capitals are environment variables,
     * which an exec must pass on. */
    _Alignas(64) char settings[GS_LOG_SETTINGS_BYTES];
};

enum gs_log_role {
    GS_LOG_OF_PROCESS, /* its definitions, which are drained before its threads' records */
    GS_LOG_OF_THREAD,
    GS_LOG_OF_SAMPLES,
};

/* An event that has begun. It is logged when it ends, or else by the launcher as unfinished. */
struct gs_log_open_event {
    int64_t start;
    uint32_t label; /* 0 in a free place */
    uint32_t track; /* in a process's log, the thread that began it */
    int32_t depth;  /* within the track */
    uint32_t key;   /* of a call */
};

/* A ring of records with one writer, after this head. The counters only grow. A record never wraps:
 * padding fills the end. A thread's log passes to another thread when the first one ends. */
struct gs_log_ring {
    uint32_t magic, role;
    uint32_t process; /* the id of its GS_REC_PROCESS */
    uint32_t size;    /* a power of two */
    int64_t pid;
    int64_t rank; /* chooses the part */

    _Alignas(64) _Atomic uint64_t written;
    _Atomic bool is_closed; /* nothing more will be written */
    int64_t thread;         /* the writer now; a GS_REC_OWNER tells of each change */
    uint32_t open_count;    /* of a thread; any beyond the array are not shared */
    int64_t exit_time;      /* of a process, if it called exit */

    _Alignas(64) _Atomic uint64_t drained;
    /* The launcher's notes, by which another run can carry on exactly where it was killed. */
    int64_t drained_thread, next_thread;
    uint64_t next_drained, next_part_size;

    /* A thread's are a stack. A process's may end on any thread, and so in any order. */
    _Alignas(64) struct gs_log_open_event open[GS_LOG_OPEN_EVENTS];
    _Alignas(4096) char records[];
};

static inline bool gs_log_is_capturing(struct gs_log_control *control)
{
    uint32_t holds = atomic_load_explicit(&control->holds, memory_order_relaxed);

    return !holds || (holds == GS_HOLD_TRIGGER && atomic_load(&control->open_triggers) > 0);
}

static inline void gs_log_trigger(struct gs_log_control *control, bool opens, int64_t now)
{
    if (opens && !(atomic_load(&control->holds) & GS_HOLD_DELAY))
        atomic_compare_exchange_strong(&control->first_triggered, &(int64_t){ 0 }, now);
    if (!opens && gs_log_is_capturing(control))
        atomic_store(&control->last_held, now);
    if (atomic_fetch_add(&control->open_triggers, opens ? 1 : -1) == !opens)
        control->turns[control->turn_count++ % GS_LOG_TRIGGER_TURNS] = opens ? now : -now;
}

/* The rank that the environment gives this process, or GS_REC_NONE. The innermost launcher wins. */
static inline int64_t gs_log_rank(void)
{
    static const char *const variables[][2] = {
        { "RANK", "WORLD_SIZE" },
        { "OMPI_COMM_WORLD_RANK" },
        { "PMIX_RANK" },
        { "PMI_RANK" },
        { "PALS_RANKID" },
        { "SLURM_PROCID", "SLURM_STEP_NUM_TASKS" }, /* a batch script has only the first */
    };

    for (size_t i = 0; i < sizeof(variables) / sizeof(variables[0]); i++) {
        const char *text = getenv(variables[i][0]);
        char *end = NULL;
        long rank = text ? strtol(text, &end, 10) : -1;

        if (rank >= 0 && end != text && !*end && (!variables[i][1] || getenv(variables[i][1])))
            return rank;
    }
    return GS_REC_NONE;
}

/* Whether a list such as "0,4-7" has the rank. No list, and no rank, pass. -1 for a bad list. */
static inline int gs_log_rank_is_chosen(const char *list, int64_t rank)
{
    bool is_chosen = !list || rank == GS_REC_NONE;

    for (char *end; list; list = *end ? end + 1 : NULL) {
        long first = strtol(list, &end, 10), last = first;

        if (end != list && *end == '-')
            last = strtol(list = end + 1, &end, 10);
        if (end == list || first < 0 || last < first || (*end && *end != ','))
            return -1;
        is_chosen |= rank >= first && rank <= last;
    }
    return is_chosen;
}

#endif
