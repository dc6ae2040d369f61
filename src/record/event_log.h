/* The temporary files through which a recorded program reaches the launcher. They lie in one
 * private folder and are mapped by both, so what was logged outlives the program. This is all that
 * capture/ shares with src/. Nothing here is stored, so it may change freely. */
#ifndef GS_RECORD_EVENT_LOG_H
#define GS_RECORD_EVENT_LOG_H

#include <stdatomic.h>

#include "import/recording/records.h"

#define GS_LOG_VARIABLE "GPUSCOPE_LOG" /* names the folder */
#define GS_LOG_CONTROL_FILE "control"
#define GS_LOG_WAKE_FILE "wake" /* a FIFO, which has a reader as long as the launcher lives */
/* The first of these that is set gives a process's rank. torchrun's is the innermost launcher's. */
#define GS_LOG_RANK_VARIABLES \
    "RANK", "OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "PALS_RANKID", "SLURM_PROCID"

enum gs_raw_type {
    GS_RAW_STACK = GS_REC_FIRST_RAW,
    GS_RAW_SAMPLE,
};

enum {
    GS_LOG_MAGIC = 0x67736C01,
    GS_LOG_SETTINGS_BYTES = 60 << 10,
    GS_LOG_OPEN_EVENTS = 500,
};

/* Why nothing is being captured. */
enum gs_log_hold {
    GS_HOLD_DELAY = 1 << 0,
    GS_HOLD_TRIGGER = 1 << 1, /* --capture-range */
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
    uint64_t token; /* random; the recording names it too */

    _Alignas(64) _Atomic uint32_t last_id;
    _Atomic uint32_t last_file; /* a log's name is its number */
    _Atomic uint32_t published; /* counts the logs that are ready */
    _Atomic uint64_t lost_records, waited_ns;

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
    uint32_t track;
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
    int64_t thread;      /* the writer now; a GS_REC_OWNER tells of each change */
    uint32_t open_count; /* the places of `open` that may be in use */

    _Alignas(64) _Atomic uint64_t drained;
    /* The launcher's notes, by which another run can carry on exactly where it was killed. */
    int64_t drained_thread, next_thread;
    uint64_t next_drained, next_part_size;

    /* A thread's are a stack. A process's may end on any thread, and so in any order. */
    _Alignas(64) struct gs_log_open_event open[GS_LOG_OPEN_EVENTS];
    _Alignas(4096) char records[];
};

#endif
