/* The timeline model, which knows no vendor. An event is a start, a duration, a label (what it is)
 * and a lane (where it ran), in the table of its kind. Times are nanoseconds. Records here are
 * stored as they are, so all their members are int64_t, missing as GS_NONE. */
#ifndef GS_TRACE_MODEL_H
#define GS_TRACE_MODEL_H

#include "trace/store/row_buffer.h"

/* Times lie within this of zero, so that no difference of two overflows. */
#define GS_TIME_LIMIT (INT64_C(1) << 62)
/* About 104 days. Anything longer has an end on another clock. */
#define GS_LONGEST_EVENT (INT64_C(1) << 53)

enum gs_kind {
    GS_KERNEL,
    GS_MEMCPY,
    GS_MEMSET,
    GS_GRAPH, /* a replay recorded as a whole */
    GS_SYNC,
    GS_GPU_EVENT,
    GS_CALL, /* to a GPU runtime or driver */
    GS_OS_CALL,
    GS_RANGE, /* or mark */
    GS_GRAPH_NODE,
    GS_GRAPH_EVENT,
    GS_OVERHEAD,
    GS_CPU_SAMPLE,
    GS_KIND_COUNT,
    GS_WORK_KIND_COUNT = GS_GRAPH + 1,
    GS_LAUNCHED_KIND_COUNT = GS_SYNC + 1,
};

#define GS_KIND(kind) (1U << (kind))

enum {
    GS_WORK_KINDS = GS_KIND(GS_WORK_KIND_COUNT) - 1,         /* these keep a GPU busy */
    GS_LAUNCHED_KINDS = GS_KIND(GS_LAUNCHED_KIND_COUNT) - 1, /* these come from a call */
    GS_DEVICE_KINDS = GS_LAUNCHED_KINDS | GS_KIND(GS_GPU_EVENT),
    GS_PRIMARY_KINDS = GS_LAUNCHED_KINDS | GS_KIND(GS_CALL),
    GS_ALL_KINDS = GS_KIND(GS_KIND_COUNT) - 1,
    GS_NAMED_KINDS = GS_ALL_KINDS & ~GS_KIND(GS_CPU_SAMPLE), /* those of the events part */
};

struct gs_kind_info {
    const char *name;
    const char *aliases; /* separated by commas */
    uint64_t columns;
    enum gs_order order;
};

extern const struct gs_kind_info gs_kinds[GS_KIND_COUNT];

/* By name or alias, ignoring case. GS_KIND_COUNT if there is none. */
enum gs_kind gs_kind_find(struct gs_slice word);

enum gs_label_flag {
    GS_LABEL_PUSH_POP = 1 << 0,
    GS_LABEL_START_END = 1 << 1,
    GS_LABEL_MARK = 1 << 2,       /* an instant among the ranges */
    GS_LABEL_UNFINISHED = 1 << 3, /* no end was recorded; it is drawn to the trace's end */
    GS_LABEL_GRAPH_LAUNCH = 1 << 4,
    GS_LABEL_WAITS_FOR_STREAM = 1 << 5,
    GS_LABEL_WAITS_FOR_DEVICE = 1 << 6,
    GS_LABEL_WAITS_FOR_EVENT = 1 << 7,
    GS_LABEL_KERNEL_MODE = 1 << 8, /* of a stack frame, as is the next */
    GS_LABEL_UNRESOLVED = 1 << 9,
};

struct gs_label {
    int64_t kind; /* GS_NONE for a stack frame */
    int64_t flags;
    int64_t code; /* the source's number for the sort of copy, sync, range... */
    int64_t name, short_name, variant; /* strings; variant is a mangled name, or a frame's module */
};

/* What an importer says of a lane. Ids other than `process` are the process's own. */
struct gs_place {
    int64_t process;   /* index in the trace's processes */
    int64_t global_id; /* the source's packed id of the thread or process */
    int64_t thread, domain;
    int64_t device, context, stream;
};

struct gs_lane {
    struct gs_place place;
    /* Dense numbers of (process, thread), (process, device) and (process, device, stream). */
    int64_t thread_index, device_index, stream_index;
};

struct gs_process {
    int64_t host, pid;
    int64_t name, rank;
    int64_t order;     /* by rank, host and pid, among those with events; GS_NONE for the others */
    int64_t pid_order; /* by pid and host, among all */
    int64_t pid_is_shared; /* 1 if a process on another host has the same pid */
};

struct gs_gpu {
    int64_t host, id;
    int64_t name;
};

/* A GPU as one process sees it. Devices and streams are sorted by pid, then their ids. */
struct gs_device {
    int64_t process, ordinal;
    int64_t gpu;  /* index in the trace's GPUs, where the source tells */
    int64_t name; /* may be known without `gpu` */
    int64_t peer; /* the first device on the same GPU, which may be this one */
    struct gs_span work;
};

struct gs_stream {
    int64_t device; /* index in the trace's devices */
    int64_t id;
    struct gs_span work;
};

struct gs_domain {
    int64_t process, id, name;
};

/* A program that the profiler started. */
struct gs_program {
    int64_t index, label, command;
};

/* A table of the source that holds timed records. */
struct gs_source_table {
    int64_t name, kind;
    int64_t row_count, event_count;
    struct gs_span span;
};

enum gs_capability {
    GS_HAS_KERNELS,
    GS_HAS_MEMCPY,
    GS_HAS_MEMSET,
    GS_HAS_SYNC,
    GS_HAS_RUNTIME,
    GS_HAS_OSRT,
    GS_HAS_NVTX,
    GS_HAS_GRAPH_TRACE,
    GS_HAS_GRAPH_NODES,
    GS_HAS_GRAPH_EVENTS,
    GS_HAS_CUDA_EVENT_ACTIVITY,
    GS_HAS_OVERHEAD,
    GS_HAS_CUDA_CONTEXTS,
    GS_HAS_SAMPLING,
    GS_HAS_COMPOSITE_EVENTS,
    GS_HAS_SCHED_EVENTS,
    GS_HAS_GPU_METRICS,
    GS_HAS_NIC_METRICS,
    GS_HAS_TARGET_INFO,
    GS_CAPABILITY_COUNT
};

struct gs_facts {
    int64_t format;                          /* a string: the importer's name */
    int64_t capabilities;                    /* a bit for each gs_capability */
    int64_t product_version, schema_version; /* strings */
    int64_t has_mangled_names;
    struct gs_span primary_span; /* of GPU work, syncs and calls */
    struct gs_span full_span;    /* with ranges and OS calls, which can begin much earlier */
    int64_t thread_count;
    int64_t active_process_count;
};

enum gs_note_code {
    /* Records that are set aside. */
    GS_NOTE_UNTIMED,
    GS_NOTE_ENDS_BEFORE_START,
    GS_NOTE_IMPOSSIBLE_TIME,
    GS_NOTE_REPEATED_CALL,
    GS_NOTE_NAMING_ROW,
    /* Damage. */
    GS_NOTE_CUT_OFF,
    GS_NOTE_DAMAGED_SOURCE,
    GS_NOTE_MISTYPED_VALUE,
    /* Events that are kept. */
    GS_NOTE_MISSING_NAME,
    GS_NOTE_PROFILER_LOSS,
    GS_NOTE_REPAIRED_TEXT,
    GS_NOTE_UNFINISHED_RANGE,
    GS_NOTE_COVERS_LATER_KERNELS,
    GS_NOTE_GRAPH_KERNELS_HIDDEN,
    GS_NOTE_GRAPH_LAUNCH_UNRECORDED,
    GS_NOTE_SYNC_NAME_GUESSED,
    GS_NOTE_SYNC_DEVICE_CORRECTED,
    GS_NOTE_PROCESS_GUESSED,
    GS_NOTE_PROCESS_UNKNOWN,
    /* Found while linking. */
    GS_NOTE_NO_LAUNCH,
    GS_NOTE_STARTS_BEFORE_LAUNCH,
    GS_NOTE_OTHER_THREAD_LAUNCH,
    GS_NOTE_CODE_COUNT
};

/* Something that limits how far answers can be trusted. */
struct gs_note {
    int64_t code, kind;
    int64_t count, first_row;
    int64_t figures[2]; /* their meaning depends on the code */
};

#endif
