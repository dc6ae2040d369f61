/* Says which process and GPU a row belongs to. Most files name no process, and the files of
 * `rocpd convert` hold several, told apart by a GUID. */
#ifndef GS_IMPORT_ROCPROF_CSV_OWNERS_H
#define GS_IMPORT_ROCPROF_CSV_OWNERS_H

#include <pthread.h>

#include "import/rocprof_csv/columns.h"
#include "import/rocprof_csv/faults.h"

struct rocprof_agent {
    int64_t guid, node, logical_node;
    bool is_gpu;
    struct gs_gpu gpu; /* its id is the ordinal */
};

/* The rows of one GUID, or those of none that name no process. */
struct rocprof_group {
    int64_t guid, placeholder;
    int64_t pid, process; /* the second is known at the end */
    bool has_several_pids;
};

struct rocprof_owners {
    struct gs_builder *builder;
    GS_VECTOR(struct rocprof_agent) agents;
    int64_t named_pid;        /* the number that the files' names start with, or GS_NONE */
    bool may_be_another_pass; /* the file that is being read has counters, beside a kernel trace */
    pthread_mutex_t lock;     /* of what follows */
    GS_VECTOR(struct rocprof_group) groups;
    struct gs_tuple_map thread_pids;
    struct gs_tuple_set launching_threads; /* of the rows that name no process */
    bool is_named_pid_a_thread, keeps_agent_numbers;
};

/* A string of the builder, or GS_NONE. */
int64_t rocprof_guid(struct gs_emitter *emitter, const struct rocprof_columns *columns,
                     const struct gs_csv_row *row);

/* Reads agent_info.csv, on one thread. */
int rocprof_read_agents(struct rocprof_owners *owners, struct gs_csv *csv, size_t order,
                        struct gs_error *err);

/* These two take the lock: remember their answers. */
int64_t rocprof_process(struct rocprof_owners *owners, int64_t guid, int64_t pid, int64_t thread);
/* Takes "Agent 2", "GPU 0" or "2". GS_NONE for a CPU. `may_be_cpu` matters if no agents are listed.
 */
int64_t rocprof_device(struct rocprof_owners *owners, int64_t guid, struct gs_slice agent,
                       bool may_be_cpu);

/* Settles the processes, and describes their devices. */
void rocprof_finish_owners(struct rocprof_owners *owners);
void rocprof_add_gpus(struct rocprof_owners *owners);
void rocprof_owners_free(struct rocprof_owners *owners);

#endif
