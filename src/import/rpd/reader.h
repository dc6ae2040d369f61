/* The state of one import, shared by the files of this folder. A call's id is its correlation id.
 */
#ifndef GS_IMPORT_RPD_READER_H
#define GS_IMPORT_RPD_READER_H

#include "import/rocpd/scanner.h"

/* How a call describes the work that it launches. */
enum rpd_style {
    RPD_OTHER,
    RPD_HIP,       /* its grid is in blocks, unless the tracer ran on rocprofiler-sdk */
    RPD_HIP_ITEMS, /* always in work-items */
    RPD_CUDA,
};

/* The columns of `callers`. */
enum {
    RPD_CALLER_PID,
    RPD_CALLER_STYLE,
    RPD_CALLER_WIDTH
};

/* The columns of `counted_ops`. */
enum {
    RPD_OP_START,
    RPD_OP_END,
    RPD_OP_LANE,
    RPD_OP_WIDTH
};

struct rpd_reader {
    struct gs_scanner scanner;
    struct gs_builder *builder;
    int64_t gpu_stride, pid_stride; /* that fold a machine's number into ids, or 0 */

    struct gs_id_table strings, argument_strings;
    struct gs_id_table call_of_op, op_count_of_call;
    struct gs_id_table callers;     /* the calls that have ops */
    struct gs_id_table counted_ops; /* filled only if there are counters */
    /* A process's ids share their high half. Each such session's pid, or GS_NONE if it has several.
     */
    struct gs_tuple_map session_pids;
    int64_t least_pid;
    bool has_argument_table, has_counters, used_roctracer, used_cuda;
};

static inline struct gs_slice rpd_string(const struct rpd_reader *reader, int64_t id)
{
    return gs_id_table_text(&reader->strings, id, 0);
}

static inline int64_t rpd_session(int64_t id)
{
    return (int64_t)((uint64_t)id >> 32);
}

/* An id without its machine's number. */
static inline int64_t rpd_local(int64_t id, int64_t stride)
{
    return stride && id > 0 ? id % stride : id;
}

static inline int64_t rpd_machine(int64_t id, int64_t stride)
{
    return stride && id > 0 ? id / stride : 0;
}

static inline int64_t rpd_process(const struct rpd_reader *reader, int64_t pid)
{
    return gs_builder_process(reader->builder, rpd_machine(pid, reader->pid_stride),
                              rpd_local(pid, reader->pid_stride));
}

int rpd_read_calls(struct rpd_reader *reader, struct gs_error *err);
/* Fills `stacked` with the calls that have a stack. */
int rpd_read_stacks(struct rpd_reader *reader, struct gs_id_table *stacked, struct gs_error *err);
int rpd_read_ops(struct rpd_reader *reader, struct gs_error *err);
int rpd_read_counters(struct rpd_reader *reader, struct gs_error *err);

/* A monitor's GS_COL_ORIGIN is its row in the source. Beside counters, its row number is this much
 * higher. */
#define RPD_MONITOR_ROWS UINT64_C(1000000000000000)

int rpd_read_record(struct gs_source *source, struct gs_record_place place, struct gs_arena *arena,
                    struct gs_cell **cells, size_t *count, struct gs_error *err);

#endif
